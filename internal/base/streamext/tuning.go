package streamext

import (
	"context"
	"time"
)

// Tuning is what a stream step asks of the runtime for its own job.
type Tuning struct {
	// LargeItems has each worker claim one item at a time. So few are
	// on their way however cheap they are, and neighbours are worked on together.
	LargeItems bool
	// LeastInterval, if set, returns how long ago the last checkpoint must have ended for one that is due now.
	LeastInterval func() time.Duration
}

type tuningKey struct{}

// WithTuning tunes the job that is run with the context.
func WithTuning(ctx context.Context, t Tuning) context.Context {
	return context.WithValue(ctx, tuningKey{}, t)
}

// TakeTuning returns a context's tuning, and a context that does not pass it on to jobs within that job.
func TakeTuning(ctx context.Context) (Tuning, context.Context) {
	t, ok := ctx.Value(tuningKey{}).(Tuning)
	if ok {
		ctx = context.WithValue(ctx, tuningKey{}, nil)
	}
	return t, ctx
}
