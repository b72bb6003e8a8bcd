package xlsx_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/format"
	"github.com/millrace/millrace/internal/data/format/xlsx"
	"github.com/millrace/millrace/internal/data/storage"
	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/stream"
)

func tableOf(names []string, rows ...[]batch.Value) (table *batch.Table) {
	var builder batch.Builder
	shape := &batch.Shape{Names: names}
	for _, values := range rows {
		builder.Copy(&batch.Row{Shape: shape, Values: values})
	}
	check.MustOK(builder.Each(new(batch.Scratch), false, func(t *batch.Table) error { table = t; return nil }))
	return table
}

func create(t testing.TB, encoder format.Encoder) (*format.Output, string) {
	path := filepath.Join(t.TempDir(), "out.xlsx")
	out := check.Must(format.Create(t.Context(), xlsx.Format, storage.Target{Path: path}, format.WriteOptions{}, stream.Resume{}))
	t.Cleanup(func() { out.Close() })
	out.Header = encoder.Header()
	return out, path
}

func write(t testing.TB, opts format.WriteOptions, table *batch.Table) (string, []batch.Failure) {
	encoder := xlsx.Format.NewEncoder(table.Shape.Names, opts)
	out, path := create(t, encoder)
	data, failures := encoder.Append(nil, table)
	check.OK(t, out.WriteRows(data))
	check.Must(out.Prepare(t.Context(), true))
	check.OK(t, out.Commit(t.Context()))
	return path, failures
}

func TestExcelizeReadsWhatWeWrite(t *testing.T) {
	const number, words, truth = excelize.CellTypeUnset, excelize.CellTypeInlineString, excelize.CellTypeBool
	cases := []struct {
		kind        batch.Kind
		text        string
		stored      excelize.CellType
		shown, warn string
	}{
		{kind: batch.Numeral, text: "54.3", stored: number},
		{kind: batch.Int, text: "-123456789012345", stored: number},
		{kind: batch.Int, text: "1234567890123456", stored: words},
		{kind: batch.Numeral, text: "1000000000000000000", stored: words},
		{kind: batch.Numeral, text: "1234567890123.456", stored: words},
		{kind: batch.Strict, text: "0.1234567890123456", stored: words},
		{kind: batch.Numeral, text: "0.12345678901234567890", stored: words},
		{kind: batch.Numeral, text: "0.30000000000000004", stored: number, shown: "0.3"},
		{kind: batch.Float, text: "0.30000000000000004", stored: number, shown: "0.3"},
		{kind: batch.Numeral, text: "1e400", stored: words},
		{kind: batch.Numeral, text: "1e-400", stored: words},
		{kind: batch.Numeral, text: "007", stored: words},
		{kind: batch.Scaled, text: "1.50", stored: number},
		{kind: batch.Numeral, text: "54.30", stored: number},
		{kind: batch.Text, text: "12", stored: words},
		{kind: batch.Text, text: `=HYPERLINK("x")`, stored: words},
		{kind: batch.Text, text: " <a>&\r\n\x00\x1b_x0041_ ", stored: words},
		{kind: batch.Nested, text: `{"a":[1]}`, stored: words},
		{kind: batch.Bool, text: "true", stored: truth, shown: "TRUE"},
		{kind: batch.Time, text: "2026-03-04", stored: number},
		{kind: batch.Time, text: "1900-03-01", stored: number},
		{kind: batch.Time, text: "2026-03-04T00:00:00Z", stored: number, shown: "2026-03-04 00:00:00"},
		{kind: batch.Time, text: "2026-03-04T13:05:07+02:00", stored: number, shown: "2026-03-04 11:05:07", warn: "in UTC"},
		{kind: batch.Time, text: "2026-03-04T13:05:07.000999", stored: number, shown: "2026-03-04 13:05:07", warn: "finer"},
		{kind: batch.Time, text: "1900-02-28", stored: words, warn: "before 1 March 1900"},
		{kind: batch.Span, text: "36h0m5s", stored: number, shown: "36:00:05"},
	}
	var rows [][]batch.Value
	var warnings, wantWarnings []string
	for _, c := range cases {
		rows = append(rows, []batch.Value{{Kind: c.kind, S: c.text}})
	}
	path, _ := write(t, format.WriteOptions{Sheet: "P&L", Warn: func(text string) { warnings = append(warnings, text) }},
		tableOf([]string{"a"}, rows...))
	f := check.Must(excelize.OpenFile(path))
	for i, c := range cases {
		cell := fmt.Sprint("A", i+2)
		if c.shown == "" {
			c.shown = c.text
		}
		shown, stored := check.Must(f.GetCellValue("P&L", cell)), check.Must(f.GetCellType("P&L", cell))
		if shown != c.shown || stored != c.stored || check.Must(f.GetCellFormula("P&L", cell)) != "" {
			t.Errorf("%q shows as %q, and has the type %d", c.text, shown, stored)
		}
		if c.warn != "" {
			wantWarnings = append(wantWarnings, c.warn)
		}
	}
	wantEach(t, "warnings", warnings, wantWarnings...)
}

