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
	"github.com/millrace/millrace/internal/spec/compile"
	"github.com/millrace/millrace/internal/spec/yamlnode"
	"github.com/millrace/millrace/workflow"
)

// launch is one use of the run command.
type launch struct {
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
	l := &launch{app: a}
	cmd := &cobra.Command{
		Use:   "run FILE",
		Short: "Run a workflow file, or go on with its unfinished run",
		Long: `Run a workflow file. The same file, directory and inputs resume a run that was
interrupted or suspended, and start anew after one that has finished.`,
		Example: `  millrace run orders.yaml -i file=march.csv
  millrace run nightly.yaml --at 2026-03-01 --id nightly-2026-03-01`,
		Args: takes(1, 1), ValidArgsFunction: completeFiles,
		RunE: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("id") && l.id == "" { // as from an unset variable, which would run the work twice
				return errors.New("--id is empty; give the run a name, or leave --id out")
			}
			return l.run(cmd.Context(), args[0])
		},
	}
	flags := cmd.Flags()
	flags.StringArrayVarP(&l.given, "input", "i", nil, "an input, as `name=value`; lists and maps are JSON")
	flags.StringVar(&l.id, "id", "", "the run's `id`; the same id never runs twice")
	flags.StringVar(&l.at, "at", "", "the `time` for workflow.scheduled_at and workflow.date")
	flags.BoolVar(&l.fresh, "fresh", false, "start anew, and cancel the unfinished run")
	flags.BoolVar(&l.dryRun, "dry-run", false, "check the file and inputs and show the plan, but run nothing")
	_ = cmd.RegisterFlagCompletionFunc("input", a.completeInputs) // the flag exists
	return cmd
}

func (l *launch) run(ctx context.Context, path string) (err error) {
	if l.file, err = l.load(ctx, path); err != nil {
		return err
	}
	if err := l.prepare(ctx); err != nil {
		return err
	}
	if _, err := l.openEngine(ctx, !l.dryRun); err != nil {
		return err
	}
	if l.dryRun {
		return l.plan(ctx)
	}
	run, err := l.begin(ctx)
	if err != nil {
		return err
	}
	return l.follow(ctx, run)
}

// prepare reads the flags, and works out what makes two runs the same.
func (l *launch) prepare(ctx context.Context) error {
	given, err := readInputs(l.file, l.given)
	if err != nil {
		return err
	}
	if l.inputs, err = l.file.File.Inputs.Resolve(given); err != nil {
		return fmt.Errorf("%w\nGive inputs as -i name=value", err)
	}
	if l.at != "" {
		at, err := parseTime(l.at)
		if err != nil {
			return err
		}
		l.at = at.Format(time.RFC3339)
		l.opts = append(l.opts, workflow.Label(compile.TimeLabel, l.at))
	}
	if l.id != "" {
		l.opts = append(l.opts, workflow.ID(l.id))
	}
	readers, err := l.claimStdio(ctx, l.file, l.inputs)
	if err != nil || len(readers) > 0 {
		return err
	}
	// Defaults stay out of the key, so that editing one counts as an edit of the file.
	defaults, _ := l.file.File.Inputs.Resolve(nil)
	chosen := maps.Clone(l.inputs)
	maps.DeleteFunc(chosen, func(name string, value any) bool { return reflect.DeepEqual(value, defaults[name]) })
	dir, err := os.Getwd()
	if err != nil {
		return err
	}
	identity, err := yamlnode.EncodeJSON([]any{l.file.Path, dir, l.at, chosen})
	l.key = fmt.Sprintf("file-%.16x", sha256.Sum256(identity))
	l.opts = append(l.opts, workflow.Key(l.key))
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
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if t, err := time.ParseInLocation(layout, strings.Replace(text, " ", "T", 1), time.Local); err == nil {
			return t, nil
		}
	}
	return time.Time{}, fmt.Errorf("--at takes a time such as 2026-03-01, 2026-03-01T06:00 or 2026-03-01T06:00:00+01:00, not %q", text)
}

// earlier returns the run that this command line stands for, or nil.
func (l *launch) earlier(ctx context.Context) (*workflow.Status, error) {
	id := l.id
	if id == "" {
		if l.key == "" {
			return nil, nil
		}
		newest, err := l.engine.Runs(ctx, l.backEnd().newestByKey(l.file.File.Name, l.key))
		if err != nil || len(newest) == 0 {
			return nil, err
		}
		if newest[0].State.Finished() {
			return l.leftUnreported(ctx, newest[0])
		}
		id = newest[0].ID
	}
	status, err := l.engine.Run(id).Status(ctx)
	if errors.Is(err, workflow.ErrNotFound) || err == nil && l.id == "" && status.State.Finished() { // a cluster's list lags
		return nil, nil
	}
	return status, err
}

