package schedule

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/run/journal"
	"github.com/millrace/millrace/workflow"
)

// Edit changes the fields of a schedule that are not empty in change. Inputs replace all that it had.
//
// The slots up to now are those of the old times, and later ones those of the new, so none is lost or doubled.
func (s *Scheduler) Edit(ctx context.Context, name string, change Spec) (Schedule, error) {
	for {
		old, err := s.find(ctx, name)
		if err != nil {
			return Schedule{}, err
		}
		if err := old.view(s.now()).CheckEditable(); err != nil {
			return Schedule{}, err
		}
		e, err := s.edited(ctx, old, change)
		switch {
		case err != nil:
		case e.Name == old.Name:
			err = s.save(ctx, e)
		default:
			err = s.rename(ctx, old, e)
		}
		if err == nil {
			return s.show(ctx, e), nil
		}
		if !errors.Is(err, journal.ErrChanged) {
			return Schedule{}, err
		}
	}
}

// CheckEditable refuses a declared schedule, since its program's next start would take an edit back.
func (s Schedule) CheckEditable() error {
	if !s.Declared {
		return nil
	}
	return fault.Conflict.Errorf("schedule %q is declared by a Go program; change it there, and start that program again", s.Name)
}

func (s *Scheduler) edited(ctx context.Context, old entry, change Spec) (entry, error) {
	spec := Spec{
		Name: cmp.Or(change.Name, old.Name), Workflow: cmp.Or(change.Workflow, old.Workflow),
		Cron: cmp.Or(change.Cron, old.Cron), TZ: cmp.Or(change.TZ, old.TZ),
		CatchUp: cmp.Or(change.CatchUp, old.CatchUp), Overlap: cmp.Or(change.Overlap, old.Overlap), Inputs: old.Inputs,
	}
	hasInputs := len(change.Inputs) > 0 && string(change.Inputs) != "null"
	if hasInputs {
		spec.Inputs = change.Inputs
	}
	checked, err := s.newEntry(spec)
	if err != nil {
		return old, fault.Invalid.Mark(err)
	}
	if hasInputs || spec.Workflow != old.Workflow {
		checkInputs, err := s.catalog.InputCheck(ctx, spec.Workflow)
		if err != nil {
			return old, err
		}
		if err := checkInputs(checked.Inputs); err != nil {
			return old, fault.Invalid.Mark(err)
		}
	}
	return s.withSpec(ctx, old, checked.Spec)
}

// withSpec returns old with a spec that has been checked. New times begin now.
func (s *Scheduler) withSpec(ctx context.Context, old entry, spec Spec) (entry, error) {
	e := old
	e.Spec = spec
	if (e.Cron != old.Cron || e.TZ != old.TZ) && !e.Paused {
		if err := s.settle(ctx, &e, s.now()); err != nil {
			return old, err
		}
	}
	err := e.compile()
	return e, fault.Invalid.Mark(err)
}

// settle queues or drops what is due by the calendar that e still has, so that the next one begins now.
func (s *Scheduler) settle(ctx context.Context, e *entry, now time.Time) error {
	unfinished, err := s.unfinishedRun(ctx, *e)
	if err != nil {
		return err
	}
	e.admit(now, unfinished)
	e.Seen = later(e.Seen, now.UTC())
	return nil
}

// rename takes three writes. It pauses the old schedule first, so that a crash between them cannot leave two that fire.
func (s *Scheduler) rename(ctx context.Context, old, e entry) error {
	taken := fault.Conflict.Errorf("schedule %q: %w; remove that first, or choose another name", e.Name, ErrTaken)
	if _, err := s.find(ctx, e.Name); !errors.Is(err, workflow.ErrNotFound) {
		return taken
	}
	halted := old
	halted.Paused = true
	stored, err := halted.encode()
	if err != nil {
		return err
	}
	old.revision, err = s.timetable.SaveSchedule(ctx, stored)
	if err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx)
	e.revision = 0
	err = s.save(ctx, e)
	if err == nil {
		return s.timetable.RemoveSchedule(ctx, old.Name)
	}
	if errors.Is(err, journal.ErrChanged) {
		err = taken
	}
	if s.save(ctx, old) != nil {
		return fmt.Errorf("%w; schedule %q is left paused", err, old.Name)
	}
	return err
}
