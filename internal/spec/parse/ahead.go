package parse

import (
	"maps"
	"slices"

	"github.com/millrace/millrace/internal/spec/yamlnode"
)

// This file serves those who want to know before a run what it will need.

// A SecretRead is a place where a file names a secret.
type SecretRead struct {
	Name string
	Pos  yamlnode.Pos
	Step *Step // nil in the run's outputs
}

// Template returns the text around the place, or nil if that is no template of a step.
func (r SecretRead) Template() *yamlnode.Node {
	if r.Step == nil {
		return nil
	}
	return templateAt(r.Step.node, r.Pos)
}

func templateAt(n *yamlnode.Node, at yamlnode.Pos) *yamlnode.Node {
	if n == nil || n.IsTemplate() && n.Pos == at {
		return n
	}
	within := slices.Clone(n.Items)
	for _, field := range n.Fields {
		within = append(within, field.Value)
	}
	for _, inner := range within {
		if found := templateAt(inner, at); found != nil {
			return found
		}
	}
	return nil
}

// RawParams returns an action step's params as they were written.
func (s *Step) RawParams() *yamlnode.Node { return s.node.Get("params") }

// Parent returns the step around s and its list that holds s. At the top, the step is nil.
func (s *Step) Parent() (*Step, *List) { return s.list.parent, s.list }

// Covers returns the steps whose fallback s is.
func (s *Step) Covers() []*Step {
	return slices.DeleteFunc(slices.Clone(s.list.Steps), func(other *Step) bool { return other.Fallback != s.ID })
}

// Before returns the steps that have ended when s begins, if they run at all, in the order of the file.
func (f *File) Before(s *Step) []*Step {
	earlier := map[*Step]bool{}
	top := s
	for ; s != nil; s = s.list.parent {
		top = s
		s.addEarlierSiblings(earlier)
	}
	if top.list != f.Steps { // a hook
		f.Steps.walk(func(s *Step) { earlier[s] = true })
	}
	for _, outer := range slices.Collect(maps.Keys(earlier)) {
		for _, l := range outer.Lists {
			l.walk(func(s *Step) { earlier[s] = true })
		}
	}
	var all []*Step
	f.Walk(func(s *Step) {
		if earlier[s] {
			all = append(all, s)
		}
	})
	return all
}

func (s *Step) addEarlierSiblings(earlier map[*Step]bool) {
	direct := s.Covers()
	for _, id := range s.After {
		direct = append(direct, s.list.byID[id])
	}
	if s.list.parent != nil {
		direct = append(direct, s.list.Steps[:s.index]...)
	}
	for _, other := range slices.Clone(direct) { // a step that fails ends only when its fallback has
		if fallback := s.list.byID[other.Fallback]; fallback != nil && fallback != s {
			direct = append(direct, fallback)
		}
	}
	for _, other := range direct {
		if !earlier[other] {
			earlier[other] = true
			other.addEarlierSiblings(earlier)
		}
	}
}
