package format_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/format"
	csvformat "github.com/millrace/millrace/internal/data/format/csv"
	jsonformat "github.com/millrace/millrace/internal/data/format/json"
	"github.com/millrace/millrace/internal/testutil/check"
)

func TestDeclaredTypes(t *testing.T) {
	const long = "12345678901234567890.123456789012345678"
	for _, c := range []struct {
		as              format.Type
		thousands, cell string
		kind            batch.Kind
		want            string // as JSON, or part of the reason
	}{
		{as: "int", cell: " 007 ", kind: batch.Int, want: "7"},
		{as: "int", cell: "9007199254740993.0", kind: batch.Int, want: "9007199254740993"},
		{as: "int", cell: "1e3", kind: batch.Int, want: "1000"},
		{as: "int", thousands: " ", cell: "1\u00a0234\u202f567", kind: batch.Int, want: "1234567"},
		{as: "int", cell: "1.5", want: `column "v" holds "1.5", which is not a whole number that fits in 64 bits`},
		{as: "int", cell: "9223372036854775808", want: "not a whole number"},
		{as: "float", cell: "1.10", kind: batch.Float, want: "1.10"},
		{as: "float", cell: "x", want: "not a number"},
		{as: "bool", cell: "YES", kind: batch.Bool, want: "true"},
		{as: "date", cell: "2026-03-04 05:06:07+01:00", kind: batch.Time, want: `"2026-03-04T05:06:07+01:00"`},
		{as: "date", cell: "14/03/26", kind: batch.Time, want: `"2026-03-14"`},
		{as: "date", cell: "2026-02-30", want: "not a date"},
		{as: "decimal", cell: long, kind: batch.Strict, want: long},
		{as: "decimal", cell: "1e-12", kind: batch.Strict, want: "0.000000000001"},
		{as: "decimal", thousands: ".", cell: "1.234,000000000001", kind: batch.Strict, want: "1234.000000000001"},
		{as: "decimal", thousands: ",", cell: "1,23.4", want: "marks of this file"},
		{as: "decimal", cell: long + "9", want: "not a number of at most 38 digits"},
		{as: "decimal(5,2)", cell: "1.5", kind: batch.Scaled, want: "1.50"},
		{as: "decimal(5,2)", cell: "-999", kind: batch.Scaled, want: "-999.00"},
		{as: "decimal(5,2)", cell: "-.500", kind: batch.Scaled, want: "-0.50"},
		{as: "decimal(2,2)", cell: "0", kind: batch.Scaled, want: "0.00"},
		{as: "decimal(3,0)", cell: "12.00", kind: batch.Scaled, want: "12"},
		{as: "decimal(5,2)", cell: "1.005", want: "not a number that fits decimal(5,2) without rounding"},
		{as: "decimal(5,2)", cell: "1000", want: "fits decimal(5,2)"},
		{as: "decimal(5,2)", cell: "n/a", want: "null"},
		{as: "bytes", cell: "aGVs\nbG8=", kind: batch.Bytes, want: `"aGVsbG8="`},
		{as: "bytes", cell: "hello!", want: "not base64"},
		{as: "bytes", cell: "n/a", want: "null"},
		{as: "json", cell: `{"b": [1.0, "x y"], "a": null}`, kind: batch.Nested, want: `{"b":[1.0,"x y"],"a":null}`},
		{as: "json", cell: `"a\tb"`, kind: batch.Text, want: `"a\tb"`},
		{as: "json", cell: "false", kind: batch.Bool, want: "false"},
		{as: "json", cell: `{"a":1} x`, want: "not JSON"},
		{as: "json", cell: "n/a", want: "null"},
	} {
		for kind, content := range map[*format.Format]string{
			csvformat.Format: "id,v\n1,\"" + strings.ReplaceAll(c.cell, `"`, `""`) + "\"\n",
			jsonformat.Lines: `{"id":1,"v":` + string(check.Must(json.Marshal(c.cell))) + "}\n",
		} {
			got := readAll(t, kind, content, format.ReadOptions{
				Types: map[string]format.Type{"V": c.as}, Thousands: c.thousands, NullValues: []string{"n/a"},
			})
			isRow := len(got.rows) == 1 && got.json[0] == `{"id":1,"v":`+c.want+"}" && got.rows[0][1].Kind == c.kind
			isBad := c.kind == batch.Null && len(got.bad) == 1 && strings.Contains(got.bad[0].Reason, c.want)
			if !isRow && !isBad {
				t.Errorf("%q as %s in %s gives %s", c.cell, c.as, kind.Name, &got)
			}
		}
	}
}

func TestDecimalCommasAreFoundInADecimalColumn(t *testing.T) {
	got := readAll(t, csvformat.Format, "id;v\n1;2,5\n", format.ReadOptions{AllTypes: "decimal(4,2)"})
	if want := []string{`{"id":1.00,"v":2.50}`}; !slices.Equal(got.json, want) {
		t.Errorf("got %s", &got)
	}
}

func TestAnAbsentKeyIsNotConverted(t *testing.T) {
	const content = `{"s":null,"d":"4 Mar 2026"}` + "\n{}\n" + `{"d":"x"}` + "\nnonsense\n" + `{"n":1.5,"s":true}`
	opts := format.ReadOptions{Types: map[string]format.Type{"s": "string", "d": "date", "n": "decimal(3,2)"}}
	got := readAll(t, jsonformat.Lines, content, opts)
	want := []string{`{"s":"","d":"2026-03-04"}`, `{}`, `{"n":1.50,"s":"true"}`}
	if !slices.Equal(got.json, want) || !slices.Equal(got.order, []int64{1, 2, 3, 4, 5}) ||
		got.bad[0].Text != `{"d":"x"}` {
		t.Errorf("got %s", &got)
	}
}

func TestSizedDecimals(t *testing.T) {
	for text, want := range map[string]format.Type{
		"decimal(12,2)": "decimal(12,2)", "decimal (12, 2)": "decimal(12,2)", "decimal(38)": "decimal(38,0)",
		"decimal(12": "", "decimal(0,0)": "", "decimal(2,3)": "", "decimal(39,2)": "",
	} {
		if got, err := format.ParseSizedDecimal(text); got != want || (err == nil) != (want != "") {
			t.Errorf("%s gives %q, %v", text, got, err)
		}
	}
}
