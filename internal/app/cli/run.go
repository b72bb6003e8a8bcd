package cli

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/millrace/millrace/internal/app/diagram"
	"github.com/millrace/millrace/internal/app/service"
	"github.com/millrace/millrace/internal/spec/compile"
	"github.com/millrace/millrace/internal/spec/yamlnode"
	"github.com/millrace/millrace/workflow"
)

// A runCall is one use of the run command.
type runCall struct {
	*app
	given         []string
	id, at        string
	fresh, dryRun bool

	file   *compile.Workflow
	inputs map[string]any // with their defaults
	key    string         // empty if no earlier run can be this one
	opts   []workflow.StartOption
}

func (a *app) runCommand() *cobra.Command {
	r := &runCall{app: a}
	cmd := &cobra.Command{
		Use:   "run FILE",
		Short: "Run a workflow file, or go on with its unfinished run",
		Long: `Run a workflow file. The same file, directory and inputs resume a run that was
interrupted or suspended, and start anew after one that has finished.`,
		Example: `  millrace run orders.yaml -i file=march.csv
  millrace run nightly.yaml --at 2026-03-01 --id nightly-2026-03-01`,
		Args: takes(1, 1), ValidArgsFunction: completeFiles,
		RunE: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("id") && r.id == "" { // as from an unset variable, which would run the work twice
				return errors.New("--id is empty; give the run a name, or leave --id out")
			}
			return r.run(cmd.Context(), args[0])
		},
	}
	flags := cmd.Flags()
	flags.StringArrayVarP(&r.given, "input", "i", nil, "an input, as `name=value`; lists and maps are JSON")
	flags.StringVar(&r.id, "id", "", "the run's `id`; the same id never runs twice")
	flags.StringVar(&r.at, "at", "", "the `time` for workflow.scheduled_at and workflow.date")
	flags.BoolVar(&r.fresh, "fresh", false, "start anew, and cancel the unfinished run")
	flags.BoolVar(&r.dryRun, "dry-run", false, "check the file, inputs and secrets and show the plan, but run nothing")
	_ = cmd.RegisterFlagCompletionFunc("input", a.completeInputs) // the flag exists
	return cmd
}

func (r *runCall) run(ctx context.Context, path string) (err error) {
	r.file, err = r.load(ctx, path)
	if err != nil {
		return err
	}
	if err := r.prepare(ctx); err != nil {
		return err
	}
	if _, err := r.openEngine(ctx, !r.dryRun); err != nil {
		return err
	}
	if r.dryRun {
		return r.plan(ctx)
	}
	run, err := r.begin(ctx)
	if err != nil {
		return err
	}
	return r.follow(ctx, run)
}

// prepare reads the flags, and works out what makes two runs the same.
func (r *runCall) prepare(ctx context.Context) error {
	given, err := readInputs(r.file, r.given)
	if err != nil {
		return err
	}
	r.inputs, err = r.file.File.Inputs.Resolve(given)
	if err != nil {
		return fmt.Errorf("%w\nGive inputs as -i name=value", err)
	}
	if r.at != "" {
		at, err := parseTime(r.at)
		if err != nil {
			return err
		}
		r.at = at.Format(time.RFC3339)
		r.opts = append(r.opts, workflow.Label(compile.TimeLabel, r.at))
	}
	if r.id != "" {
		r.opts = append(r.opts, workflow.ID(r.id))
	}
	readers, err := r.claimStdio(ctx, r.file, r.inputs)
	if err != nil || len(readers) > 0 {
		return err
	}
	// Defaults stay out of the key, so that editing one counts as an edit of the file.
	defaults, _ := r.file.File.Inputs.Resolve(nil)
	chosen := maps.Clone(r.inputs)
	maps.DeleteFunc(chosen, func(name string, value any) bool { return reflect.DeepEqual(value, defaults[name]) })
	dir, err := os.Getwd()
	if err != nil {
		return err
	}
	identity, err := yamlnode.EncodeJSON([]any{r.file.Path, dir, r.at, chosen})
	r.key = fmt.Sprintf("%s%.16x", service.FileKey, sha256.Sum256(identity))
	r.opts = append(r.opts, workflow.Key(r.key))
	return err
}

// readInputs converts the values of -i to the types that the file declares.
func readInputs(w *compile.Workflow, pairs []string) (map[string]any, error) {
	given := map[string]any{}
	var errs []error
	for _, pair := range pairs {
		name, text, ok := strings.Cut(pair, "=")
		_, repeated := given[name]
		switch {
		case !ok || name == "":
			errs = append(errs, fmt.Errorf("-i takes name=value, not %q", pair))
		case repeated:
			errs = append(errs, fmt.Errorf(`the input %q is given twice; for a list, write -i '%[1]s=["a", "b"]'`, name))
		default:
			value, err := w.File.Inputs.Convert(name, text)
			given[name], errs = value, append(errs, err)
		}
	}
	return given, errors.Join(errs...)
}

func parseTime(text string) (time.Time, error) {
	layouts := []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly}
	for _, layout := range layouts {
		if t, err := time.ParseInLocation(layout, strings.Replace(text, " ", "T", 1), time.Local); err == nil {
			return t, nil
		}
	}
	return time.Time{}, fmt.Errorf("--at takes a time such as 2026-03-01, "+
		"2026-03-01T06:00 or 2026-03-01T06:00:00+01:00, not %q", text)
}

