package workflow

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/internal/run/journal"
)

// A Run watches and steers one run, whichever engine owns it. It is safe for
// concurrent use.
type Run struct {
	handle backend.Handle
	engine *Engine
}

// ID returns the run's id.
func (r *Run) ID() string { return r.handle.ID() }

func (r *Run) describe(err error) error {
	if err != nil {
		return fmt.Errorf("run %s: %w", r.ID(), err)
	}
	return nil
}

// A WaitOption configures [Run.Wait].
type WaitOption func(waitSettings) waitSettings

type waitSettings struct{ orSuspended bool }

// UntilSuspended also ends the wait when only a decision or a signal can move the run.
func UntilSuspended() WaitOption {
	return func(s waitSettings) waitSettings {
		s.orSuspended = true
		return s
	}
}

// Wait blocks until the run ends. It returns nil if it has completed, and a
// [*RunError] if it has failed, been cancelled or been suspended by its
// timeout. Any other error, such as that of ctx, leaves the run resumable.
//
// If the run's owner dies and its workflow is registered here, this engine takes over.
func (r *Run) Wait(ctx context.Context, opts ...WaitOption) error {
	var settings waitSettings
	for _, opt := range opts {
		settings = opt(settings)
	}
	outcome, err := r.handle.Wait(ctx, settings.orSuspended)
	if err != nil || outcome.State == core.Succeeded {
		return r.describe(err)
	}
	if outcome.Code != "" {
		return codedRunError{runError(r.ID(), outcome), Coded(outcome.Code, outcome.Message)}
	}
	return runError(r.ID(), outcome)
}

// Signal durably records a signal, with a payload that encodes as JSON, for the
// step that awaits it now or later. The run's owner acts on it at once, or else
// the engine that next resumes the run.
func (r *Run) Signal(ctx context.Context, name string, payload any) error {
	data, err := encode(payload)
	if err != nil {
		return r.describe(fault.Invalid.Mark(err))
	}
	return r.describe(r.handle.Send(ctx, core.Signal, name, data))
}

// Decide answers the decision that [PendingDecision.Step] names, and is recorded
// like a signal. It refuses a choice that is blank or not an option, one after
// the deadline, and a second answer, whose error tells of the first.
func (r *Run) Decide(ctx context.Context, step string, answer Answer) error {
	if child, inner, nested := strings.Cut(step, core.ChildMark); nested {
		run := r.child(child)
		if err := run.Decide(ctx, inner, answer); !errors.Is(err, ErrNotFound) { // or else the mark is in a branch's name
			return err
		}
	}
	answer.TimedOut = false
	if strings.TrimSpace(answer.Choice) == "" { // the core refuses only an empty one, as older histories may hold a blank
		answer.Choice = ""
	}
	data, err := encode(answer)
	if err != nil {
		return r.describe(fault.Invalid.Mark(err))
	}
	err = r.handle.Send(ctx, core.Decide, step, data)
	if errors.Is(err, journal.ErrAnswered) {
		err = fmt.Errorf("%w%s", err, r.answerTo(ctx, step).Credit())
	} else if errors.Is(err, ErrFinished) {
		if first := r.answerTo(ctx, step); first != nil {
			err = fmt.Errorf("%w, and decision %q has been made already%s", err, step, first.Credit())
		}
	}
	return r.describe(err)
}

// answerTo returns the answer that a decision has been given, or nil if none can be read.
func (r *Run) answerTo(ctx context.Context, step string) *core.Answer {
	snapshot, err := r.handle.Inspect(ctx)
	if err != nil {
		return nil
	}
	if s := snapshot.Run.Find(step); s != nil {
		return snapshot.AnswerTo(s)
	}
	return nil
}

func (r *Run) child(step string) *Run { return r.engine.Run(r.ID() + core.ChildMark + step) }

// Cancel records that the run and its descendants are to stop. The run ends once
// its steps have returned and its undos have run. One that no engine owns ends before
// Cancel returns, unless it has undos and this engine lacks their code.
func (r *Run) Cancel(ctx context.Context) error {
	return r.describe(r.handle.Send(ctx, core.Cancel, "", nil))
}

// A RetryOption configures [Run.Retry].
type RetryOption func(*backend.Retry)

// Fresh discards the [Checkpoints] of the steps that run again, so their streams
// start from the first item. Rows that a stream has inserted into a SQL table
// stay. A workflow file's step then refuses the retry. A step written in Go
// inserts them again, after a warning to the [Logger]: delete them first, or
// upsert. Items that a stream sends again get new idempotency keys.
func Fresh() RetryOption { return func(how *backend.Retry) { how.Fresh = true } }

// Retry takes a failed or cancelled run on, in this engine, from the steps that
// did not finish. Each gets its full number of attempts again. A run that has been
// undone is refused with [ErrUndone].
func (r *Run) Retry(ctx context.Context, opts ...RetryOption) error {
	var how backend.Retry
	for _, opt := range opts {
		opt(&how)
	}
	if !how.Fresh {
		return r.describe(r.handle.Retry(ctx, how))
	}
	engine := (*backend.Engine)(r.engine)
	repeats, err := engine.Repeats(ctx, r.ID())
	if err != nil {
		return r.describe(err)
	}
	for _, repeat := range repeats {
		engine.Config().Logger.WarnContext(ctx, repeat.Warning, "run", repeat.Run, "step", repeat.Step)
	}
	abandoned, _ := engine.WorkingFiles(ctx, r.ID()) // they are only litter
	if err := r.handle.Retry(ctx, how); err != nil {
		return r.describe(err)
	}
	_ = abandoned.Remove()
	return nil
}

// Skip gives up the step with this full id, so that its dependants go on
// without its output. A step under way is interrupted, and one that has not
// begun is skipped when its turn comes. If the run has failed or been
// cancelled, Skip is a [Run.Retry] without that step.
func (r *Run) Skip(ctx context.Context, step string) error {
	if step == "" {
		return r.describe(fault.Invalid.Errorf("name the step to skip"))
	}
	snapshot, err := r.handle.Inspect(ctx)
	switch {
	case err != nil:
	case snapshot.Run.Ended() && snapshot.State != core.Succeeded:
		err = r.handle.Retry(ctx, backend.Retry{Skip: step})
	default:
		err = r.handle.Send(ctx, core.Skip, step, nil)
	}
	return r.describe(err)
}

// Resume has this engine take on a run that was interrupted or suspended. It
// does nothing to one that has finished or that this engine is running, and
// returns [ErrOwned] for one that another is.
func (r *Run) Resume(ctx context.Context) error { return r.describe(r.handle.Resume(ctx)) }
