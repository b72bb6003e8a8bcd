package engine

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/internal/run/journal"
)

// A run is one spell of this engine's ownership of a run. Unless they say
// otherwise, its methods need mu to be held.
type run struct {
	handle
	header  journal.Header
	view    backend.RunView // for its steps; see describe
	suspect *suspect        // nil for most; set before any job, and for good

	mu          sync.Mutex
	state       core.Run // may be ahead of the journal
	lease       journal.Lease
	next        *transition
	begun, done int32      // transitions
	busy        int32      // jobs that have not returned
	stored      core.State // as of the last commit
	flying      bool       // the writer has it
	ended       bool       // durably
	gone        bool       // it has left engine.runs
	seated      bool       // it counts against MaxRuns
	abandoned   error
	lastMessage int64
	parent      *job
	spare       []job
	wrote       chan struct{} // closed by the next commit
	moved       chan struct{} // closed when the stored state changes, or the run is given up
}

// describe says which run this is. It comes before any job.
func (r *run) describe(def *backend.Definition, header journal.Header) {
	r.def, r.header = def, header
	r.view = backend.RunView{Def: def, Header: &r.header, State: &r.state, Mu: &r.mu}
}

// active reports whether the run still takes inputs.
func (r *run) active() bool { return !r.ended && r.abandoned == nil }

// tentative reports that the run's first commit is on its way. If its id turns
// out to be taken, the state is not that of the real run.
func (r *run) tentative() bool { return r.active() && r.lease == journal.Lease{} }

func listen(c *chan struct{}) <-chan struct{} {
	if *c == nil {
		*c = make(chan struct{})
	}
	return *c
}

func notify(c *chan struct{}) {
	if *c != nil {
		close(*c)
		*c = nil
	}
}

// apply moves the state. Nothing comes of it before flush.
func (r *run) apply(in core.Input) error {
	if r.abandoned != nil {
		return r.abandoned
	}
	if r.ended {
		return core.ErrFinished
	}
	if in.At == 0 {
		in.At = now()
	}
	return r.state.Apply(&in, &r.transition().Effects)
}

// tell applies an input whose refusal can only mean that it has come too late to matter.
func (r *run) tell(in core.Input) { _ = r.apply(in) }

// deliver applies a message from the inbox, once. A run that has finished leaves it there.
func (r *run) deliver(m journal.Message) {
	if !r.active() || r.state.State().Finished() || m.ID <= r.lastMessage {
		return
	}
	r.lastMessage, r.transition().write.Consumed = m.ID, m.ID
	in := core.Input{Kind: m.Kind, Name: m.Name, Data: m.Data, Sent: m.Sent}
	err := backend.Accept(r.def, in) // the sender may not know the workflow
	if err == nil {
		err = r.apply(in)
	}
	if err != nil {
		r.tell(backend.Refused(err))
	}
}

// sync flushes, and waits without the lock until all that was applied is durable.
func (r *run) sync(ctx context.Context) error {
	target := r.begun
	for r.flush(); r.done-target < 0 && !r.ended; {
		if r.abandoned != nil {
			return r.abandoned
		}
		if err := r.await(ctx, &r.wrote); err != nil {
			return err
		}
	}
	return nil
}

// await waits without the lock for one of the run's channels.
func (r *run) await(ctx context.Context, c *chan struct{}) error {
	change := listen(c)
	r.mu.Unlock()
	defer r.mu.Lock()
	return r.engine.pause(ctx, change)
}

// carryOut does what durable events call for. Jobs start last, so that one that
// is stopped in the same transition never does.
func (r *run) carryOut(commands []core.Command) {
	var jobs queue
	for _, c := range commands {
		switch c.Kind {
		case core.Execute, core.Evaluate, core.StartChild:
			jobs.push(r.newJob(c))
		case core.Stop:
			if j, ok := c.Step.Work.(*job); ok {
				j.stop()
			}
		case core.SetTimer:
			r.setTimer(c.Step, c.Due)
		}
	}
	var ready queue
	for j := jobs.pop(); j != nil; j = jobs.pop() {
		if j.kind != core.StartChild {
			ready.push(j)
		} else if !r.engine.spawn(j.startChild) {
			r.busy--
		}
	}
	r.engine.workers.add(ready)
	if r.state.Idle() {
		r.spare = nil
	}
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
		mail := r.lastCall(s)
		r.mu.Lock()
		defer r.mu.Unlock()
		if !r.engine.closing.Load() {
			for _, m := range mail {
				r.deliver(m)
			}
			r.tell(core.Input{Kind: core.Fire, Step: s.Ref(), Due: due})
			r.flush()
		}
	})
}

// lastCall reads the inbox at a step's deadline, since an answer that came in
// time may not have been polled yet. It needs no lock to be held.
func (r *run) lastCall(s *core.Step) []journal.Message {
	if kind := s.Node.Kind; kind != core.Await && kind != core.Decision {
		return nil
	}
	history, err := r.engine.store.Read(&r.engine.life, r.id, journal.End)
	if err != nil { // the commit that follows will tell if the journal is in trouble
		return nil
	}
	return history.Inbox
}

// halt stops the timers and jobs of a run that is to be taken up elsewhere.
func (r *run) halt() {
	if r.def == nil { // it was never loaded
		return
	}
	for s := range r.state.All() {
		r.setTimer(s, 0)
		if j, ok := s.Work.(*job); ok {
			j.halt()
		}
	}
}

// abandon gives the run up, as a crash would.
func (r *run) abandon(why error) {
	if !r.active() {
		return
	}
	r.abandoned, r.next = why, nil
	r.halt()
	r.giveUp()
	if !r.stranded() {
		r.remove()
		return
	}
	r.engine.config.Logger.Error("a run was interrupted and can be resumed", "run", r.id, "error", unblamed(why))
	release := &journal.Write{Lease: r.lease, Release: true}
	r.engine.spawn(func() { _ = r.engine.store.Commit([]*journal.Write{release}) }) // failing that, Close releases it
}

// A fault is trouble with the journal or the program, for which no step is to blame.
type fault struct{ cause error }

func (f fault) Error() string {
	return fmt.Sprintf("%v; the run was interrupted, and can be resumed once that is mended", f.cause)
}

func (f fault) Unwrap() error { return f.cause }

// stranded reports whether the run was abandoned for a fault. It then stays in
// engine.runs, to tell those who wait for it, until it is adopted again.
func (r *run) stranded() bool {
	_, stranded := errors.AsType[fault](r.abandoned)
	return stranded
}

// giveUp tells all who depend on the run that it has ended or been abandoned.
func (r *run) giveUp() {
	r.leaveGate()
	r.spare = nil
	notify(&r.wrote)
	r.announce()
}

func (r *run) announce() {
	notify(&r.moved)
	if r.parent != nil {
		r.engine.spawn(r.report)
	}
}

func (r *run) remove() {
	if r.gone {
		return
	}
	r.gone = true
	r.engine.mu.Lock()
	defer r.engine.mu.Unlock()
	delete(r.engine.runs, r.id)
}
