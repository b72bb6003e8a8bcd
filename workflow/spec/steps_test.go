package spec_test

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/millrace/millrace/workflow"
)

func TestSteps(t *testing.T) {
	for name, c := range map[string]struct {
		file, outputs string
		took          time.Duration
	}{
		"paths and CEL name the same value": {file: `
steps: [{ id: a-b, action: echo, params: { value: { x: [1, 2.5], output: inner } } }]
outputs:
  all: ["${{ steps.a-b.output.x[1] }}", "${{ steps['a-b'].x[1] }}", "${{ steps.a-b.x[0] + 1.5 }}", "${{ steps.a-b.output.output }}"]
  text: "x is ${{ steps.a-b.x }}"
  computed: "${{ ['a-b'].map(id, steps[id].x[0]) }}"`,
			outputs: `{"all":[2.5,2.5,2.5,"inner"],"text":"x is [1,2.5]","computed":[1]}`},
		"a skipped step's dependants run": {file: `
steps:
  - { id: a, action: echo, params: { value: 1 }, condition: "false" }
  - { id: b, action: echo, params: { value: "${{ status('a') }}" } }
outputs: { b: "${{ steps.b.output }}", has: "${{ has(steps.a.x) }}" }`,
			outputs: `{"b":"skipped","has":false}`},
		"conditions": {file: `
steps:
  - { id: a, type: condition, config: { expression: 1 + 1, branches: { 2: [{ id: two, action: echo, params: { value: two } }] } } }
  - { id: b, type: condition, config: { expression: "'x'", branches: { y: [{ id: y, action: echo, params: { value: y } }] } } }
  - { id: c, type: condition, config: { expression: "false", default: [{ id: d, action: echo, params: { value: "${{ step.id }}" } }] } }
outputs: { a: "${{ steps.a }}", b: "${{ steps.b }}", c: "${{ steps.c.default.d.output }}", y: "${{ status('b.y.y') }}" }`,
			outputs: `{"a":{"branch":"2","output":"two"},"b":{"branch":"x","skipped":true},"c":"c.default.d","y":"skipped"}`},
		"nested loops, side by side": {file: `
steps:
  - id: outer
    type: loop
    config:
      over: [10, 20, 30, 40]
      concurrency: 2
      body:
        - { id: pause, type: wait, config: { duration: 1m } }
        - { id: ten, action: echo, params: { value: "${{ loop.item }}" } }
        - { id: inner, type: loop, config: { over: "[0, 0]", body: [{ id: sum, action: echo, params: { value: "${{ steps.ten.output + iter.index }}" } }] } }
outputs: { all: "${{ steps.outer.results.map(r, r.results) }}" }`,
			outputs: `{"all":[[10,11],[20,21],[30,31],[40,41]]}`, took: 2 * time.Minute},
		"while and until": {file: `
steps:
  - { id: w, type: loop, config: { mode: while, condition: iter.index < 2, body: [{ id: i, action: echo, params: { value: "${{ loop.index }}" } }] } }
  - { id: u, type: loop, config: { mode: until, condition: steps.i.output >= 2, body: [{ id: i, action: echo, params: { value: "${{ loop.index }}" } }] } }
  - { id: none, type: loop, config: { over: [], body: [{ id: i, action: flaky, params: { failures: 1 } }] } }
outputs: { w: "${{ steps.w.results }}", u: "${{ steps.u.results }}", none: "${{ steps.none }}" }`,
			outputs: `{"w":[0,1],"u":[0,1,2],"none":{"iterations":0,"results":[]}}`},
		"parallel and race": {file: `
steps:
  - { id: all, type: parallel, config: { branches: [[{ id: a, action: echo, params: { value: a } }], [{ id: a, action: echo, params: { value: b } }]] } }
  - id: race
    type: parallel
    config:
      mode: race
      branches:
        - [{ id: broken, action: flaky, params: { failures: 1 } }]
        - [{ id: never, type: wait, config: { signal: "${{ 'x' + 'y' }}" } }]
        - [{ id: timer, type: wait, config: { duration: "${{ string(3) }}s" } }]
outputs: { all: "${{ steps.all }}", race: "${{ steps.race }}", loser: "${{ status('race.branch_1.never') }}" }`,
			outputs: `{"all":{"branches":["a","b"],"mode":"all"},"race":{"mode":"race","output":{"waited":3000},"winner":2},"loser":"cancelled"}`,
			took:    3 * time.Second},
		"retry, ignore and fallback": {file: `
steps:
  - { id: retried, action: flaky, params: { failures: 3 }, retry: { max: 3, backoff: exponential, delay: 1s, max_delay: 3s } }
  - { id: ignored, action: flaky, params: { failures: 1 }, on_error: { strategy: ignore } }
  - { id: main, action: flaky, params: { failures: 1 }, on_error: { strategy: fallback_step, fallback_step: spare } }
  - { id: spare, action: echo, params: { value: "${{ status('main') }}" } }
outputs: { all: "${{ [steps.retried.output, status('ignored'), steps.main.output] }}" }`,
			outputs: `{"all":[4,"skipped","failed"]}`, took: 6 * time.Second},
		"the run's context": {file: `
steps:
  - { id: a, action: workflow.context, params: { action: update, data: { n: 1, m: 1 } } }
  - { id: b, action: workflow.context, depends_on: [a], params: { action: update, data: { n: "${{ context.n + 1 }}" }, agent_notes: hi } }
  - { id: c, action: workflow.context, depends_on: [b], params: { action: read } }
outputs: { c: "${{ steps.c.context }}" }`,
			outputs: `{"c":{"agent_notes":"hi","m":1,"n":2}}`},
		"Expr sees inputs and steps": {file: `
inputs: { n: { default: 2 } }
steps:
  - { id: sum, action: expr.eval, params: { expression: "n + inputs.n + steps.a.x + steps['a'].output.x + data", data: 100 } }
  - { id: a, action: echo, params: { value: { x: 10 } } }
outputs: { sum: "${{ steps.sum.result }}" }`,
			outputs: `{"sum":124}`},
		"a failing hook leaves the status alone": {file: `
steps: [{ id: a, action: echo, params: { value: 1 } }]
on_complete: { action: workflow.fail, params: { reason: no } }
outputs: { a: "${{ steps.a }}" }`,
			outputs: `{"a":1}`},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w, began := newWorld(t), time.Now()
				w.wantOutputs(w.run(c.file, nil), c.outputs)
				if took := time.Since(began); took != c.took {
					t.Errorf("took %v, want %v", took, c.took)
				}
			})
		})
	}
}

