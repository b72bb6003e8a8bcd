package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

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
	var fresh bool
	cmd := a.withRun(&cobra.Command{
		Use: "retry RUN", Short: "Go on with a failed or cancelled run, from the failed step", Args: takes(1, 1),
		Long: `Go on with a failed or cancelled run, from the failed step and its checkpoint.

With --fresh the step starts from its first row. A call stage, an HTTP output or
a JetStream output then sends every row again under a new idempotency key, so
its receiver cannot tell the rows that it already has.`,
		Example: "  millrace retry nightly-1",
	}, func(ctx context.Context, run *workflow.Run, status *workflow.Status, _ []string) error {
		if a.completedUnreported(status) {
			return a.resumeAndFollow(ctx, run, status)
		}
		if !status.State.Finished() {
			return fmt.Errorf("run %s has not failed; it is %s. Go on with `%s`",
				status.ID, stateOf(status.RunInfo), a.command("resume", status.ID))
		}
		return a.retry(ctx, run, status, func(ctx context.Context) error {
			_, err := a.service().Retry(ctx, run, fresh) // the log has shown its warnings
			return err
		})
	})
	cmd.Flags().BoolVar(&fresh, "fresh", false,
		"start the failed step from its first row; rows that it sends again get new idempotency keys")
	return cmd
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
		if answer.DecidedBy == "" {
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
		return a.retry(ctx, run, status, skip)
	})
}

func (a *app) cancelCommand() *cobra.Command {
	return a.withRun(&cobra.Command{
		Use: "cancel RUN", Short: "Cancel a run and its child runs",
		Args: takes(1, 1), Example: "  millrace cancel nightly-1",
	}, func(ctx context.Context, run *workflow.Run, status *workflow.Status, _ []string) error {
		return a.recorded(status, "cancellation", a.service().Cancel(ctx, run))
	})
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
