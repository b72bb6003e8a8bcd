package service

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/workflow"
)

// Signal is [workflow.Run.Signal], and refuses a name that the run's file does
// not wait for even if another process owns the run.
func (s *Service) Signal(ctx context.Context, run *workflow.Run, name string, payload json.RawMessage) error {
	status, err := run.Status(ctx)
	if err != nil {
		return err
	}
	if w, err := s.Loader.Restore(status.Source); err == nil { // a run of Go code has no file
		if err := w.AcceptSignal(name, payload); err != nil {
			return fault.Invalid.Mark(err)
		}
	}
	return run.Signal(ctx, name, payload)
}

// Decide is [workflow.Run.Decide], and tells an answer that is too late from a wrong one.
// A path through a step that has begun anew leads to its latest child run, unless it names the round.
func (s *Service) Decide(ctx context.Context, run *workflow.Run, step string, answer workflow.Answer) error {
	asker, own := run, step
	for strings.Contains(own, core.ChildMark) {
		var outer string
		outer, own, _ = strings.Cut(own, core.ChildMark)
		asker = s.childOf(ctx, asker, outer)
	}
	path := strings.TrimPrefix(asker.ID()+core.ChildMark+own, run.ID()+core.ChildMark)
	refusal := run.Decide(ctx, path, answer)
	if refusal == nil {
		return nil
	}
	status, err := asker.Status(ctx)
	if err != nil {
		return refusal
	}
	if asked := status.Step(own); asked.Type == core.Decision.String() && asked.State.Finished() {
		return fault.Conflict.Mark(refusal)
	}
	return refusal
}

// childOf returns the run that a step has started last. Any other name, such as billing@2, is taken as it is.
func (s *Service) childOf(ctx context.Context, run *workflow.Run, step string) *workflow.Run {
	if status, err := run.Status(ctx); err == nil && status.Step(step).Child != "" {
		return s.Engine.Run(status.Step(step).Child)
	}
	return s.Engine.Run(run.ID() + core.ChildMark + step)
}

// Resume is [workflow.Run.Resume] for a run that can go on here.
func (s *Service) Resume(ctx context.Context, run *workflow.Run) error {
	status, err := s.mayTake(ctx, run)
	switch {
	case err != nil:
		return err
	case status.State.Finished():
		return fmt.Errorf("run %s: %w: it is %s, and only an interrupted or suspended run can be resumed",
			run.ID(), workflow.ErrFinished, status.State)
	}
	return s.resume(ctx, run)
}

// resume logs a warning for each half-done stream step that goes on with a var that has changed.
func (s *Service) resume(ctx context.Context, run *workflow.Run) error {
	mixes := s.backend().Mixes(ctx, run.ID())
	if err := run.Resume(ctx); err != nil {
		return err
	}
	s.logRepeats(ctx, mixes)
	return nil
}

// Skip is [workflow.Run.Skip], which takes a run on here if it has ended.
func (s *Service) Skip(ctx context.Context, run *workflow.Run, step string) error {
	status, err := s.mayTake(ctx, run)
	if err != nil && (status == nil || !status.Ended.IsZero()) {
		return err
	}
	return run.Skip(ctx, step)
}

// Cancel is [workflow.Run.Cancel], which any process may ask for.
func (s *Service) Cancel(ctx context.Context, run *workflow.Run) error { return run.Cancel(ctx) }

// Abandon is [workflow.Run.Abandon], likewise.
func (s *Service) Abandon(ctx context.Context, run *workflow.Run) error { return run.Abandon(ctx) }

// mayTake returns a run's status, if it can be read, and the reason why the run cannot go on here, if there is one.
func (s *Service) mayTake(ctx context.Context, run *workflow.Run) (*workflow.Status, error) {
	status, err := run.Status(ctx)
	if err != nil {
		return nil, err
	}
	return status, s.mayGoOn(ctx, status)
}