func TestFailures(t *testing.T) {
	for file, want := range map[string]string{
		`steps: [{id: a, action: echo, params: {value: 1}, condition: "false"}, {id: b, action: echo, params: {value: "${{ steps.a }}"}, retry: {max: 5, delay: 1h}}]`: `flow.yaml:1:110: step "a" has no output, since its status is skipped`,
		`steps: [{id: a, action: flaky, params: {failures: "${{ 'many' }}"}}]`:                                                                                         "failures must be a whole number",
		`steps: [{id: a, action: echo, params: {value: 1}, condition: "1 + 1"}]`:                                                                                       "must give true or false",
		`steps: [{id: a, type: loop, config: {mode: while, condition: "true", max_iter: 3, body: [{id: b, action: crypto.uuid}]}}]`:                                    "max_iter",
		`steps: [{id: a, type: wait, timeout: 1s, config: {duration: 1m}}]`:                                                                                            "timed out after 1s",
		`{timeout: 1s, steps: [{id: a, type: wait, config: {duration: 1m}}]}`:                                                                                          "the run timed out",
		`{outputs: {x: "${{ steps.a.x }}"}, steps: [{id: a, action: echo, params: {value: {y: 1}}}]}`:                                                                  `has no key "x"`,
		`steps: [{id: a, action: workflow.run, params: {file: none.yaml}}]`:                                                                                            "no such file",
	} {
		synctest.Test(t, func(t *testing.T) {
			began := time.Now()
			status := newWorld(t).run(file, nil)
			if status.State != workflow.Failed || !strings.Contains(status.Error.Message, want) || time.Since(began) > time.Minute {
				t.Errorf("%s\ngot  %s: %v\nwant %s", file, status.State, status.Error, want)
			}
		})
	}
}

func TestErrorHookSeesTheFailure(t *testing.T) {
	w := newWorld(t)
	status := w.run(`
steps: [{ id: l, type: loop, config: { over: [1], body: [{ id: f, action: workflow.fail, params: { reason: boom } }] } }]
on_complete: { action: echo, params: { value: 1 } }
on_error: { action: workflow.log, params: { level: error, message: "${{ error.step }}: ${{ error.message }}" } }`, nil)
	if status.State != workflow.Failed || w.echoed.String() != "" || !strings.Contains(w.log.String(), `level=ERROR msg="l.iter_0.f: boom"`) {
		t.Errorf("the run is %s; ran %q; logged %s", status.State, w.echoed.String(), w.log.String())
	}
}

func TestOnTimeout(t *testing.T) {
	for setting, want := range map[string]workflow.State{"fail": workflow.Failed, "cancel": workflow.Cancelled, "suspend": workflow.Suspended} {
		synctest.Test(t, func(t *testing.T) {
			status := newWorld(t).run(`{timeout: 1m, on_timeout: `+setting+`, steps: [{id: a, type: wait, config: {duration: 1h}}]}`, nil)
			if status.State != want {
				t.Errorf("on_timeout: %s left the run %s", setting, status.State)
			}
		})
	}
}
