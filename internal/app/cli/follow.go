package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/millrace/millrace/internal/app/cli/live"
	"github.com/millrace/millrace/internal/spec/compile"
	"github.com/millrace/millrace/internal/spec/copying"
	"github.com/millrace/millrace/internal/spec/parse"
	"github.com/millrace/millrace/workflow"
)

// claimStdio leaves standard input and output to the steps that use them, and
// returns those that read.
func (a *app) claimStdio(ctx context.Context, w *compile.Workflow, inputs map[string]any) ([]*parse.Step, error) {
	readers, writers := w.Stdio(ctx, inputs)
	if users := slices.Concat(readers, writers); len(users) > 0 {
		if err := a.backEnd().checkStdio(); err != nil {
			return nil, fmt.Errorf("step %q: %w", users[0].ID, err)
		}
	}
	if len(writers) > 0 && a.json {
		return nil, fmt.Errorf("step %q writes rows to standard output, where --json would print too; "+
			"leave --json out, and use `millrace show --json` afterwards", writers[0].ID)
	}
	a.rowsOnStdout = len(writers) > 0
	a.rowsOnStdin = len(readers) > 0
	return readers, nil
}

func (a *app) resume(ctx context.Context, run *workflow.Run, status *workflow.Status) error {
	if status.State.Finished() {
		if a.unreported.takeOver(status.RunInfo) {
			a.console.display.Printf("warning: run %s had finished when its command was cut off; "+
				"this is its result, and nothing is run again", status.ID)
		} else {
			a.console.note("run %s has finished already, and is not run again", status.ID)
		}
		a.backEnd().hideEvents()
		return nil
	}
	if err := a.backEnd().prepareToResume(ctx, status); err != nil {
		return err
	}
	a.warnOfEdit(ctx, status)
	a.console.note("resuming run %s", status.ID)
	err := despiteSignal(ctx, func(ctx context.Context) error { return a.service().Resume(ctx, run) })
	switch {
	case errors.Is(err, workflow.ErrFinished): // just now, so what is left is to report it
		return nil
	case errors.Is(err, workflow.ErrOwned):
		return fmt.Errorf("run %s is live in another process; wait for it, or stop it with `%s`",
			status.ID, a.command("cancel", status.ID))
	}
	return err
}

// warnOfEdit is for a run that goes on, and has no way to take an edit along.
func (a *app) warnOfEdit(ctx context.Context, status *workflow.Status) {
	if !a.service().Edited(ctx, status) {
		return
	}
	if w, err := a.loader.Restore(status.Source); err == nil {
		a.console.display.Printf("warning: %s has been edited, but run %s keeps the text that it has; "+
			"once it has failed or been cancelled, `%s` goes on with the new one",
			w.Path, status.ID, a.command("retry", status.ID, "--update"))
	}
}

// wait blocks until the run ends, or is suspended with nobody here to ask.
func (a *app) wait(ctx context.Context, run *workflow.Run) error {
	stopWatching := a.backEnd().watch(ctx, run)
	defer stopWatching()
	if a.console.interactive && !a.rowsOnStdin {
		asking, stop := context.WithCancel(ctx)
		go func() {
			defer stop()
			_ = run.Wait(asking) // the wait below reports it
		}()
		a.askQuestions(asking, run)
		stop()
	}
	return run.Wait(ctx, workflow.UntilSuspended())
}

// follow shows a run until it comes to rest, and reports where.
func (a *app) follow(ctx context.Context, run *workflow.Run) error {
	err := a.wait(ctx, run)
	a.console.sumUpIgnored(a.command("show", run.ID()))
	if _, atRest := errors.AsType[*workflow.RunError](err); err != nil && !atRest && ctx.Err() == nil {
		return exit{exitFailed, fmt.Errorf("%w\nOnce that is mended, go on with `%s`", err, a.command("resume", run.ID()))}
	}
	status, err := a.backEnd().lastStatus(context.WithoutCancel(ctx), run)
	if err != nil {
		return exit{exitFailed, err}
	}
	failure, report := a.describeFailure(status), a.console.copy
	if report != nil && status.Error != nil {
		status.Error.Message = copying.Reword(status.Error.Message)
	}
	if err := a.close(); err != nil {
		return exit{exitFailed, err}
	}
	if a.json {
		err = a.printJSON(viewOf(status))
	} else if status.State == workflow.Completed {
		err = a.printOutputs(status)
	}
	if err != nil {
		return err
	}
	a.reported = true
	switch {
	case report != nil && (status.State == workflow.Completed || status.State == workflow.Failed):
		return a.endCopy(report, status)
	case status.State == workflow.Completed:
		if !a.quiet {
			fmt.Fprintf(os.Stderr, "run %s completed in %s\n", status.ID, live.Duration(status.Elapsed))
		}
		return nil
	case status.State == workflow.Cancelled:
		return exit{exitFailed, status.Error}
	case status.State == workflow.Failed:
		return exit{exitFailed, fmt.Errorf("%s\n%s", failure, a.nextSteps(status))}
	case ctx.Err() != nil && a.rowsOnStdin:
		return exit{
			exitInterrupted,
			errors.New("interrupted. A step that was reading standard input cannot be resumed; " +
				"repeating the command starts anew"),
		}
	case ctx.Err() != nil && report != nil && report.job != nil:
		return exit{exitInterrupted, errors.New("interrupted. Repeat the command to go on")}
	case ctx.Err() != nil:
		return exit{exitInterrupted, errors.New("interrupted. " + a.backEnd().afterInterrupt(status.ID))}
	}
	return exit{exitSuspended, fmt.Errorf("run %s is suspended\n%s", status.ID, a.nextSteps(status))}
}

// despiteSignal calls f, which sets a run going, and gives it some time to return
// after a signal. If it were cut off, nobody would know whether the run goes on.
func despiteSignal(ctx context.Context, f func(context.Context) error) error {
	const grace = 5 * time.Second
	if err := ctx.Err(); err != nil {
		return err
	}
	patient, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(grace, cancel) })
	defer stop()
	return f(patient)
}
