package expr

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/expr-lang/expr"

	"github.com/millrace/millrace/internal/data/batch"
)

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

func pick[T any](random *rand.Rand, items []T) T { return items[random.IntN(len(items))] }

func forms(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ';' || r == '\n' || r == '\t' })
}

var anything = grammar{'X': {
	forms(`a;b;c;a;b;c;absent;nil;true;false;0;2;-7;0.5;1e0;"paid";"3";"K";"Zürich";"2026-03-04";date("2026-03-04")`),
	forms(`$X + $X;$X - $X;$X * $X;$X / $X;$X % $X;$X ** $X;-$X;+$X;not $X;$X and $X;$X or $X;$X ?? $X;$X ? $X : $X
		$X == $X;$X != $X;$X < $X;$X >= $X;a == b;a <= b;$X == nil;$X != "paid";$X < $X <= $X
		$X in [$X, $X];$X in ["paid", "Zürich"];$X in [3, 7];$X in [$X ? "paid" : "3"];$X in $X
		round($X);round($X, 1);round($X, -1);round($X, $X);abs($X);int($X);float($X);floor($X);ceil($X);max($X, $X)
		upper($X);lower($X);trim($X);trim($X, "p");trimPrefix($X, "p");len($X);string($X);replace($X, "a", "éé")
		$X contains "ü";$X startsWith $X;$X matches "^[pZ]";hasSuffix($X, "d");$X[1:];$X[$X:$X];$X?.k;$X[0]
		date($X);date($X) >= date($X);(date($X) - date($X)).Hours();date($X) + duration("1h");sum($X)
		year($X);weekday($X);trunc_date($X, "week");trunc_date($X, "hour");in_zone($X, "Asia/Kolkata");format_date($X, "%F %z")
		regex_extract($X, "(a)|ü", 1);regex_replace($X, "[a3]", a);regex_replace($X, b, "-");md5($X);sha256($X)
		decimal($X, 1);decimal($X, 20);decimal($X, c);date($X, "%Y-%m-%d");date($X, "%F", "Asia/Tokyo")
		$X and date(a) > "2026-03-04" or date(a) == nil;len(b) > 1 ? len(b) : abs(c) + len(b)`),
}}

// families are what a column mostly holds, so that each loop gets chosen and then meets strays.
func families() [][]batch.Value {
	spelt := func(kind batch.Kind, list string) (values []batch.Value) {
		for _, text := range forms(list) {
			values = append(values, batch.Spelt(kind, text))
		}
		return values
	}
	return [][]batch.Value{
		spelt(batch.Numeral, "3;7;0;-2;2.50;3.0;-0.05;1e3;0.1234567891;9223372036854775807;-9223372036854775808;n/a"),
		spelt(batch.Numeral, "1;3;12;100000000000000000000.5;4000000000"),
		spelt(batch.Text, "paid;Paid ;3;007;true;Zürich;Zu\u0308rich;\u212a;2026-03-04;4 Mar 2026"),
		spelt(batch.Text, "paid;İß;aÉ\xffz;@AZ[`az{"),
		spelt(batch.Mixed, "3;3.0;10;9;n/a"),
		spelt(batch.Time, "2026-03-04;2026-03-04T00:00:00.5Z;2026-03-04T01:00:00+01:00;9999-12-31"),
		spelt(batch.Scaled, "1.50;-3.00;0.00"),
		spelt(batch.Float, "0.1;3;-2.5;1e300"),
		spelt(batch.Nested, `[1,2.50];{"k":"paid"};[]`),
		{{}, batch.OfBool(true), batch.OfBool(false), batch.OfText("")},
	}
}

func randomRows(random *rand.Rand, count int) [][]batch.Value {
	all := families()
	usual := [][]batch.Value{pick(random, all), pick(random, all), pick(random, all)}
	if random.IntN(2) == 0 {
		usual[1] = usual[0]
	}
	rows := make([][]batch.Value, count)
	for i := range rows {
		for _, family := range usual {
			if random.IntN(5) == 0 {
				family = pick(random, all)
			}
			rows[i] = append(rows[i], pick(random, family))
		}
	}
	return rows
}

