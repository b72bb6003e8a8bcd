// Package sniff guesses what a file does not say: its encoding, its separator, and
// which rows are a title, the header, units or totals. It reads nothing and tells
// the user nothing; its caller names the option that overrides each guess.
package sniff

import (
	"cmp"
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
		if looksNumeric(cell) && !isYear(cell) {
			return cell, true
		}
	}
	return "", false
}

func (r Record) fitsUnder(header Record) bool {
	return !r.Faulty && (len(r.Cells) == len(header.Cells) || len(r.Cells) >= header.Width() && r.Width() <= header.Width())
}

// repeats reports whether a record is the header again, as in files that were joined.
func (r Record) repeats(header Record) bool {
	return r.Filled() > 1 && slices.Equal(r.Cells[1:], header.Cells[1:]) && strings.HasSuffix(r.Cells[0], header.Cells[0]) &&
		!slices.ContainsFunc(r.Cells, isValue)
}

func (r Record) numbers() []string {
	return slices.DeleteFunc(slices.Clone(r.Cells), func(cell string) bool { return !looksNumeric(cell) })
}

// lead returns the first cell that is not empty.
func (r Record) lead() string { return cmp.Or(r.Cells...) }

// IsComment reports whether a record starts as comments do. A lone # is the name of a column.
func (r Record) IsComment() bool {
	first := r.Cell(0)
	return strings.HasPrefix(first, "#") && (len(first) > 1 || len(r.Cells) == 1) || strings.HasPrefix(first, "//")
}

// isLabelled reports whether a record starts like "Source: " or "Account:".
func (r Record) isLabelled() bool {
	return strings.HasSuffix(r.lead(), ":") || strings.Contains(r.lead(), ": ")
}

// isProse reports whether a record starts like a sentence, a labelled note, a comment or a fence of Markdown.
func (r Record) isProse() bool {
	return r.IsComment() || r.isLabelled() || strings.HasPrefix(r.lead(), "```") ||
		strings.Count(r.lead(), " ") >= 2 && !isValue(r.lead())
}

// IsNote reports whether a record reads as a remark, and not as some cells of a row.
func (r Record) IsNote() bool {
	return r.IsComment() || r.isLabelled() && !slices.ContainsFunc(r.Cells[1:], looksNumeric) || r.isProse() && r.Filled() == 1
}
