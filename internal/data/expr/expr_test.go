package expr

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/data/batch"
)

func TestRules(t *testing.T) {
	checkRules(t, map[string]string{
		`count * row["Unit Price"]`:    "7.5",
		`unit_price`:                   "2.50",
		`COUNT + 1`:                    "4",
		`zip * 2`:                      "14",
		`type + "!"`:                   `"paid!"`,
		`none + 1`:                     "null",
		`none > 1`:                     "null",
		`none == nil`:                  "true",
		`none != null`:                 "false",
		`none ?? 5`:                    "5",
		`upper(none)`:                  "null",
		`none > 1 or true`:             "true",
		`none > 1 and true`:            "null",
		`not (none > 1)`:               "null",
		`none > 1 ? 1 : 2`:             "2",
		`round(2.5)`:                   "3",
		`round(-2.5)`:                  "-3",
		`round(1.005, 2)`:              "1.01",
		`round(1250, -2)`:              "1300",
		`round(-1249, -2)`:             "-1200",
		`7 / 2`:                        "3.5",
		`big - 1`:                      "9223372036854775806",
		`big + 1`:                      "error: overflows",
		`big * -2`:                     "error: overflows",
		`-big - 2`:                     "error: overflows",
		`-3 * -count`:                  "9",
		`1 / 0`:                        "error: division by zero",
		`type * 2`:                     "error: not a number",
		`count == "3"`:                 "error: compared with the text",
		`town == "Zürich"`:             "true",
		`len(town)`:                    "6",
		`type in ["a", "paid"]`:        "true",
		`count not in 1..2`:            "true",
		`"b" in nested`:                "true",
		`type matches "^p"`:            "true",
		`type matches type[:1]`:        "true",
		`type startsWith "x"`:          "false",
		`1 < count < 4`:                "true",
		`replace(type, "p", "s")`:      `"said"`,
		`date(date).Year()`:            "2026",
		`date(date) + duration("24h")`: `"2026-03-05"`,
		`date(date) > "2026-03-01"`:    "true",
		`date(date) - date("2026-03-01") > duration("9h")`: "true",
		`(date(date) - date("2026-03-01")).Hours()`:        "72",
		`nested.b[1] * count`:                              "6",
		`nested.a?.x`:                                      "null",
		`toJSON(nested)`:                                   `"{\"b\":[1,2,3],\"a\":null}"`,
		`count(nested.b, # < count)`:                       "2",
		`map(nested.b, # * big)`:                           "error: overflows",
		`max(count, 5)`:                                    "5",
		`max(none, 5)`:                                     "null",
		`min(zip, 9)`:                                      "7",
		`max(nested.b)`:                                    "3",
		`max(type, 1)`:                                     "error: not a number",
		`min(date(date), date("2026-01-01"))`:              `"2026-01-01"`,
		`town[:2]`:                                         `"Zü"`,
		`town[indexOf(town, "r"):]`:                        `"rich"`,
		`town[-4:len(town) - 1]`:                           `"ric"`,
		`big[:3]`:                                          `"922"`,
		`none[1:]`:                                         "null",
		`nested.b[1:]`:                                     "[2,3]",
		`let count = count + 1; count * 2`:                 "8",
		`if count > 1 { "a" } else { "b" }`:                `"a"`,
		`row[lower("TYPE")]`:                               `"paid"`,
		`type[0:2]`:                                        `"pa"`,
	})
}

func TestNumbers(t *testing.T) {
	checkRules(t, map[string]string{
		`round(54.30 * 1.15, 2)`:             "62.45",
		`0.1 + 0.2`:                          "0.3",
		`1e-1 + 0.2`:                         "0.30000000000000004",
		`float(0.1) + 0.2`:                   "0.30000000000000004",
		`"é" + string(1_000.50)`:             `"é1000.5"`,
		`abs(unit_price)`:                    "2.5",
		`max(unit_price, 1)`:                 "2.50",
		`unit_price % 0.3`:                   "0.1",
		`count % 0`:                          "error: division by zero",
		`big + 1`:                            "error: multiply it by 1.0",
		`big * 1.0 + 1`:                      "9223372036854775808",
		`12345678901234567890123 + count`:    "12345678901234567890126",
		`big * 1.0 * big * big`:              "7.846377169233351e+56",
		`round(big, -1)`:                     "error: overflows",
		`int(big + 0.5)`:                     "9223372036854775807",
		`int(-2.7)`:                          "-2",
		`floor(-unit_price)`:                 "-3",
		`round(float(1.005), 2)`:             "1.01",
		`round(float(45035996273704.95), 2)`: "45035996273704.95",
		`round(1250 / 1, -2)`:                "1300",
		`scaled * 2`:                         "25.00",
		`round(scaled, 1)`:                   "12.5",
		`strict * strict`:                    "error: overflows a decimal",
		`count > 5 ? 1 / 0 : 1`:              "1",
	})
}

