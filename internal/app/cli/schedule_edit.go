package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/millrace/millrace/internal/app/schedule"
	"github.com/millrace/millrace/internal/base/suggest"
	"github.com/millrace/millrace/internal/spec/yamlnode"
)

// An editCall is one use of schedule edit.
type editCall struct {
	*app
	change     schedule.Spec
	set, unset []string
}

func (a *app) scheduleEditCommand() *cobra.Command {
	e := &editCall{app: a}
	cmd := &cobra.Command{
		Use: "edit NAME", Short: "Change a schedule's times, policies, inputs or name",
		Long: `Change what the flags name, and leave the rest. New times apply from now on, and
slots that are due or waiting stay. To change the workflow, use define.`,
		Example: `  millrace schedule edit nightly --cron '0 4 * * *'
  millrace schedule edit nightly -i region=us --unset limit`,
		Args: takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := e.checkFlags(cmd); err != nil {
				return err
			}
			return e.edit(cmd.Context(), args[0])
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&e.change.Cron, "cron", "",
		"the slots, as an `expression`: [second] minute hour day month weekday, @daily, @every 10m")
	flags.StringVar(&e.change.Name, "name", "", "the schedule's new `name`")
	flags.StringVar(&e.change.TZ, "tz", "", "the time `zone`, such as America/New_York")
	flags.StringVar(&e.change.CatchUp, "catch-up", "", "which missed slots run: `none|last|all`")
	flags.StringVar(&e.change.Overlap, "overlap", "", "what a slot does while the run before it is unfinished: `skip|queue`")
	flags.StringArrayVarP(&e.set, "input", "i", nil, "an input, as `name=value`; the others stay")
	flags.StringArrayVar(&e.unset, "unset", nil, "the `name` of an input that goes back to its default")
	return cmd
}

func (e *editCall) checkFlags(cmd *cobra.Command) error {
	names := []string{"cron", "name", "tz", "catch-up", "overlap", "input", "unset"}
	given := slices.DeleteFunc(names, func(name string) bool { return !cmd.Flags().Changed(name) })
	if len(given) == 0 {
		return errors.New("there is nothing to change; give --cron, --tz, --catch-up, --overlap, --name, -i or --unset")
	}
	for _, name := range given {
		if cmd.Flags().Lookup(name).Value.String() == "" { // as from an unset variable
			return fmt.Errorf("--%s is empty; give it a value, or leave it out", name)
		}
	}
	return nil
}

func (e *editCall) edit(ctx context.Context, name string) error {
	scheduler, err := e.openScheduler(ctx, false)
	if err != nil {
		return err
	}
	old, err := scheduler.Get(ctx, name)
	if err == nil {
		err = old.CheckEditable()
	}
	if err != nil {
		return err
	}
	if len(e.set)+len(e.unset) > 0 {
		e.change.Inputs, err = e.inputsAfter(ctx, old)
		if err != nil {
			return err
		}
	}
	edited, err := scheduler.Edit(ctx, name, e.change)
	if err != nil {
		return err
	}
	return e.showSchedule(edited)
}

// inputsAfter lays the flags over the inputs that a schedule has.
func (e *editCall) inputsAfter(ctx context.Context, old schedule.Schedule) (json.RawMessage, error) {
	w, err := e.service().Workflow(ctx, old.Workflow, 0)
	if err != nil {
		return nil, err
	}
	given, err := readInputs(w.File, e.set) // a command registers no Go code, so there is a file
	if err != nil {
		return nil, err
	}
	value, _ := yamlnode.DecodeJSON(old.Inputs) // they were checked when they were stored
	stored, _ := value.(map[string]any)
	inputs := map[string]any{}
	maps.Copy(inputs, stored)
	for _, name := range e.unset {
		if _, isSet := stored[name]; !isSet {
			return nil, fmt.Errorf("schedule %q sets no input %q%s",
				old.Name, name, suggest.Tail(name, slices.Sorted(maps.Keys(stored))))
		}
		delete(inputs, name)
	}
	maps.Copy(inputs, given)
	return yamlnode.EncodeJSON(inputs)
}