func TestSheetIsFitToLookAt(t *testing.T) {
	types := []*batch.Type{{Class: batch.TimeOfDayClass}}
	path, _ := write(t, format.WriteOptions{Types: types}, tableOf([]string{"at", "a rather long name", "wide", "long"},
		[]batch.Value{batch.OfText("12:00:00"), {}, batch.OfText("東京都千代田区丸の内"), batch.OfText(strings.Repeat("x", 500))}))
	f := check.Must(excelize.OpenFile(path))
	var widths []float64
	for _, column := range "ABCD" {
		widths = append(widths, check.Must(f.GetColWidth("Sheet1", string(column))))
	}
	font := check.Must(f.GetStyle(check.Must(f.GetCellStyle("Sheet1", "D1")))).Font
	panes, noon := check.Must(f.GetPanes("Sheet1")), check.Must(f.GetCellValue("Sheet1", "A2", excelize.Options{RawCellValue: true}))
	if !slices.Equal(widths, []float64{10, 21, 22, 62}) || !font.Bold || !panes.Freeze || panes.YSplit != 1 || noon != "0.5" {
		t.Errorf("got the widths %v, the font %+v, the panes %+v and %s for noon", widths, font, panes, noon)
	}
}

// There are enough rows for several pieces to be compressed apart.
func TestAnyTextComesBack(t *testing.T) {
	pieces := []string{"_x", "000D", "_", "\x00", "\x1f", "\r", "\n", "\t", " ", "\uffff", "\u0085", "😀", "&", "]]>", `"`, `\`, ",", "#"}
	random := rand.New(rand.NewPCG(7, 8))
	rows := make([][]batch.Value, 30_000)
	for i := range rows {
		rows[i] = make([]batch.Value, 2)
		for range random.IntN(8) { // some rows stay all null
			column := random.IntN(2)
			rows[i][column] = batch.OfText(rows[i][column].S + pieces[random.IntN(len(pieces))])
		}
	}
	path, _ := write(t, format.WriteOptions{}, tableOf([]string{"a", "b"}, rows...))
	got := check.Must(readFile(t, path, options{SkipRows: new(0), Header: new(true), SkipFooter: new(0)}))
	if len(got.values) != len(rows) {
		t.Fatalf("got %d rows", len(got.values))
	}
	for i, want := range rows {
		if got.values[i][0].S != want[0].S || got.values[i][1].S != want[1].S {
			t.Fatalf("row %d is %q, want %q", i, got.values[i], want)
		}
	}
}

func TestTimesComeBackToTheMillisecond(t *testing.T) {
	random := rand.New(rand.NewPCG(9, 10))
	var rows [][]batch.Value
	for range 2000 {
		at := time.UnixMilli(random.Int64N(255e12) - 2e12).UTC()
		span := time.Duration(random.Int64N(2e9)-1e9) * time.Millisecond
		rows = append(rows, []batch.Value{batch.OfTime(at), batch.OfSpan(span)})
	}
	path, _ := write(t, format.WriteOptions{}, tableOf([]string{"at", "span"}, rows...))
	got := check.Must(readFile(t, path, options{})).values
	for i, want := range rows {
		if got[i][0].S+"Z" != want[0].String() || got[i][1].S != want[1].String() {
			t.Fatalf("got %v, want %v", got[i], want)
		}
	}
}

func TestCellThatNoSheetHolds(t *testing.T) {
	var rows [][]batch.Value
	for _, text := range []string{strings.Repeat("x", 32768), strings.Repeat("é", 32767), strings.Repeat("😀", 16384), "\xff"} {
		rows = append(rows, []batch.Value{batch.OfInt(int64(len(rows))), batch.OfText(text)})
	}
	path, failures := write(t, format.WriteOptions{}, tableOf([]string{"n", "note"}, rows...))
	var reasons []string
	for _, failure := range failures {
		reasons = append(reasons, fmt.Sprint(failure.Row, " ", failure.Err))
	}
	wantEach(t, "failures", reasons, `0 column "note" holds 32768 characters`, `2 column "note" holds 32768`, "not UTF-8")
	wantEach(t, "rows", check.Must(readFile(t, path, options{})).rows, `2 {"n":1,"note":"éé`)
}

func TestTooMuchForASheetIsRefusedAsItComes(t *testing.T) {
	table := tableOf([]string{"a"}, slices.Repeat([][]batch.Value{{batch.OfInt(1)}}, 1023)...)
	encoder := xlsx.Format.NewEncoder(table.Shape.Names, format.WriteOptions{})
	out, _ := create(t, encoder)
	data, _ := encoder.Append(nil, table)
	check.OK(t, out.WriteRows(bytes.Repeat(data, 1025))) // 1,048,575 rows
	data, _ = encoder.Append(nil, tableOf(table.Shape.Names, []batch.Value{batch.OfInt(1)}))
	check.Error(t, out.WriteRows(data), `more rows than the 1048575 that the sheet "Sheet1" holds`)

	out, _ = create(t, xlsx.Format.NewEncoder(make([]string, 16385), format.WriteOptions{}))
	check.Error(t, out.WriteRows(data), "16385 columns, and a sheet holds at most 16384")
}

func TestCellsAllocateNothing(t *testing.T) {
	row := []batch.Value{batch.OfText("a_é"), batch.OfInt(7), {Kind: batch.Numeral, S: "0.30000000000000004"},
		batch.Spelt(batch.Time, "2026-03-04"), batch.OfBool(true)}
	allocations := func(rows int) float64 {
		table := tableOf(strings.Split("abcde", ""), slices.Repeat([][]batch.Value{row}, rows)...)
		return testing.AllocsPerRun(1, func() {
			path, _ := write(t, format.WriteOptions{}, table)
			check.Must(format.Open(t.Context(), xlsx.Format, path, options{})).Close() // which reads them all
		})
	}
	if more := allocations(15_000) - allocations(5000); more > 1000 {
		t.Errorf("10,000 more rows took %v more allocations", more)
	}
}
