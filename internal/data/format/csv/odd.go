package csv

import (
	"fmt"
	"strings"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/format"
)

// takeOdd reads the record at the scanner's position in the careful way, which is right for any.
func (p *parser) takeOdd() error {
	l, s := p.layout, &p.scanner
	s.next()
	if p.isLeftOut() {
		return nil
	}
	if s.fault == unclosedQuote {
		// As a bad row this would take the rest of the file with it.
		return l.file.Refusef(s.line, "the quote that opens "+l.describeCell(s.faultCell)+" is never closed",
			"%sclose it, or set %s to read quotes as text", l.dialect.quotingCure(s.text()), noQuotes)
	}
	record, lastLine := format.Record{Text: s.text(), End: s.pos}, s.nextLine-1
	swallows := lastLine > s.line && l.hasSwallowingCell(s)
	reason := p.fit()
	switch {
	case reason != "" && lastLine > s.line:
		l.warnOfLongBadRow(s.line, lastLine)
		reason = fmt.Sprintf("in lines %d to %d, which quotes join, %s", s.line, lastLine, reason)
	case swallows:
		l.warnOfSwallowing(s.line, lastLine)
	}
	if reason == "" {
		p.sheet.addOdd(s.line, record, s.cells)
	} else {
		p.sheet.addBad(p.out.BadRow(s.line, record, reason))
	}
	return nil
}

// isLeftOut reports whether the record is no row, and warns unless that is beyond doubt.
func (p *parser) isLeftOut() bool {
	l, s := p.layout, &p.scanner
	switch {
	case !s.blank():
		return s.data[s.start] == '#' && p.isComment() || p.repeatsHeader()
	case l.isNullRow(s):
		return false
	case len(s.cells) > 1:
		l.file.Warnf(s.line, "rows of bare separators are left out, here and below (%s reads them as rows of nulls)", allIsData)
	case l.neededCells() == 1:
		l.file.Warnf(s.line, "empty lines are left out, here and below (%s reads them as nulls of the one column)", allIsData)
	}
	return true
}

// isComment takes a record that starts with #.
func (p *parser) isComment() bool {
	l, s := p.layout, &p.scanner
	text := s.text()
	if l.allIsData || s.nextLine > s.line+1 {
		return false
	}
	isRemark := strings.HasPrefix(text, "# ") || len(s.cells) == 1 && (strings.Contains(text, " ") || l.holdsNumbers[0])
	if !l.hasComments && !isRemark {
		return false
	}
	fits := len(s.cells) >= l.neededCells() && allEmpty(s.cells[l.neededCells():])
	switch {
	case s.fault == unclosedQuote:
	case !fits && !l.file.Options.Ragged:
		l.file.Warnf(s.line, "lines that start with # and do not fit the table are left out as comments, here and below "+
			"(%s reads them as data)", allIsData)
		return true
	case l.hasComments:
		l.file.Warnf(s.line, "a line that starts with #, as the comments above the table do, is read as a row; "+
			"leave it out with a filter, or set %s if it is data", allIsData)
	}
	return false
}

func (p *parser) repeatsHeader() bool {
	l, cells := p.layout, p.scanner.cells
	if n := len(l.header); n == 0 || len(cells) < n || cells[n-1] != l.header[n-1] {
		return false
	}
	for i, name := range l.header {
		// A byte-order mark in the middle of a file keeps the first cell's quotes from being seen.
		if strings.Trim(cells[i], "\ufeff\"") != name {
			return false
		}
	}
	l.file.Warnf(p.scanner.line, "the header comes again, and is left out here and below (%s reads it as data)",
		allIsData)
	return true
}

// fit leaves the scanner with one cell for each column, or returns why it cannot.
func (p *parser) fit() (reason string) {
	l, s := p.layout, &p.scanner
	cells, needed := s.cells, l.neededCells()
	const raggedCure = "set %s to fill short rows with nulls and cut long ones"
	if s.fault == looseQuotes && len(cells) >= needed && len(cells) <= l.mostCells() && l.file.Options.Quote == 0 {
		l.file.Warnf(s.line, "%s has quotes in it that are not doubled, which are kept as text "+
			"(%s keeps all quotes, and %s makes this a bad row)", l.describeCell(s.faultCell), noQuotes, l.dialect.quoteOption())
		s.fault = noFault
	}
	switch {
	case s.fault != noFault:
		return l.file.Sprintf(
			"%s goes on after its closing quote; %swrite a quote inside quotes twice, or set %s to read quotes as text",
			l.describeCell(s.faultCell), l.dialect.quotingCure(s.text()), noQuotes)
	case s.line == p.suspect.Line:
		return p.suspect.Reason
	case len(cells) == len(l.fields) && len(cells) == needed && p.out.ValidUTF8:
		return ""
	case l.file.Options.Ragged:
		for len(cells) < needed {
			cells = append(cells, "")
		}
	case len(cells) < needed:
		return l.file.Sprintf("the row has %d of %d cells and ends before %s; "+
			"%scomplete it, set %s if it is a note below the table, or "+raggedCure,
			len(cells), needed, l.describeCell(len(cells)), l.dialect.quotingCure(s.text()), skipFooter, ragged)
	case !allEmpty(cells[needed:]):
		return l.file.Sprintf("the row has %d cells for %d columns, the last of which is %s; "+
			"%sput quotes around a cell that holds the separator, set %s or %s if notes are taken for part of the table, or "+
			raggedCure,
			len(cells), needed, l.describeCell(needed-1), l.dialect.quotingCure(s.text()), skipRows, skipFooter, ragged)
	case len(cells) > l.mostCells():
		l.file.Warnf(s.line, "a row ends in a separator too many, which is ignored; "+
			"check that no cell before it holds a separator without quotes (%s says that this is expected)", ragged)
	}
	return p.keepColumns(cells[:needed])
}

func (p *parser) keepColumns(cells []string) (reason string) {
	l, s, slot := p.layout, &p.scanner, 0
	for i, cell := range cells {
		if l.fields[slot] != i {
			if cell != "" {
				return l.file.Sprintf(
					"cell %d holds %s, but its column has no name; name it in the header, or with %s",
					i+1, batch.Quote(cell), columnsOption)
			}
			continue
		}
		if !p.out.ValidUTF8 {
			var ok bool
			cell, ok = l.file.Repair(cell, s.line)
			if !ok {
				return l.file.NotUTF8(l.describeCell(i))
			}
		}
		cells[slot] = cell
		slot++
	}
	s.cells = cells[:slot]
	return ""
}
