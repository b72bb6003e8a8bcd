package sniff

import (
	"slices"
	"strings"
)

// Header returns the index of the record with which the table starts: the first, unless those
// before a later one are plainly a title or notes on the export. [FirstRow] tells whether it holds names.
func Header(records []Record) int {
	at, _ := findStart(records)
	return at
}

// findStart also reports whether more than the number of cells sets the notes apart.
func findStart(records []Record) (at int, sure bool) {
	const mostTitles = 40 // comments apart
	for h, titles := 1, 0; h < len(records) && titles < mostTitles; h++ {
		titles += count(!records[h-1].IsComment())
		s := start{above: records[:h], table: records[h:], first: records[h]}
		if !s.isPossible() {
			continue
		}
		isDoubleSpaced := len(s.table) > 2 && s.table[1].AfterBlank && s.table[2].AfterBlank
		s.standsOut, s.setApart = standsOut(s.table), s.first.AfterBlank && !isDoubleSpaced
		if s.isLikely() {
			return h, s.standsOut || s.setApart || records[0].isProse()
		}
	}
	return 0, true
}

// A start is a place at which the table may begin.
type start struct {
	above, table []Record
	first        Record // of the table
	// standsOut says that it is names above values, and setApart that a blank line is above it.
	standsOut, setApart bool
}

// isPossible goes by the numbers of cells alone, which is quick and settles most files.
func (s *start) isPossible() bool {
	names := s.first.Filled()
	if s.first.Faulty || 2*names <= s.first.Width() {
		return false
	}
	isFull := func(r Record) bool {
		mayBeKeyAndValue := r.Filled() == 2 && s.first.AfterBlank
		return r.Filled() >= names && r.fitsUnder(s.first) && !r.IsComment() && !mayBeKeyAndValue
	}
	if slices.ContainsFunc(s.above, isFull) {
		return false
	}
	if len(s.table) == 1 { // an export of no rows, or a note below a table
		return len(s.above) == 1 && s.above[0].Filled() == 1 && s.first.AfterBlank && !s.first.isProse()
	}
	fitting, others := 0, 0
	for _, r := range s.table {
		if r.fitsUnder(s.first) {
			fitting++
		} else if r.IsComment() && s.first.IsComment() || !r.IsNote() {
			others++
		}
	}
	return fitting > max(others, 1)
}

func (s *start) isLikely() bool {
	if slices.ContainsFunc(s.above, func(r Record) bool { return !s.isTitle(r) }) || s.hasTableAbove() {
		return false
	}
	// What is left out must not outweigh what is kept.
	terse := 0
	for _, r := range s.above {
		terse += count(!r.isProse())
	}
	isPlain := s.standsOut && (s.setApart && s.first.Filled() > 3 || terse <= 2)
	if !isPlain && countFitting(s.table) < terse+1+count(!s.setApart && terse > 0) && len(s.table) > 1 {
		return false
	}
	switch role, _ := FirstRow(s.table); role {
	case Names, DoubtfulNames:
		return s.standsOut || !s.first.isLabelled() && !s.first.IsComment()
	case ValueNames:
		return s.standsOut
	}
	// Above a table with no header, a short line may be a header that lacks names.
	mayBeNames := func(r Record) bool {
		return !r.IsComment() && (len(r.Cells) > 1 || !strings.Contains(r.lead(), " ") || len(s.first.Cells) < 3)
	}
	return !slices.ContainsFunc(s.above, mayBeNames)
}

func (s *start) isTitle(r Record) bool {
	n, names, fits := r.Filled(), s.first.Filled(), r.fitsUnder(s.first)
	hasSign := s.standsOut || s.setApart
	switch {
	case r.IsComment() && (!fits || n < names):
		return true
	case r.IsComment():
		return s.standsOut && strings.HasPrefix(r.Cells[0], "# ") && !s.first.IsComment()
	case names == 1:
		return false
	case fits && r.Cells[0] == "" && n == names-1: // a header whose first column is an index
		return false
	case n == 1 && fits:
		return hasSign || r.Cells[0] != "" && (names > 2 || r.isProse())
	case n == 1:
		return true
	case n == 2 && s.setApart && (s.above[0].Filled() == 1 || r.isLabelled()):
		return true
	case fits:
		return hasSign && (2*n <= names || n == 2 && r.isLabelled())
	}
	return hasSign && (2*n <= names || r.isProse()) || n < names && (s.setApart || s.standsOut && isValue(r.Cells[n-1]))
}

// hasTableAbove reports whether some of the records above are as regular as a table's.
func (s *start) hasTableAbove() bool {
	for rest := s.above; len(rest) > 0; {
		n := 1
		for n < len(rest) && !rest[n].AfterBlank && rest[n].Width() == rest[0].Width() {
			n++
		}
		run := slices.DeleteFunc(slices.Clone(rest[:n]), func(r Record) bool { return r.IsComment() || r.isLabelled() })
		if len(run) > 1 && s.isTable(run) {
			return true
		}
		rest = rest[n:]
	}
	return false
}

// isTable tells records of one width from a title in several lines, and from keys with their values.
func (s *start) isTable(run []Record) bool {
	switch run[0].Filled() {
	case 1:
		return len(run) > 2 && profileOf(run[1:], 0).class() > word
	case 2:
		const mostKeys = 12
		if !s.standsOut || len(run) > mostKeys || profileOf(run, 0).class() > word {
			return true
		}
		if len(run) == 2 {
			return standsOut(run) && len(s.table) <= 2
		}
		return len(run) >= len(s.table) || profileOf(run[1:], 1).class() > word
	}
	return true
}

// countFitting counts the first record too.
func countFitting(table []Record) int {
	n := 0
	for _, r := range table {
		n += count(r.fitsUnder(table[0]))
	}
	return n
}
