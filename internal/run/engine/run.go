package engine

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/internal/run/journal"
)

// A run is a run in memory, for as long as this engine owns it. If the engine takes
// the same run up again, it makes a new one. Unless they say otherwise, its
// methods need mu to be held.
//
// state may be ahead of the journal, by the transition that is being committed
// and by next. Nobody acts on that lead: commands are dispatched and observers
// called only after the commit. Once ended or abandoned is set, it takes no more inputs.
//
// A waiting run costs little more than this struct, which just fits a size class of the allocator.
type run struct {
	handle
	header  journal.Header
	suspect *suspect // nil for most; set before any invocation, and for good

	mu          sync.Mutex
	state       core.Run // may be ahead of the journal
	lease       journal.Lease
	next        *transition
	done        int32      // transitions that were committed
	busy        int32      // invocations that have not returned
	uncommitted int8       // transitions: next, and the one that the writer has
	stored      core.State // as of the last commit
	committing  bool       // the writer has it
	ended       bool       // durably
	gone        bool       // it has left engine.runs
	hasSlot     bool       // it counts against MaxRuns
	inLine      bool       // it waits in the queue, durably, and stays here meanwhile
	leaving     bool       // its next commit leaves it in the queue without an owner
	abandoned   error
	lastMessage int64
	parent      *invocation
	spare       []invocation
	memo        atomic.Value  // the decoded input; it needs no lock
	wrote       chan struct{} // closed by the next commit
	moved       chan struct{} // closed when the stored state changes, or the run is given up
}

// View is what the run's steps read. It needs no lock to be held.
func (r *run) View() backend.RunView {
	return backend.RunView{Def: r.def, Header: &r.header, State: &r.state, Mu: &r.mu, Memo: &r.memo}
}

// active reports whether the run still takes inputs.
func (r *run) active() bool { return !r.ended && r.abandoned == nil }

// tentative reports that the run's first commit is on its way, or the one that leaves it
// to all engines. If its id turns out to be taken, the state is not that of the real run.
func (r *run) tentative() bool { return r.active() && (r.lease == journal.Lease{} || r.leaving) }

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

// tryApply applies an input whose refusal can only mean that it has come too late to matter.
func (r *run) tryApply(in core.Input) { _ = r.apply(in) }

// deliver applies a message from the inbox, once. A run that has finished leaves it there.
func (r *run) deliver(m journal.Message) {
	if !r.active() || r.state.State().Finished() || m.ID <= r.lastMessage {
		return
	}
	r.lastMessage = m.ID
	r.transition().write.Consumed = m.ID
	in := core.Input{Kind: m.Kind, Name: m.Name, Data: m.Data, Sent: m.Sent}
	err := backend.Accept(r.def, in) // the sender may not know the workflow
	if err == nil {
		err = r.apply(in)
	}
	if err != nil {
		r.tryApply(backend.Refused(err))
	}
}

// sync flushes, and waits without the lock until all that was applied is durable.
func (r *run) sync(ctx context.Context) error {
	target := r.done + int32(r.uncommitted)
	r.flush()
	for r.done-target < 0 && !r.ended { // a difference, since the counters may wrap around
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

// abandon gives the run up, as a crash would.
func (r *run) abandon(why error) {
	if !r.active() {
		return
	}
	r.abandoned, r.next = why, nil
	r.halt()
	r.notifyEnd()
	if !r.interrupted() {
		r.remove()
		return
	}
	if log := r.engine.config.Logger; !errors.Is(why, backend.ErrMismatch) {
		log.Error("a run was interrupted and can be resumed", "run", r.id, "error", causeOf(why))
	} else if r.parent == nil { // which tells of its children
		log.Warn("a run waits for other code", "run", r.id, "reason", causeOf(why))
	}
	release := &journal.Write{Lease: r.lease, Release: true}
	r.engine.spawn(func() { _ = r.engine.store.Commit([]*journal.Write{release}) }) // failing that, Close releases it
}

// An interruption is trouble with the journal or the program, for which no step is to blame.
type interruption struct{ cause error }

func (f interruption) Error() string {
	return fmt.Sprintf("%v; the run was interrupted, and can be resumed once that is mended", f.cause)
}

func (f interruption) Unwrap() error { return f.cause }

// interrupted reports whether the run was abandoned for an interruption. It then stays in
// engine.runs, to tell those who wait for it, until it is adopted again.
func (r *run) interrupted() bool {
	_, interrupted := errors.AsType[interruption](r.abandoned)
	return interrupted
}

// notifyEnd tells all who depend on the run that it has ended or been abandoned.
func (r *run) notifyEnd() {
	r.giveTurn()
	r.spare = nil
	notify(&r.wrote)
	r.notifyChange()
}

func (r *run) notifyChange() {
	notify(&r.moved)
	if r.parent != nil {
		r.engine.spawn(r.reportToParent)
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