// The machine calls only the definitions on single values, so this also holds each loop to its definition.
func TestARowIsTheSameInATableAloneAndOnTheMachine(t *testing.T) {
	random, shape := rand.New(rand.NewPCG(1, 2)), &batch.Shape{Names: []string{"a", "b", "c"}}
	values := 0
	for n := range 4000 {
		source, rows := anything.generate(random, 'X', 1+n%3), randomRows(random, 16)
		if _, err := Compile(source); err != nil && strings.Contains(err.Error(), " is not ") {
			continue // a constant that is no date
		}
		kernels, machine, table := bind(t, source), bind(t, forMachine(source)), tableOf(shape, rows...)
		selected := slices.DeleteFunc(slices.Clone(table.Rows), func(int32) bool { return random.IntN(4) == 0 })
		together, slowly := outcomes(kernels, table, selected), outcomes(machine, table, selected)
		for _, i := range selected {
			single := tableOf(shape, rows[i])
			alone := outcomes(kernels, single, single.Rows)[0]
			if together[i] != alone || slowly[i] != alone {
				t.Fatalf("%s of %q:\n  alone: %s\n  table: %s\nmachine: %s",
					source, rows[i], alone, together[i], slowly[i])
			}
			if !strings.HasPrefix(alone, "error") {
				values++
			}
		}
	}
	if values < 20000 {
		t.Errorf("only %d rows had a value", values)
	}
}

// randomDecimal has at most 19 digits, so that a product is exact. It has a point, so that nothing overflows.
func randomDecimal(random *rand.Rand) string {
	digits := func(count int) (s string) {
		for range count {
			s += pick(random, []string{"0", "5", "9", fmt.Sprint(random.IntN(10))})
		}
		return s
	}
	decimals := 1 + random.IntN(9)
	whole := strings.TrimLeft(digits(random.IntN(20-decimals)), "0")
	if whole == "" {
		whole = "0"
	}
	return pick(random, []string{"", "-"}) + whole + "." + digits(decimals)
}

func ratOf(text string) *big.Rat {
	r, _ := new(big.Rat).SetString(text)
	return r
}

func ratFloor(x *big.Rat) *big.Rat { return new(big.Rat).SetInt(new(big.Int).Div(x.Num(), x.Denom())) }

func ratRemainder(x, y *big.Rat) *big.Rat {
	quotient := new(big.Rat).Quo(x, y)
	whole := new(big.Rat).SetInt(new(big.Int).Quo(quotient.Num(), quotient.Denom()))
	return whole.Sub(x, whole.Mul(whole, y))
}

