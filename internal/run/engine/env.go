package engine

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"

	"github.com/millrace/millrace/internal/base/streamext"
	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/internal/run/journal"
	"github.com/millrace/millrace/policy"
	"github.com/millrace/millrace/stream"
)

// locked takes the run's lock and returns its state. The caller unlocks.
func (j *job) locked() *core.Run {
	j.run.mu.Lock()
	return &j.run.state
}

func (j *job) unlock() { j.run.mu.Unlock() }

func (j *job) Definition() *backend.Definition { return j.run.def }
func (j *job) Header() *journal.Header         { return &j.run.header }
func (j *job) Input() []byte                   { return j.run.state.Input() } // set before any job, and for good
func (j *job) Step() (string, int)             { return j.step.ID(), max(1, int(j.attempt)) }

func (j *job) Memo(build func([]byte) (any, error)) (any, error) {
	if value := j.run.memo.Load(); value != nil {
		return value, nil
	}
	value, err := build(j.Input())
	if err == nil {
		j.run.memo.Store(value)
	}
	return value, err
}

func (j *job) IdempotencyKey() string {
	return backend.IdempotencyKey(j.run.state.Nonce(), j.run.id, j.step.ID())
}

func (j *job) Fresh() int {
	defer j.unlock()
	times, _ := j.locked().Fresh()
	return times
}

func (j *job) Peek(id string) (backend.Peer, bool) {
	defer j.unlock()
	return backend.Peek(j.locked(), j.step, id)
}

func (j *job) Iteration() ([]byte, int, bool) {
	defer j.unlock()
	j.locked()
	return j.step.Iteration()
}

func (j *job) Failure() (step, message string) {
	defer j.unlock()
	return j.locked().Failure()
}

func (j *job) Context() map[string][]byte {
	defer j.unlock()
	return maps.Clone(j.locked().Context())
}

func (j *job) SetContext(key string, value []byte) error { return j.note(core.SetContext, key, value) }
func (j *job) Emit(name string, payload []byte) error    { return j.note(core.Emit, name, payload) }
func (j *job) Warn(text string) error                    { return j.note(core.Warn, text, nil) }

func (j *job) note(kind core.InputKind, name string, data []byte) error {
	if err := backend.CheckSize("the value", data); err != nil {
		return policy.Permanent(err)
	}
	defer j.unlock()
	if j.locked(); j.step.Work != j {
		return backend.ErrReturned
	}
	defer j.run.flush()
	return j.run.apply(core.Input{Kind: kind, Step: j.step.Ref(), Name: name, Data: data})
}

func (j *job) Fail(err error) {
	defer j.unlock()
	if j.locked(); j.extras().failure == nil {
		j.more.failure = err
	}
}

func (j *job) Breaker(action, target string) *policy.Breaker {
	return j.run.engine.breakers.Get(j.run.engine.config, action, target)
}

func (j *job) Stored(name string, version int) (*backend.Definition, error) {
	e := j.run.engine
	return e.config.LoadStored(j, e.store, name, version)
}

func (j *job) Report(name string, data []byte) {
	j.locked()
	lease := j.run.lease
	j.unlock()
	_ = j.run.engine.store.SaveReport(j.run.engine.values, lease, journal.Report{Step: j.step.ID(), Name: name, Data: data}) // it may be lost
}

func (j *job) Checkpoints(name string) stream.Store { return checkpoints{j, name} }

// checkpoints is a stream's store in the journal, and then one of its logs. It
// has no Forget: a log lasts until the step's own result is durable.
type checkpoints struct {
	job  *job
	name string
}

func (c checkpoints) OpenLog(_ context.Context, name string) (stream.Log, error) {
	j, log := c.job, checkpoints{c.job, backend.LogName(c.name, name)}
	defer j.unlock()
	if j.locked(); j.extras().logs == nil {
		j.more.logs = map[string]bool{}
	}
	if j.more.logs[log.name] {
		return nil, backend.LogInUse(c.name)
	}
	j.more.logs[log.name] = true
	return log, nil
}

func (c checkpoints) Identity() string { return backend.LogIdentity(c.job, c.name) }

func (c checkpoints) Origin() streamext.Origin { return backend.LogOrigin(c.job, c.name) }

func (c checkpoints) Frames(ctx context.Context) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		r := c.job.run
		frames, err := r.engine.store.Checkpoints(ctx, r.id, c.job.step.ID(), c.name)
		if err != nil {
			yield(nil, c.blame(ctx, err))
		}
		for _, frame := range frames {
			if !yield(frame, nil) {
				return
			}
		}
	}
}

func (c checkpoints) Append(ctx context.Context, seq uint64, frame []byte, full bool) error {
	j := c.job
	j.locked()
	lease, current := j.run.lease, j.step.Work == j
	j.unlock()
	if !current {
		return backend.ErrReturned
	}
	return c.blame(ctx, j.run.engine.store.SaveCheckpoint(ctx, lease, journal.Checkpoint{Step: j.step.ID(), Log: c.name, Seq: seq, Frame: frame, Full: full}))
}

// blame abandons the run if the journal has failed, so that the step keeps its attempt.
func (c checkpoints) blame(ctx context.Context, err error) error {
	if err == nil || ctx.Err() != nil || errors.Is(err, journal.ErrStale) || errors.Is(err, backend.ErrTooLarge) {
		return err
	}
	defer c.job.unlock()
	if c.job.locked(); errors.Is(err, journal.ErrFenced) {
		c.job.run.abandon(err)
	} else {
		c.job.run.abandon(fault{fmt.Errorf("keeping checkpoints: %w", err)})
	}
	return err
}

func (c checkpoints) Close() error {
	defer c.job.unlock()
	c.job.locked()
	c.job.more.logs[c.name] = false
	return nil
}
