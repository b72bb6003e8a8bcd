package core

import (
	"errors"
	"fmt"
)

func (r *Run) openScope(s *Step, place int) {
	r.emit(s, Event{Kind: ScopeOpened, N: int64(place)})
	sc := s.scopeAt(place)
	for i := range sc.steps {
		if step := &sc.steps[i]; step.phase == Pending && step.waiting == 0 {
			r.queue(step)
		}
	}
	r.closeIfOver(sc)
}

func (r *Run) closeIfOver(sc *Scope) {
	if sc.active > 0 || !sc.isOpen() || sc.phase == Running && sc.left > 0 {
		return
	}
	s := sc.parent
	r.emit(s, Event{Kind: ScopeClosed, N: int64(sc.place)})
	if s.more.decisive == sc && (s.Node.Kind != Race || sc.phase == Completed) {
		r.stopScopes(s)
	}
	r.queue(s)
}

func (r *Run) stopScopes(s *Step) {
	for _, sc := range s.more.scopes {
		if sc.phase == Running {
			r.emit(s, Event{Kind: ScopeStopping, N: int64(sc.place)})
			r.stopSteps(sc)
			r.closeIfOver(sc)
		}
	}
}

// advance moves a running step that has lists.
func (r *Run) advance(s *Step) {
	d, n := s.more, s.Node
	if d.decisive == nil {
		switch n.Kind {
		case Branch:
			if place := s.chosen(); place >= 0 && d.cursor == 0 {
				r.openScopes(s, place, place+1, 1)
			}
		case ForEach:
			if r.overLimit(s, len(d.items)) {
				return
			}
			r.openScopes(s, d.cursor, s.limited(len(d.items)), max(1, n.Concurrency))
		case While, Until:
			if !r.iterate(s) {
				return
			}
		default:
			r.openScopes(s, d.cursor, len(n.Lists), len(n.Lists))
		}
	}
	switch {
	case d.open > 0:
	case d.decisive != nil && d.decisive.phase == Failed:
		r.attemptFailed(s, errors.New(d.decisive.cause.Err()))
	default:
		if n.Kind == ForEach && len(d.scopes) < len(d.items) || d.tested && d.again {
			text := fmt.Sprintf("the loop was ended at its limit of %d iterations", n.MaxIter)
			r.emit(s, Event{Kind: Warned, Text: text})
		}
		r.settle(s, Event{Kind: StepCompleted})
	}
}

// openScopes opens the scopes from place up to end that have not completed,
// until width are open.
func (r *Run) openScopes(s *Step, place, end, width int) {
	for d := s.more; place < end && int(d.open) < width && d.decisive == nil; place++ {
		if sc := s.scopeAt(place); sc != nil && sc.phase == Completed {
			d.cursor = place + 1 // not an event: it only saves looking again
		} else {
			r.openScope(s, place)
		}
	}
}

// iterate moves a While or Until loop, and reports whether it is over.
func (r *Run) iterate(s *Step) bool {
	d := s.more
	count := len(d.scopes)
	switch {
	case d.open > 0:
	case count > 0 && d.scopes[count-1].phase != Completed:
		r.openScope(s, count-1)
	case count == 0 && s.Node.Kind == Until:
		r.openScope(s, 0)
	case !d.tested:
		r.evaluate(s, Testing)
	case !d.again:
		return true
	case s.limited(count+1) > count:
		r.openScope(s, count)
	default:
		return !r.overLimit(s, count+1)
	}
	return false
}

func (s *Step) limited(iterations int) int {
	if s.Node.MaxIter > 0 {
		return min(iterations, s.Node.MaxIter)
	}
	return iterations
}

// overLimit fails a loop that needs more iterations than it may have.
func (r *Run) overLimit(s *Step, iterations int) bool {
	if s.limited(iterations) == iterations || s.Node.StopAtMax || s.more.open > 0 {
		return false
	}
	r.fail(s, fmt.Errorf("the loop needs more than its limit of %d iterations; raise max_iter", s.Node.MaxIter))
	return true
}

// chosen returns the place of the list that a Branch takes, or -1.
func (s *Step) chosen() int {
	name, place := decodeString(s.Argument()), -1
	for i, l := range s.Node.Lists {
		switch {
		case l.Default:
			place = i
		case l.Name == name:
			return i
		}
	}
	return place
}
