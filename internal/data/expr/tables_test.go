package expr

import (
	"slices"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/data/batch"
)

func numeral(s string) batch.Value { return batch.Value{S: s, Kind: batch.Numeral} }

func nested(s string) batch.Value { return batch.Value{S: s, Kind: batch.Nested} }

func header(names string) *batch.Shape {
	return &batch.Shape{Fixed: true, Names: strings.Split(names, ",")}
}

func tableOf(shape *batch.Shape, rows ...[]batch.Value) *batch.Table {
	var b batch.Builder
	for _, values := range rows {
		b.Add(&batch.Row{Shape: shape, Values: values})
	}
	return built(&b)
}

func built(b *batch.Builder) (table *batch.Table) {
	_ = b.Each(new(batch.Scratch), false, func(t *batch.Table) error {
		table = t
		return nil
	})
	return table
}

func sample() *batch.Table {
	scaled, _ := batch.ParseDecimal("12.50", 10, 2)
	strict, _ := batch.ParseDecimal(strings.Repeat("9", 30), 0, 0)
	shape := header("count,Unit Price,type,date,none,zip,big,nested,town,scaled,strict,items,reply")
	return tableOf(shape, []batch.Value{
		numeral("3"), numeral("2.50"), batch.OfText("paid"), batch.OfText("2026-03-04"), {}, batch.OfText("007"),
		numeral("9223372036854775807"), nested(`{"b":[1,2,3],"a":null}`), batch.OfText("Zu\u0308rich"), scaled, strict,
		nested(`[{"price":0.10,"id":12345678901234567890123},{"price":0.20},{"price":null}]`),
		nested(`{"status_code":200,"headers":{"Next-Page":"2"},"body":{"z":1.50,"a":[0.1,0.2,null]}}`),
	})
}

func bind(t testing.TB, source string) *Evaluator {
	t.Helper()
	e, err := Compile(source)
	if err != nil {
		t.Fatalf("%s: %v", source, err)
	}
	return e.Bind(nil)
}

func show(v batch.Value, err error) string {
	if err != nil {
		return "error: " + err.Error()
	}
	text, err := v.AppendJSON(nil)
	if err != nil {
		return v.S
	}
	return string(text)
}

// outcomes shows the result of each of some rows, by its place in the table.
func outcomes(v *Evaluator, t *batch.Table, rows []int32) []string {
	values, failures := v.Values(t, rows)
	shown := make([]string, t.Len())
	for _, i := range rows {
		shown[i] = show(values.At(i), nil)
	}
	for _, failure := range slices.Backward(failures) {
		shown[failure.Row] = show(batch.Value{}, failure.Err)
		if values.At(failure.Row).Kind != batch.Null {
			shown[failure.Row] = "a failed row that is not null"
		}
	}
	return shown
}

// forMachine wraps an expression in a form that has no kernel.
func forMachine(source string) string { return "let unused = 0; " + source }

// checkRules takes a result as JSON, or "error: " and a part of the message.
func checkRules(t *testing.T, rules map[string]string) {
	t.Helper()
	for rule, want := range rules {
		for _, source := range []string{rule, forMachine(rule)} {
			table := sample()
			got := outcomes(bind(t, source), table, table.Rows)[0]
			part, fails := strings.CutPrefix(want, "error: ")
			if got != want && (!fails || !strings.Contains(got, part)) {
				t.Errorf("%s is %s, want %s", source, got, want)
			}
		}
	}
}
