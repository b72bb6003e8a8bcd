package stream

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/millrace/millrace/internal/base/streamext"
)

// A run is one execution of a job. Its coordinator goroutine opens the
// connectors, starts the lanes, takes the checkpoints and closes everything.
//
// At most one barrier is on its way. The first failure stands, and nothing is
// closed until every lane has ended.
type run struct {
	runSettings
	samplers []*sampler
	job      Job
	tuning   streamext.Tuning
	number   uint64
	stages   []*stage // from sources to sinks
	lanes    []*lane
	loopBody *stage // the sink of Stream.All, whose lane is the caller's goroutine

	caller           context.Context
	ctx              context.Context // its cause is the first failure
	cancel           context.CancelCauseFunc
	began            time.Time
	paused, draining atomic.Bool
	working          atomic.Int32 // lanes that have not ended

	coordinator lane // has no stages; it says whom to blame for a panic
	journal     journal
	anchor      journal // the store's own log, when a sink keeps the job's
	hosted      bool    // a sink keeps the job's log
	opened      []*stage
	launched    bool

	insertsReported bool

	mu      sync.Mutex
	barrier *barrier // the one on its way, if any
	report  Report   // of the counts, only those of earlier runs until it is settled
	err     error
	settled bool

	// Each holds at most one note to the coordinator.
	requested, drainAsked, aligned chan struct{}
	// Each is closed in turn: the lanes run, they have ended, the run is over.
	started, idle, done chan struct{}
}

var runsBegun atomic.Uint64

func newRun(ctx context.Context, job Job, opts []RunOption) (*run, error) {
	r, err := planRun(ctx, job, opts)
	if err != nil {
		return nil, job.cleanUp(ctx, err)
	}
	return r, nil
}

// planRun calls none of the user's functions.
func planRun(ctx context.Context, job Job, opts []RunOption) (*run, error) {
	settings, err := newRunSettings(opts)
	if err != nil {
		return nil, err
	}
	r := &run{
		runSettings: settings, job: job, number: runsBegun.Add(1), caller: ctx, began: time.Now(),
		requested: make(chan struct{}, 1), drainAsked: make(chan struct{}, 1), aligned: make(chan struct{}, 1),
		started: make(chan struct{}), idle: make(chan struct{}), done: make(chan struct{}),
	}
	r.coordinator.run, r.coordinator.current = r, noStage
	r.tuning, ctx = streamext.TakeTuning(ctx)
	r.ctx, r.cancel = context.WithCancelCause(ctx)
	if err := r.plan(job); err != nil {
		r.cancel(nil)
		return nil, err
	}
	return r, nil
}

func (r *run) durable() bool        { return r.store != nil }
func (r *run) halted() bool         { return r.ctx.Err() != nil }
func (r *run) clock() time.Duration { return time.Since(r.began) }

// wall is the time in nanoseconds since the Unix epoch. It never goes back within a run.
func (r *run) wall() int64 { return r.began.UnixNano() + int64(r.clock()) }

// hasBarriers reports whether anything is saved, committed or acknowledged.
func (r *run) hasBarriers() bool {
	return r.durable() || slices.ContainsFunc(r.stages, func(s *stage) bool { return s.ack != nil || s.sink != nil })
}

// fail halts the run. The first error stands.
func (r *run) fail(err error) {
	r.cancel(err)
	r.signalLanes(attendHalt)
}

func (r *run) signalLanes(bits uint32) {
	for _, l := range r.lanes {
		l.signal(bits)
	}
}

func notify(note chan struct{}) {
	select {
	case note <- struct{}{}:
	default:
	}
}

// start returns once the lanes run or the run has ended, and reports which.
func (r *run) start() bool {
	go r.coordinate()
	select {
	case <-r.started:
	case <-r.done:
	}
	return r.launched
}

func (r *run) coordinate() {
	completed := false
	defer close(r.done)
	defer func() { r.conclude(completed) }()
	r.coordinator.protect(func() {
		err := r.open()
		if err == nil {
			r.launch()
			err = r.supervise()
		}
		completed = err == nil
		if !completed {
			r.fail(err)
		}
	})
}

// launch starts the lanes whose work was not finished before a resume.
func (r *run) launch() {
	r.notice(Event{Kind: EventStarted})
	var live []*lane
	for _, l := range r.lanes {
		if l.main == nil || l.head.finished {
			l.main = nil
		} else {
			live = append(live, l)
		}
	}
	r.working.Store(int32(len(live)) + 1)
	r.launched = true
	for _, l := range live {
		if r.loopBody == nil || l != r.loopBody.lane {
			go l.work()
		}
	}
	r.laneEnded()
	close(r.started)
}

