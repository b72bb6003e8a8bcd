package spec_test

import (
	"fmt"
	"runtime"
	"strconv"
	"testing"

	"github.com/millrace/millrace/workflow"
)

// loopOver has a list and a map of a size as the outputs of steps, and then a loop with one step.
func loopOver(size, rounds, concurrency int, body string) string {
	return fmt.Sprintf(`
steps:
  - {id: q, action: jq.eval, params: {expression: '[range(%[1]d) | {id: .}]'}}
  - {id: keys, action: jq.eval, params: {expression: '[range(%[1]d) | {key: "k\(.)", value: .}] | from_entries'}}
  - {id: m, action: echo, params: {value: '${{ steps.keys.result }}'}}
  - {id: rounds, action: jq.eval, params: {expression: '[range(%d)]'}}
  - id: each
    type: loop
    config: {over: steps.rounds.result, concurrency: %d, body: [{id: a, %s}]}
outputs: {last: '${{ steps.each.results[%d] }}'}
`, size, rounds, concurrency, body, rounds-1)
}

func TestARoundOfALoopDoesNotPayForAnEarlierOutput(t *testing.T) {
	const list, size, rounds = `'${{ steps.q.result }}'`, 4000, 40
	for name, body := range map[string]string{
		"Expr":              `action: expr.eval, params: {expression: 'loop.item + len(steps.q.output.result)'}`,
		"Expr on a map":     `action: expr.eval, params: {expression: 'steps.m.k7 + steps.m.output.k8'}`,
		"Expr on data":      `action: expr.eval, params: {expression: 'data[loop.index].id', data: ` + list + `}`,
		"jq":                `action: jq.eval, params: {expression: '.[3]', data: ` + list + `}`,
		"jq on nested data": `action: jq.eval, params: {expression: '.a[.i]', data: {i: '${{ loop.item }}', a: ` + list + `}}`,
		"CEL":               `action: echo, params: {value: '${{ steps.q.result[loop.index].id + size(steps.m) }}'}`,
		"CEL's has":         `action: echo, params: {value: '${{ has(steps.m.absent) }}'}`,
		"a guard":           `action: echo, params: {value: 1}, condition: 'size(steps.q.result) > 0 && "k1" in steps.m'`,
		"assert on a list":  `action: assert.contains, params: {needle: {id: 30}, haystack: ` + list + `}`,
		"assert on a map":   `action: assert.contains, params: {needle: k7, haystack: '${{ steps.m }}'}`,
		"assert.schema":     `action: assert.schema, params: {schema: {minItems: 1}, data: ` + list + `}`,
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			allocated := func(size, rounds int) int64 {
				var before, after runtime.MemStats
				runtime.ReadMemStats(&before)
				status := w.run(loopOver(size, rounds, 1, body), nil)
				runtime.ReadMemStats(&after)
				if status.State != workflow.Completed {
					t.Fatal(status.Error)
				}
				return int64(after.TotalAlloc - before.TotalAlloc)
			}
			perRound := func(size int) int64 { return (allocated(size, 2+rounds) - allocated(size, 2)) / rounds }
			allocated(100, 2) // what is made on first use
			if small, large := perRound(100), perRound(size); large > small+8*size {
				t.Errorf("a round allocates %d bytes after a small output, and %d after a large one", small, large)
			}
		})
	}
}

// The race detector finds a write that changes nothing, and the runtime often does.
func TestRoundsOfALoopLeaveASharedOutputAlone(t *testing.T) {
	const size = 300
	for _, c := range []struct{ action, expression string }{
		{"jq.eval", `del(.[0]) | length + 1`},
		{"jq.eval", `delpaths([[0, "id"]]) | length`},
		{"jq.eval", `.[0] |= empty | length + 1`},
		{"jq.eval", `map_values(select(.id > 0)) | length + 1`},
		{"jq.eval", `.[0].id += 300 | .[0].id`},
		{"jq.eval", `.[1].id = 299 | .[:2] + [0] | .[0].id + .[1].id + 1`},
		{"expr.eval", `reverse(data)[0].id + sortBy(data, -.id)[299].id + data[1].id`},
	} {
		w := newWorld(t)
		body := fmt.Sprintf(`action: %s, params: {expression: '%s', data: '${{ steps.q.result }}'}`, c.action, c.expression)
		w.wantOutputs(w.run(loopOver(size, 16, 4, body), nil), `{"last":{"result":`+strconv.Itoa(size)+`}}`)
	}
}
