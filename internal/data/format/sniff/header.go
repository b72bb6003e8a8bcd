package format

import (
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/data/batch"
)

// A record is a CSV record kept for a closer look.
type record struct {
	cells      []string
	start, end int
	line       int64
	afterBlank bool
	faulty     bool
}

// records returns up to limit records that are not blank.
func (d dialect) records(data []byte, line int64, limit int) []record {
	s := csvScanner{dialect: d}
	s.reset(data, line)
	var records []record
	afterBlank := false
	for len(records) < limit && s.next() {
		if s.blank() {
			afterBlank = true
			continue
		}
		r := record{start: s.start, end: s.pos, line: s.line, afterBlank: afterBlank, faulty: s.fault != noFault}
		for _, cell := range s.cells {
			r.cells = append(r.cells, strings.Clone(strings.TrimSpace(cell.S)))
		}
		records, afterBlank = append(records, r), false
	}
	return records
}

func (r record) filled() int {
	n := 0
	for _, cell := range r.cells {
		if cell != "" {
			n++
		}
	}
	return n
}

// width leaves out empty cells at the end.
func (r record) width() int {
	n := len(r.cells)
	for n > 0 && r.cells[n-1] == "" {
		n--
	}
	return n
}

func (r record) cell(i int) string {
	if i < len(r.cells) {
		return r.cells[i]
	}
	return ""
}

// number returns a cell that is a number and not a year, as column names seldom are.
func (r record) number() (string, bool) {
	for _, cell := range r.cells {
		isYear := len(cell) == 4 && cell >= "1800" && cell <= "2199" && strings.Trim(cell, "0123456789") == ""
		if looksNumeric(cell) && !isYear {
			return cell, true
		}
	}
	return "", false
}

func (r record) couldBeHeader() bool {
	_, hasNumber := r.number()
	return !hasNumber && !r.faulty && !slices.ContainsFunc(r.cells, looksLikeDate)
}

func (r record) fitsUnder(header record) bool {
	return !r.faulty && (len(r.cells) == len(header.cells) || len(r.cells) >= header.width() && r.width() <= header.width())
}

func looksNumeric(cell string) bool {
	cell = withPoint(cell)
	return batch.IsNumeral(cell) || batch.IsPadded(cell)
}

func withPoint(cell string) string { return strings.Replace(cell, ",", ".", 1) }

func looksLikeDate(cell string) bool {
	if len(cell) < 8 || len(cell) > 40 || looksNumeric(cell) {
		return false
	}
	if _, _, err := batch.ParseTime(cell, batch.DayFirst); err == nil {
		return true
	}
	_, _, err := batch.ParseTime(cell, batch.MonthFirst)
	return err == nil
}

// findHeader returns the index of the header: the first record, unless those
// before a later one are plainly a title or notes on the export.
func findHeader(records []record) int {
	const mostTitles = 30
	for h := 1; h < min(len(records), mostTitles); h++ {
		header, fitting := records[h], countFitting(records, h)
		names := header.filled()
		if !header.couldBeHeader() || 2*names <= header.width() || 2*fitting <= len(records)-h ||
			!header.afterBlank && fitting <= min(h, 2) {
			continue
		}
		// Notes as wide as a narrow table are known by the blank line below them.
		setApart := header.afterBlank && names > 1 && (records[0].filled() == 1 && records[0].cells[0] != "" || !records[0].couldBeHeader())
		isTitle := func(r record) bool {
			n := r.filled()
			return n < names && (2*n <= names || !r.couldBeHeader() || header.afterBlank && len(r.cells) < names) || n <= 2 && setApart
		}
		if !slices.ContainsFunc(records[:h], func(r record) bool { return !isTitle(r) }) {
			return h
		}
	}
	return 0
}

func countFitting(records []record, header int) int {
	n := 0
	for _, r := range records[header:] {
		if r.fitsUnder(records[header]) {
			n++
		}
	}
	return n
}

const guessRecords = 100

// guessDelimiter returns the separator under which most records fit the header.
func guessDelimiter(d dialect, head []byte) byte {
	best, bestScore := byte(','), []int{0}
	// The comma is last and so loses a tie, as it is the one that also turns up inside cells.
	for _, d.delimiter = range []byte("\t;|,") {
		records := d.records(head, 1, guessRecords)
		if len(records) == 0 || len(records[0].cells) > 1 && records[0].width() == 1 && len(records) == 1 {
			continue
		}
		h := findHeader(records)
		score := []int{countFitting(records, h) + 1, len(records[h].cells)}
		if len(records[h].cells) > 1 && slices.Compare(score, bestScore) > 0 {
			best, bestScore = d.delimiter, score
		}
	}
	return best
}

func meansNothing(cell string) bool {
	switch strings.ToLower(cell) {
	case "", "-", "--", "–", "—", ".", "?", "n/a", "n.a.", "#n/a", "na", "nan", "null", "none", "nil", `\n`, "unknown", "missing":
		return true
	}
	return false
}

// unitColumn returns a column in which the first row holds a unit above numbers, or -1.
func unitColumn(rows []record) int {
	if len(rows) < 2 || slices.ContainsFunc(rows[0].cells, looksNumeric) {
		return -1
	}
	found, units, words := -1, 0, 0
	for i, cell := range rows[0].cells {
		numbers, others := 0, 0
		for _, r := range rows[1:] {
			if looksNumeric(r.cell(i)) {
				numbers++
			} else if !meansNothing(r.cell(i)) {
				others++
			}
		}
		switch {
		case meansNothing(cell):
		case numbers > 0 && others == 0 && len(cell) < 24 && !strings.ContainsAny(cell[:1], "0123456789"):
			if units++; found < 0 {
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
