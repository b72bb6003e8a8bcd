package engine

import (
	"errors"
	"fmt"

	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/internal/run/journal"
	"github.com/millrace/millrace/policy"
)

// startChild ties the job to its child run, which it creates, resumes or
// retries. From then on the child reports, and the job holds no goroutine.
func (j *job) startChild() {
	var child *run
	var err error
	returned := false
	defer func() {
		if !returned {
			err = backend.Recovered(recover())
		}
		j.tie(child, err)
	}()
	child, err = j.findChild()
	returned = true
}

func (j *job) tie(child *run, err error) {
	r := j.run
	j.cancel()
	r.mu.Lock()
	defer r.mu.Unlock()
	defer r.flush()
	r.idle()
	if f, ok := errors.AsType[fault](err); ok {
		if !r.engine.closing.Load() {
			r.abandon(f)
		}
		return
	}
	if err != nil {
		j.finish(nil, err)
		return
	}
	j.extras().child = child
	j.abandonChild()
	j.cancelChild()
	j.hear(child)
}

func (j *job) findChild() (*run, error) {
	r, code := j.run, backend.CodeOf(j.StepState.Node)
	e, id := r.engine, r.id+core.ChildMark+j.StepState.ID()
	for {
		j.run.mu.Lock()
		stopped := j.extras().stopped
		times, fresh := r.state.Fresh()
		j.run.mu.Unlock()
		child, err := e.adopt(&e.life, id, adoption{offer: code.Workflow, parent: j, cancel: stopped, retry: func(c *core.Run) (core.Input, bool) {
			return backend.ChildRetry(c, int(j.attempt), times, fresh)
		}})
		if errors.Is(err, journal.ErrNotFound) {
			var start backend.Start
			if start, err = j.describeChild(id); err != nil {
				return nil, err
			}
			child, err = e.create(&e.life, start, j)
		}
		if errors.Is(err, journal.ErrOwned) || errors.Is(err, journal.ErrExists) { // someone is cancelling it
			if err = e.pause(&e.life, nil); err == nil {
				continue
			}
		}
		if _, known := errors.AsType[fault](err); err != nil && !known {
			err = fault{fmt.Errorf("child run %s: %w", id, err)}
		}
		return child, err
	}
}

// describeChild asks the step what to start. Its errors are the step's own.
func (j *job) describeChild(id string) (backend.Start, error) {
	start, err := backend.DescribeChild(j, j.StepState.Node, id)
	j.run.mu.Lock()
	defer j.run.mu.Unlock()
	if err == nil {
		err = policy.Permanent(j.extras().failure)
	}
	return start, err
}

// withChild calls f under the child's lock, if the job has a child by now.
func (j *job) withChild(f func(*run)) {
	if j.more != nil && j.more.child != nil {
		child := j.more.child
		child.mu.Lock()
		defer child.mu.Unlock()
		f(child)
	}
}

// cancelChild passes a stop on, if there has been one.
func (j *job) cancelChild() {
	j.withChild(func(child *run) {
		if j.more.stopped {
			child.tell(core.Input{Kind: core.Cancel})
			child.flush()
		}
	})
}

// abandonChild makes the child share the fate of a parent that was abandoned.
func (j *job) abandonChild() {
	if why := j.run.abandoned; why != nil {
		j.withChild(func(child *run) { child.abandon(why) })
	}
}

// report tells the parent where the run stands. It needs no lock to be held.
func (r *run) report() {
	j := r.parent
	j.run.mu.Lock()
	defer j.run.mu.Unlock()
	j.hear(r)
	j.run.flush()
}

// hear brings the step up to date with the durable state of its child.
func (j *job) hear(child *run) {
	r := j.run
	if !r.active() || j.StepState.Work != j || j.more == nil || j.more.child != child {
		return
	}
	child.mu.Lock()
	state, ended, abandoned := child.stored, child.ended, child.abandoned
	var output []byte
	var err error
	if ended {
		output, err = backend.ChildResult(child.id, &child.state, backend.CodeOf(j.StepState.Node).Result)
	}
	child.mu.Unlock()
	switch {
	case ended:
		j.finish(output, err)
	case abandoned != nil:
		r.abandon(fault{fmt.Errorf("child run %s: %w", child.id, unblamed(abandoned))})
	case state == core.Suspended:
		r.tell(core.Input{Kind: core.ChildWaits, Step: j.StepState.Ref()})
	default:
		r.tell(core.Input{Kind: core.ChildRuns, Step: j.StepState.Ref()})
	}
}

func unblamed(err error) error {
	if f, ok := errors.AsType[fault](err); ok {
		return f.cause
	}
	return err
}