func (r *run) laneEnded() {
	if r.working.Add(-1) == 0 {
		close(r.idle)
	}
}

const progressEvery = time.Second

// supervise takes checkpoints until the job is complete, and otherwise returns why it is not.
func (r *run) supervise() error {
	var due, progress, sampling <-chan time.Time
	timer := time.NewTimer(r.interval)
	defer timer.Stop()
	if r.hasBarriers() {
		due = timer.C
	}
	if len(r.hooks) > 0 {
		ticker := time.NewTicker(progressEvery)
		defer ticker.Stop()
		progress = ticker.C
	}
	if len(r.samplers) > 0 {
		ticker := time.NewTicker(r.samplePeriod)
		defer ticker.Stop()
		sampling = ticker.C
	}

	lastEnded := r.clock()
	var next *barrier // wanted, while another is on its way
	want := func() *barrier {
		if next == nil {
			next = &barrier{committed: make(chan struct{})}
		}
		return next
	}
	for {
		select {
		case <-r.ctx.Done():
			return context.Cause(r.ctx)
		case <-r.idle:
			return r.complete()
		case <-progress:
			r.notice(Event{Kind: EventProgress})
		case <-sampling:
			r.sampleAgain()
		case <-due:
			if wait := r.postponement(lastEnded); wait > 0 {
				timer.Reset(wait)
			} else {
				want()
			}
		case <-r.requested:
			want().requested = true
		case <-r.drainAsked:
			if r.durable() {
				want().last = true
			} else {
				r.endInputs()
			}
		case <-r.aligned:
			if err := r.commitBarrier(); err != nil {
				return err
			}
			// On one core, barriers with no pause between them can keep a reader from ever being scheduled.
			runtime.Gosched()
			timer.Reset(r.interval)
			lastEnded = r.clock()
		}
		if next != nil && r.barrier == nil {
			timer.Stop()
			r.startBarrier(next)
			next = nil
		}
	}
}

// postponement returns how long to wait before asking again whether a checkpoint that is due may be taken.
func (r *run) postponement(lastEnded time.Duration) time.Duration {
	if r.tuning.LeastInterval == nil {
		return 0
	}
	return min(lastEnded+r.tuning.LeastInterval()-r.clock(), r.interval)
}

// endInputs makes the sources pass on what they have read, and end.
func (r *run) endInputs() {
	for _, l := range r.lanes {
		if l.head.isSource() {
			l.signal(attendDrain)
		}
	}
	for _, s := range r.stages { // after the signal, so that a source knows why its context ended
		s.endIntake()
	}
}

// conclude waits for the lanes, closes what was opened and settles the outcome.
func (r *run) conclude(completed bool) {
	var err error
	if !completed {
		err = r.cause()
	}
	r.fail(err)
	if r.launched {
		<-r.idle
	}
	partial := errors.Is(err, errDrained)
	if partial {
		err = nil
	}
	for _, s := range slices.Backward(r.opened) {
		if closeErr := closeSafely(s.closeAll); err == nil && closeErr != nil {
			err = s.wrap(closeErr)
		}
	}
	for _, j := range []*journal{&r.journal, &r.anchor} {
		if closeErr := closeSafely(j.close); err == nil {
			err = closeErr
		}
	}
	err = r.job.cleanUp(r.caller, err)

	report := r.stats()
	report.Partial = partial
	r.mu.Lock()
	r.report, r.err, r.settled = report, err, true
	r.mu.Unlock()
	hookErr := closeSafely(func() error {
		r.notice(Event{Kind: EventEnded, Err: err})
		return nil
	})
	if err == nil {
		r.err = hookErr
	}
}

// cause returns the first failure. If that is the caller's context, it matches
// both the context's error and its cause.
func (r *run) cause() error {
	cause := context.Cause(r.ctx)
	if err := r.caller.Err(); err != nil && errors.Is(cause, context.Cause(r.caller)) && !errors.Is(cause, err) {
		return fmt.Errorf("%w: %w", err, cause)
	}
	return cause
}

func (s *stage) closeAll() error {
	var errs [2]error
	if s.close != nil {
		errs[0] = s.close()
	}
	if s.failure != nil { // what has failed and been caught may well fail to close too
		errs[0] = nil
	}
	if s.sink != nil && s.sink.writer != nil {
		errs[1] = s.sink.writer.Close()
	}
	return errors.Join(errs[:]...)
}
