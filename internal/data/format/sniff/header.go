package sniff

import (
	"slices"
	"strings"
)

// Header returns the index of the header: the first record, unless those
// before a later one are plainly a title or notes on the export.
func Header(records []Record) int {
	const mostTitles = 30
	for h := 1; h < min(len(records), mostTitles); h++ {
		header, fitting := records[h], countFitting(records, h)
		names := header.Filled()
		if !header.couldBeHeader() || 2*names <= header.Width() || 2*fitting <= len(records)-h ||
			!header.AfterBlank && fitting <= min(h, 2) {
			continue
		}
		// Notes as wide as a narrow table are known by the blank line below them.
		startsWithNote := records[0].Filled() == 1 && records[0].Cells[0] != "" || !records[0].couldBeHeader()
		setApart := header.AfterBlank && names > 1 && startsWithNote
		isTitle := func(r Record) bool {
			n := r.Filled()
			return n < names && (2*n <= names || !r.couldBeHeader() || header.AfterBlank && len(r.Cells) < names) ||
				n <= 2 && setApart
		}
		if !slices.ContainsFunc(records[:h], func(r Record) bool { return !isTitle(r) }) {
			return h
		}
	}
	return 0
}

func countFitting(records []Record, header int) int {
	n := 0
	for _, r := range records[header:] {
		if r.fitsUnder(records[header]) {
			n++
		}
	}
	return n
}

// UnitColumn returns a column in which the first row holds a unit above numbers, or -1.
func UnitColumn(rows []Record) int {
	if len(rows) < 2 || slices.ContainsFunc(rows[0].Cells, looksNumeric) {
		return -1
	}
	found, units, words := -1, 0, 0
	for i, cell := range rows[0].Cells {
		numbers, others := 0, 0
		for _, r := range rows[1:] {
			if looksNumeric(r.Cell(i)) {
				numbers++
			} else if !MeansNothing(r.Cell(i)) {
				others++
			}
		}
		switch {
		case MeansNothing(cell):
		case numbers > 0 && others == 0 && len(cell) < 24 && !strings.ContainsAny(cell[:1], "0123456789"):
			units++
			if found < 0 {
				found = i
			}
		case !strings.ContainsAny(cell[:1], "(["):
			words++
		}
	}
	if units < 2 && words > 0 {
		return -1
	}
	return found
}

// Delimiter returns the separator under which most records fit the header. Split gives the first records for one.
func Delimiter(split func(delimiter byte) []Record) byte {
	best, bestScore := byte(','), []int{0}
	// The comma is last and so loses a tie, as it is the one that also turns up inside cells.
	for _, delimiter := range []byte("\t;|,") {
		records := split(delimiter)
		if len(records) == 0 || len(records[0].Cells) > 1 && records[0].Width() == 1 && len(records) == 1 {
			continue
		}
		h := Header(records)
		score := []int{countFitting(records, h) + 1, len(records[h].Cells)}
		if len(records[h].Cells) > 1 && slices.Compare(score, bestScore) > 0 {
			best, bestScore = delimiter, score
		}
	}
	return best
}
