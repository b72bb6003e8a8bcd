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

func (inv *invocation) Checkpoints(name string) stream.Store { return checkpoints{inv, name} }

// checkpoints is a stream's store in the journal, and then one of its logs. It
// has no Forget: a log lasts until the step's own result is durable.
type checkpoints struct {
	inv  *invocation
	name string
}

func (c checkpoints) OpenLog(_ context.Context, name string) (stream.Log, error) {
	inv, log := c.inv, checkpoints{c.inv, backend.LogName(c.name, name)}
	inv.Run.mu.Lock()
	defer inv.Run.mu.Unlock()
	more := inv.extras()
	if more.logs == nil {
		more.logs = map[string]bool{}
	}
	if more.logs[log.name] {
		return nil, backend.LogInUse(c.name)
	}
	more.logs[log.name] = true
	return log, nil
}

func (c checkpoints) Identity() string { return backend.LogIdentity(c.inv, c.name) }

func (c checkpoints) Origin() streamext.Origin { return backend.RoundOrigin(c.inv, c.name) }

func (c checkpoints) Frames(ctx context.Context) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		r := c.inv.Run
		frames, err := r.engine.store.Checkpoints(ctx, r.id, c.inv.StepState.ID(), c.name)
		if err != nil {
			yield(nil, c.abandonOnFailure(ctx, err))
		}
		for _, frame := range frames {
			if !yield(frame, nil) {
				return
			}
		}
	}
}

func (c checkpoints) Append(ctx context.Context, seq uint64, frame []byte, full bool) error {
	inv := c.inv
	inv.Run.mu.Lock()
	lease, current := inv.Run.lease, inv.StepState.Work == inv
	inv.Run.mu.Unlock()
	if !current {
		return backend.ErrReturned
	}
	checkpoint := journal.Checkpoint{Step: inv.StepState.ID(), Log: c.name, Seq: seq, Frame: frame, Full: full}
	err := inv.Run.engine.store.SaveCheckpoint(ctx, lease, checkpoint)
	return c.abandonOnFailure(ctx, err)
}

// abandonOnFailure abandons the run if the journal has failed, so that the step keeps its attempt.
func (c checkpoints) abandonOnFailure(ctx context.Context, err error) error {
	if err == nil || ctx.Err() != nil || errors.Is(err, journal.ErrStale) || errors.Is(err, backend.ErrTooLarge) {
		return err
	}
	c.inv.Run.mu.Lock()
	defer c.inv.Run.mu.Unlock()
	if errors.Is(err, journal.ErrFenced) {
		c.inv.Run.abandon(err)
	} else {
		c.inv.Run.abandon(interruption{fmt.Errorf("keeping checkpoints: %w", err)})
	}
	return err
}

func (c checkpoints) Close() error {
	c.inv.Run.mu.Lock()
	defer c.inv.Run.mu.Unlock()
	c.inv.more.logs[c.name] = false
	return nil
}
