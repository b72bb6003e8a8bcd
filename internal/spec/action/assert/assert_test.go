package assert

import (
	"testing"

	"github.com/millrace/millrace/internal/testutil/actiontest"
)

func TestAssertions(t *testing.T) {
	r := actiontest.New(t, Actions())
	r.Inputs["pattern"] = "^b"
	for _, c := range []struct{ action, params, failure string }{
		{"equals", `{expected: {a: [1], b: null}, actual: {b: null, a: [1.0]}}`, ""},
		{"equals", `{expected: 200, actual: "200", message: bad status}`, `bad status: expected 200, got "200"`},
		{"equals", `{expected: 9007199254740993, actual: 9007199254740992}`, "expected 9007199254740993"},
		{"equals", `{expected: {a: [1, {b: 2}]}, actual: {a: [1, {b: 3}]}}`, "expected 2, got 3 at a[1].b"},
		{"equals", `{expected: {}, actual: {a: null}}`, "expected no such key, got null at a"},
		{"equals", `{expected: [1], actual: [1, 2]}`, "expected [1], got [1,2]"},
		{"contains", `{haystack: order 12, needle: 12}`, ""},
		{"contains", `{haystack: [{a: 1}], needle: {a: 1}}`, ""},
		{"contains", `{haystack: {a: 1}, needle: a}`, ""},
		{"contains", `{haystack: [12], needle: 1}`, "1 is not in [12]"},
		{"contains", `{haystack: text, needle: null}`, "null is not in"},
		{"matches", `{value: abc, pattern: "${{ inputs.pattern }}"}`, `"abc" does not match ^b`},
		{"schema", `{data: {n: 1}, schema: {required: [n]}}`, ""},
		{"schema", `{data: {n: x}, schema: {properties: {n: {type: integer}}}}`, "'/n': got string, want integer"},
		{"schema", `{data: 9007199254740993, schema: {maximum: 9007199254740992}}`, "maximum"},
	} {
		if c.failure == "" {
			r.Want("assert."+c.action, c.params, `{pass: true}`)
		} else {
			r.FailsForGood("assert."+c.action, c.params, c.failure)
		}
	}
	r.Want("assert.matches", `{value: v1.25, pattern: 'v(\d+)\.(\d+)'}`, `{matches: [v1.25, "1", "25"]}`)
}

func TestMistakesAreFoundOnLoading(t *testing.T) {
	r := actiontest.New(t, Actions())
	r.Refused("assert.matches", `{value: x, pattern: "("}`, "step.yaml:1:21: error parsing regexp")
	r.Refused("assert.schema", `{data: 1, schema: {type: whole}}`, "JSON Schema")
	r.Refused("assert.schema", `{data: 1, schema: {$ref: other.json}}`, "self-contained")
}
