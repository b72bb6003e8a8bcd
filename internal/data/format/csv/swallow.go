package csv

import (
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/data/format"
	"github.com/millrace/millrace/internal/data/format/sniff"
)

// checkLongRow takes a regular row between two cuts, and the offset of the first line break in it.
func (p *parser) checkLongRow(first, last int, inner uint32, line, lastLine int64) {
	k := first
	for p.sheet.cuts[k+1] <= inner {
		k++
	}
	raw := p.sheet.rawCell(k)
	if p.layout.swallowsRows(raw[1:len(raw)-1], k-first, last-k-1, last-first) {
		p.layout.warnOfSwallowing(line, lastLine)
	}
}

// hasSwallowingCell is checkLongRow for an odd row.
func (l *layout) hasSwallowingCell(s *scanner) bool {
	if l.dialect.backslash && strings.Contains(s.text(), "\\\n") { // the line break is meant
		return false
	}
	cells := s.cells
	i := slices.IndexFunc(cells, func(cell string) bool { return strings.ContainsAny(cell, "\r\n") })
	width := min(max(len(cells), l.neededCells()), l.mostCells())
	return i >= 0 && l.swallowsRows(cells[i], i, len(cells)-i-1, width)
}

// swallowsRows reports whether the lines of a cell would be rows of a width if its quotes
// were text. Before and after are the numbers of cells on either side of it.
func (l *layout) swallowsRows(cell string, before, after, width int) bool {
	delimiters := strings.Count(cell, l.separator)
	if width < 2 || delimiters < width-1 || l.file.Options.Quote != 0 {
		return false
	}
	lines, rows := 0, 0
	for rest, column := cell, before; rest != "" || lines == 0; column = 0 {
		line, next := format.NextLine(rest)
		isLast := next == len(line)
		rest = rest[next:]
		if line == "" && lines > 0 {
			continue
		}
		cells := column + 1 + strings.Count(line, l.separator)
		if isLast {
			cells += after
		}
		lines++
		if cells == width && l.mayBeCells(line, column) {
			rows++
		} else if lines == 1 {
			return false
		}
	}
	return lines > 1 && 4*rows >= 3*lines
}

// mayBeCells reports whether a line, read from a column on, has numbers where the table has them and is not prose.
func (l *layout) mayBeCells(line string, column int) bool {
	hasNumber := false
	for cell := range strings.SplitSeq(line, l.separator) {
		if column < len(l.holdsNumbers) && l.holdsNumbers[column] && !sniff.MeansNothing(strings.TrimSpace(cell)) {
			if !strings.ContainsAny(cell, "0123456789") {
				return false
			}
			hasNumber = true
		}
		column++
	}
	return hasNumber || !strings.Contains(line, l.separator+" ")
}

func (l *layout) warnOfSwallowing(line, lastLine int64) {
	if l.mayWarnOfLongRow(line) {
		l.file.Warnf(line, "quotes join the %d lines %d to %d into one row, though each looks like a row of its own; "+
			"set %s if the quotes are text, or %s if they enclose a cell",
			lastLine-line+1, line, lastLine, noQuotes, l.dialect.quoteOption())
	}
}

func (l *layout) warnOfLongBadRow(line, lastLine int64) {
	if l.mayWarnOfLongRow(line) {
		l.file.Warnf(line, "the %d lines %d to %d count as one bad row, as quotes join them; "+
			"if they are rows of their own, close the quote or set %s", lastLine-line+1, line, lastLine, noQuotes)
	}
}

// mayWarnOfLongRow keeps a file that is full of such rows from giving a warning for each.
func (l *layout) mayWarnOfLongRow(line int64) bool {
	const mostWarnings = 20
	n := l.longRows.Add(1)
	if n == mostWarnings+1 {
		l.file.Warnf(line, "quotes join more lines in this way, which are not listed")
	}
	return n <= mostWarnings
}
