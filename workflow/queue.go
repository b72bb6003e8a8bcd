package workflow

import (
	"context"
	"encoding/json"
	"time"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/run/core"
)

// MaxRunsPerKey lets at most n runs of the workflow with the same [Key] be under way,
// suspended and interrupted ones included. It holds over all engines of the back end. A run
// that waits for its key holds up no other key, and runs without a key are not limited.
func MaxRunsPerKey(n int) Option {
	return func(d *backend.Definition) error {
		d.MaxRunsPerKey = n
		return positive("MaxRunsPerKey", n)
	}
}

// Priority orders the waiting runs of a workflow: the highest begins first, and among
// equals the oldest. The default is 0. A run that has begun never makes way for another.
func Priority(n int) StartOption {
	return func(s *backend.Start) error {
		s.Turn.Priority = n
		return nil
	}
}

// NotBefore keeps the run from beginning until t. Meanwhile it counts against no limit,
// and its [RunTimeout] has not begun. A time that has passed has no effect.
func NotBefore(t time.Time) StartOption {
	const lastYear = 2261 // of those that nanoseconds since 1970 can hold
	return func(s *backend.Start) error {
		if t.Year() > lastYear {
			return fault.Invalid.Errorf("NotBefore needs a time up to the year %d, not %s", lastYear, t.Format(time.RFC3339))
		}
		s.Turn.NotBefore = 0
		if t.After(time.Now()) {
			s.Turn.NotBefore = core.TimeOf(t)
		}
		return nil
	}
}

// Share makes the engine one of a pool on its back end. A run of a registered workflow that
// has to wait belongs to no engine, and begins on the first that has room under its own
// [MaxRuns]. The engine also takes the runs of [Engine.Enqueue], and within about a second
// those whose owner has gone. On Temporal, workers do so with or without it.
func Share() EngineOption {
	return func(c *backend.Config) error {
		c.Share = true
		return nil
	}
}

// Enqueue records a run of a workflow that this program need not have. It is taken by an engine
// that registers that name and has [Share], or by the next one to open that registers it. That engine
// checks the input, and fails the run if it does not fit. Until then the run has no steps, but can be
// waited for, signalled and cancelled like any other.
//
// Temporal refuses it, since a run's history there begins with its steps.
func (e *Engine) Enqueue(ctx context.Context, name string, input json.RawMessage, opts ...StartOption) (*Run, error) {
	if name == "" {
		return nil, fault.Invalid.Errorf("name the workflow to enqueue")
	}
	data, err := encode(input) // checks and compacts it
	if err != nil {
		return nil, fault.Invalid.Errorf("the input of workflow %q: %w", name, err)
	}
	return e.start(ctx, backend.Start{Definition: backend.Unbound(name), Input: data}, opts)
}
