package mcp

import (
	"bytes"
	"context"
	"image/png"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/millrace/millrace/internal/spec/yamlnode"
	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/workflow"
)

func constant(value string) string {
	return `{"steps": [{"id": "a", "action": "expr.eval", "params": {"expression": "` + value + `"}}]}`
}

func TestVersions(t *testing.T) {
	a := newAgent(t)
	a.call("define", `"name": "n", "agent_id": "one", "description": "First", "definition": `+constant("1")).has("name", "n", "version", "v1")
	second := `"name": "n", "agent_id": "two", "input_schema": {"properties": {"x": {"type": "integer"}}}, "triggers": {}, "definition": ` + constant("2")
	a.call("define", second).has("version", "v2", "warnings/0/warning", "true")
	a.call("define", second).has("version", "v2")
	a.call("run", `"template_name": "n", "version": "v1"`).has("steps/a/output/result", "1")
	a.call("run", `"template_name": "n", "version": ""`).has("steps/a/output/result", "2")
	a.call("query", `"resource": "workflows"`).has("workflows/0/template_version", "v2", "workflows/1/template_version", "v1")

	a.call("query", `"resource": "templates", "filter": {"limit": 1}`).
		has("templates/0/version", "v2", "templates/0/input_schema/properties/x/type", "integer", "templates/0/definition", "", "templates/1", "", "next_cursor", "1")
	a.call("query", `"resource": "templates", "filter": {"cursor": "1"}`).has("templates/0/version", "v1", "next_cursor", "")
	a.call("query", `"resource": "templates", "filter": {"name": "n", "agent_id": "one"}`).
		has("templates/0/description", "First", "templates/0/definition/steps/0/params/expression", "1", "templates/1", "")
	a.call("query", `"resource": "templates", "filter": {"name": "other"}`).has("templates", "[]")
}

func TestProblemsHaveLinesAndPaths(t *testing.T) {
	a := newAgent(t)
	const text = `"name": "n", "definition": "steps:\n  - id: a\n    action: http.gett\n"`
	a.refused("define", text, `line 3, column 13, at steps[0].action: unknown action "http.gett"; did you mean "http.get"?`)
	a.call("validate", text).has("valid", "false", "problems/0/line", "3")
	a.refused("define", `"name": "n", "definition": {"steps": [{"id": "a", "action": "crypto.uuid"}, {"id": "b", "action": "crypto.uuid", "depends": []}]}`,
		"at steps[1].depends:")
	a.call("validate", `"definition": 7`).has("valid", "false")
	a.call("validate", `"definition": `+string(encode(exampleFile))).has("valid", "true", "problems", "[]")
	a.call("validate", `"definition": {"steps": [`+strings.Repeat(`{"id": "a", "action": "crypto.uuid"},`, 60)+`{"id": "a", "action": "crypto.uuid"}]}`).
		has("problems/50", "", "problems_left_out", "10")
	a.call("query", `"resource": "templates"`).has("templates", "[]")
}

func TestWrongCallsSayHowToMendThem(t *testing.T) {
	a := newAgent(t)
	a.define("greet", exampleFile)
	for _, c := range [][3]string{
		{"define", `"name": "x"`, `needs the parameter "definition"`},
		{"define", `"definition": ` + constant("1"), "needs a name"},
		{"run", `"template": "greet"`, `template_name`},
		{"run", `"template_name": "great"`, `did you mean "greet"`},
		{"run", `"template_name": "greet", "version": "v2"`, "the latest is 1"},
		{"run", `"template_name": "greet", "version": "new"`, "write v1"},
		{"run", `"template_name": "greet", "params": "${{ x }}"`, "params must be a map"},
		{"run", `"template_name": "greet"`, `"who"`},
		{"run", `"template_name": "greet", "wait": "soon"`, "wait"},
		{"status", `"workflow_id": "none"`, "`query`"},
		{"status", `"workflow_id": "none", "wait": "1s"`, "`query`"},
		{"signal", `"workflow_id": "none", "signal_type": "decison"`, `did you mean "decision"`},
		{"query", `"resource": "events"`, "workflow_id or event_type"},
		{"query", `"resource": "events", "filter": {"event_type": "x", "cursor": "x"}`, "next_cursor"},
		{"query", `"resource": "workflows", "filter": {"step_id": "a"}`, `no parameter "step_id"`},
		{"query", `"resource": "workflows", "filter": {"since": "today"}`, "2026-01-31T"},
		{"query", `"resource": "workflows", "filter": {"limit": 0}`, "at least 1"},
		{"diagram", ``, "template_name or workflow_id"},
	} {
		a.refused(c[0], c[1], c[2])
	}
}

