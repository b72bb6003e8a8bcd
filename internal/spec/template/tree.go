package template

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/spec/yamlnode"
)

// Mode says how the templates at one place in a tree are filled.
type Mode uint8

// The modes.
const (
	Plain Mode = iota
	URL        // values after the start are percent-encoded
	Code       // an expression: a value placed between quotes is escaped, and so stays text
	Leave      // this value, and all within it, is left as written
	Hold       // a list or a map is inserted without a copy; see [yamlnode.Hold]
)

// Tree is a parsed value whose templates are compiled. It is safe for concurrent use.
type Tree struct {
	node     *yamlnode.Node
	template *Template
	mode     Mode
	children map[int]*Tree // those of the items or fields that hold templates
}

// CompileTree compiles the templates in n, which may be nil. mode, which may
// be nil too, is asked about each value with the keys of the maps that lead to it.
func CompileTree(
	n *yamlnode.Node, check Checker, mode func(keys []string, n *yamlnode.Node) Mode, problems *yamlnode.Problems,
) *Tree {
	var compile func(n *yamlnode.Node, keys []string) *Tree
	compile = func(n *yamlnode.Node, keys []string) *Tree {
		t := &Tree{node: n}
		if n == nil || n.Data {
			return t
		}
		if mode != nil {
			t.mode = mode(keys, n)
			if t.mode == Leave {
				return t
			}
		}
		if n.IsTemplate() {
			var err error
			t.template, err = Compile(n.Text, check)
			Report(problems, n.Pos, err)
		}
		for i, item := range n.Items {
			t.adopt(i, compile(item, keys))
		}
		for i, f := range n.Fields {
			if strings.Contains(f.Key, "${{") {
				problems.Add(f.Pos, `a key cannot hold a template; build the whole map instead: "${{ {inputs.key: 1} }}"`)
			}
			t.adopt(i, compile(f.Value, append(keys, f.Key)))
		}
		return t
	}
	return compile(n, nil)
}

// Report records an error of [Compile] or [CompileExpr], if there is one.
func Report(problems *yamlnode.Problems, at yamlnode.Pos, err error) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, each := range joined.Unwrap() {
			problems.Add(at, "%v", each)
		}
	} else if err != nil {
		problems.Add(at, "%v", err)
	}
}

func (t *Tree) adopt(i int, child *Tree) {
	if child.template == nil && child.children == nil {
		return
	}
	if t.children == nil {
		t.children = map[int]*Tree{}
	}
	t.children[i] = child
}

// Reads calls visit with each path that the tree reads, and its place.
func (t *Tree) Reads(visit func(Path, yamlnode.Pos)) {
	if t.template != nil {
		for _, path := range t.template.Reads() {
			visit(path, t.node.Pos)
		}
	}
	if t.children == nil {
		return
	}
	for i := range len(t.node.Items) + len(t.node.Fields) {
		if child := t.children[i]; child != nil {
			child.Reads(visit)
		}
	}
}

// Fill returns the value with its templates filled. What they insert is marked
// as [yamlnode.Node.Data]; the rest is shared with the original.
func (t *Tree) Fill(ctx context.Context, scope Scope) (*yamlnode.Node, error) {
	return t.FillOrLeave(ctx, scope)
}

// FillOrLeave is Fill, but leaves a template as it is if it fails and reads one of some roots.
func (t *Tree) FillOrLeave(ctx context.Context, scope Scope, roots ...string) (*yamlnode.Node, error) {
	if t.template != nil {
		value, err := t.template.fill(ctx, scope, t.mode)
		if err != nil && slices.ContainsFunc(t.template.Reads(), func(p Path) bool { return slices.Contains(roots, p[0]) }) {
			return t.node, nil
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", t.node.Pos, err)
		}
		if t.mode == Hold {
			return yamlnode.Hold(value, t.node.Pos), nil
		}
		return yamlnode.FromValue(value, t.node.Pos), nil
	}
	if t.children == nil {
		return t.node, nil
	}
	out := *t.node
	out.Items = slices.Clone(out.Items)
	out.Fields = slices.Clone(out.Fields)
	for i := range len(out.Items) + len(out.Fields) {
		child := t.children[i]
		if child == nil {
			continue
		}
		filled, err := child.FillOrLeave(ctx, scope, roots...)
		if err != nil {
			return nil, err
		}
		if out.Kind == yamlnode.List {
			out.Items[i] = filled
		} else {
			out.Fields[i].Value = filled
		}
	}
	return &out, nil
}
