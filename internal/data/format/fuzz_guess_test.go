package format_test

import (
	"encoding/csv"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/millrace/millrace/internal/data/format"
	csvformat "github.com/millrace/millrace/internal/data/format/csv"
	"github.com/millrace/millrace/internal/testutil/check"
)

// With its layout left to be guessed, a table that encoding/csv has written gives its cells again, or the user is warned.
func FuzzCSVGuesses(f *testing.F) {
	f.Add("apple~red~pear~green", uint8(0))
	f.Add("a;b~1,5~c;d~2,5~'e~f'", uint8(1))
	f.Add("say \"hi\"~two\nlines~back\\~\\\"", uint8(6))
	f.Add("Total~~#~ é|", uint8(3))
	f.Fuzz(func(t *testing.T, cells string, style uint8) {
		if !utf8.ValidString(cells) || strings.ContainsAny(cells, "\r\x00") {
			return
		}
		want := [][]string{{"id", "name", "note"}}
		for rest := strings.Split(cells, "~"); len(rest) >= 2; rest = rest[2:] {
			want = append(want, []string{strconv.Itoa(len(want)), rest[0], rest[1]})
		}
		var text strings.Builder
		writer := csv.NewWriter(&text)
		writer.Comma, writer.UseCRLF = rune(",;\t|"[style%4]), style&4 != 0
		check.OK(t, writer.WriteAll(want))

		warned := false
		got := readAll(t, csvformat.Format, text.String(), format.ReadOptions{
			KeepSpaces: true, AllTypes: format.String, Notify: func(_ string, warning bool) { warned = warned || warning },
		})
		if warned || got.err != nil || len(got.bad) > 0 {
			return
		}
		if len(got.rows) != len(want)-1 {
			t.Fatalf("%q silently gives %v", &text, got.json)
		}
		for i, row := range got.rows {
			for j, cell := range want[i+1] {
				if len(row) != 3 || strings.ReplaceAll(row[j].S, "\r\n", "\n") != cell {
					t.Fatalf("%q silently gives %v", &text, got.json)
				}
			}
		}
	})
}

var shortNumber = regexp.MustCompile(`^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?$`)

// A cell of a declared column, with either decimal mark, is a bad row or has the value that math/big finds.
func FuzzDeclaredNumbers(f *testing.F) {
	for i, seed := range []string{"12", "1.234,50", "-0.50", "3.000", "1e3", "1,234.5", "9223372036854775808", "5.", "-.0", "+07"} {
		f.Add(seed, uint8(i))
	}
	f.Fuzz(func(t *testing.T, cell string, style uint8) {
		if len(cell) > 100 || strings.Trim(cell, "0123456789+-.,eE") != "" || cell == "" {
			return
		}
		name := []format.Type{"int", "decimal", "decimal(12,2)", "decimal(38,0)"}[style%4]
		opts := format.ReadOptions{
			Delimiter: ';', Decimal: '.', Thousands: ",", Header: new(true), SkipRows: new(0), SkipAfterHeader: new(0), SkipFooter: new(0),
			Types: map[string]format.Type{"n": name},
		}
		if style&4 != 0 {
			opts.Decimal, opts.Thousands = ',', "."
		}
		got := readAll(t, csvformat.Format, "n;id\n"+cell+";1\n", opts)
		check.OK(t, got.err)
		usual := strings.NewReplacer(opts.Thousands, "", string(opts.Decimal), ".").Replace(cell)
		if len(got.rows) == 0 {
			if _, err := strconv.ParseInt(cell, 10, 32); err == nil || len(got.bad) != 1 {
				t.Fatalf("%q as %s gives %v", cell, name, &got)
			}
			return
		}
		if !shortNumber.MatchString(usual) {
			if _, err := strconv.ParseFloat(usual, 64); err != nil {
				t.Fatalf("%q as %s is taken for %v", cell, name, got.json)
			}
			return
		}
		want, _ := new(big.Rat).SetString(usual)
		if value, ok := new(big.Rat).SetString(got.rows[0][0].String()); !ok || value.Cmp(want) != 0 {
			t.Fatalf("%q as %s is %v", cell, name, got.json)
		}
	})
}
