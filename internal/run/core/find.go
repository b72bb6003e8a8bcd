package core

import (
	"iter"
	"strconv"
	"strings"
)

// ID returns the step's full id, which is empty for the run itself.
func (s *Step) ID() string {
	sc := s.scope
	if sc == nil || sc.parent.scope == nil {
		return s.Node.ID
	}
	if s.Node.call != nil {
		return sc.parent.ID() + "." + s.Node.ID
	}
	id := sc.parent.ID() + "." + sc.name()
	if s.Node.ID == "" {
		return id
	}
	return id + "." + s.Node.ID
}

func (sc *Scope) name() string {
	if prefix := sc.parent.Node.Kind.scopePrefix(); prefix != "" {
		return prefix + strconv.Itoa(int(sc.place))
	}
	return sc.list.Name
}

func (k Kind) scopePrefix() string {
	switch {
	case k.loops():
		return "iter_"
	case k == Branch:
		return ""
	}
	return "branch_"
}

// Parent returns the step around s. That of a top-level step is the run's root,
// whose own is nil.
func (s *Step) Parent() *Step {
	if s.scope == nil {
		return nil
	}
	return s.scope.parent
}

// After returns the siblings that s waits for.
func (s *Step) After() iter.Seq[*Step] {
	return func(yield func(*Step) bool) {
		for _, i := range s.Node.deps {
			if !yield(s.sibling(i)) {
				return
			}
		}
	}
}

// All yields the root and then every step, each before those nested in it.
func (r *Run) All() iter.Seq[*Step] {
	return func(yield func(*Step) bool) { r.root.walk(yield) }
}

func (s *Step) walk(yield func(*Step) bool) bool {
	if !yield(s) {
		return false
	}
	if s.more == nil {
		return true
	}
	for _, sc := range s.more.scopes {
		for i := range sc.steps {
			if !sc.steps[i].walk(yield) {
				return false
			}
		}
	}
	return true
}

// Find returns the step with a full id, or nil.
func (r *Run) Find(id string) *Step {
	for _, sc := range r.top.scopes {
		if s := sc.find(id); s != nil {
			return s
		}
	}
	return nil
}

// find returns the step whose id, counted from this scope, is id.
func (sc *Scope) find(id string) *Step {
	head, rest, nested := strings.Cut(id, ".")
	if sc.list.lenient { // an undo has a full id
		head, nested = id, false
	}
	n := sc.list.byID[head]
	if n == nil {
		return nil
	}
	s := &sc.steps[n.index]
	if !nested {
		return s
	}
	if s.more == nil || len(s.more.scopes) == 0 {
		return nil
	}
	if n.Kind == Func {
		return s.findCall(rest)
	}
	if n.Kind == Branch { // its name may hold dots
		inner := s.more.scopes[0]
		if rest, ok := strings.CutPrefix(rest, inner.list.Name+"."); ok {
			return inner.find(rest)
		}
		return nil
	}
	name, rest, _ := strings.Cut(rest, ".")
	digits, ok := strings.CutPrefix(name, n.Kind.scopePrefix())
	place, err := strconv.Atoi(digits)
	if inner := s.scopeAt(place); ok && err == nil && inner != nil {
		return inner.find(rest)
	}
	return nil
}

// Resolve returns the step that id names as seen from s, or nil. It looks in
// the last iteration of s if that is a loop under test, then among the siblings
// of s and of the steps around it, from the inside out.
func (r *Run) Resolve(s *Step, id string) *Step {
	if s.phase == Testing && s.more != nil && len(s.more.scopes) > 0 {
		if found := s.more.scopes[len(s.more.scopes)-1].find(id); found != nil {
			return found
		}
	}
	for ; s.scope != nil; s = s.scope.parent {
		if found := s.scope.find(id); found != nil {
			return found
		}
	}
	return r.Find(id)
}

// Follows reports whether s starts only after other is done, as its descendant
// in the graph or as part of one. Hooks and the run's outputs follow all steps.
func (r *Run) Follows(s, other *Step) bool {
	for ; s.scope != nil; s = s.scope.parent {
		if s.scope == other.scope {
			return s.scope.list.precedes(other.Node, s.Node)
		}
	}
	return other.scope == &r.main
}

// Iteration returns the item and number of the innermost iteration around s.
// In a While or Until loop the item is the output of the iteration before. The
// test of such a loop sees what the next iteration would.
func (s *Step) Iteration() (item []byte, index int, ok bool) {
	loop := s
	if s.phase == Testing {
		index = len(s.detail().scopes)
	} else {
		for ; s.scope != nil && !s.scope.parent.Node.Kind.loops(); s = s.scope.parent {
		}
		if s.scope == nil {
			return nil, 0, false
		}
		loop = s.scope.parent
		index = int(s.scope.place)
	}
	switch {
	case loop.Node.Kind == ForEach:
		return loop.more.items[index], index, true
	case index == 0:
		return null, 0, true
	}
	return loop.more.scopes[index-1].output(), index, true
}
