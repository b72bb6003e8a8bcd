package cli

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/millrace/millrace/internal/spec/yamlnode"
)

func (a *app) pruneCommand() *cobra.Command {
	var age string
	cmd := &cobra.Command{
		Use: "prune", Short: "Delete old finished runs and their logs", Example: "  millrace prune --older-than 7d", Args: takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			d, err := yamlnode.ParseDuration(age)
			if err != nil {
				return fmt.Errorf("--older-than: %w", err)
			}
			engine, err := a.openEngine(cmd.Context(), false)
			if err != nil {
				return err
			}
			a.console.nameRun = func(id string) string { return "run " + id }
			n, err := engine.Prune(cmd.Context(), time.Now().Add(-d))
			if err != nil {
				return exit{exitFailed, err}
			}
			return a.answer(map[string]int{"pruned": n}, fmt.Sprintf("runs deleted: %d\n", n))
		},
	}
	cmd.Flags().StringVar(&age, "older-than", "30d", "the `age` since a run finished; 0 for all that have")
	return cmd
}
