package expr

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/expr-lang/expr"

	"github.com/millrace/millrace/internal/data/batch"
)

func sampleRow() *batch.Row {
	numeral := func(s string) batch.Value { return batch.Value{S: s, Kind: batch.Numeral} }
	return &batch.Row{
		Shape: &batch.Shape{Fixed: true, Names: []string{"count", "Unit Price", "type", "date", "none", "zip", "big", "nested", "town"}},
		Values: []batch.Value{
			numeral("3"), numeral("2.50"), batch.OfText("paid"), batch.OfText("2026-03-04"), {}, batch.OfText("007"),
			numeral("9223372036854775807"), {S: `{"b":[1,2,3],"a":null}`, Kind: batch.Nested}, batch.OfText("Zu\u0308rich"),
		},
	}
}

func show(v batch.Value, err error) string {
	if err != nil {
		return "error: " + err.Error()
	}
	text, _ := v.AppendJSON(nil)
	return string(text)
}

func TestRules(t *testing.T) {
	for source, want := range map[string]string{
		`count * row["Unit Price"]`: "7.5", `unit_price`: "2.50", `COUNT + 1`: "4", `zip * 2`: "14", `type + "!"`: `"paid!"`,
		`none + 1`: "null", `none > 1`: "null", `none == nil`: "true", `none != null`: "false", `none ?? 5`: "5", `upper(none)`: "null",
		`none > 1 or true`: "true", `none > 1 and true`: "null", `not (none > 1)`: "null", `none > 1 ? 1 : 2`: "2",
		`round(2.5)`: "3", `round(-2.5)`: "-3", `round(1.005, 2)`: "1.01", `round(1250, -2)`: "1300", `round(-1249, -2)`: "-1200", `7 / 2`: "3.5",
		`big - 1`: "9223372036854775806", `big + 1`: "error: overflows", `big * -2`: "error: overflows", `-big - 2`: "error: overflows",
		`-3 * -count`: "9", `1 / 0`: "error: division by zero", `type * 2`: "error: not a number", `count == "3"`: "error: compared with the text",
		`town == "Zürich"`: "true", `len(town)`: "6", `type in ["a", "paid"]`: "true", `count not in 1..2`: "true", `"b" in nested`: "true",
		`type matches "^p"`: "true", `type startsWith "x"`: "false", `1 < count < 4`: "true", `replace(type, "p", "s")`: `"said"`,
		`date(date).Year()`: "2026", `date(date) + duration("24h")`: `"2026-03-05"`, `date(date) > "2026-03-01"`: "true",
		`date(date) - date("2026-03-01") > duration("9h")`: "true", `(date(date) - date("2026-03-01")).Hours()`: "72",
		`nested.b[1] * count`: "6", `nested.a?.x`: "null", `toJSON(nested)`: `"{\"b\":[1,2,3],\"a\":null}"`,
		`count(nested.b, # < count)`: "2", `map(nested.b, # * big)`: "error: overflows", `max(count, 5)`: "5",
		`max(none, 5)`: "null", `min(zip, 9)`: "7", `max(nested.b)`: "3", `max(type, 1)`: "error: not a number", `min(date(date), date("2026-01-01"))`: `"2026-01-01"`,
		`town[:2]`: `"Zü"`, `town[indexOf(town, "r"):]`: `"rich"`, `town[-4:len(town) - 1]`: `"ric"`, `big[:3]`: `"922"`, `none[1:]`: "null", `nested.b[1:]`: "[2,3]",
		`let count = count + 1; count * 2`: "8", `if count > 1 { "a" } else { "b" }`: `"a"`, `row[lower("TYPE")]`: `"paid"`, `type[0:2]`: `"pa"`,
	} {
		e, err := Compile(source)
		if err != nil {
			t.Errorf("%s: %v", source, err)
			continue
		}
		got := show(e.Bind(nil)(sampleRow()))
		if part, fails := strings.CutPrefix(want, "error: "); got != want && (!fails || !strings.Contains(got, part)) {
			t.Errorf("%s is %s, want %s", source, got, want)
		}
	}
}

func TestColumnsAreListed(t *testing.T) {
	e, err := Compile(`let x = a; count(b, # > x) + row["c d"] + date(date).Year()`)
	if want := []string{"a", "b", "c d", "date"}; err != nil || !slices.Equal(e.Columns, want) {
		t.Errorf("got %q, %v; want %q", e.Columns, err, want)
	}
}

// A grammar has forms for each kind of expression, named by a capital letter after a $. Leaves come first.
type grammar map[byte][2][]string

