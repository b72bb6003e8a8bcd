package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/millrace/millrace/internal/app/service"
	"github.com/millrace/millrace/workflow"
)

// A statePlace is what the flags of the state commands say.
type statePlace struct{ database, checkpoints string }

const stateElsewhere = "A step that writes to a SQL table keeps its state there: name that with --database URL."

func (a *app) stateCommand() *cobra.Command {
	var place statePlace
	cmd := &cobra.Command{
		Use: "state", Short: "See or reset what incremental steps have loaded",
		Long:    "See or reset what incremental steps have loaded.\n" + stateElsewhere,
		Example: "  millrace state list --database warehouse.db\n  millrace state reset sync/orders/orders --to 2026-01-01",
		Args:    takesSubcommand, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	flags := cmd.PersistentFlags()
	flags.StringVar(&place.database, "database", "", "the `URL` or the SQLite file of a step's output, in place of the journal")
	flags.StringVar(&place.checkpoints, "checkpoints", "", "with --database, the table that the output names; else the `place` that Temporal's workers share")
	cmd.AddCommand(a.stateListCommand(&place), a.stateResetCommand(&place))
	return cmd
}

func (a *app) withStates(ctx context.Context, place *statePlace, use func(service.States) error) error {
	switch {
	case place.database != "":
		states, hangUp, err := service.DatabaseStates(place.database, place.checkpoints)
		if err != nil {
			return fmt.Errorf("--database: %w", err)
		}
		return errors.Join(use(states), hangUp())
	case place.checkpoints != "":
		return use(service.FolderStates(place.checkpoints))
	}
	engine, err := a.openEngine(ctx, false)
	if err != nil {
		return err
	}
	return use(service.JournalStates(engine))
}

func (a *app) stateListCommand(place *statePlace) *cobra.Command {
	return &cobra.Command{
		Use: "list", Short: "List the states, and how far each has come", Args: takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.withStates(cmd.Context(), place, func(states service.States) error {
				all, err := states.List(cmd.Context())
				if err != nil {
					return exit{exitFailed, err}
				}
				return a.answer(all, stateTable(all, place))
			})
		},
	}
}

func stateTable(states []service.State, place *statePlace) string {
	if len(states) == 0 && place.database == "" {
		return "No states here. " + stateElsewhere + "\n"
	}
	if len(states) == 0 {
		return "No states here. If the output sets checkpoints, or writes to another schema, name that table with --checkpoints.\n"
	}
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "NAME\tREACHED\tUPDATED")
	for _, state := range states {
		updated := state.Updated.Local().Format(time.DateTime)
		if state.Unfinished {
			updated += " (a run is unfinished)"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\n", state.Name, cmp.Or(state.Reached, "-"), updated)
	}
	table.Flush()
	return text.String()
}

func (a *app) stateResetCommand(place *statePlace) *cobra.Command {
	var to string
	cmd := &cobra.Command{
		Use: "reset NAME", Short: "Have the next run load everything again, or from a cursor on", Args: takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			name, what := args[0], "everything"
			if to != "" {
				what = "from " + to + " on"
			} else if cmd.Flags().Changed("to") {
				return errors.New("--to is empty; give a value of the cursor, or leave it out to load everything again")
			}
			return a.withStates(cmd.Context(), place, func(states service.States) error {
				switch err := states.Reset(cmd.Context(), name, to); {
				case errors.Is(err, workflow.ErrNotFound) && place.database == "":
					return fmt.Errorf("%w\n%s", err, stateElsewhere)
				case errors.Is(err, workflow.ErrNotFound):
					return err
				case err != nil:
					return exit{exitFailed, err}
				}
				return a.answer(map[string]string{"reset": name}, fmt.Sprintf("reset %s: its next run loads %s. "+
					"Rows that were loaded stay in the output, so unless it upserts, delete those that would come twice.\n", name, what))
			})
		},
	}
	cmd.Flags().StringVar(&to, "to", "", "begin at this `value` of the cursor, which is included")
	return cmd
}
