package schedule

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/run/journal"
	"github.com/millrace/millrace/workflow"
)

// The labels that name a run's schedule and its slot.
const label, slotLabel = "schedule", "scheduled_at"

// runKey is the [workflow.Key] of a schedule's runs. Unlike a label, clients cannot set it.
func runKey(name string) string { return "schedule:" + name }

// Run fires schedules until ctx ends. Any number of processes may do so on one database.
func (s *Scheduler) Run(ctx context.Context) {
	if s.timetable == nil {
		return
	}
	l := newLoop(s)
	defer l.watchers.Wait()
	for {
		l.pass(ctx)
		select {
		case <-ctx.Done():
			return
		case <-l.wake:
		case <-time.After(time.Second - time.Duration(s.now().Nanosecond())):
		}
	}
}

// A loop is one call of Run.
type loop struct {
	*Scheduler
	known    map[string]*watched
	unread   string // why the schedules could not be read, as last logged
	wake     chan struct{}
	watchers sync.WaitGroup
}

// watched spares a loop from decoding a schedule, and logging its trouble, each second.
type watched struct {
	entry
	unusable error
	logged   string
	// settled is the last run that this loop need not or cannot take over.
	settled string
}

func newLoop(s *Scheduler) *loop { return &loop{Scheduler: s, wake: make(chan struct{}, 1)} }

func (l *loop) again() {
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

func (l *loop) pass(ctx context.Context) {
	all, err := l.timetable.Schedules(ctx)
	if err != nil {
		if !stopping(ctx, err) && l.unread != err.Error() {
			l.config().Logger.Error("cannot read the schedules", "error", err)
		}
		l.unread = err.Error()
		return
	}
	known := make(map[string]*watched, len(all))
	for _, stored := range all {
		if _, isOurs := l.declared[stored.Name]; !isOurs && l.catalog == nil {
			continue
		}
		w := cmp.Or(l.known[stored.Name], &watched{})
		known[stored.Name] = w
		if w.revision != stored.Revision {
			w.entry, w.unusable = decode(stored)
		}
		err = w.unusable
		if err == nil && l.fires(w.entry) {
			l.takeOver(ctx, w)
			err = l.advance(ctx, w.entry)
		}
		l.report(ctx, stored.Name, w, err)
	}
	l.known, l.unread = known, ""
}

// fires reports whether this process has what a schedule's runs need. If not, it leaves the slots to one that has.
func (s *Scheduler) fires(e entry) bool {
	if e.isDeclared() {
		return s.declared[e.Name].Workflow == e.Workflow
	}
	return s.catalog != nil
}

func stopping(ctx context.Context, err error) bool {
	return ctx.Err() != nil || errors.Is(err, workflow.ErrClosed)
}

// report logs a schedule's trouble and stores it, once. The slot stays due: a
// later try or another server may start it.
func (l *loop) report(ctx context.Context, name string, w *watched, err error) {
	switch {
	case err == nil:
		w.logged = ""
	case errors.Is(err, journal.ErrChanged):
		l.again()
	case !stopping(ctx, err) && w.logged != err.Error():
		if e := w.entry; w.unusable == nil {
			e.Failure = err.Error()
			if errors.Is(l.save(ctx, e), journal.ErrChanged) { // for other errors, the log has to do
				return
			}
		}
		w.logged = err.Error()
		l.config().Logger.Error("a schedule cannot fire", label, name, "error", err)
	}
}

// advance makes at most one write, which fails with ErrChanged if anyone has
// changed the schedule, or started a run of it, since e was read.
func (l *loop) advance(ctx context.Context, e entry) error {
	now := l.now()
	due := e.due(now)
	if e.Paused || !due && len(e.Waiting) == 0 {
		return nil
	}
	unfinished, err := l.unfinishedRun(ctx, e)
	if err != nil {
		return err
	}
	dropped := e.admit(now, unfinished)
	switch {
	case unfinished == "" && len(e.Waiting) > 0:
		e.take()
		err = l.start(ctx, e)
		if err != nil {
			err = fmt.Errorf("the slot of %s could not start: %w", e.stamp(e.LastAt), err)
		}
	case due:
		err = l.save(ctx, e)
	}
	if err != nil {
		return err
	}
	for _, why := range dropped {
		l.config().Logger.Warn(why, label, e.Name)
	}
	return nil
}

func (s *Scheduler) unfinishedRun(ctx context.Context, e entry) (id string, err error) {
	filter := workflow.Filter{ // by key, it would read all of the schedule's history
		States: []workflow.State{workflow.Running, workflow.Suspended}, Labels: map[string]string{label: e.Name},
	}
	renamed := e.LastRun != "" && e.LastRun != e.runID(e.LastAt)
	if renamed {
		filter.Labels = nil
	}
	runs, err := s.engine.Runs(ctx, filter)
	for _, run := range runs {
		if run.Key == runKey(e.Name) || renamed && run.ID == e.LastRun {
			return run.ID, nil
		}
	}
	return "", err
}

// start creates e's last run and saves e in one commit. So no kill can come
// between them, and it does not matter when the run is pruned.
func (l *loop) start(ctx context.Context, e entry) error {
	switch _, err := l.engine.Run(e.LastRun).Status(ctx); {
	case err == nil: // another server was first, or a user has run the slot under its id
		return l.save(ctx, e)
	case !errors.Is(err, workflow.ErrNotFound):
		return err
	}
	stored, err := e.encode()
	if err != nil {
		return err
	}
	opts := []workflow.StartOption{
		workflow.ID(e.LastRun),
		workflow.Key(runKey(e.Name)),
		workflow.Label(label, e.Name),
		workflow.Label(slotLabel, e.stamp(e.LastAt)),
		func(start *backend.Start) error {
			start.Schedule = &stored
			return nil
		},
	}
	var run *workflow.Run
	if e.isDeclared() {
		run, err = l.declared[e.Name].Start(ctx, e.LastAt.In(e.zone), opts...)
	} else {
		run, err = l.catalog.Start(ctx, e.Workflow, e.Dir, e.Inputs, opts...)
	}
	if err == nil && len(e.Waiting) > 0 {
		l.watchers.Go(func() {
			_ = run.Wait(ctx) // however it ends, the next slot need not wait for the next second
			l.again()
		})
	}
	return err
}