func (g grammar) generate(random *rand.Rand, kind byte, depth int) string {
	forms := g[kind][min(random.IntN(depth+1), 1)]
	parts := strings.Split(forms[random.IntN(len(forms))], "$")
	for i, part := range parts[1:] {
		parts[i+1] = "(" + g.generate(random, part[0], depth-1) + ")" + part[1:]
	}
	return strings.Join(parts, "")
}

// Anything may meet anything here, so most rules for null, text and overflow come up.
func TestClosuresAgreeWithTheMachine(t *testing.T) {
	anything := grammar{'X': {
		strings.Split(`count|unit_price|type|none|zip|big|town|nil|true|false|0|2|-7|0.5|"paid"|"3"|"Zürich"`, "|"),
		strings.Split(`$X + $X|$X - $X|$X * $X|$X / $X|$X % $X|$X ** $X|-$X|not $X|$X == $X|$X != $X|$X < $X|$X >= $X|$X and $X|$X or $X|$X ?? $X|`+
			`$X ? $X : $X|$X in [$X, $X]|type contains $X|round($X, 1)|abs($X)|int($X)|floor($X)|max($X, $X)|town[$X:]|type == "paid"|town != "Zürich"`, "|"),
	}}
	random, r, values := rand.New(rand.NewPCG(1, 2)), sampleRow(), 0
	r.Values[1].S = "2.5" // the machine does not keep digits
	for range 4000 {
		source := anything.generate(random, 'X', 3)
		e, err := Compile(source)
		if err != nil {
			t.Fatalf("%s: %v", source, err)
		}
		tree, _ := parse(source)
		slow, err := onMachine(tree)
		if err != nil {
			t.Fatalf("%s: %v", source, err)
		}
		got, want := show(e.Bind(nil)(r)), show(slow(r))
		if failed := strings.HasPrefix(got, "error"); !failed {
			values++
		} else if strings.HasPrefix(want, "error") {
			continue
		}
		if got != want {
			t.Errorf("%s: the closures give %s, the machine %s", source, got, want)
		}
	}
	if values < 1500 {
		t.Errorf("only %d expressions had a value", values)
	}
}

// Where none of the rules for cells applies, the language is plain Expr.
func TestClosuresAgreeWithPlainExpr(t *testing.T) {
	typed := grammar{
		'I': {{"n", "2", "7", "-5"}, {"$I + $I", "$I - $I", "$I * $I", "$I % 4", "-$I", "abs($I)", "len($S)", "min($I, $I)", "indexOf($S, $S)", "int($F)", "$B ? $I : $I"}},
		'F': {{"x", "0.25", "1.5"}, {"$F + $I", "$F * $F", "$I / 8", "$F - $F", "$F ** 2", "floor($F)", "ceil($F)", "round($F)", "float($I)"}},
		'S': {{"s", `"ab"`, `""`}, {"$S + $S", "upper($S)", "lower($S)", "trim($S)", "$S[$I:$I]", "string($I)", `replace($S, "a", "b")`}},
		'B': {{"true", "false"}, {"$I < $F", "$I == $I", "$F >= $F", "$S != $S", "$S <= $S", "$B && $B", "$B || $B", "!$B", "$S contains $S", "$I in [2, 3]"}},
	}
	r := &batch.Row{Shape: &batch.Shape{Names: []string{"n", "x", "s"}}, Values: []batch.Value{{S: "3", Kind: batch.Numeral}, {S: "2.5", Kind: batch.Numeral}, batch.OfText(" a ")}}
	env, random := map[string]any{"n": 3, "x": 2.5, "s": " a "}, rand.New(rand.NewPCG(3, 4))
	for i := range 4000 {
		source := typed.generate(random, "IFSB"[i%4], 4)
		e, err := Compile(source)
		want, wantErr := expr.Eval(source, env)
		if err != nil || wantErr != nil {
			t.Fatalf("%s: %v, %v", source, err, wantErr)
		}
		v, err := e.Bind(nil)(r)
		if got, _ := v.Any(); err != nil || got != want {
			t.Errorf("%s is %#v, %v; Expr gives %#v", source, got, err, want)
		}
	}
}

func TestCommonFormsDoNotAllocate(t *testing.T) {
	e, _ := Compile(`type == "paid" && count in [1, 3] ? round(unit_price * count, 2) : none ?? 0`)
	f, r := e.Bind(nil), sampleRow()
	if n := testing.AllocsPerRun(10, func() { _, _ = f(r) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func ExampleCompileCall() {
	name, argument, _ := CompileCall("sum(price * quantity)")
	fmt.Println(name, argument.Columns)
	// Output: sum [price quantity]
}