func TestExactNumbersAgreeWithFractions(t *testing.T) {
	z := func() *big.Rat { return new(big.Rat) }
	rounded := func(x *big.Rat, decimals int) *big.Rat { return ratOf(x.FloatString(decimals)) }
	hundred := big.NewRat(100, 1)
	oracles := map[string]func(a, b *big.Rat) *big.Rat{
		`a + b`:           func(a, b *big.Rat) *big.Rat { return z().Add(a, b) },
		`a - b`:           func(a, b *big.Rat) *big.Rat { return z().Sub(a, b) },
		`a * b`:           func(a, b *big.Rat) *big.Rat { return z().Mul(a, b) },
		`a % b`:           ratRemainder,
		`abs(a - b)`:      func(a, b *big.Rat) *big.Rat { return z().Abs(z().Sub(a, b)) },
		`round(a * b, 2)`: func(a, b *big.Rat) *big.Rat { return rounded(z().Mul(a, b), 2) },
		`round(a + b)`:    func(a, b *big.Rat) *big.Rat { return rounded(z().Add(a, b), 0) },

		`round(a, -2)`: func(a, _ *big.Rat) *big.Rat { return z().Mul(rounded(z().Quo(a, hundred), 0), hundred) },

		`floor(a * b)`:                func(a, b *big.Rat) *big.Rat { return ratFloor(z().Mul(a, b)) },
		`ceil(a)`:                     func(a, _ *big.Rat) *big.Rat { return z().Neg(ratFloor(z().Neg(a))) },
		`a<b ? -1 : a==b ? 0 : 1`:     func(a, b *big.Rat) *big.Rat { return big.NewRat(int64(a.Cmp(b)), 1) },
		`a + 0.000000001 > a ? 1 : 0`: func(_, _ *big.Rat) *big.Rat { return big.NewRat(1, 1) },
	}
	random := rand.New(rand.NewPCG(5, 6))
	var rows [][]batch.Value
	for len(rows) < 3000 {
		a, b := randomDecimal(random), randomDecimal(random)
		if random.IntN(4) == 0 {
			b, _, _ = strings.Cut(b, ".")
		}
		if ratOf(b).Sign() != 0 {
			rows = append(rows, []batch.Value{numeral(a), numeral(b)}, []batch.Value{numeral(b), numeral(b)})
		}
	}
	table := tableOf(header("a,b"), rows...)
	for source, oracle := range oracles {
		for i, got := range outcomes(bind(t, source), table, table.Rows) {
			want := oracle(ratOf(rows[i][0].S), ratOf(rows[i][1].S)).FloatString(18)
			want = strings.TrimSuffix(strings.TrimRight(want, "0"), ".")
			bothIntegers := !strings.Contains(rows[i][0].S+rows[i][1].S, ".")
			if got != want && (!bothIntegers || !strings.Contains(got, "overflows a 64-bit integer")) {
				t.Fatalf("%s of %q is %s, want %s", source, rows[i], got, want)
			}
		}
	}
}

func TestFloatsRoundAsTheyAreWritten(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	var rows [][]batch.Value
	for range 5000 {
		rows = append(rows, []batch.Value{numeral(randomDecimal(random)), batch.OfInt(random.Int64N(9))})
	}
	table := tableOf(header("a,digits"), rows...)
	written := outcomes(bind(t, `float(a)`), table, table.Rows)
	for i, got := range outcomes(bind(t, `round(float(a), digits)`), table, table.Rows) {
		want, _ := ratOf(ratOf(written[i]).FloatString(int(rows[i][1].Int()))).Float64()
		if f, _ := ratOf(got).Float64(); f != want {
			t.Fatalf("round(%s, %s) is %s, want %v", written[i], rows[i][1], got, want)
		}
	}
}

// Where none of the rules for cells applies, the language is plain Expr.
func TestKernelsAgreeWithPlainExpr(t *testing.T) {
	typed := grammar{
		'I': {forms(`n;2;7;-5`), forms(`$I + $I;$I - $I;$I * $I;$I % 4;-$I;abs($I);len($S);min($I, $I)
			indexOf($S, $S);int($F);$B ? $I : $I`)},
		'F': {forms(`x;25e-2;15e-1`), forms(`$F + $I;$F * $F;$I / 8;$F - $F;$F ** 2
			floor($F);ceil($F);round($F);float($I)`)},
		'S': {forms(`s;"ab";""`), forms(`$S + $S;upper($S);lower($S);trim($S);$S[$I:$I]
			string($I);replace($S, "a", "b")`)},
		'B': {forms(`true;false`), forms(`$I < $F;$I == $I;$F >= $F;$S != $S;$S <= $S;$B && $B;$B || $B;!$B
			$S contains $S;$I in [2, 3]`)},
	}
	env, random := map[string]any{"n": 3, "x": 2.5, "s": " a "}, rand.New(rand.NewPCG(3, 4))
	for i := range 4000 {
		source := typed.generate(random, "IFSB"[i%4], 4)
		want, err := expr.Eval(source, env)
		if err != nil {
			t.Fatalf("%s: %v", source, err)
		}
		table := tableOf(header("n,x,s"), []batch.Value{numeral("3"), batch.OfFloat(2.5), batch.OfText(" a ")})
		values, failures := bind(t, source).Values(table, table.Rows)
		got, _ := values.At(0).Any()
		if len(failures) > 0 || got != want {
			t.Errorf("%s is %#v, %v; Expr gives %#v", source, got, failures, want)
		}
	}
}
