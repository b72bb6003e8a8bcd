package engine

import (
	"time"

	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/internal/run/journal"
)

// dispatch does what durable events call for. Invocations start last, so that one that
// is stopped in the same transition never does.
func (r *run) dispatch(commands []core.Command) {
	var invocations queue
	var stall string
	for _, c := range commands {
		switch c.Kind {
		case core.Execute, core.Evaluate, core.StartChild:
			invocations.push(r.newInvocation(c))
		case core.Stop:
			if inv, ok := c.Step.Work.(*invocation); ok {
				inv.stop()
			}
		case core.SetTimer:
			r.setTimer(c.Step, c.Due)
		case core.Hold:
			stall = c.Reason
		}
	}
	if stall != "" { // only another program can go on
		r.abandon(interruption{backend.Mismatch(stall)})
		return
	}
	var ready queue
	for invocations.head != nil {
		inv := invocations.pop()
		if inv.kind != core.StartChild {
			ready.push(inv)
		} else if !r.engine.spawn(inv.startChild) {
			r.busy--
		}
	}
	r.engine.workers.add(ready)
	if r.state.Idle() {
		r.spare = nil
	}
}

// startCallsEarly starts the tasks that a function has just called, whose commands are the ones after
// the first skip, without waiting for the commit. They rest only on what is durable, and after a crash the
// function makes them again under the same ids. So the start and the end of a quick call share one commit.
func (r *run) startCallsEarly(skip int) {
	if r.engine.writer == nil || r.engine.closing.Load() {
		return
	}
	var ready queue
	t := r.next
	left := t.Commands[:skip]
	for _, c := range t.Commands[skip:] {
		if c.Kind == core.Execute && c.Step.IsCall() {
			ready.push(r.newInvocation(c))
		} else {
			left = append(left, c)
		}
	}
	t.Commands = left
	r.engine.workers.addAhead(ready)
}

func (r *run) setTimer(s *core.Step, due core.Time) {
	if timer, ok := s.Timer.(*time.Timer); ok {
		timer.Stop()
		s.Timer = nil
	}
	if due == 0 {
		return
	}
	s.Timer = time.AfterFunc(time.Duration(due-now()), func() {
		messages := r.inboxAtDeadline(s)
		r.mu.Lock()
		defer r.mu.Unlock()
		if !r.engine.closing.Load() {
			for _, m := range messages {
				r.deliver(m)
			}
			r.tryApply(core.Input{Kind: core.Fire, Step: s.Ref(), Due: due})
			r.flush()
		}
	})
}

// inboxAtDeadline reads the inbox at a step's deadline, since an answer that came in
// time may not have been polled yet. It needs no lock to be held.
func (r *run) inboxAtDeadline(s *core.Step) []journal.Message {
	if kind := s.Node.Kind; kind != core.Await && kind != core.Decision && !s.RacesSignals() {
		return nil
	}
	history, err := r.engine.store.Read(&r.engine.life, r.id, journal.End)
	if err != nil { // the commit that follows will tell if the journal is in trouble
		return nil
	}
	return history.Inbox
}

// halt stops the timers and invocations of a run that is to be taken up elsewhere.
func (r *run) halt() {
	if r.def == nil { // it was never loaded
		return
	}
	for s := range r.state.All() {
		r.setTimer(s, 0)
		if inv, ok := s.Work.(*invocation); ok {
			inv.halt()
		}
	}
}
