package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"time"
	_ "time/tzdata" // Windows and small containers have no zones of their own

	"github.com/spf13/cobra"

	"github.com/millrace/millrace/internal/app/schedule"
	"github.com/millrace/millrace/internal/app/schedule/catalog"
	"github.com/millrace/millrace/internal/spec/yamlnode"
)

func (a *app) scheduleCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "schedule", Short: "Run workflows at set times", Args: takesSubcommand,
		Long: "Run workflows at set times. Schedules are kept in the database, and `millrace serve` fires them.",
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(a.scheduleAddCommand(), a.scheduleEditCommand(), &cobra.Command{
		Use: "list", Short: "List the schedules, with their next slot and last result", Args: takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error { return a.listSchedules(cmd.Context()) },
	}, &cobra.Command{
		Use: "pause NAME", Short: "Start no runs until the schedule is resumed", Args: takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error { return a.pauseSchedule(cmd.Context(), args[0], true) },
	}, &cobra.Command{
		Use: "resume NAME", Short: "End a pause; its slots are not caught up", Args: takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error { return a.pauseSchedule(cmd.Context(), args[0], false) },
	}, &cobra.Command{
		Use: "remove NAME", Short: "Delete a schedule; its runs and its workflow stay", Args: takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			scheduler, err := a.openScheduler(cmd.Context(), false)
			if err == nil {
				err = scheduler.Remove(cmd.Context(), args[0])
			}
			if err != nil {
				return err
			}
			return a.answer(map[string]string{"removed": args[0]}, "removed "+args[0]+"\n")
		},
	})
	return cmd
}

func (a *app) openScheduler(ctx context.Context, create bool) (*schedule.Scheduler, error) {
	if _, err := a.openEngine(ctx, create); err != nil {
		return nil, err
	}
	s := a.service()
	var err error
	s.Dir, err = os.Getwd()
	return schedule.New(s.Engine, catalog.Of(s)), err
}

func (a *app) scheduleAddCommand() *cobra.Command {
	var spec schedule.Spec
	var inputs []string
	cmd := &cobra.Command{
		Use: "add FILE --cron EXPR", Short: "Store a workflow and schedule it",
		Long: `Store a workflow as define does, and schedule it. Each slot runs the latest stored
version, in the current directory. Adding the same schedule again is no error.`,
		Example: `  millrace schedule add nightly.yaml --cron '30 2 * * *' --tz Europe/Berlin --catch-up all
  millrace schedule add poll.yaml --cron '@every 30s' --name poll-eu -i region=eu`,
		Args: takes(1, 1), ValidArgsFunction: completeFiles,
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.addSchedule(cmd.Context(), args[0], spec, inputs)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&spec.Cron, "cron", "",
		"the slots, as an `expression`: [second] minute hour day month weekday, @daily, @every 10m")
	flags.StringVar(&spec.Name, "name", "", "the schedule's `name` (default: the workflow's)")
	flags.StringVar(&spec.TZ, "tz", "", "the time `zone`, such as America/New_York (default: the local one)")
	flags.StringVar(&spec.CatchUp, "catch-up", "none", "which missed slots run: `none|last|all`")
	flags.StringVar(&spec.Overlap, "overlap", "skip",
		"what a slot does while the run before it is unfinished: `skip|queue`")
	flags.StringArrayVarP(&inputs, "input", "i", nil, "an input, as `name=value`; lists and maps are JSON")
	_ = cmd.MarkFlagRequired("cron") // the flags exist
	_ = cmd.RegisterFlagCompletionFunc("input", a.completeInputs)
	return cmd
}

func (a *app) addSchedule(ctx context.Context, path string, spec schedule.Spec, inputs []string) error {
	w, err := a.load(ctx, path)
	if err != nil {
		return err
	}
	given, err := readInputs(w, inputs)
	if err != nil {
		return err
	}
	spec.Inputs, err = yamlnode.EncodeJSON(given)
	if err != nil {
		return err
	}
	scheduler, err := a.openScheduler(ctx, true)
	if err != nil {
		return err
	}
	added, err := scheduler.AddFile(ctx, spec, w.Public(), catalog.FileCheck(ctx, w))
	if err != nil {
		return err
	}
	return a.showSchedule(added)
}

func (a *app) pauseSchedule(ctx context.Context, name string, paused bool) error {
	scheduler, err := a.openScheduler(ctx, false)
	if err != nil {
		return err
	}
	s, err := scheduler.SetPaused(ctx, name, paused)
	if err != nil {
		return err
	}
	return a.showSchedule(s)
}

func (a *app) showSchedule(s schedule.Schedule) error {
	if s.Paused {
		return a.answer(s, fmt.Sprintf("%s is paused until `%s`\n", s.Name, a.command("schedule", "resume", s.Name)))
	}
	err := a.answer(s, fmt.Sprintf("%s is next due at %s (%s)\n", s.Name, s.NextAt.Format(time.DateTime), s.TZ))
	if s.Declared {
		a.console.note("It fires only while the Go program that declares it is running.")
	} else {
		a.console.note("It fires only while `%s` is running.", a.command("serve"))
	}
	return err
}

func (a *app) listSchedules(ctx context.Context) error {
	scheduler, err := a.openScheduler(ctx, false)
	if err != nil {
		return err
	}
	all, err := scheduler.List(ctx)
	if err != nil {
		return err
	}
	rows, problems := [][]string{{"NAME", "WORKFLOW", "CRON", "ZONE", "CATCH-UP", "OVERLAP", "NEXT", "LAST RUN", "RESULT"}}, ""
	for _, s := range all {
		next := "-"
		if s.Paused {
			next = "paused"
		} else if !s.NextAt.IsZero() {
			next = s.NextAt.Format(time.DateTime)
		}
		runs := s.Workflow
		if s.Declared {
			runs += " (Go)"
		}
		rows = append(rows, []string{
			s.Name, runs, s.Cron, s.TZ, s.CatchUp, s.Overlap, next,
			cmp.Or(s.LastRun, "-"), cmp.Or(string(s.LastStatus), "-"),
		})
		if s.LastError != "" {
			problems += fmt.Sprintf("\n%s: %s\n", s.Name, s.LastError)
		}
		if s.Problem != "" {
			problems += fmt.Sprintf("\n%s: %s\n", s.Name, s.Problem)
		}
	}
	return a.answer(all, columns(rows)+problems)
}
