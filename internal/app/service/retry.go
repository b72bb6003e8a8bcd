package service

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/spec/compile"
	"github.com/millrace/millrace/internal/spec/copying"
	"github.com/millrace/millrace/internal/spec/yamlnode"
	"github.com/millrace/millrace/workflow"
)

// FileKey begins the key of a run that was started from a file, as against a stored workflow.
const FileKey = "file-"

// RetryOptions say how a run that has finished is to go on.
type RetryOptions struct {
	// Fresh drops the checkpoints of the steps that did not finish.
	Fresh bool
	// Update goes on with the run's file as it is now, or with the latest version of its stored workflow.
	Update bool
	// From has the full ids of steps to run again, with all that depend on them. The run may have completed.
	From []string
}

// An EditError refuses an update. Its Reasons name no flag, and its From is what [RetryOptions] would need.
type EditError = backend.EditError

// Retry is [Service.RetryWith] for a run that keeps its workflow and its finished steps.
func (s *Service) Retry(ctx context.Context, run *workflow.Run, fresh bool) (warnings []string, err error) {
	return s.RetryWith(ctx, run, RetryOptions{Fresh: fresh})
}

// RetryWith takes a run that has finished on, if it can go on here. It returns warnings, which it has also logged.
func (s *Service) RetryWith(ctx context.Context, run *workflow.Run, how RetryOptions) (warnings []string, err error) {
	status, err := run.Status(ctx)
	if err != nil {
		return nil, err
	}
	rerun, err := s.rerunOf(ctx, status, how)
	if err != nil {
		return nil, err
	}
	var repeats []backend.Repeat
	if how.Fresh {
		if repeats, err = s.backend().Repeats(ctx, run.ID()); err != nil {
			return nil, err
		}
	}
	edited := !how.Update && s.Edited(ctx, status)
	if how.Update || len(how.From) > 0 {
		more, err := s.backend().Rerun(ctx, run.ID(), rerun)
		if err != nil {
			return nil, fmt.Errorf("run %s: %w", run.ID(), err)
		}
		s.logRepeats(ctx, repeats)
		repeats = append(repeats, more...)
	} else {
		var mixes []backend.Repeat
		if !how.Fresh {
			mixes = s.backend().Mixes(ctx, run.ID())
		}
		if err := retryAsItIs(ctx, run, status, how.Fresh); err != nil {
			return nil, err
		}
		s.logRepeats(ctx, mixes)
		repeats = append(repeats, mixes...)
	}
	if edited {
		unused := backend.Repeat{Run: run.ID(), Warning: fmt.Sprintf("the workflow has been edited, but run %s keeps "+
			"the text that it has; retry --update goes on with the new one", run.ID())}
		s.logRepeats(ctx, []backend.Repeat{unused})
		repeats = append(repeats, unused)
	}
	for _, repeat := range repeats {
		if repeat.Step != "" {
			repeat.Warning = fmt.Sprintf("step %q of run %s: %s", repeat.Step, repeat.Run, repeat.Warning)
		}
		warnings = append(warnings, repeat.Warning)
	}
	return warnings, nil
}

func (s *Service) backend() *backend.Engine { return (*backend.Engine)(s.Engine) }

func (s *Service) logRepeats(ctx context.Context, repeats []backend.Repeat) {
	for _, repeat := range repeats {
		s.Logger().WarnContext(ctx, repeat.Warning, "run", repeat.Run, "step", repeat.Step)
	}
}

func retryAsItIs(ctx context.Context, run *workflow.Run, status *workflow.Status, fresh bool) error {
	var opts []workflow.RetryOption
	if fresh {
		opts = append(opts, workflow.Fresh())
	}
	err := run.Retry(ctx, opts...)
	if err != nil && (status.Ended.IsZero() || status.State == workflow.Completed) {
		return fault.Conflict.Mark(err)
	}
	return err
}

// rerunOf finds the workflow that a retry asks for, and checks that what it would run can run here.
func (s *Service) rerunOf(ctx context.Context, status *workflow.Status, how RetryOptions) (backend.Rerun, error) {
	rerun, after := backend.Rerun{From: how.From, Fresh: how.Fresh}, *status
	if how.Update && status.Parent == "" { // the engine says what to do about a child
		latest, err := s.Latest(ctx, status)
		if err != nil {
			return rerun, err
		}
		rerun.Update, after.Source = latest.Definition(), latest.Definition().Source
	}
	if len(how.From) > 0 { // any step may be among those that run again
		after.Steps = nil
	}
	return rerun, s.mayGoOn(ctx, &after)
}

