package expr

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/data/batch"
)

func TestAWrongConstantIsAMistake(t *testing.T) {
	for rule, want := range map[string]string{
		`in_zone(t, "Berlin")`:           `such as "Europe/Berlin"`,
		`in_zone(t, "Local")`:            "is not known",
		`in_zone(t, "")`:                 "is not known",
		`in_zone(t, "Europe/" + "Bonn")`: "is not known",
		`date(t) > date("2026-13-01")`:   `"2026-13-01" is not a date; write it as 2026-03-04`,
		`date("30.02.2026", "%d.%m.%Y")`: "not a date of the format",
		`year("03/04/2026")`:             "either order; write it as 2026-03-04",
		`date(t) + duration("3 days")`:   "duration: ",
		`trunc_date(t, "months")`:        `"month", "week"`,
		`trunc_date("month", t)`:         "the date comes first",
		`format_date(t, "%Y-%Q")`:        "%Q in the format",
		`format_date(t, "%Y%")`:          "percent sign",
		`format_date(t, "%-")`:           "is not a directive",
		`format_date(t, "%Z")`:           "use %z",
		`format_date(t, "2006-01")`:      "has no directive",
		`date(t, "%Y %V")`:               "%V in the format",
		`date(t, "Europe/Berlin")`:       "a zone, which comes after the format",
		`date(t, "%d.%m.")`:              "has no year",
		`date(t, "%Y 15")`:               "cannot be read",
		`date(t, "%F", "Bonn")`:          "is not known",
		`regex_extract(s, "(", n)`:       "as in [(]",
		`regex_extract(s, "a(?=b)")`:     "cannot look ahead",
		`regex_extract(s, "(a)", 2)`:     `no group "2"`,
		`regex_extract(s, "(a)", -1)`:    `no group "-1"`,
		`regex_extract(s, "\d")`:         "backticks",
		`regex_replace(s, "a", "$5")`:    "write $$",
		`regex_replace(s, "a", "${b}")`:  `no group "b"`,
		`decimal(x, -1)`:                 "from 0 to 38",
		`decimal(x, 1.5)`:                "from 0 to 38",
		`decimal(x)`:                     "cannot take 1 arguments",
		`year()`:                         "cannot take 0 arguments",
		`regexp_extract(s, "a")`:         "did you mean regex_extract?",
		`date_trunc("month", t)`:         `trunc_date(t, "month")`,
		`frobnicate(s)`:                  "the functions are abs, all",
	} {
		for _, source := range []string{rule, "map(list, " + rule + ")"} {
			_, err := Compile(source)
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s: %v, want %s", source, err, want)
			}
		}
	}
}

func TestPatterns(t *testing.T) {
	checkRules(t, map[string]string{
		`regex_extract(none, "a")`:                     "null",
		`regex_extract(type, "a", none)`:               "null",
		`regex_extract(type, "(x)?a", 1)`:              "null",
		`regex_extract(type, "(x?)a", 1)`:              `""`,
		`regex_extract(town, "Z(ü)", 1)`:               `"ü"`,
		`regex_extract(count * 41, "2.")`:              `"23"`,
		`regex_extract(type, "(a)", count)`:            `error: no group "3"`,
		`regex_extract("unpaid", type + "$")`:          `"paid"`,
		`regex_extract(type, type + "(")`:              "error: missing closing )",
		`regex_replace(type, "a", none)`:               "null",
		`regex_replace(type, "", "-")`:                 `"-p-a-i-d-"`,
		`regex_replace(type, "(a)", "$1st")`:           `"pastid"`,
		`regex_replace(type, "(a)(i)", "\\2\\1\\\\1")`: `"pia\\1d"`,
		`regex_replace(type, "(?P<v>a)", "${v}$$1$ ")`: `"pa$1$ id"`,
		`regex_replace(type, "^.", zip)`:               `"007aid"`,
	})
}

func TestReplacingIsBounded(t *testing.T) {
	table := tableOf(header("s"), []batch.Value{batch.OfText(strings.Repeat("a", 9000))})
	if got := outcomes(bind(t, `regex_replace(s, "a", s)`), table, table.Rows)[0]; !strings.Contains(got, "longer than 64MB") {
		t.Errorf("got %.80s", got)
	}
}

func TestDigests(t *testing.T) {
	table := tableOf(header("v"),
		[]batch.Value{batch.OfText("abc")}, []batch.Value{batch.Spelt(batch.Bytes, "YWJj")},
		[]batch.Value{batch.OfText("")}, []batch.Value{{}})
	for source, sums := range map[string][2]string{
		`md5(v)`: {"900150983cd24fb0d6963f7d28e17f72", "d41d8cd98f00b204e9800998ecf8427e"},
		`sha256(v)`: {
			"ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad",
			"e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855",
		},
	} {
		want := []string{strconv.Quote(sums[0]), strconv.Quote(sums[0]), strconv.Quote(sums[1]), "null"}
		for i, got := range outcomes(bind(t, source), table, table.Rows) {
			if got != want[i] {
				t.Errorf("%s of row %d is %s, want %s", source, i, got, want[i])
			}
		}
	}
}

func TestDecimal(t *testing.T) {
	checkRules(t, map[string]string{
		`decimal(none, 2)`:                         "null",
		`decimal(zip, 2)`:                          "7.00",
		`decimal(scaled, 0)`:                       "13",
		`decimal(scaled, count)`:                   "12.500",
		`decimal(float(1.005), 2)`:                 "1.01",
		`decimal(-0.001, 2)`:                       "0.00",
		`decimal(-1e-30, 20)`:                      "0.00000000000000000000",
		`decimal("1e-999999999", 20)`:              "0.00000000000000000000",
		`decimal(" 0.12499999999999999999999", 2)`: "0.12",
		`decimal("1.25e-1", 2)`:                    "0.13",
		`decimal(1e20, 1)`:                         "100000000000000000000.0",
		`decimal(big, 2)`:                          "9223372036854775807.00",
		`decimal(1 / 3, 2) * 3`:                    "0.99",
		`decimal(strict, 9)`:                       "error: at most 38 digits",
		`decimal(1e300, 0)`:                        "error: at most 38 digits",
		`decimal(type, 2)`:                         "error: not a number",
	})
}

func TestDecimalAgreesWithFractions(t *testing.T) {
	random := rand.New(rand.NewPCG(11, 12))
	var rows [][]batch.Value
	for range 4000 {
		digits := randomDecimal(random) + pick(random, []string{"", "", "5", "4999999999999999999", "5000000000000000001", "e-2"})
		float, _ := strconv.ParseFloat(digits, 64)
		v := pick(random, []batch.Value{numeral(digits), batch.OfText(digits), batch.OfFloat(float)})
		rows = append(rows, []batch.Value{v})
	}
	table := tableOf(header("a"), rows...)
	for _, decimals := range []int{0, 1, 2, 5, 9, 18, 19} {
		for i, got := range outcomes(bind(t, "decimal(a, "+strconv.Itoa(decimals)+")"), table, table.Rows) {
			want := ratOf(ratOf(rows[i][0].String()).FloatString(decimals)).FloatString(decimals) // twice, for a negative zero
			if got != want {
				t.Fatalf("decimal(%s, %d) is %s, want %s", rows[i][0], decimals, got, want)
			}
		}
	}
}
