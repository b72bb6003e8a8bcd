package engine

import (
	"fmt"
	"sync"

	"github.com/millrace/millrace/internal/base/killpoint"
	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/internal/run/journal"
)

// A transition gathers the effects of inputs to a run until they are committed.
//
// A run's transitions are committed in order, one at a time, each whole or not at
// all. They are pooled, so nothing may keep one after its commit.
type transition struct {
	core.Effects
	run    *run
	write  journal.Write
	alone  [1]*journal.Write
	ends   bool
	events []backend.Event // for observers
	see    func(core.Event, *core.Step)
}

var transitions = sync.Pool{New: func() any {
	t := new(transition)
	t.alone[0] = &t.write
	t.see = func(e core.Event, s *core.Step) {
		t.events = append(t.events, backend.NewEvent(t.run.id, t.run.def.Name, &t.run.state, e, s))
	}
	return t
}}

// transition returns the one that is being gathered.
func (r *run) transition() *transition {
	if r.next == nil {
		r.next = transitions.Get().(*transition)
		r.next.run = r
		r.uncommitted++
		if len(r.engine.config.Observers) > 0 {
			r.next.Seen = r.next.see
		}
	}
	return r.next
}

func (t *transition) recycle() {
	const largest = 64 << 10
	if cap(t.Frame) <= largest {
		t.Reset()
		clear(t.events)
		t.run = nil
		t.write = journal.Write{}
		t.events = t.events[:0]
		t.Seen = nil
		transitions.Put(t)
	}
}

// flush sends what has been gathered on its way.
func (r *run) flush() {
	for r.next != nil && !r.committing {
		switch w := &r.next.write; {
		case len(r.next.Frame) == 0 && w.Consumed == 0 && !w.Release && w.Place == 0 && w.Plan == nil:
			r.committed(r.seal(), nil)
		case r.engine.writer == nil:
			t := r.seal()
			r.committed(t, r.engine.store.Commit(t.alone[:]))
		default:
			r.committing = true
			r.engine.writer.add(r)
		}
	}
}

// seal closes the transition and describes it for the store.
func (r *run) seal() *transition {
	t := r.next
	r.next = nil
	t.ends = r.state.Ended()
	w := &t.write
	w.Lease = r.lease
	w.Frame = t.Frame
	w.State = r.state.State()
	w.Release = t.ends || r.leaving
	w.Moved = w.Moved || t.ends || w.State != r.stored
	if t.ends {
		_, w.Ended = r.state.Root().Times()
	}
	if t.finishesRun() {
		if finishing := r.engine.config.Finishing; finishing != nil {
			finishing(r.id, w.Ended)
		}
		killpoint.Reach(killpoint.Ending)
	}
	return t
}

// finishesRun reports whether a sealed transition has the last event of a run with no parent.
func (t *transition) finishesRun() bool {
	return t.ends && len(t.Frame) > 0 && t.write.State.Finished() && t.run.header.Parent == ""
}

func (r *run) committed(t *transition, err error) {
	defer t.recycle()
	switch {
	case r.abandoned != nil:
		return
	case err != nil:
		r.abandon(interruption{fmt.Errorf("writing the journal: %w", err)})
		return
	case t.write.Err != nil:
		r.abandon(t.write.Err)
		return
	}
	if t.finishesRun() {
		killpoint.Reach(killpoint.LastEvent)
	}
	r.removeSpentState(&t.write)
	r.done++
	r.uncommitted--
	r.lease, r.stored = t.write.Lease, t.write.State
	for _, event := range t.events {
		for _, observe := range r.engine.config.Observers {
			observe(event)
		}
	}
	if !r.engine.closing.Load() {
		r.dispatch(t.Commands)
	}
	notify(&r.wrote)
	if t.ends {
		r.ended, r.next = true, nil // what came since was refused, or is for the inbox
		r.remove()
		r.notifyEnd()
		return
	}
	if t.write.Moved {
		r.notifyChange()
	}
	if t.write.Place == journal.InLine {
		r.joinedLine()
	}
}
