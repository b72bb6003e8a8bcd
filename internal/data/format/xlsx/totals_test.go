package xlsx_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/millrace/millrace/internal/data/format"
	"github.com/millrace/millrace/internal/testutil/check"
)

func TestTotalsWithNoStoredResultAreABadRow(t *testing.T) {
	sheet := grid("region|price", "n|10.5", "s|20", "Total|<c><f>SUM(B2:B3)</f></c>")
	got, err := read(t, sheet, options{})
	check.OK(t, err)
	wantEach(t, "rows", got.rows, `"n"`, `"s"`)
	wantEach(t, "bad rows", got.bad, "4 this looks like a row of totals")

	got, err = read(t, sheet, options{SkipFooter: new(0)})
	check.OK(t, err)
	wantEach(t, "rows", got.rows, `"n"`, `"s"`, `"Total"`)
}

func TestASubtotalIsARowWithAWarning(t *testing.T) {
	sheet := grid("region|price", "n|10.5", "Subtotal|10.5", "s|20", "e|7", "w|1", "Suburb|3")
	got, err := read(t, sheet, options{})
	check.OK(t, err)
	wantEach(t, "rows", got.rows, `"n"`, `"Subtotal"`, `"s"`, `"e"`, `"w"`, `"Suburb"`)
	wantEach(t, "warnings", got.warnings, `:3: column "region" marks this row as a subtotal`)

	got, err = read(t, sheet, options{SkipFooter: new(0)})
	check.OK(t, err)
	wantEach(t, "warnings", got.warnings)
}

func TestEachWorkbookSettlesItsOwnOrderOfDates(t *testing.T) {
	dir := t.TempDir()
	check.OK(t, os.WriteFile(filepath.Join(dir, "a.xlsx"), zipped(grid("id|d", "1|14/03/2026")), 0o600))
	check.OK(t, os.WriteFile(filepath.Join(dir, "b.xlsx"), zipped(grid("id|d", "2|03/04/2026", "3|03/25/2026")), 0o600))
	got, err := readFile(t, filepath.Join(dir, "*.xlsx"), options{Types: map[string]format.Type{"d": format.Date}})
	check.OK(t, err)
	wantEach(t, "rows", got.rows, "2026-03-14", "2026-03-04", "2026-03-25")
}
