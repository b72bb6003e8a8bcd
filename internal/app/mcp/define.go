package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/millrace/millrace/internal/app/service"
	"github.com/millrace/millrace/internal/spec/decl"
	"github.com/millrace/millrace/internal/spec/yamlnode"
)

var definitionSchema = json.RawMessage(`{"anyOf": [{"type": "object"}, {"type": "string"}]}`)

var draftParams = []decl.Key{
	{Name: "name", Type: decl.String, Description: "The template's name, unless the definition has one."},
	{
		Name: "definition", Required: true, Schema: definitionSchema,
		Description: "A workflow file, as YAML text or as an object. " +
			"An object with no name, outputs or typed inputs is read as an OPCODE " +
			"definition, in which a failed command or HTTP status does not fail its step.",
	},
	{Name: "description", Type: decl.String, Description: "What the workflow is for."},
	{
		Name: "input_schema", Type: decl.Map,
		Description: "A JSON Schema of the params, in place of the definition's inputs.",
	},
	{Name: "agent_id", Type: decl.String, Description: "Your name, kept with the version."},
	{Name: "output_schema", Type: decl.Map, Description: "Ignored; accepted for OPCODE's clients."},
	{Name: "triggers", Type: decl.Map, Description: "Ignored; accepted for OPCODE's clients."},
}

const exampleFile = `name: greet
inputs:
  who: { type: string }
steps:
  - id: hello
    action: shell.exec
    params: { command: echo, args: ["hello ${{ inputs.who }}"] }
  - id: review
    type: reasoning
    config:
      prompt_context: Send this?
      data_inject: { text: steps.hello.output.stdout }
      options: [{ id: send, description: Send it }, { id: drop, description: Drop it }]
outputs:
  choice: "${{ steps.review.output.choice }}"`

var defineTool = tool{
	name: "define", title: "Define a workflow",
	description: "Stores a workflow as the next version (v1, v2, …) of a template, to be started with {run}. " +
		"Storing the latest one again adds no version. " +
		"The resources millrace://format and millrace://actions describe definitions. An example:\n\n" + exampleFile,
	params: draftParams,
	hints:  mcp.ToolAnnotations{IdempotentHint: true, DestructiveHint: new(false), OpenWorldHint: new(false)},
	run: func(ctx context.Context, c *call) (any, error) {
		draft := c.draft()
		w, err := c.service.Define(ctx, draft)
		if problems, ok := errors.AsType[yamlnode.Error](err); ok {
			return nil, refusal("was not stored", draft, problems)
		} else if err != nil {
			return nil, err
		}
		return struct {
			Name     string    `json:"name"`
			Version  string    `json:"version"`
			Warnings []problem `json:"warnings,omitempty"`
		}{w.Name, versionName(w.Version), locate(draft, append(c.ignored(), w.File.Warnings...)).Problems}, nil
	},
}

var validateTool = tool{
	name: "validate", title: "Check a workflow",
	description: "Checks a definition as {define} would, and neither stores nor runs it. " +
		"Returns valid, and the problems with their lines.",
	params: draftParams, hints: reads,
	run: func(_ context.Context, c *call) (any, error) {
		draft := c.draft()
		w, err := c.service.Check(draft)
		problems, inFile := errors.AsType[yamlnode.Error](err)
		if err == nil {
			problems = w.Warnings
		} else if !inFile {
			problems = yamlnode.Error{{Message: err.Error()}}
		}
		return struct {
			Valid bool `json:"valid"`
			*findings
		}{err == nil, locate(draft, append(c.ignored(), problems...))}, nil
	},
}

func (c *call) draft() service.Draft {
	return service.Draft{
		Name: c.args.text("name"), Definition: c.args.json("definition"), Description: c.args.text("description"),
		InputSchema: c.args.json("input_schema"), By: c.agent,
	}
}

// ignored warns of the arguments that only OPCODE keeps.
func (c *call) ignored() (warnings []yamlnode.Problem) {
	if c.args.json("output_schema") != nil {
		warnings = append(warnings, yamlnode.Problem{
			Warning: true, Message: "output_schema is ignored; check a result with an assert.schema step",
		})
	}
	if c.args.json("triggers") != nil {
		warnings = append(warnings,
			yamlnode.Problem{Warning: true, Message: "triggers is ignored; add a schedule with `millrace schedule add`"})
	}
	return warnings
}

type problem struct {
	Line   int `json:"line,omitempty"`
	Column int `json:"column,omitempty"`
	// Path serves a client that sent an object, and so has never seen the lines.
	Path    string `json:"path,omitempty"`
	Message string `json:"message"`
	Warning bool   `json:"warning,omitempty"`
}

// findings are the first of a definition's mistakes and warnings.
type findings struct {
	Problems []problem `json:"problems"`
	LeftOut  int       `json:"problems_left_out,omitempty"`
	// outcome says what has not been done with the definition.
	outcome string
}

const maxProblems = 50

func locate(draft service.Draft, all []yamlnode.Problem) *findings {
	found := &findings{Problems: []problem{}, LeftOut: max(0, len(all)-maxProblems)}
	if len(all) == 0 {
		return found
	}
	root := draft.Tree()
	for _, p := range all[:len(all)-found.LeftOut] {
		path, _ := pathTo(root, p.Pos)
		found.Problems = append(found.Problems,
			problem{p.Line, p.Column, strings.TrimPrefix(path, "."), shorten(p.Message), p.Warning})
	}
	return found
}

func refusal(outcome string, draft service.Draft, problems []yamlnode.Problem) error {
	found := locate(draft, problems)
	found.outcome = outcome
	return found
}

// pathTo finds the innermost key or value that begins at a place.
func pathTo(n *yamlnode.Node, at yamlnode.Pos) (path string, found bool) {
	if n == nil {
		return "", false
	}
	is := func(p yamlnode.Pos) bool { return p.Line == at.Line && p.Column == at.Column }
	for i, item := range n.Items {
		if rest, found := pathTo(item, at); found {
			return fmt.Sprintf("[%d]%s", i, rest), true
		}
	}
	for _, f := range n.Fields {
		if rest, found := pathTo(f.Value, at); found || is(f.Pos) {
			return "." + f.Key + rest, true
		}
	}
	return "", is(n.Pos)
}

func (f *findings) Error() string {
	var b strings.Builder
	b.WriteString("the definition " + f.outcome + "; mend these and send it again:")
	for _, p := range f.Problems {
		b.WriteString("\n")
		if p.Line > 0 {
			fmt.Fprintf(&b, "%s: ",
				strings.TrimSuffix(fmt.Sprintf("line %d, column %d, at %s", p.Line, p.Column, p.Path), ", at "))
		}
		b.WriteString(yamlnode.Problem{Message: p.Message, Warning: p.Warning}.Error())
	}
	if f.LeftOut > 0 {
		fmt.Fprintf(&b, "\nand %d more", f.LeftOut)
	}
	return b.String()
}