// earlier returns the run that this command line stands for, or nil.
func (r *runCall) earlier(ctx context.Context) (*workflow.Status, error) {
	id := r.id
	if id == "" {
		if r.key == "" {
			return nil, nil
		}
		newest, err := r.engine.Runs(ctx, r.backEnd().newestByKey(r.file.File.Name, r.key))
		if err != nil || len(newest) == 0 {
			return nil, err
		}
		if newest[0].State.Finished() {
			return r.leftUnreported(ctx, newest[0])
		}
		id = newest[0].ID
	}
	status, err := r.engine.Run(id).Status(ctx)
	// a cluster's list lags
	if errors.Is(err, workflow.ErrNotFound) || err == nil && r.id == "" && status.State.Finished() {
		return nil, nil
	}
	return status, err
}

// leftUnreported returns a finished run if this is the repeat of the command that died before reporting it.
func (r *runCall) leftUnreported(ctx context.Context, finished workflow.RunInfo) (*workflow.Status, error) {
	if !r.unreported.has(finished) {
		return nil, r.warnOfHalfLoad(ctx, finished)
	}
	status, err := r.engine.Run(finished.ID).Status(ctx)
	if err != nil || !r.fresh && r.file.Is(status.Source) {
		return status, err
	}
	r.console.display.Printf("warning: run %s is %s, though its command was cut off before it said so; this is a new run",
		finished.ID, finished.State)
	r.unreported.takeOver(finished)
	return nil, nil
}

// warnOfHalfLoad is for a command that cron repeats, with nobody to have read the last one's advice.
func (r *runCall) warnOfHalfLoad(ctx context.Context, last workflow.RunInfo) error {
	step, err := r.service().HalfLoaded(ctx, last)
	if step != "" {
		r.console.display.Printf("warning: the last run of this command, %s, failed after step %q had inserted some of its rows, "+
			"and a new run inserts those again unless they were deleted (`%s` goes on after them, and mode: upsert makes a repeat harmless)",
			last.ID, step, r.command("retry", last.ID))
	}
	return err
}

// mayResume says why the command cannot stand for an earlier run.
func (r *runCall) mayResume(old *workflow.Status) error {
	resume, anew := r.command("resume", old.ID), "add --fresh"
	if r.id != "" {
		anew = "use another --id, or --fresh without --id"
	}
	input, _ := yamlnode.DecodeJSON(old.Input)
	switch {
	case r.fresh:
		return fmt.Errorf("the id %q is taken, so --fresh cannot use it; choose another, or leave --id out", old.ID)
	case r.backEnd().heldByAnother(old.RunInfo):
		return fmt.Errorf("run %s is live in another process. Wait for it; "+
			"if that process has to be stopped, go on with `%s`. To start a second run, %s", old.ID, resume, anew)
	case !r.file.Is(old.Source) && old.Error != nil && old.State.Finished() && old.Key == r.key:
		return fmt.Errorf("the id %q belongs to a run of this file before it was edited, which is %s. "+
			"Go on with the edit by `%s`, or choose another id", old.ID, old.State, r.command("retry", old.ID, "--update"))
	case !r.file.Is(old.Source) && old.State.Finished():
		return fmt.Errorf("the id %q belongs to a run of another file, or of this one before it was edited; "+
			"choose another", old.ID)
	case !r.file.Is(old.Source):
		return fmt.Errorf("the file was edited after run %s began, and that run is unfinished. "+
			"To finish it as it began, use `%s`. To go on with the edit, use `%s` and then `%s`. To start anew, %s",
			old.ID, resume, r.command("cancel", old.ID), r.command("retry", old.ID, "--update"), anew)
	case !reflect.DeepEqual(input, any(r.inputs)):
		return fmt.Errorf("the id %q belongs to a run with other inputs, %s; choose another", old.ID, old.Input)
	}
	return nil
}

// begin starts a run or takes over the earlier one.
func (r *runCall) begin(ctx context.Context) (*workflow.Run, error) {
	unlock, err := r.backEnd().lockStarts(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	old, err := r.earlier(ctx)
	switch {
	case err != nil:
		return nil, err
	case old != nil && (!r.fresh || r.id != ""):
		if err := r.mayResume(old); err != nil {
			return nil, err
		}
		run := r.engine.Run(old.ID)
		return run, r.resume(ctx, run, old)
	case old != nil && r.backEnd().idle(old.RunInfo):
		if err := r.service().Cancel(ctx, r.engine.Run(old.ID)); err != nil {
			return nil, err
		}
		r.console.note("cancelled the unfinished run %s", old.ID)
	}
	var run *workflow.Run
	err = despiteSignal(ctx, func(ctx context.Context) (err error) {
		run, err = r.service().StartFile(ctx, r.file, r.inputs, r.opts...)
		return err
	})
	return run, err
}

func (r *runCall) plan(ctx context.Context) error {
	old, err := r.earlier(ctx)
	if err != nil {
		return err
	}
	plan := struct {
		Workflow string         `json:"workflow"`
		Inputs   map[string]any `json:"inputs"`
		Resumes  string         `json:"resumes,omitempty"`
	}{Workflow: r.file.File.Name, Inputs: r.inputs}
	verdict := "This would start a new run."
	var resumed *workflow.Status
	if old != nil && (!r.fresh || r.id != "") {
		if err := r.mayResume(old); err != nil {
			return err
		}
		plan.Resumes, resumed = old.ID, old
		verdict = fmt.Sprintf("This would go on with run %s, which is %s.", old.ID, stateOf(old.RunInfo))
		if old.State.Finished() {
			verdict = fmt.Sprintf("This would only report run %s, which is %s.", old.ID, old.State)
		}
	}
	if err := r.reportMissing(ctx, resumed); err != nil {
		return err
	}
	text := diagram.Text(diagram.OfFile(r.file.File))
	for _, name := range slices.Sorted(maps.Keys(r.inputs)) {
		text += fmt.Sprintf("input %s: %s\n", name, yamlnode.FromValue(r.inputs[name], yamlnode.Pos{}).AppendJSON(nil))
	}
	return r.answer(plan, text+verdict+" Nothing was run.\n")
}