func TestOPCODECorpusCanBeDefined(t *testing.T) {
	corpus := os.Getenv("MILLRACE_CORPUS")
	if corpus == "" {
		t.Skip("set MILLRACE_CORPUS to a folder with OPCODE's examples in opcode/")
	}
	files, _ := filepath.Glob(filepath.Join(corpus, "opcode", "*.json"))
	if len(files) == 0 {
		t.Fatal("no files")
	}
	a := newAgentOn(t, workflow.Memory(), "sse", "opcode.")
	for _, path := range files {
		data, err := os.ReadFile(path)
		check.OK(t, err)
		file, err := yamlnode.FromJSON(data)
		check.OK(t, err)
		args, name := file.With("category", nil).With("features", nil).AppendJSON(nil), file.Get("name").Text
		a.call("define", `"agent_id": "bot", `+string(args[1:len(args)-1])).has("name", name, "version", "v1")
		a.call("define", `"definition": `+string(data)).has("name", name, "version", "v2")
	}
}

func TestWorkflowsOfTheProgram(t *testing.T) {
	double := workflow.New[struct{ N int }]("double")
	workflow.Step(double, "twice", func(_ context.Context, in struct{ N int }) (int, error) { return 2 * in.N, nil })
	a := newAgentOn(t, workflow.Memory(), "stdio", "", workflow.Register(double))
	a.call("query", `"resource": "templates"`).has("templates/0", `{"name":"double","agent_id":""}`)
	a.call("run", `"template_name": "double", "params": {"N": 21}`).has("steps/twice/output", "42")
}

func TestDiagrams(t *testing.T) {
	a := newAgent(t)
	a.start(`steps: [{id: each, type: loop, config: {over: "[1]", body: [{id: ask, type: reasoning, config: {prompt_context: "?"}}]}}]`)
	for args, want := range map[string]string{
		`"template_name": "flow"`:                       "ask (reasoning)",
		`"template_name": "flow", "format": "mermaid"`:  "flowchart",
		`"workflow_id": "r", "format": "ascii"`:         "ask (reasoning · suspended)",
		`"workflow_id": "r", "include_status": "false"`: "ask (reasoning)",
		`"workflow_id": "r", "include_status": false`:   "ask (reasoning)",
	} {
		if _, text := a.try("diagram", args); !strings.Contains(text, want) {
			t.Errorf("%s:\n%s", args, text)
		}
	}
	result, _ := a.try("diagram", `"workflow_id": "r", "format": "image"`)
	_, err := png.Decode(bytes.NewReader(result.Content[0].(*mcp.ImageContent).Data))
	check.OK(t, err)
}

func TestResources(t *testing.T) {
	a, texts := newAgent(t), map[string]string{}
	for resource, err := range a.session.Resources(t.Context(), nil) {
		check.OK(t, err)
		read, err := a.session.ReadResource(t.Context(), &mcp.ReadResourceParams{URI: resource.URI})
		check.OK(t, err)
		texts[resource.URI] = read.Contents[0].Text
	}
	examples := strings.Split(texts["millrace://format"], "```yaml\n")
	first, _, _ := strings.Cut(examples[1], "```")
	a.call("validate", `"definition": `+string(encode(first))).has("valid", "true")
	if !strings.Contains(texts["millrace://format"], "on_bad_row") || !strings.Contains(texts["millrace://schema"], `"test.gate"`) {
		t.Error("the format lacks tables, or the schema the program's action")
	}
	if !strings.Contains(texts["millrace://format"], "# Row expressions") {
		t.Error("the format lacks the page on expressions")
	}
	node, err := yamlnode.FromJSON([]byte(texts["millrace://actions"]))
	check.OK(t, err)
	names := reply{t, node}.column("actions", "name")
	hash := reply{t, node.Get("actions").Items[slices.Index(names, "crypto.hash")]}
	hash.has("params/required", `["data"]`, "params/properties/algorithm/type", "string", "output", `["hash","algorithm"]`)
	if !slices.Contains(names, "test.gate") {
		t.Errorf("the catalogue has only %v", names)
	}
}
