package schedule

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/internal/run/journal"
	"github.com/millrace/millrace/workflow"
)

// A Declaration is a schedule as Go code gives it. It has no Inputs, since Start makes those of each slot.
type Declaration struct {
	Spec
	Start func(ctx context.Context, slot time.Time, opts ...workflow.StartOption) (*workflow.Run, error)
}

// Declare makes the stored schedules agree with the declarations, and returns a scheduler that fires
// these alone. A mistake in any of them stores none.
func Declare(ctx context.Context, engine *workflow.Engine, declarations []Declaration) (*Scheduler, error) {
	s := New(engine, nil)
	if s.timetable == nil {
		return nil, errNoTimetable
	}
	s.declared = map[string]Declaration{}
	var entries []entry
	for _, d := range declarations {
		e, err := s.newEntry(d.Spec)
		if err != nil {
			return nil, fault.Invalid.Errorf("the schedule of workflow %q: %w", d.Workflow, err)
		}
		if _, isTwice := s.declared[e.Name]; isTwice {
			return nil, fault.Invalid.Errorf("two schedules are called %q; give one another with schedule.Name", e.Name)
		}
		e.Format = declaredFormat
		s.declared[e.Name] = d
		entries = append(entries, e)
	}
	for _, e := range entries {
		err := s.declare(ctx, e)
		for errors.Is(err, journal.ErrChanged) {
			err = s.declare(ctx, e)
		}
		if err != nil {
			return nil, err
		}
	}
	return s, nil
}

// declare stores e, or gives its spec to the schedule of that name, which keeps its progress and its pause.
func (s *Scheduler) declare(ctx context.Context, e entry) error {
	old, err := s.find(ctx, e.Name)
	switch {
	case errors.Is(err, workflow.ErrNotFound):
		return s.save(ctx, e)
	case err != nil:
		return err
	case !old.isDeclared():
		return fault.Conflict.Errorf("schedule %q: %w by one that was added with the command or the server; "+
			"remove that one with `millrace schedule remove`, or choose another name with schedule.Name", e.Name, ErrTaken)
	case reflect.DeepEqual(old.Spec, e.Spec):
		return nil
	}
	changed, err := s.withSpec(ctx, old, e.Spec)
	if err != nil {
		return err
	}
	return s.save(ctx, changed)
}

// takeOver resumes a declared schedule's run whose process has gone, since it would hold back all later
// slots. A server does that for every run, but a Go program otherwise only when it opens its engine.
func (l *loop) takeOver(ctx context.Context, w *watched) {
	if !w.isDeclared() || w.LastRun == w.settled {
		return
	}
	query := journal.Query{States: []core.State{core.Active, core.Suspended}, Labels: map[string]string{label: w.Name}}
	unfinished, err := (*backend.Engine)(l.engine).Driver().List(ctx, query)
	if err != nil { // the next pass tries again
		return
	}
	if len(unfinished) == 0 {
		w.settled = w.LastRun
	}
	for _, run := range unfinished {
		if run.ID != w.LastRun || run.Live || run.Ended != 0 {
			continue
		}
		if err := l.engine.Run(run.ID).Resume(ctx); errors.Is(err, workflow.ErrMismatch) {
			w.settled = run.ID // this program's code will not change
			why := fmt.Sprintf("run %s holds back its schedule; resume it with the code that it began with, or cancel it", run.ID)
			l.config().Logger.Warn(why, label, w.Name, "error", err)
		}
	}
}
