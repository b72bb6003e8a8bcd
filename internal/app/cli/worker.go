package cli

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/millrace/millrace/workflow"
)

func (a *app) workerCommand() *cobra.Command {
	var maxSteps int
	cmd := a.clusterFlags(&cobra.Command{
		Use: "worker --temporal ADDRESS", Short: "Run the steps of the runs on a Temporal cluster", Args: takes(0, 0),
		Long: `Run the steps of the runs that were started with --temporal. Start as many
workers as you like, on machines that see the same files and have the same
secrets. Whoever can start a workflow on the task queue can run commands as you.
What steps print and log is kept in the folder of --checkpoints, if there is one.`,
		Example: "  millrace worker --temporal localhost:7233 --checkpoints /shared/checkpoints",
		RunE: func(cmd *cobra.Command, _ []string) error {
			switch {
			case a.cluster.address == "":
				return errors.New("a worker needs a cluster; add --temporal ADDRESS, such as localhost:7233")
			case maxSteps < 1:
				return fmt.Errorf("--max-steps takes 1 or more, not %d", maxSteps)
			case a.cluster.checkpoints != "":
				if err := os.MkdirAll(a.cluster.checkpoints, 0o750); err != nil {
					return fmt.Errorf("--checkpoints needs a folder that all workers share: %w", err)
				}
			}
			return a.work(cmd.Context(), maxSteps)
		},
	})
	cmd.Flags().IntVar(&maxSteps, "max-steps", 1024, "the most steps that this worker runs at once")
	a.limitFlags(cmd)
	return cmd
}

func (a *app) work(ctx context.Context, maxSteps int) error {
	a.serving, a.cluster.worker = true, true
	if _, err := a.openEngine(ctx, true, workflow.MaxSteps(maxSteps)); err != nil {
		return err
	}
	where := map[string]string{"temporal": a.cluster.address, "task_queue": a.cluster.queue}
	if err := a.answer(where, "Working for "+a.backEnd().place()+"\n"); err != nil {
		return err
	}
	select {
	case err := <-a.cluster.stopped:
		return exit{
			exitFailed,
			fmt.Errorf("%w\nCheck that the namespace exists and that the server supports this version, "+
				"and start the worker again", err),
		}
	case <-ctx.Done():
		a.console.note("stopping; unfinished steps go to other workers")
		return nil
	}
}
