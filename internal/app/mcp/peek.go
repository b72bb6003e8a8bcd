package mcp

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/spec/compile"
	"github.com/millrace/millrace/internal/spec/copying"
	"github.com/millrace/millrace/internal/spec/decl"
	"github.com/millrace/millrace/internal/spec/location"
	"github.com/millrace/millrace/internal/spec/peek"
	"github.com/millrace/millrace/internal/spec/yamlnode"
)

const usualRows = 10

var peekTool = tool{
	name: "peek", title: "Look at rows",
	description: "Shows the columns, their types and the first rows of a source; a database without table lists its tables. " +
		"Given template_name or definition in place of source, it shows the rows that a stream step would write. " +
		"It stores and writes nothing, and runs no call stage unless call is true.",
	params: []decl.Key{
		{
			Name: "source", Type: decl.String,
			Description: "A path or a glob on the server, or an https://, s3://, postgres:// or mysql:// URL.",
		},
		{Name: "table", Type: decl.String, Description: "With source: a table, a sheet, or files in a zip archive."},
		{Name: "template_name", Type: decl.String, Description: "The stored workflow that has the step."},
		versionParam,
		{Name: "definition", Schema: definitionSchema, Description: "The workflow that has the step, as text or as an object."},
		{Name: "step_id", Type: decl.String, Description: "The stream step, if there are several."},
		{Name: "params", Type: decl.Map, Description: "The workflow's inputs."},
		{Name: "call", Type: decl.Bool, Description: "Lets the step's call stages run their actions, with their effects."},
		{Name: "rows", Type: decl.Int, Description: "By default 10; at most 200."},
	},
	hints: executes, // with call, it does
	run: func(ctx context.Context, c *call) (any, error) {
		rows := int(min(c.args.Int("rows", usualRows), maxPageItems))
		if rows < 0 {
			return nil, errors.New("rows cannot be negative")
		}
		subject, err := c.peekSubject()
		if err != nil {
			return nil, err
		}
		if subject == "source" {
			return c.peekAtSource(ctx, rows)
		}
		return c.peekAtStep(ctx, rows)
	},
}

// peekSubjects has the arguments that say what to look at, each with those that do not go with it.
var peekSubjects = map[string][]string{
	"source":        {"version", "step_id", "params", "call"},
	"template_name": {"table"},
	"definition":    {"table", "version"},
}

func (c *call) peekSubject() (string, error) {
	isGiven := func(name string) bool { // agents send these for what they leave out
		return !slices.Contains([]string{"", "false", "{}"}, string(c.args.json(name)))
	}
	var given []string
	for subject := range peekSubjects {
		if isGiven(subject) {
			given = append(given, subject)
		}
	}
	if len(given) != 1 {
		return "", errors.New("give exactly one of source, template_name and definition")
	}
	foreign := peekSubjects[given[0]]
	if i := slices.IndexFunc(foreign, isGiven); i >= 0 {
		return "", fmt.Errorf("%s does not go with %s; leave it out", foreign[i], given[0])
	}
	return given[0], nil
}

func (c *call) peekAtSource(ctx context.Context, rows int) (any, error) {
	from, err := location.Parse(c.args.text("source"))
	if err != nil {
		return nil, fmt.Errorf("source: %w", err)
	}
	result, err := c.readSource(ctx, from, rows)
	if err != nil {
		masked := c.service.Loader.StreamEnv().Sealer.Masker().Error(err)
		return nil, errors.New(inArguments(shorten(masked.Error())))
	}
	return result, nil
}

func (c *call) readSource(ctx context.Context, from *location.Location, rows int) (any, error) {
	env, table := c.service.Loader.StreamEnv(), c.args.text("table")
	env.Dir, env.Stdin = c.service.Dir, nil
	if err := from.OnBehalfOf(location.Client{Dir: env.Dir, Fence: env.Fence, TableOption: "table"}); err != nil {
		return nil, err
	}
	if err := from.Detect(ctx, table, nil); err != nil {
		return nil, err
	}
	if from.IsDatabase() && (table == "" || location.IsPattern(table)) {
		tables, err := peek.Tables(ctx, from, table)
		return tableListOf(from, tables), err
	}
	result, err := peek.Source(ctx, env, from, table, rows)
	if err != nil {
		return nil, err
	}
	return sourcePeekOf(from, result), nil
}

// argumentWords turn the advice for a workflow file into that for the tool.
var argumentWords = strings.NewReplacer(
	"(sheet chooses among", "(table chooses among",
	"set sheet to", "set table to",
	"(members settles this)", "(table settles this)",
	"choose with members:", "choose with table:",
	"correct members", "correct table",
)

// inArguments makes a message about a source fit for one who has written no workflow.
func inArguments(message string) string {
	message = argumentWords.Replace(message)
	if keys := copying.KeysIn(message); keys != "" {
		return message + "\nTo use " + keys + ", give a definition with a stream step in place of source"
	}
	return message
}

func (c *call) peekAtStep(ctx context.Context, rows int) (any, error) {
	w, err := c.peekedFile(ctx)
	if err != nil {
		return nil, err
	}
	inputs, err := c.inputsFor(w)
	if err != nil {
		return nil, fmt.Errorf("params: %w", err)
	}
	result, err := peek.Step(ctx, w, c.args.text("step_id"), peek.Options{
		Inputs: inputs, Rows: rows, Call: c.args.Bool("call", false),
		Words: peek.Words{Step: "step_id", Call: "call: true"}, ServerDir: c.service.Dir,
	})
	if err != nil {
		return nil, errors.New(shorten(err.Error()))
	}
	return stepPeekOf(result), nil
}

func (c *call) inputsFor(w *compile.Workflow) (map[string]any, error) {
	var given map[string]any
	if params := c.args.json("params"); params != nil {
		value, err := yamlnode.DecodeJSON(params)
		if err != nil {
			return nil, err
		}
		given, _ = value.(map[string]any) // it is declared as one
	}
	return w.File.Inputs.Resolve(given)
}

func (c *call) peekedFile(ctx context.Context) (*compile.Workflow, error) {
	if c.args.text("template_name") == "" {
		draft := c.draft()
		w, err := c.service.Check(draft)
		if problems, ok := errors.AsType[yamlnode.Error](err); ok {
			return nil, refusal("has mistakes", draft, problems)
		}
		return w, err
	}
	w, err := c.template(ctx)
	if err != nil {
		return nil, err
	}
	if w.File == nil {
		return nil, fmt.Errorf("the workflow %q is Go code, and so has no stream step to look at", w.Name)
	}
	return w.File, nil
}
