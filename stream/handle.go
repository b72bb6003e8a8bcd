package stream

import (
	"context"
	"fmt"
)

// Run runs the job to its end. It returns once every goroutine that it started
// has ended, with the first real error, as a [*StageError] if a stage caused
// it. The report is filled in even then.
func (j Job) Run(ctx context.Context, opts ...RunOption) (Report, error) {
	r, err := newRun(ctx, j, opts)
	if err != nil {
		return Report{}, err
	}
	r.start()
	return r.wait()
}

// Start opens the job's sources and sinks and returns while it runs. Ending ctx
// fails the job at once; [Handle.Drain] stops it gracefully.
func (j Job) Start(ctx context.Context, opts ...RunOption) (*Handle, error) {
	r, err := newRun(ctx, j, opts)
	if err != nil {
		return nil, err
	}
	if !r.start() {
		return nil, r.err
	}
	return &Handle{r}, nil
}

func (r *run) wait() (Report, error) {
	<-r.done
	return r.stats(), r.err
}

// A Handle steers a running job. It is safe for concurrent use.
type Handle struct {
	run *run
}

// Wait returns what [Job.Run] would.
func (h *Handle) Wait() (Report, error) { return h.run.wait() }

// Done is closed when the job has ended.
func (h *Handle) Done() <-chan struct{} { return h.run.done }

// Stats returns the report so far. The counts of a busy stage may lag by a
// few thousand items.
func (h *Handle) Stats() Report { return h.run.stats() }

// Pause makes the sources wait. Items that they have passed on go through,
// and timers and checkpoints go on. A [From] source first gets up to 100 ms to
// finish the batch that it has read.
func (h *Handle) Pause() { h.setPaused(true) }

// Resume undoes Pause.
func (h *Handle) Resume() { h.setPaused(false) }

func (h *Handle) setPaused(paused bool) {
	h.run.paused.Store(paused)
	h.run.signalHolds()
}

func (r *run) signalHolds() {
	for _, s := range r.stages {
		s.reconsiderHold()
	}
}

// Drain stops the job gracefully and waits for it. The sources take no more
// input, and all that they have passed on reaches the sinks, partial batches
// included.
//
// Without [Checkpoint] this is the end of input: folds are emitted and sinks
// publish. With it, the job takes a last checkpoint, reports
// [Report.Partial], and goes on from there when it is run again.
//
// If ctx ends first, the job fails with an error that wraps the context's.
func (h *Handle) Drain(ctx context.Context) (Report, error) {
	r := h.run
	r.draining.Store(true)
	notify(r.drainAsked)
	r.signalHolds() // a paused reader may have a batch to finish
	select {
	case <-r.done:
	case <-ctx.Done():
		r.fail(fmt.Errorf("the job did not drain in time, and items on their way were given up: %w", ctx.Err()))
	}
	return r.wait()
}
