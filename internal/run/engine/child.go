package engine

import (
	"errors"
	"fmt"

	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/internal/run/journal"
	"github.com/millrace/millrace/policy"
)

// startChild links the invocation to its child run, which it creates, resumes or
// retries. From then on the child reports, and the invocation holds no goroutine.
func (inv *invocation) startChild() {
	var child *run
	var err error
	returned := false
	defer func() {
		if !returned {
			err = backend.Recovered(recover())
		}
		inv.attachChild(child, err)
	}()
	child, err = inv.findChild()
	returned = true
}

func (inv *invocation) attachChild(child *run, err error) {
	r := inv.Run
	inv.cancel()
	r.mu.Lock()
	defer r.mu.Unlock()
	defer r.flush()
	r.invocationReturned()
	if f, ok := errors.AsType[interruption](err); ok {
		if !r.engine.closing.Load() {
			r.abandon(f)
		}
		return
	}
	if err != nil {
		inv.fail(err)
		return
	}
	inv.extras().child = child
	inv.abandonChild()
	inv.cancelChild()
	inv.syncWithChild(child)
}

func (inv *invocation) findChild() (*run, error) {
	r := inv.Run
	e, id := r.engine, inv.ChildID()
	code, err := e.config.ChildCode(inv, r.View(), inv.StepState)
	if stall, ok := errors.AsType[*core.Stall](err); ok {
		r.mu.Lock()
		abandoned := r.state.CancelName() != ""
		r.mu.Unlock()
		if !abandoned {
			return nil, interruption{backend.Mismatch(stall.Reason)}
		}
		code = new(backend.Code) // to abandon a child takes none
	} else if err != nil {
		return nil, err
	}
	for {
		r.mu.Lock()
		inv.extras().result = code.Result
		a := adoption{offer: code.Workflow, parent: inv, cancel: inv.more.stopped, cancelAs: r.state.CancelName()}
		a.retry = backend.AttemptOf(&r.state, inv.StepState).Retry
		r.mu.Unlock()
		child, err := e.adopt(&e.life, id, a)
		if errors.Is(err, journal.ErrNotFound) {
			var start backend.Start
			start, err = inv.describeChild(code, id)
			if err != nil {
				return nil, err
			}
			child, err = e.create(&e.life, start, inv)
		}
		if errors.Is(err, journal.ErrOwned) || errors.Is(err, journal.ErrExists) { // someone is cancelling it
			err = e.pause(&e.life, nil)
			if err == nil {
				continue
			}
		}
		if _, known := errors.AsType[interruption](err); err != nil && !known {
			err = interruption{fmt.Errorf("child run %s: %w", id, err)}
		}
		return child, err
	}
}

// describeChild asks the step what to start. Its errors are the step's own.
func (inv *invocation) describeChild(code *backend.Code, id string) (backend.Start, error) {
	start, err := backend.DescribeChild(inv, code, id)
	inv.Run.mu.Lock()
	defer inv.Run.mu.Unlock()
	if err == nil {
		err = policy.Permanent(inv.extras().failure)
	}
	return start, err
}

// withChild calls f under the child's lock, if the invocation has a child by now.
func (inv *invocation) withChild(f func(*run)) {
	if inv.more != nil && inv.more.child != nil {
		child := inv.more.child
		child.mu.Lock()
		defer child.mu.Unlock()
		f(child)
	}
}

// cancelChild passes a stop on, if there has been one.
func (inv *invocation) cancelChild() {
	inv.withChild(func(child *run) {
		if inv.more.stopped {
			child.tryApply(core.Input{Kind: core.Cancel, Name: inv.Run.state.CancelName()})
			child.flush()
		}
	})
}

// abandonChild makes the child share the fate of a parent that was abandoned.
func (inv *invocation) abandonChild() {
	if why := inv.Run.abandoned; why != nil {
		inv.withChild(func(child *run) { child.abandon(why) })
	}
}

// reportToParent tells the parent where the run stands. It needs no lock to be held.
func (r *run) reportToParent() {
	inv := r.parent
	inv.Run.mu.Lock()
	defer inv.Run.mu.Unlock()
	inv.syncWithChild(r)
	inv.Run.flush()
}

// syncWithChild brings the step up to date with the durable state of its child.
func (inv *invocation) syncWithChild(child *run) {
	r := inv.Run
	if !r.active() || inv.StepState.Work != inv || inv.more == nil || inv.more.child != child {
		return
	}
	child.mu.Lock()
	state, ended, abandoned := child.stored, child.ended, child.abandoned
	var result backend.Result
	var err error
	if ended {
		result, err = backend.ChildResult(child.id, &child.state, inv.more.result)
	}
	child.mu.Unlock()
	switch {
	case ended:
		inv.finishAt(now(), result, err)
	case abandoned != nil:
		r.abandon(interruption{fmt.Errorf("child run %s: %w", child.id, causeOf(abandoned))})
	case state == core.Suspended:
		r.tryApply(core.Input{Kind: core.ChildWaits, Step: inv.StepState.Ref()})
	default:
		r.tryApply(core.Input{Kind: core.ChildRuns, Step: inv.StepState.Ref()})
	}
}

func causeOf(err error) error {
	if f, ok := errors.AsType[interruption](err); ok {
		return f.cause
	}
	return err
}
