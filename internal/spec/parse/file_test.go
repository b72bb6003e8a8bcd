package parse

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace/millrace/internal/base/suggest"
	"github.com/millrace/millrace/internal/spec/action"
	"github.com/millrace/millrace/internal/spec/connector/file"
	"github.com/millrace/millrace/internal/spec/decl"
	"github.com/millrace/millrace/internal/spec/step"
	"github.com/millrace/millrace/internal/spec/yamlnode"
	"github.com/millrace/millrace/policy"
)

type actionTable map[string]*action.Action

func (t actionTable) Find(name string) (*action.Action, error) {
	if a := t[name]; a != nil {
		return a, nil
	}
	return nil, fmt.Errorf("unknown action %q%s", name, suggest.Tail(name, slices.Sorted(maps.Keys(t))))
}

func (actionTable) Connectors() step.Connectors { return file.Connectors() }

func (actionTable) CheckVar(name string) error { return fmt.Errorf("unknown var %q", name) }

var testActions = actionTable{
	"noop": {Name: "noop", Open: true},
	"http.get": {Name: "http.get", Output: []string{"body", "status_code"}, Params: []decl.Key{
		{Name: "url", Type: decl.URL, Required: true}, {Name: "fail_on_error_status", Type: decl.Bool},
	}},
	"shell.exec": {Name: "shell.exec", Params: []decl.Key{{Name: "command"}, {Name: "cwd"}, {Name: "fail_on_error_exit"}}},
	"expr.eval":  {Name: "expr.eval", Mentions: onePath, Params: []decl.Key{{Name: "expression", Type: decl.String}}},
	RunAction:    {Name: RunAction, Open: true},
}

func onePath(n *yamlnode.Node) [][]string { return [][]string{strings.Split(n.Text, ".")} }

func read(text string) (*File, []yamlnode.Problem) {
	var problems yamlnode.Problems
	return Read("flow.yaml", []byte(text), testActions, &problems), problems.All()
}

func mustRead(t *testing.T, text string) *File {
	t.Helper()
	f, problems := read(text)
	if len(problems) > 0 {
		t.Fatal(yamlnode.Error(problems))
	}
	return f
}

