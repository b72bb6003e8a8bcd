// Package schedule runs workflows at set times from a Go program, with no server.
//
// Each due time starts at most one run, however many processes declare the schedule and
// wherever they crash, because the run and the schedule's progress are one commit. The
// schedules are kept in the engine's back end, where "millrace schedule" lists and pauses them.
package schedule

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	timetable "github.com/millrace/millrace/internal/app/schedule"
	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/workflow"
)

// A Schedule is a workflow with the times at which it runs. It does nothing until it is given to [Start].
type Schedule struct {
	spec       timetable.Spec
	definition *backend.Definition
	start      func(context.Context, *workflow.Engine, time.Time, []workflow.StartOption) (*workflow.Run, error)
}

// Cron runs w at the times of an expression, such as "30 2 * * *" or "@hourly".
//
// input makes a run's input of its due time, which is in the schedule's zone, however late the run
// starts. It may be called more than once for a time. If it is nil, the input is the zero value.
func Cron[I any](w *workflow.Workflow[I], expression string, input func(due time.Time) I, opts ...Option) Schedule {
	s := Schedule{spec: timetable.Spec{Workflow: w.Name(), Cron: expression}, definition: (*backend.Sealed)(w).Definition()}
	s.start = func(ctx context.Context, engine *workflow.Engine, due time.Time, opts []workflow.StartOption) (*workflow.Run, error) {
		in, err := inputAt(due, input)
		if err != nil {
			return nil, err
		}
		return w.Start(ctx, engine, in, opts...)
	}
	for _, opt := range opts {
		opt(&s)
	}
	return s
}

// Every is [Cron] for a period of whole seconds. It counts from when the schedule was first
// declared, so a restart does not shift it.
func Every[I any](w *workflow.Workflow[I], period time.Duration, input func(due time.Time) I, opts ...Option) Schedule {
	return Cron(w, "@every "+period.String(), input, opts...)
}

// inputAt keeps a panic from ending the program, as it is on a goroutine where the caller cannot recover.
func inputAt[I any](due time.Time, input func(time.Time) I) (in I, err error) {
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("its input function panicked: %v", value)
		}
	}()
	if input == nil {
		return in, nil
	}
	return input(due), nil
}

// Start stores the schedules, and fires them in the background until ctx ends or stop is called.
// Call stop before closing the engine. It waits for the firing to end, and leaves the runs alone.
//
// Call Start each time that the program starts. A schedule that is stored under the same name keeps its
// progress and its pause, and takes on whatever has changed. Each workflow must have been given
// to [workflow.Register]. The Temporal back end is refused, since it has schedules of its own.
func Start(ctx context.Context, engine *workflow.Engine, schedules ...Schedule) (stop func(), err error) {
	declarations := make([]timetable.Declaration, len(schedules))
	for i, s := range schedules {
		declarations[i], err = s.declaration(engine)
		if err != nil {
			return nil, err
		}
	}
	scheduler, err := timetable.Declare(ctx, engine, declarations)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		scheduler.Run(ctx)
	}()
	return func() {
		cancel()
		<-stopped
	}, nil
}

func (s Schedule) declaration(engine *workflow.Engine) (d timetable.Declaration, err error) {
	switch {
	case s.definition == nil:
		return d, errors.New("a schedule is empty; make it with schedule.Cron or schedule.Every")
	case !slices.Contains((*backend.Engine)(engine).Config().Workflows, s.definition):
		return d, fmt.Errorf("workflow %q is scheduled, but a run that a crash cuts off could not be resumed; "+
			"give it to workflow.Register when you open the engine", s.spec.Workflow)
	}
	d.Spec = s.spec
	d.Start = func(ctx context.Context, due time.Time, opts ...workflow.StartOption) (*workflow.Run, error) {
		return s.start(ctx, engine, due, opts)
	}
	return d, nil
}
