package parse

import (
	"maps"
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/base/suggest"
	"github.com/millrace/millrace/internal/spec/template"
	"github.com/millrace/millrace/internal/spec/yamlnode"
)

func (s *Step) follow(id string, at yamlnode.Pos) {
	if _, known := s.reasons[id]; !known {
		s.reasons[id] = at
		s.After = append(s.After, id)
	}
}

// dependencies checks the siblings that a step names.
func (r *reader) dependencies(s *Step) {
	sibling := func(n *yamlnode.Node, what string) bool {
		switch other := s.list.byID[n.Text]; {
		case other == s:
			r.Add(n.Pos, "step %q cannot name itself in %s", s.ID, what)
		case other != nil:
			return true
		case place{reader: r, step: s}.resolve(n.Text) != nil:
			r.Add(n.Pos, "%s takes a step of the same list, and %q is in another; "+
				"name it on the step that encloses this one", what, n.Text)
		default:
			others := slices.DeleteFunc(slices.Sorted(maps.Keys(s.list.byID)), func(id string) bool { return id == s.ID })
			r.Add(n.Pos, "unknown step %q in %s%s", n.Text, what, suggest.Tail(n.Text, others))
		}
		return false
	}
	n := r.constant(s.node.Get("depends_on"), "depends_on")
	for i, id := range r.Strings(n, "depends_on") {
		item := n
		if n.Kind == yamlnode.List {
			item = n.Items[i]
		}
		if sibling(item, "depends_on") {
			s.follow(id, item.Pos)
		}
	}
	if s.Fallback != "" && !sibling(s.node.Get("on_error").Get("fallback_step"), "fallback_step") {
		s.Fallback = ""
	}
}

// reads orders the step after the one that path names: their ancestors, in the
// innermost list that holds both.
func (p place) reads(path template.Path, at yamlnode.Pos) {
	if path[0] == "secrets" && len(path) > 1 {
		p.file.SecretReads = append(p.file.SecretReads, SecretRead{Name: path[1], Pos: at, Step: p.step})
	}
	if p.step == nil || len(path) < 2 || path[0] != "steps" && path[0] != "status" {
		return
	}
	target := p.resolve(path[1])
	if target == nil {
		return
	}
	for a := p.step; a != nil; a = a.list.parent {
		for b := target; b != nil; b = b.list.parent {
			switch {
			case a.list != b.list:
				continue
			case a != b:
				a.follow(b.ID, at)
			case b == target && a == p.step:
				p.Add(at, "step %q cannot read itself", a.ID)
			case b == target:
				p.Add(at, "step %q ends only after the steps inside it, so they cannot read it", b.ID)
			case a != p.step:
				p.Add(at, "step %q is in another branch of %q; read it after %[2]q has ended", target.ID, a.ID)
			case !p.testing:
				p.Add(at, "step %q runs inside %q, so it has not run yet at this point", target.ID, a.ID)
			}
			return
		}
	}
}

// order reports steps that could never start, in l and the lists within it.
func (r *reader) order(l *List) {
	covers := map[*Step][]*Step{} // by fallback step
	for _, s := range l.Steps {
		if s.Fallback != "" {
			covers[l.byID[s.Fallback]] = append(covers[l.byID[s.Fallback]], s)
		}
	}
	needs := make([][]*Step, len(l.Steps))
	var previous *Step
	for i, s := range l.Steps {
		inOrder := l.parent != nil && covers[s] == nil
		for _, id := range s.After {
			switch other := l.byID[id]; {
			case other == nil || other.Fallback == s.ID:
			case inOrder && other.index > i && covers[other] == nil:
				r.Add(s.reasons[id], "nested steps run in the order listed, and %q comes after %q; move it up", id, s.ID)
			default:
				needs[i] = append(needs[i], other)
			}
		}
		if inOrder {
			if previous != nil {
				needs[i] = append(needs[i], previous)
			}
			previous = s
		}
		for _, inner := range s.Lists {
			r.order(inner)
		}
	}
	direct := slices.Clone(needs)
	for i, s := range l.Steps {
		// A step that fails ends only when its fallback has.
		if s.Fallback != "" {
			needs[i] = slices.Concat(needs[i], direct[l.byID[s.Fallback].index])
		}
		needs[i] = slices.Concat(needs[i], covers[s])
	}
	r.cycles(l, needs)
}

func (r *reader) cycles(l *List, needs [][]*Step) {
	const onPath, clean = 1, 2
	marks := make([]uint8, len(l.Steps))
	var path []string
	var visit func(*Step)
	visit = func(s *Step) {
		marks[s.index] = onPath
		path = append(path, s.ID)
		for _, next := range needs[s.index] {
			switch marks[next.index] {
			case onPath:
				at, stated := s.reasons[next.ID]
				if !stated {
					at = s.Pos
				}
				cycle := slices.Concat([]string{s.ID}, path[slices.Index(path, next.ID):])
				r.Add(at, "steps wait for each other in a cycle: %s; remove one dependency", strings.Join(cycle, " -> "))
			case 0:
				visit(next)
			}
		}
		marks[s.index], path = clean, path[:len(path)-1]
	}
	for _, s := range l.Steps {
		if marks[s.index] == 0 {
			visit(s)
		}
	}
}
