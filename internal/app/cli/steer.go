package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/millrace/millrace/internal/app/service"
	"github.com/millrace/millrace/workflow"
)

// A runAction is what a command does with the run that its first argument names.
type runAction func(ctx context.Context, run *workflow.Run, status *workflow.Status, rest []string) error

// withRun gives cmd a run as its first argument.
func (a *app) withRun(cmd *cobra.Command, do runAction) *cobra.Command {
	cmd.ValidArgsFunction = a.completeRuns
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		run, status, err := a.findRun(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		return do(cmd.Context(), run, status, args[1:])
	}
	return cmd
}

func (a *app) resumeCommand() *cobra.Command {
	return a.withRun(&cobra.Command{
		Use: "resume RUN", Short: "Go on with an interrupted or suspended run", Args: takes(1, 1),
		Long:    "Go on with an interrupted or suspended run, with the file and the directory that it began with.",
		Example: "  millrace resume nightly-1",
	}, func(ctx context.Context, run *workflow.Run, status *workflow.Status, _ []string) error {
		return a.resumeAndFollow(ctx, run, status)
	})
}

func (a *app) resumeAndFollow(ctx context.Context, run *workflow.Run, status *workflow.Status) error {
	if err := a.resume(ctx, run, status); err != nil {
		return err
	}
	return a.follow(ctx, run)
}

// completedUnreported reports whether a retry or a skip may be the repeat of one
// that completed the run and then died.
func (a *app) completedUnreported(status *workflow.Status) bool {
	return status.State == workflow.Completed && a.unreported.has(status.RunInfo)
}

// retry takes a run that has ended on by calling again, and follows it.
func (a *app) retry(
	ctx context.Context, run *workflow.Run, status *workflow.Status, again func(context.Context) error,
) error {
	if err := a.backEnd().prepareToResume(ctx, status); err != nil {
		return err
	}
	if err := despiteSignal(ctx, again); err != nil {
		return err
	}
	return a.follow(ctx, run)
}

func (a *app) retryCommand() *cobra.Command {
	var how service.RetryOptions
	cmd := a.withRun(&cobra.Command{
		Use: "retry RUN", Short: "Go on with a failed or cancelled run, from the failed step", Args: takes(1, 1),
		Long: `Go on with a failed or cancelled run, from the failed step and its checkpoint.

A run keeps the text of its file. With --update it goes on with the file as it
is now, or with the latest version of a stored workflow, provided that the steps
which have finished are unchanged.

With --from a step runs again, and so does all that depends on it, even if the
run has completed. These steps get new idempotency keys.

With --fresh the step starts from its first row. A call stage, an HTTP output or
a JetStream output then sends every row again under a new idempotency key, so
its receiver cannot tell the rows that it already has.`,
		Example: `  millrace retry nightly-1
  millrace retry nightly-1 --update
  millrace retry nightly-1 --from download`,
	}, func(ctx context.Context, run *workflow.Run, status *workflow.Status, _ []string) error {
		if a.completedUnreported(status) {
			return a.resumeAndFollow(ctx, run, status)
		}
		if !status.State.Finished() {
			return a.notFailed(status, how)
		}
		if how.Update && status.Parent == "" {
			latest, err := a.service().Latest(ctx, status)
			if err != nil {
				return err
			}
			for _, warning := range latest.Warnings {
				a.console.display.Printf("%v", warning)
			}
			status.Source = latest.Definition().Source // it decides who has standard input and output
		}
		return a.retry(ctx, run, status, func(ctx context.Context) error {
			_, err := a.service().RetryWith(ctx, run, how) // the log has shown its warnings
			return a.explainEdit(status.ID, err)
		})
	})
	flags := cmd.Flags()
	flags.BoolVar(&how.Fresh, "fresh", false,
		"start the failed step from its first row; rows that it sends again get new idempotency keys")
	flags.BoolVar(&how.Update, "update", false, "go on with the workflow as it is now, if the finished steps are unchanged")
	flags.StringArrayVar(&how.From, "from", nil, "run this `step` again, and all that depends on it; may be repeated")
	return cmd
}

func (a *app) notFailed(status *workflow.Status, how service.RetryOptions) error {
	if how.Update || len(how.From) > 0 {
		return fmt.Errorf("run %s has not finished; it is %s. Stop it with `%s`, and then repeat this command",
			status.ID, stateOf(status.RunInfo), a.command("cancel", status.ID))
	}
	return fmt.Errorf("run %s has not failed; it is %s. Go on with `%s`",
		status.ID, stateOf(status.RunInfo), a.command("resume", status.ID))
}

