package service

import (
	"context"
	"errors"
	"strings"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/workflow"
)

var unfinished = []workflow.State{workflow.Running, workflow.Suspended}

// Adopt resumes the unfinished runs that no process owns, now and as their
// owners die, until ctx ends. It takes those of files and of registered workflows.
func (s *Service) Adopt(ctx context.Context) {
	if heir, ok := s.backend().Driver().(backend.Heir); ok { // on Temporal the cluster owns the runs
		heir.TakeOver(ctx, s.adopt)
	}
}

func (s *Service) adopt(ctx context.Context, id string) error {
	run := s.Engine.Run(id)
	status, err := run.Status(ctx)
	if err != nil {
		return err
	}
	if err := s.mayGoOn(ctx, status); err != nil {
		return err
	}
	return s.resume(ctx, run)
}

// TakeOver resumes the run with this id, or the one that it descends from, unless that has ended or has an owner.
func (s *Service) TakeOver(ctx context.Context, id string) error {
	top, _, _ := strings.Cut(id, ChildMark)
	run := s.Engine.Run(top)
	status, err := run.Status(ctx)
	if err != nil || !status.Ended.IsZero() {
		return err
	}
	if err := s.mayGoOn(ctx, status); err != nil {
		return err
	}
	if err := run.Resume(ctx); !errors.Is(err, workflow.ErrOwned) {
		return err
	}
	return nil
}

// mayGoOn refuses a run whose rows pass through the terminal of the command that began it.
func (s *Service) mayGoOn(ctx context.Context, status *workflow.Status) error {
	if s.HasStdio {
		return nil
	}
	w, err := s.Loader.Restore(status.Source)
	if err != nil {
		return nil //nolint:nilerr // it is Go code, or the engine says what is wrong
	}
	if steps := w.UnfinishedStdio(ctx, status); len(steps) > 0 {
		return fault.Conflict.Errorf("step %q uses standard input or output, "+
			"so only `millrace run` or `millrace resume` can go on with it", steps[0].ID)
	}
	return nil
}