// Latest returns a run's workflow as it is now: its file, or the latest version of a stored one.
func (s *Service) Latest(ctx context.Context, status *workflow.Status) (*compile.Workflow, error) {
	if status.Source == nil {
		return nil, fault.Invalid.Errorf("run %s is one of Go code, which has no file to read again; "+
			"use a plain retry", status.ID)
	}
	own, err := s.Loader.Restore(status.Source)
	if err != nil {
		return nil, fault.Conflict.Errorf("the file that run %s has kept cannot be used here:\n%w", status.ID, err)
	}
	if filepath.Base(own.Path) == copying.FileName {
		return nil, fault.Invalid.Errorf("run %s is a copy, which has no file to read again; "+
			"repeat the copy command with other flags", status.ID)
	}
	if !strings.HasPrefix(status.Key, FileKey) {
		versions, err := s.Engine.Definitions(ctx, status.Workflow)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(versions, func(v workflow.Stored) bool { return bytes.Equal(v.Source, status.Source) }) {
			latest, err := s.Workflow(ctx, status.Workflow, len(versions))
			if err != nil {
				return nil, err
			}
			return latest.File, nil
		}
	}
	latest, err := s.Loader.Load(own.Path)
	return latest, fault.Invalid.Mark(err)
}

// Edited reports whether a run's workflow, or that of a child run that has not
// completed, now differs from the text that the run has, in more than comments.
func (s *Service) Edited(ctx context.Context, status *workflow.Status) bool {
	latest, err := s.Latest(ctx, status)
	if mistakes, ok := errors.AsType[yamlnode.Error](err); ok && s.hasCode(status) { // a missing file has no line
		return mistakes[0].Line > 0
	}
	return err == nil && s.backend().Edited(ctx, status.ID, latest.Definition())
}

// Steering lists what can be done to a run now, through this service.
type Steering struct {
	Retry bool `json:"retry"`
	// Fresh is set if a retry would go on from checkpoints, and no step is known to have inserted rows.
	Fresh bool `json:"fresh"`
	// Update is set if the workflow has been edited, and the run can go on with it. If it can only once the
	// steps in UpdateFrom run again, Update is not set. UpdateRefused says why it is not, for an edited workflow.
	Update        bool     `json:"update"`
	UpdateFrom    []string `json:"update_from"`
	UpdateRefused string   `json:"update_refused,omitempty"`
	// From and Skip have the full ids of the steps that can be run again, and given up.
	From   []string `json:"from"`
	Skip   []string `json:"skip"`
	Resume bool     `json:"resume"`
	Cancel bool     `json:"cancel"`
}

// Steering tells which ways of steering a run would not be refused. It changes nothing.
func (s *Service) Steering(ctx context.Context, run *workflow.Run) (*Steering, error) {
	status, err := run.Status(ctx)
	if err != nil {
		return nil, err
	}
	from, skip, err := s.backend().SteerableSteps(ctx, run.ID())
	if err != nil {
		return nil, err
	}
	finished, isTop := status.State.Finished(), status.Parent == ""
	undone := finished && status.Undone
	canRun := isTop && !undone && s.hasCode(status) && s.mayGoOn(ctx, status) == nil
	can := &Steering{
		Retry: canRun && finished && status.State != workflow.Completed, Resume: canRun && !finished && !status.Live,
		Cancel: !finished, UpdateFrom: []string{}, From: []string{}, Skip: []string{},
	}
	can.Fresh = can.Retry && s.backend().MayStartAfresh(ctx, run.ID())
	if status.Ended.IsZero() || canRun && status.State != workflow.Completed {
		can.Skip = append(can.Skip, skip...)
	}
	if _, err := s.rerunOf(ctx, status, RetryOptions{From: from}); err == nil && canRun && finished {
		can.From = append(can.From, from...)
	}
	if canRun && finished && s.Edited(ctx, status) {
		s.checkUpdate(ctx, status, can)
	}
	return can, nil
}

func (s *Service) checkUpdate(ctx context.Context, status *workflow.Status, can *Steering) {
	rerun, err := s.rerunOf(ctx, status, RetryOptions{Update: true})
	if err == nil {
		err = s.backend().CheckRerun(ctx, status.ID, rerun)
	}
	can.Update = err == nil
	if edit, ok := errors.AsType[*EditError](err); ok {
		can.UpdateFrom, can.UpdateRefused = edit.From, strings.Join(edit.Reasons, "; ")
	} else if err != nil {
		can.UpdateRefused = err.Error()
	}
}

// hasCode reports whether this program could run the steps of a run.
func (s *Service) hasCode(status *workflow.Status) bool {
	if status.Source == nil {
		return s.registered(status.Workflow) != nil
	}
	_, err := s.Loader.Restore(status.Source)
	return err == nil || s.registered(status.Workflow) != nil
}
