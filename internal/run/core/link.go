package core

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

const shapeVersion = 1

// ChildMark separates the id of a run from the full id of the step that
// started a child run. Together they are the child's id.
const ChildMark = "~"

// NewGraph checks the tree under root, which it takes over, and links its nodes.
func NewGraph(root *Node, onTimeout Expiry) (*Graph, error) {
	if root == nil || root.Kind != Root || len(root.Lists) != OnErrorList+1 {
		return nil, errors.New("the graph has no root")
	}
	if err := root.link(); err != nil {
		return nil, err
	}
	for _, hook := range root.Lists[OnCompleteList:] {
		for _, n := range hook.Nodes {
			if root.Lists[MainList].byID[n.ID] != nil {
				return nil, fmt.Errorf("a step and a hook are both called %q; give each its own id", n.ID)
			}
		}
	}
	return &Graph{Root: root, OnTimeout: onTimeout}, nil
}

type shape struct {
	Version int   `json:"version"`
	Root    *Node `json:"root"`
}

// Shape encodes what replaying needs of the graph. A run can go on under any
// graph of the same shape.
func (g *Graph) Shape() []byte {
	data, _ := json.Marshal(shape{shapeVersion, g.Root}) // strings, numbers and booleans always encode
	return data
}

// ParseShape returns a graph that is good for reading and cancelling runs.
func ParseShape(data []byte) (*Graph, error) {
	var s shape
	err := json.Unmarshal(data, &s)
	if s.Version > shapeVersion {
		return nil, newer("workflow", s.Version, shapeVersion)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	g, err := NewGraph(s.Root, ExpireFail)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	return g, nil
}

func (n *Node) link() error {
	if err := n.check(); err != nil {
		if n.Kind == Root {
			return err
		}
		return fmt.Errorf("step %q: %w", n.ID, err)
	}
	for _, l := range n.Lists {
		if err := l.link(n.Kind.loops()); err != nil {
			return err
		}
	}
	return nil
}

func (n *Node) check() error {
	switch {
	case n.Kind > Func, slices.Contains(n.Lists, nil), !n.Kind.nests() && len(n.Lists) > 0,
		n.Kind.loops() && len(n.Lists) != 1:
		return errors.New("its kind does not fit its nested steps")
	case n.Kind == Race && len(n.Lists) == 0:
		return errors.New("a race needs at least one branch")
	case n.Kind == Await && !n.Dynamic && n.Signal == "" && n.Code != nil:
		return errors.New("the signal needs a name")
	case n.Timeout < 0, n.Duration < 0:
		return errors.New("a timeout or duration cannot be negative")
	case n.Concurrency < 0, n.MaxIter < 0:
		return errors.New("concurrency and the most iterations cannot be negative")
	case n.Concurrency > 1 && n.Kind != ForEach:
		return errors.New("only a loop over a list can be concurrent")
	case n.Optional && n.Fallback != "":
		return errors.New("it cannot both ignore a failure and have a fallback step")
	}
	return n.Retry.Validate()
}

func (l *List) link(body bool) error {
	l.byID = make(map[string]*Node, len(l.Nodes))
	for i, n := range l.Nodes {
		switch {
		case n == nil || n.Kind == Root:
			return errors.New("a list holds something that is not a step")
		case n.ID == "" && (!body || len(l.Nodes) > 1):
			return errors.New("a step has no id")
		case strings.ContainsAny(n.ID, "."+ChildMark):
			return fmt.Errorf("step %q: an id cannot hold %q or %q, which separate the parts of nested ids",
				n.ID, ".", ChildMark)
		case l.byID[n.ID] != nil:
			return fmt.Errorf("two steps are called %q; give each its own id", n.ID)
		}
		n.index = int32(i) // a list of 2^31 nodes does not fit in memory
		l.byID[n.ID] = n
		if err := n.link(); err != nil {
			return err
		}
	}
	if err := l.linkFallbacks(); err != nil {
		return err
	}
	if err := l.linkDependencies(); err != nil {
		return err
	}
	return l.checkCycles()
}

func (l *List) linkFallbacks() error {
	for _, n := range l.Nodes {
		if n.Fallback == "" {
			continue
		}
		n.fallback = l.byID[n.Fallback]
		if n.fallback == nil || n.fallback == n {
			return fmt.Errorf("step %q: its fallback %q must be another step in the same list", n.ID, n.Fallback)
		}
		n.fallback.covers = append(n.fallback.covers, n.index)
	}
	return nil
}

func (l *List) linkDependencies() error {
	var previous *Node
	for _, n := range l.Nodes {
		n.After = slices.Compact(slices.Sorted(slices.Values(n.After)))
		for _, id := range n.After {
			dep := l.byID[id]
			if dep == nil {
				return fmt.Errorf("step %q comes after %q, which is not a step in the same list", n.ID, id)
			}
			if dep.fallback != n { // a fallback follows the failure of its step, not its end
				n.deps = append(n.deps, dep.index)
			}
		}
		if l.InOrder && len(n.covers) == 0 {
			if previous != nil {
				n.deps = append(n.deps, previous.index)
			}
			previous = n
		}
		slices.Sort(n.deps)
		n.deps = slices.Compact(n.deps)
		for _, i := range n.deps {
			l.Nodes[i].dependants = append(l.Nodes[i].dependants, n.index)
		}
	}
	return nil
}

// needs lists the siblings without whose end n may never end: its own
// dependencies, those of its fallbacks, and the steps that it may stand in for.
func (l *List) needs(n *Node) []int32 {
	needs := slices.Concat(n.deps, n.covers)
	for f, left := n.fallback, len(l.Nodes); f != nil && left > 0; f, left = f.fallback, left-1 {
		needs = append(needs, f.deps...)
	}
	return needs
}

func (l *List) checkCycles() error {
	const onPath, clean = 1, 2
	marks := make([]uint8, len(l.Nodes))
	var path []string
	var visit func(*Node) error
	visit = func(n *Node) error {
		switch marks[n.index] {
		case clean:
			return nil
		case onPath:
			cycle := slices.Concat(path[slices.Index(path, n.ID):], []string{n.ID})
			return fmt.Errorf("steps wait for each other in a cycle: %s; remove one dependency",
				strings.Join(cycle, " -> "))
		}
		marks[n.index] = onPath
		path = append(path, n.ID)
		for _, i := range l.needs(n) {
			if err := visit(l.Nodes[i]); err != nil {
				return err
			}
		}
		marks[n.index], path = clean, path[:len(path)-1]
		return nil
	}
	for _, n := range l.Nodes {
		if err := visit(n); err != nil {
			return err
		}
	}
	return nil
}