// leftUnreported returns a finished run if this is the repeat of the command that died before reporting it.
func (l *launch) leftUnreported(ctx context.Context, finished workflow.RunInfo) (*workflow.Status, error) {
	if !l.unreported.has(finished) {
		return nil, nil
	}
	status, err := l.engine.Run(finished.ID).Status(ctx)
	if err != nil || !l.fresh && l.file.Is(status.Source) {
		return status, err
	}
	l.console.display.Printf("warning: run %s is %s, though its command was cut off before it said so; this is a new run",
		finished.ID, finished.State)
	l.unreported.takeOver(finished)
	return nil, nil
}

// mayResume says why the command cannot stand for an earlier run.
func (l *launch) mayResume(old *workflow.Status) error {
	resume, anew := l.command("resume", old.ID), "add --fresh"
	if l.id != "" {
		anew = "use another --id, or --fresh without --id"
	}
	input, _ := yamlnode.DecodeJSON(old.Input)
	switch {
	case l.fresh:
		return fmt.Errorf("the id %q is taken, so --fresh cannot use it; choose another, or leave --id out", old.ID)
	case l.backEnd().heldByAnother(old.RunInfo):
		return fmt.Errorf("run %s is live in another process. Wait for it; if that process has to be stopped, go on with `%s`. To start a second run, %s", old.ID, resume, anew)
	case !l.file.Is(old.Source) && old.State.Finished():
		return fmt.Errorf("the id %q belongs to a run of another file, or of this one before it was edited; choose another", old.ID)
	case !l.file.Is(old.Source):
		return fmt.Errorf("the file was edited after run %s began, and that run is unfinished. To finish it as it began, use `%s`. To start anew, %s", old.ID, resume, anew)
	case !reflect.DeepEqual(input, any(l.inputs)):
		return fmt.Errorf("the id %q belongs to a run with other inputs, %s; choose another", old.ID, old.Input)
	}
	return nil
}

// begin starts a run or takes over the earlier one.
func (l *launch) begin(ctx context.Context) (*workflow.Run, error) {
	unlock, err := l.backEnd().lockStarts(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	old, err := l.earlier(ctx)
	switch {
	case err != nil:
		return nil, err
	case old != nil && (!l.fresh || l.id != ""):
		if err := l.mayResume(old); err != nil {
			return nil, err
		}
		run := l.engine.Run(old.ID)
		return run, l.resume(ctx, run, old)
	case old != nil && l.backEnd().idle(old.RunInfo):
		if err := l.service().Cancel(ctx, l.engine.Run(old.ID)); err != nil {
			return nil, err
		}
		l.console.note("cancelled the unfinished run %s", old.ID)
	}
	var run *workflow.Run
	err = despiteSignal(ctx, func(ctx context.Context) (err error) {
		run, err = l.service().StartFile(ctx, l.file, l.inputs, l.opts...)
		return err
	})
	return run, err
}

func (l *launch) plan(ctx context.Context) error {
	old, err := l.earlier(ctx)
	if err != nil {
		return err
	}
	plan := struct {
		Workflow string         `json:"workflow"`
		Inputs   map[string]any `json:"inputs"`
		Resumes  string         `json:"resumes,omitempty"`
	}{Workflow: l.file.File.Name, Inputs: l.inputs}
	verdict := "This would start a new run."
	if old != nil && (!l.fresh || l.id != "") {
		if err := l.mayResume(old); err != nil {
			return err
		}
		plan.Resumes, verdict = old.ID, fmt.Sprintf("This would go on with run %s, which is %s.", old.ID, stateOf(old.RunInfo))
		if old.State.Finished() {
			verdict = fmt.Sprintf("This would only report run %s, which is %s.", old.ID, old.State)
		}
	}
	text := diagram.Text(diagram.OfFile(l.file.File))
	for _, name := range slices.Sorted(maps.Keys(l.inputs)) {
		text += fmt.Sprintf("input %s: %s\n", name, yamlnode.FromValue(l.inputs[name], yamlnode.Pos{}).AppendJSON(nil))
	}
	return l.answer(plan, text+verdict+" Nothing was run.\n")
}
