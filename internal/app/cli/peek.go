package cli

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/millrace/millrace/internal/spec/copying"
	"github.com/millrace/millrace/internal/spec/location"
	"github.com/millrace/millrace/internal/spec/peek"
)

// A peekCall is one use of the peek command.
type peekCall struct {
	*app
	table, step string
	given       []string
	rows        int
	call        bool
}

func (a *app) peekCommand() *cobra.Command {
	p := &peekCall{app: a}
	cmd := &cobra.Command{
		Use:   "peek SOURCE|FILE",
		Short: "Show the columns and first rows of a file, a table or a stream step",
		Long: `Show how a file or a table is read, its columns with their types, and its first
rows. A database without --table lists its tables.

For a workflow file, show the first rows that a stream step would write. Nothing
is written, and no call is made without --call.`,
		Example: `  millrace peek orders.csv
  millrace peek postgres://app@localhost/shop --table orders --rows 3
  millrace peek orders.yaml --step load -i file=march.csv`,
		Args: takesPlaces(1),
		RunE: func(cmd *cobra.Command, args []string) error { return p.run(cmd.Context(), args[0]) },
	}
	flags := cmd.Flags()
	flags.StringVar(&p.table, "table", "", "the `name` of a table, a sheet, or files in a zip archive")
	flags.IntVar(&p.rows, "rows", 10, "the `number` of rows to show")
	flags.StringVar(&p.step, "step", "", "the `id` of a stream step of the workflow file")
	flags.StringArrayVarP(&p.given, "input", "i", nil, "an input of the workflow, as `name=value`")
	flags.BoolVar(&p.call, "call", false, "let the step's call stages run their actions")
	_ = cmd.RegisterFlagCompletionFunc("input", a.completeInputs) // the flag exists
	return cmd
}

func (p *peekCall) run(ctx context.Context, name string) error {
	isWorkflow := p.step != "" || slices.Contains([]string{".yaml", ".yml"}, strings.ToLower(filepath.Ext(name)))
	switch {
	case p.rows < 0:
		return fmt.Errorf("--rows takes a number from 0 up, not %d", p.rows)
	case isWorkflow && strings.Contains(name, "://"):
		return errors.New("--step takes a workflow file on this machine; for a table of a database, use --table")
	case isWorkflow && p.table != "":
		return errors.New("--table is for a database, a workbook or an archive, and a step names its own source; leave it out")
	case isWorkflow:
		return p.showStep(ctx, name)
	case p.given != nil || p.call:
		return errors.New("-i and --call are for a step of a workflow file; name that with --step, or leave them out")
	}
	from, err := location.Parse(name)
	if err != nil {
		return fmt.Errorf("SOURCE: %w", err)
	}
	return p.showSource(ctx, from)
}

func (p *peekCall) showSource(ctx context.Context, from *location.Location) error {
	if err := from.Detect(ctx, p.table, p.input()); err != nil {
		return p.explain(ctx, from, err)
	}
	loader, err := p.openLoader(ctx)
	if err != nil {
		return err
	}
	if from.IsDatabase() && (p.table == "" || location.IsPattern(p.table)) {
		return p.showTables(ctx, from)
	}
	result, err := peek.Source(ctx, loader.StreamEnv(), from, p.table, p.rows)
	if err != nil {
		return p.explain(ctx, from, err)
	}
	var all []string
	for i, n := range result.Notes {
		result.Notes[i].Text = copying.Reword(n.Text)
		if n.Warning {
			all = append(all, result.Notes[i].Text)
		}
	}
	result.Notes = slices.DeleteFunc(result.Notes, func(n peek.Note) bool { return !n.Warning }) // the heading has those
	for _, bad := range result.Bad[:min(len(result.Bad), mostBadShown)] {
		all = append(all, bad.Reason)
	}
	p.showNotes(result)
	if advice := p.advice(from, strings.Join(all, "\n")); advice != "" {
		p.console.display.Printf("%s", advice)
	}
	return p.answer(viewOfSource(result), describeSource(from, p.table, result, outputWidth()))
}

func (p *peekCall) explain(ctx context.Context, from *location.Location, err error) error {
	message := copying.Reword(err.Error())
	return failedUnlessInterrupted(ctx, errors.New(withLine(message, p.advice(from, message))))
}

// advice tells how to set the keys of a workflow file that a message names.
func (p *peekCall) advice(from *location.Location, message string) string {
	keys := copying.KeysIn(message)
	if keys == "" {
		return ""
	}
	words := []string{"copy", from.Shown, "out.jsonl"}
	if p.table != "" {
		words = append(words, "--table", p.table)
	}
	return fmt.Sprintf("To use %s, save a workflow with `%s > copy.yaml`, edit that file, and use `millrace peek copy.yaml`",
		keys, p.command(append(words, "--print")...))
}

func (p *peekCall) showTables(ctx context.Context, from *location.Location) error {
	tables, err := peek.Tables(ctx, from, p.table)
	if err != nil {
		return failedUnlessInterrupted(ctx, err)
	}
	return p.answer(map[string][]location.Table{"tables": tables}, describeTables(from, tables, outputWidth()))
}

func (p *peekCall) showStep(ctx context.Context, path string) error {
	w, err := p.load(ctx, path)
	if err != nil {
		return err
	}
	given, err := readInputs(w, p.given)
	if err != nil {
		return err
	}
	inputs, err := w.File.Inputs.Resolve(given)
	if err != nil {
		return fmt.Errorf("%w\nGive inputs as -i name=value", err)
	}
	flags := peek.Words{Step: "--step", Call: "--call"}
	result, err := peek.Step(ctx, w, p.step, peek.Options{Inputs: inputs, Rows: p.rows, Call: p.call, Words: flags})
	if _, isCall := errors.AsType[peek.WrongStep](err); isCall {
		return err
	}
	if err != nil {
		return failedUnlessInterrupted(ctx, err)
	}
	p.showNotes(result)
	return p.answer(viewOfStep(result), describeOutputsOf(result, outputWidth()))
}

const mostBadShown = 3

func (p *peekCall) showNotes(result *peek.Result) {
	for _, bad := range result.Bad[:min(len(result.Bad), mostBadShown)] {
		p.console.display.Printf("warning: a bad row is left out: %s", bad)
	}
	if more := len(result.Bad) - mostBadShown; more > 0 {
		p.console.display.Printf("warning: and at least %d more", more)
	}
	for _, n := range result.Notes {
		if n.Warning {
			p.console.display.Printf("warning: %s", n.Text)
		} else {
			p.console.note("%s", n.Text)
		}
	}
}

// failedUnlessInterrupted is for what could not be read, as against a wrong call.
func failedUnlessInterrupted(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return err
	}
	return exit{exitFailed, err}
}

func withLine(text, line string) string { return strings.TrimSuffix(text+"\n"+line, "\n") }