func TestTimes(t *testing.T) {
	checkRules(t, map[string]string{
		`(date("9999-12-31") - date(date)).Hours() / 24`:    "2912380",
		`date("9999-12-31").Sub(date(date)).Milliseconds()`: "251629632000000",
		`(date(date) - date("9999-12-31")).Abs().Minutes()`: "4193827200",
		`date("9999-12-31").UnixNano()`:                     "error: overflows",
		`date("9999-12-31") + duration("24h")`:              "error: years 1 to 9999",
		`duration("-1500us").Milliseconds()`:                "-1",
		`duration("1h") * unit_price`:                       `"2h30m0s"`,
		`date("2026-03-04T23:30:00-05:00").Day()`:           "4",
		`date(date).Month()`:                                "3",
		`date(date) - date("9999-12-31")`:                   `"-69897120h0m0s"`,
		`date(date).Weekday().String()`:                     `"Wednesday"`,
		`date(date).AddDate(0, 1, 0).Format("Jan 2")`:       `"Apr 4"`,
		`date(date).In(timezone("UTC")).Hour()`:             "0",
		`[date(date)][0].Year()`:                            "2026",
		`date(none).Year()`:                                 "error: write ?.",
		`date(none)?.Year()`:                                "null",
		`date(none)?.AddDate(1, 0, 0).Year()`:               "null",
		`date.Year()`:                                       "error: date()",
	})
}

func TestNested(t *testing.T) {
	checkRules(t, map[string]string{
		`reply.body`:                              `{"z":1.50,"a":[0.1,0.2,null]}`,
		`fromJSON(toJSON(reply)).body.z`:          "1.50",
		`reply.body.z`:                            "1.50",
		`items[0].id + 1`:                         "12345678901234567890124",
		`items[-2].price`:                         "0.20",
		`items[3]`:                                "error: out of range",
		`reply.none.x`:                            "error: write ?.",
		`reply.none?.x.y ?? 1`:                    "1",
		`type.x`:                                  "error: fromJSON",
		`reply.headers["next-page"]`:              `"2"`,
		`"NEXT-PAGE" in reply?.headers`:           "true",
		`get(reply.headers, "next-page")`:         `"2"`,
		`map([reply], .headers["next-page"])`:     `["2"]`,
		`map(items, #.none?.x)`:                   "[null,null,null]",
		`sum(reply.body.a)`:                       "0.3",
		`mean(reply.body.a)`:                      "0.15",
		`mean([])`:                                "null",
		`sum(items, .price)`:                      "0.3",
		`sum(items, .price * 1.000000001 * 1.01)`: "0.303000000303",
		`sum(map(items, .price))`:                 "0.3",
		`reduce(nested.b, #acc * 0.1 + #)`:        "3.21",
		`sum(map(items, .price * 1.000000001 * 1.0000001))`: "0.30000003030000003",
		`date(date).Year`: "error: write .Year()",
		`sum(count)`:      "error: not a list",
	})
}

func TestMistakesAreMetOnlyUnderAHeader(t *testing.T) {
	var b batch.Builder
	b.Add(&batch.Row{Shape: &batch.Shape{Names: []string{"a"}}, Values: []batch.Value{numeral("1")}})
	b.Add(&batch.Row{Shape: header("a,b"), Values: []batch.Value{batch.OfText("x"), numeral("2")}})
	b.Add(&batch.Row{Shape: header("a"), Values: []batch.Value{numeral("3")}})
	table := built(&b)
	for _, rule := range []string{`a == "x"`, `b > 1`} {
		for _, source := range []string{rule, forMachine(rule)} {
			truths, failures := bind(t, source).Truths(table, table.Rows)
			var mistaken []int32
			for _, failure := range failures {
				if _, ok := errors.AsType[*batch.Mistake](failure.Err); ok {
					mistaken = append(mistaken, failure.Row)
				}
			}
			if !slices.Equal(mistaken, []int32{2}) || truths.Truths[1] != batch.True {
				t.Errorf("%s gives %v, with mistakes at %v", source, truths.Truths, mistaken)
			}
		}
	}
}

func TestMisfitsNameTheirColumn(t *testing.T) {
	for _, source := range []string{`count * type`, `(none ?? type) * 2`, `not type`, forMachine(`round(type)`)} {
		table, row := sample(), new(batch.Row)
		_, failures := bind(t, source).Values(table, table.Rows)
		table.Row(0, row)
		got := row.Explain(failures[0].Err, nil)
		if !strings.HasPrefix(got, `column "type" holds`) {
			t.Errorf("%s: %s", source, got)
		}
	}
}

func TestNearMissWarnsOnce(t *testing.T) {
	e, _ := Compile(`status == "paid"`)
	for cell, want := range map[string]int{"paid": 0, "pain": 0, "Paid": 1, " paid.": 1} {
		warnings, row := 0, []batch.Value{batch.OfText(cell)}
		table := tableOf(header("status"), row, row)
		e.Bind(func(string) { warnings++ }).Truths(table, table.Rows)
		if warnings != want {
			t.Errorf("%q gets %d warnings, want %d", cell, warnings, want)
		}
	}
}

func TestCompileNamesTheCure(t *testing.T) {
	for source, want := range map[string]string{
		`a = 1`:          "compare with ==",
		`uper(a)`:        "did you mean upper?",
		`round(a, 1, 2)`: "cannot take 3 arguments",
		`a matches "("`:  "missing closing )",
		`repeat(1, "a")`: "cannot use int",
	} {
		_, err := Compile(source)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v, want %s", source, err, want)
		}
	}
}

func TestColumnsAreListed(t *testing.T) {
	e, err := Compile(`let x = a; count(b, # > x) + row["c d"] + date(date).Year()`)
	if want := []string{"a", "b", "c d", "date"}; err != nil || !slices.Equal(e.Columns, want) {
		t.Errorf("got %q, %v; want %q", e.Columns, err, want)
	}
}

func ExampleCompileCall() {
	name, arguments, _ := CompileCall(`corr(max(price, cost), len("é,") * quantity)`)
	fmt.Println(name, arguments[0].Columns, arguments[1].Columns)
	// Output: corr [price cost] [quantity]
}
