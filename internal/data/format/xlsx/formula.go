package xlsx

import (
	"strings"

	"github.com/millrace/millrace/internal/data/batch"
)

// checkFormula warns of totals, and of a formula that has never been worked out, as libraries leave them.
func (u *unpacker) checkFormula() {
	const cure = "open the workbook in a spreadsheet, recalculate and save it"
	if !u.warnedOfTotals && u.file.Options.SkipFooter == nil && u.addsUpItsColumn() {
		u.warnOnce(&u.warnedOfTotals, "cell %s adds up the cells above it, so its row may be one of totals; "+
			"leave it out with a filter or, at the end of the table, with %s (%s says that it is data)",
			skipFooter(1), skipFooter(0))
	}
	switch c := &u.cell; {
	case !c.hasValue:
		u.warnOnce(&u.warnedOfFormula, "cell %s holds a formula with no stored result, and such cells are read as null; "+cure)
	case u.uncalculated && c.kind == numberCell && string(c.value) == "0":
		u.warnOnce(&u.warnedOfFormula, "the formula in cell %s has the stored result 0, which may be only a placeholder, "+
			"as the workbook is marked as not calculated; "+cure)
	}
}

// addsUpItsColumn reports whether the formula of u.cell is like SUM(C2:C9) in C10, or that of a table's row of totals.
func (u *unpacker) addsUpItsColumn() bool {
	function, arguments, _ := strings.Cut(batch.View(u.cell.formula), "(")
	if function == "SUBTOTAL" {
		_, arguments, _ = strings.Cut(arguments, ",")
	} else if function != "SUM" {
		return false
	}
	if strings.HasSuffix(arguments, "])") {
		return function == "SUBTOTAL" && !strings.Contains(arguments, "#This Row")
	}
	first, last, _ := strings.Cut(strings.ReplaceAll(strings.TrimSuffix(arguments, ")"), "$", ""), ":")
	left, _, _ := parseCellName(first)
	right, bottom, ok := parseCellName(last)
	return ok && left == u.cell.column && right == left && bottom < u.row.number
}
