package service

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/workflow"
)

const (
	adoptEvery = time.Second
	// A run that cannot be resumed is tried again after this, as its cause may have been mended.
	adoptAgainAfter = time.Minute
)

var unfinished = []workflow.State{workflow.Running, workflow.Suspended}

// Adopt resumes the unfinished runs that no process owns, now and as their
// owners die, until ctx ends. It takes those of files and of registered workflows.
func (s *Service) Adopt(ctx context.Context) {
	refused := map[string]refusal{}
	for {
		began := time.Now()
		refused = s.adoptOrphans(ctx, refused)
		select {
		case <-ctx.Done():
			return
		case <-time.After(max(adoptEvery, 20*time.Since(began))): // many waiting runs must not keep a core busy
		}
	}
}

// A refusal records why a run could not be resumed, so that the log says it once.
type refusal struct {
	at  time.Time
	why string
}

func (s *Service) adoptOrphans(ctx context.Context, before map[string]refusal) map[string]refusal {
	log := s.Logger()
	runs, err := s.Engine.Runs(ctx, workflow.Filter{States: unfinished})
	if err != nil {
		if ctx.Err() == nil && !errors.Is(err, workflow.ErrClosed) {
			log.Error("cannot look for interrupted runs", "error", err)
		}
		return before
	}
	refused := map[string]refusal{}
	for i := len(runs) - 1; i >= 0 && ctx.Err() == nil; i-- {
		info := runs[i]
		last, tried := before[info.ID]
		switch {
		case info.Live || !info.Ended.IsZero(): // a run that its timeout suspended waits for a person
			continue
		case tried && time.Since(last.at) < adoptAgainAfter:
			refused[info.ID] = last
			continue
		}
		err := s.adopt(ctx, info)
		switch {
		case err == nil, errors.Is(err, workflow.ErrOwned), errors.Is(err, workflow.ErrNotFound), ctx.Err() != nil:
		default:
			refused[info.ID] = refusal{time.Now(), err.Error()}
			if last.why != err.Error() && !errors.Is(err, errOtherProgram) {
				log.Warn("a run cannot be resumed and is left alone", "run", info.ID, "error", err)
			}
		}
	}
	return refused
}

var errOtherProgram = errors.New("it belongs to another program")

func (s *Service) adopt(ctx context.Context, info workflow.RunInfo) error {
	run := s.Engine.Run(info.ID)
	status, err := run.Status(ctx)
	switch {
	case err != nil:
		return err
	case status.Source == nil && s.registered(info.Workflow) == nil:
		return errOtherProgram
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