// explainEdit spells out the command that lifts the refusal of an update.
func (a *app) explainEdit(id string, err error) error {
	refusal, ok := errors.AsType[*service.EditError](err)
	if !ok {
		return err
	}
	words := []string{"retry", id, "--update"}
	for _, step := range refusal.From {
		words = append(words, "--from", step)
	}
	return fmt.Errorf("run %s cannot go on with the edited workflow: %s.\n"+
		"Undo that edit, or have it run again from its start, with all that depends on it: `%s`",
		id, strings.Join(refusal.Reasons, "; "), a.command(words...))
}

func (a *app) decideCommand() *cobra.Command {
	var (
		answer workflow.Answer
		data   string
	)
	cmd := a.withRun(&cobra.Command{
		Use: "decide RUN STEP CHOICE", Short: "Answer a decision", Args: takes(3, 3),
		Example: "  millrace decide refunds-1 review approve --reason 'checked the list'",
	}, func(ctx context.Context, run *workflow.Run, status *workflow.Status, args []string) (err error) {
		answer.Choice = args[1]
		if strings.TrimSpace(answer.DecidedBy) == "" {
			answer.DecidedBy = userName()
		}
		if data != "" {
			answer.Data, err = jsonArgument("--data", data)
			if err != nil {
				return err
			}
		}
		return a.recorded(status, "decision", a.service().Decide(ctx, run, args[0], answer))
	})
	flags := cmd.Flags()
	flags.StringVar(&answer.DecidedBy, "as", "", "the `name` of who decides (default your user name)")
	flags.StringVar(&answer.Reasoning, "reason", "", "the `text` that says why")
	flags.StringVar(&data, "data", "", "any `JSON` for later steps")
	return cmd
}

func (a *app) signalCommand() *cobra.Command {
	return a.withRun(&cobra.Command{
		Use: "signal RUN NAME [JSON]", Short: "Send a signal to a run", Args: takes(2, 3),
		Example: `  millrace signal import-1 uploaded '{"file": "march.csv"}'`,
	}, func(ctx context.Context, run *workflow.Run, status *workflow.Status, args []string) error {
		payload, err := jsonArgument("the payload", append(args, "null")[1])
		if err != nil {
			return err
		}
		return a.recorded(status, "signal", a.service().Signal(ctx, run, args[0], payload))
	})
}

func (a *app) skipCommand() *cobra.Command {
	return a.withRun(&cobra.Command{
		Use: "skip RUN STEP", Short: "Give a step up, and go on without it", Args: takes(2, 2),
		Long: `Give a step up, so that its dependants go on without its output. A run that has
failed or been cancelled is retried without the step.`,
		Example: "  millrace skip nightly-1 notify",
	}, func(ctx context.Context, run *workflow.Run, status *workflow.Status, args []string) error {
		if a.completedUnreported(status) && status.Step(args[0]).State == workflow.Skipped {
			return a.resumeAndFollow(ctx, run, status)
		}
		skip := func(ctx context.Context) error { return a.service().Skip(ctx, run, args[0]) }
		if status.Error == nil {
			return a.recorded(status, "skip", skip(ctx))
		}
		a.warnOfEdit(ctx, status)
		return a.retry(ctx, run, status, skip)
	})
}

func (a *app) cancelCommand() *cobra.Command {
	var noUndo bool
	cmd := a.withRun(&cobra.Command{
		Use: "cancel RUN", Short: "Cancel a run and its child runs",
		Args: takes(1, 1), Example: "  millrace cancel nightly-1",
	}, func(ctx context.Context, run *workflow.Run, status *workflow.Status, _ []string) error {
		if noUndo {
			return a.recorded(status, "cancellation", a.service().Abandon(ctx, run))
		}
		return a.recorded(status, "cancellation", a.service().Cancel(ctx, run))
	})
	cmd.Flags().BoolVar(&noUndo, "no-undo", false, "end a run written in Go without taking its steps back")
	return cmd
}

// recorded reports on something that was sent to a run.
func (a *app) recorded(status *workflow.Status, what string, err error) error {
	if err != nil {
		return err
	}
	a.reported = true // a cancellation may have finished the run
	if !status.Live && what != "cancellation" && status.Source != nil {
		a.console.note("no process is running it; go on with `%s`", a.command("resume", status.ID))
	}
	return a.answer(map[string]string{"id": status.ID, "recorded": what},
		fmt.Sprintf("recorded the %s for run %s\n", what, status.ID))
}
