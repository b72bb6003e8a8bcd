package eval

import (
	"context"
	"encoding/json"
	"errors"
	"testing"
	"time"

	"github.com/millrace/millrace/internal/testutil/actiontest"
)

func with(expression string) string {
	return "data: {id: 9007199254740993, items: [{k: a, n: 1}, {k: b, n: 2.5}, {k: a, n: 3}]}\nexpression: |-\n  " + expression
}

func TestExpr(t *testing.T) {
	r := actiontest.New(t, Actions())
	r.Inputs = map[string]any{"least": json.Number("2"), "count": json.Number("7"), "big": json.Number("18446744073709551615")}
	for expression, want := range map[string]string{
		`data.id + 2`:  `9007199254740995`,
		`[big, count]`: `[18446744073709551615, 7]`,
		`count + 1`:    `8`,
		`map(filter(data.items, {.n >= inputs.least}), .k)`: `[b, a]`,
		`sum(data.items, .n) + sum([least])`:                `8.5`,
		`let x = least; x * 2`:                              `4`,
		`groupBy(1..3, # % 2)`:                              `{"0": [2], "1": [1, 3]}`,
		`inputs.absent ?? duration("90s")`:                  `1m30s`,
		`$env["least"]`:                                     `2`,
		`date("2026-01-02").Year()`:                         `2026`,
	} {
		r.Want("expr.eval", with(expression), "result: "+want)
	}
	r.FailsForGood("expr.eval", with(`leest + 1`), `did you mean "least"`)
	r.FailsForGood("expr.eval", with(`1 / (least - 2)`), "division by zero")
	r.FailsForGood("expr.eval", with(`data.id + "x"`), "at 1:9 of the expression")
	r.Refused("expr.eval", with(`1 +`), "step.yaml:2:13: not a valid Expr expression")
}

func TestJQ(t *testing.T) {
	t.Setenv("HIDDEN", "x")
	r := actiontest.New(t, Actions())
	r.Inputs["key"] = "id"
	for program, want := range map[string]string{
		`[.id, .id + 2]`:         `[9007199254740993, 9007199254740995]`,
		`.items[].k`:             `[a, b, a]`,
		`empty`:                  `null`,
		`1, halt, 2`:             `1`,
		`$ENV.HIDDEN`:            `null`,
		`.${{ inputs.key }}`:     `9007199254740993`,
		`.items | map(.n) | add`: `6.5`,
	} {
		r.Want("jq.eval", with(program), "result: "+want)
	}
	r.FailsForGood("jq.eval", with(`.id[0]`), "expected an array")
	r.Refused("jq.eval", with(`.a |`), "not a valid jq program")
	r.Refused("jq.eval", with(`mapp(.)`), "mapp/1")
}

func TestCostLimits(t *testing.T) {
	r := actiontest.New(t, Actions())
	for _, c := range []struct{ action, expression, want string }{
		{"expr.eval", `let a = 1..10000; count(a, any(a, # > 0))`, "cost limit"},
		{"expr.eval", `1..data.id`, "cost limit"},
		{"expr.eval", `reduce(1..60, [#acc, #acc], repeat("x", 1000))`, "result is larger"},
		{"jq.eval", `def f: f; try f catch 0`, "cost limit"},
		{"jq.eval", `reduce range(60) as $i ("x" * 1000; [., .])`, "result is larger"},
		{"jq.eval", `[range(2000) | "x" * 1000000] | length`, "memory limit"},
	} {
		r.FailsForGood(c.action, with(c.expression), c.want)
	}
}

func TestEvaluationStopsWithItsContext(t *testing.T) {
	r := actiontest.New(t, Actions())
	for action, expression := range map[string]string{"expr.eval": `let a = 1..5000; count(a, all(a, # > 0))`, "jq.eval": `def f: f; f`} {
		step, _ := r.Load(action, with(expression))
		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		if _, err := step(ctx); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("%s gave %v", action, err)
		}
		cancel()
	}
}