func TestOneReadReportsEveryMistake(t *testing.T) {
	_, problems := read(`nmae: report
inputs:
  day: { type: strng }
steps:
  - id: fetch
    action: http.gte
  - id: second
    action: http.get
    params: { ulr: "${{ inputs.dya }}" }
    depends_on: [fecth]
    retry: { max: 2, backoff: expo, delay: 5 }
  - id: third
    action: noop
    condition: steps.second.bdy == 1
`)
	want := `flow.yaml:1:1: unknown key "nmae" in the workflow; did you mean "name"?
flow.yaml:3:16: unknown type "strng"; did you mean "string"?
flow.yaml:6:13: unknown action "http.gte"; did you mean "http.get"?
flow.yaml:9:13: http.get needs the parameter "url"
flow.yaml:9:15: http.get has no parameter "ulr"; did you mean "url"?
flow.yaml:9:20: unknown input "dya"; did you mean "day"?
flow.yaml:10:18: unknown step "fecth" in depends_on; did you mean "fetch"?
flow.yaml:11:31: unknown backoff "expo"; did you mean "exponential"?
flow.yaml:11:44: delay must be a duration with a unit, such as 500ms, 30s, 1h30m or 7d, not 5
flow.yaml:14:16: the output of step "second" has no key "bdy"; did you mean "body"?`
	if got := yamlnode.Error(problems).Error(); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

const noop = "{id: n, action: noop}"

// mistakes maps the steps of a file to part of its only problem.
var mistakes = map[string]string{
	`[]`:                                     "at least one step",
	`[text]`:                                 "a step must be a map",
	`[{action: noop}]`:                       `a step needs "id"`,
	`[{id: a.b, action: noop}]`:              "may hold only letters",
	`[` + noop + `, ` + noop + `]`:           `the id "n" is taken`,
	`[{id: a}]`:                              `needs "action"`,
	`[{id: a, type: lop}]`:                   `did you mean "loop"`,
	`[{id: a, config: {from: x}}]`:           `set "type"`,
	`[{id: a, type: wait, config: {}}]`:      `needs "duration" or "signal"`,
	`{a: {action: noop}}`:                    `start each step with "- id: `,
	`[{id: a, action: noop, retry: 3}]`:      "retry: { max: 3 }",
	`[{id: a, action: noop, if: "true"}]`:    `here it is called "condition"`,
	`[{id: a, uses: noop}]`:                  `here it is called "action"`,
	`[{id: a, run: make}]`:                   "action: shell.exec",
	`[{id: a, action: noop, depends_on: a}]`: "cannot name itself",

	`[{id: a, action: noop, depends_on: b}, {id: b, action: noop, params: {x: "${{ steps.a }}"}}]`: "cycle: b -> a -> b",
	`[{id: a, action: noop, params: {x: "${{ steps.a }}"}}]`:                                       "cannot read itself",
	`[{id: a, action: noop, params: {x: "${{ loop.item }}"}}]`:                                     "only in the body of a loop",
	`[{id: a, action: noop, params: {x: "${{ error.step }}"}}]`:                                    "on_error hook",
	`[{id: a, action: noop, params: {x: "${{ row.x }}"}}]`:                                         "call stage",
	`[{id: a, action: noop, params: {x: "${{ workflow.runid }}"}}]`:                                `did you mean "run_id"`,
	`[{id: a, action: noop, condition: "${{ 1 }} == 1"}]`:                                          "leave the ${{ }} out",
	`[{id: a, action: noop, condition: "true and false"}]`:                                         "&&",
	`[{id: a, action: noop, timeout: "${{ 1 }}"}]`:                                                 "cannot be a template",
	`[{id: a, action: noop, on_error: {strategy: fallback_step}}]`:                                 `needs "fallback_step"`,
	`[{id: a, action: noop, on_error: {fallback_step: b}}]`:                                        `unknown step "b"`,
	`[{id: a, action: expr.eval, params: {expression: steps.b.x}}]`:                                `unknown step "b"`,
	`[{id: a, action: workflow.run, params: {x: "${{ secrets.K }}"}}]`:                             "cannot read a secret",
	`[{id: a, type: wait, config: {signal: "${{ secrets.K }}"}}]`:                                  "cannot read a secret",
	`[{id: a, type: wait, config: {signal: s, duration: 1s}}]`:                                     "not both",

	`[{id: a, type: loop, config: {mode: while, condition: "true", over: [1], body: [` + noop + `]}}]`:        `takes no "over"`,
	`[{id: a, type: loop, config: {over: 3, body: [` + noop + `]}}]`:                                          "must be an expression or a list",
	`[{id: a, type: loop, config: {over: steps.a.iter_0.n, body: [` + noop + `]}}]`:                           "has not run yet",
	`[{id: a, type: loop, config: {over: [1], body: [{id: b, action: noop, depends_on: n}, ` + noop + `]}}]`:  "move it up",
	`[{id: a, type: parallel, config: {branches: []}}]`:                                                       "at least one branch",
	`[{id: a, type: condition, config: {expression: "1", branches: {x: []}}}]`:                                "at least one step",
	`[{id: a, type: reasoning, config: {prompt_context: p, options: [yes, no], timeout: 1h, fallback: yse}}]`: `did you mean "yes"`,
	`[{id: a, type: reasoning, config: {prompt_context: p, options: [x, x]}}]`:                                "listed twice",

	`[{id: a, type: parallel, config: {branches: [[` + noop + `]]}}, {id: b, action: noop, params: {x: "${{ steps.n }}"}}]`:          "steps['a.branch_0.n']",
	`[{id: a, type: parallel, config: {branches: [[` + noop + `], [{id: b, action: noop, condition: "steps['a.branch_0.n'].x"}]]}}]`: "another branch",
}

func TestMistakes(t *testing.T) {
	for steps, want := range mistakes {
		_, problems := read("steps: " + steps)
		if len(problems) != 1 || !strings.Contains(problems[0].Message, want) || problems[0].Column == 0 {
			t.Errorf("%s\ngot  %v\nwant %s", steps, yamlnode.Error(problems), want)
		}
	}
}

func TestReadingAStepOrdersTheirAncestors(t *testing.T) {
	f := mustRead(t, `
steps:
  - id: each
    type: loop
    config:
      over: [1]
      body: [{ id: use, action: noop, params: { x: "${{ steps.both.branch_0.inner.output.x }}" } }]
  - { id: both, type: parallel, config: { branches: [[{ id: inner, action: noop }]] } }
  - { id: last, action: expr.eval, condition: "status('each') == 'completed'", params: { expression: steps.both } }`)
	after := map[string][]string{}
	f.Walk(func(s *Step) { after[s.ID] = s.After })
	if got, want := fmt.Sprint(after), "map[both:[] each:[both] inner:[] last:[each both] use:[]]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestSettings(t *testing.T) {
	f := mustRead(t, `
timeout: 1d
on_error: { action: noop, params: { why: "${{ error.message }}" } }
steps:
  - { id: a, action: noop, on_error: ignore, retry: { max: 2, backoff: linear, delay: 1s, jitter: true } }
  - { id: b, type: reasoning, timeout: 2h, config: { prompt_context: p, timeout: 1h } }`)
	a, b := f.Steps.Steps[0], f.Steps.Steps[1]
	if f.Name != "flow" || f.Timeout != 24*time.Hour || f.OnError.Steps[0].ID != "on_error" || !a.Ignore || b.Timeout != time.Hour {
		t.Errorf("file %+v\na %+v\nb %+v", f, a, b)
	}
	if r := a.Retry; r.Attempts != 3 || r.Backoff != policy.Linear || r.Delay != time.Second || r.Jitter == 0 {
		t.Errorf("retry %+v", r)
	}
}

func TestOPCODEDefaultsAreSpelledOut(t *testing.T) {
	f, problems := read(`{"category": "x", "definition": {"steps": [
{"id": "get", "action": "http.get", "params": {"url": "${{inputs.base}}/${{inputs.path}}", "extra": 1}},
{"id": "if", "type": "condition", "config": {"expression": "true", "branches": {"true": []}}}]}}`)
	if len(problems) != 1 || !problems[0].Warning || problems[0].Line != 2 {
		t.Fatalf("want one warning on line 2, got %v", problems)
	}
	params, err := f.Steps.Steps[0].Call.Params.Fill(t.Context(), func(_, name string) (any, error) { return name + "/x y", nil })
	if got, want := string(params.AppendJSON(nil)), `{"url":"base/x y/path/x y","fail_on_error_status":false}`; err != nil || got != want {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}

func FuzzRead(f *testing.F) {
	for steps := range mistakes {
		f.Add("steps: " + steps)
		f.Add("definition: {inputs: {a: 1}, steps: " + steps + "}")
	}
	f.Add(`{inputs: {a: {type: string}}, on_error: ` + noop + `, outputs: {a: "${{ steps.s.written }}"}, steps: [{id: s, type: stream,
 config: {from: {csv: a}, stages: [{filter: a > 1}, {call: {action: noop, params: {a: "${{ row.a }}"}}}], to: {jsonl: b}}}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		file, problems := read(text)
		if file == nil && len(problems) == 0 {
			t.Fatal("neither a file nor a problem")
		}
	})
}
