package engine

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/millrace/millrace/internal/base/streamext"
	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/run/journal"
	"github.com/millrace/millrace/stream"
)

func (j *job) Checkpoints(name string) stream.Store { return checkpoints{j, name} }

// checkpoints is a stream's store in the journal, and then one of its logs. It
// has no Forget: a log lasts until the step's own result is durable.
type checkpoints struct {
	job  *job
	name string
}

func (c checkpoints) OpenLog(_ context.Context, name string) (stream.Log, error) {
	j, log := c.job, checkpoints{c.job, backend.LogName(c.name, name)}
	j.run.mu.Lock()
	defer j.run.mu.Unlock()
	if j.extras().logs == nil {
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
		frames, err := r.engine.store.Checkpoints(ctx, r.id, c.job.StepState.ID(), c.name)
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
	j.run.mu.Lock()
	lease, current := j.run.lease, j.StepState.Work == j
	j.run.mu.Unlock()
	if !current {
		return backend.ErrReturned
	}
	return c.blame(ctx, j.run.engine.store.SaveCheckpoint(ctx, lease, journal.Checkpoint{Step: j.StepState.ID(), Log: c.name, Seq: seq, Frame: frame, Full: full}))
}

// blame abandons the run if the journal has failed, so that the step keeps its attempt.
func (c checkpoints) blame(ctx context.Context, err error) error {
	if err == nil || ctx.Err() != nil || errors.Is(err, journal.ErrStale) || errors.Is(err, backend.ErrTooLarge) {
		return err
	}
	c.job.run.mu.Lock()
	defer c.job.run.mu.Unlock()
	if errors.Is(err, journal.ErrFenced) {
		c.job.run.abandon(err)
	} else {
		c.job.run.abandon(fault{fmt.Errorf("keeping checkpoints: %w", err)})
	}
	return err
}

func (c checkpoints) Close() error {
	c.job.run.mu.Lock()
	defer c.job.run.mu.Unlock()
	c.job.more.logs[c.name] = false
	return nil
}
