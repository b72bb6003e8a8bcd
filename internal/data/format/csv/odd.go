package csv

import (
	"strings"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/format"
)

// takeOdd reads the record at the scanner's position in the careful way, which is right for any.
func (p *parser) takeOdd() error {
	l, s := p.layout, &p.scanner
	s.next()
	// A lone "" is how one column writes null, since an empty line would be no row.
	if s.blank() && (len(l.fields) != 1 || s.text() != `""`) || p.repeatsHeader() {
		return nil
	}
	if s.fault == unclosedQuote {
		// As a bad row this would take the rest of the file with it.
		return l.file.Refusef(s.line, "the quote that opens "+l.describeCell(s.faultCell)+" is never closed",
			"close it, or set %s to read quotes as text", noQuotes)
	}
	record, reason := format.Record{Text: s.text(), End: s.pos}, p.fit()
	if reason == "" {
		p.sheet.addOdd(s.line, record, s.cells)
	} else {
		p.sheet.addBad(p.out.BadRow(s.line, record, reason))
	}
	return nil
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
	l.file.Noticef(p.scanner.line, "the header comes again, and is left out (%s reads it as data)",
		fault.Set("skip_after_header", 0))
	return true
}

// fit leaves the scanner with one cell for each column, or returns why it cannot.
func (p *parser) fit() (reason string) {
	l, s := p.layout, &p.scanner
	cells, needed := s.cells, l.neededCells()
	const raggedCure = "set %s to fill short rows with nulls and cut long ones"
	switch {
	case s.fault == textAfterQuote:
		return l.file.Sprintf(
			`%s goes on after its closing quote; write a quote inside quotes as "", or set %s to read quotes as text`,
			l.describeCell(s.faultCell), noQuotes)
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
			"complete it, set %s if it is a note below the table, or "+raggedCure,
			len(cells), needed, l.describeCell(len(cells)), skipFooter, ragged)
	case !allEmpty(cells[needed:]):
		return l.file.Sprintf("the row has %d cells for %d columns, the last of which is %s; "+
			"put quotes around a cell that holds the separator, or "+raggedCure,
			len(cells), needed, l.describeCell(needed-1), ragged)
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
