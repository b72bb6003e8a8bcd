// Package sniff guesses what a file does not say: its encoding, its separator, and
// which rows are a title, the header, units or totals. It reads nothing and tells
// the user nothing; its caller names the option that overrides each guess.
package sniff

import (
	"slices"
	"strings"
)

// A Record is a row of a table that is not blank, kept for a closer look.
type Record struct {
	Cells      []string // without their outer spaces
	Start, End int      // offsets in the text that it came from
	Line       int64
	AfterBlank bool
	Faulty     bool // its quotes do not pair up
}

// Filled returns the number of cells that are not empty.
func (r Record) Filled() int {
	n := 0
	for _, cell := range r.Cells {
		if cell != "" {
			n++
		}
	}
	return n
}

// Width returns the number of cells. It leaves out empty cells at the end.
func (r Record) Width() int {
	n := len(r.Cells)
	for n > 0 && r.Cells[n-1] == "" {
		n--
	}
	return n
}

// Cell returns a cell, or "" past the last.
func (r Record) Cell(i int) string {
	if i < len(r.Cells) {
		return r.Cells[i]
	}
	return ""
}

// Number returns a cell that is a number and not a year, as column names seldom are.
func (r Record) Number() (string, bool) {
	for _, cell := range r.Cells {
		isYear := len(cell) == 4 && cell >= "1800" && cell <= "2199" && strings.Trim(cell, "0123456789") == ""
		if looksNumeric(cell) && !isYear {
			return cell, true
		}
	}
	return "", false
}

func (r Record) couldBeHeader() bool {
	_, hasNumber := r.Number()
	return !hasNumber && !r.Faulty && !slices.ContainsFunc(r.Cells, LooksLikeDate)
}

func (r Record) fitsUnder(header Record) bool {
	return !r.Faulty && (len(r.Cells) == len(header.Cells) || len(r.Cells) >= header.Width() && r.Width() <= header.Width())
}
