package csv

import (
	"strings"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/format"
)

type parser struct {
	layout  *layout
	scanner scanner
	block   *block
	row     batch.Row
}

func (p *parser) Text() string { return p.scanner.text() }

func (p *parser) Parse(c *format.Chunk, out *format.Emitter) error {
	l, s := c.Layout.(*layout), &p.scanner
	p.layout, s.dialect, s.kinds = l, l.dialect, l.kinds
	s.reset(c.Data, c.Line)
	if out.Take == nil || !out.ValidUTF8 || !l.namesEveryCell() || c.Suspect.Line != 0 {
		return p.emitRows(c, len(s.data), out)
	}
	if p.block == nil {
		p.block = new(block)
	}
	b := p.block
	if b.layout != l {
		b.use(s, l)
	}
	for s.pos < len(s.data) {
		until := s.pos + blockBytes // so that irregular records cost one scan for each block, however many they are
		pos, line, full := b.scan()
		if pos > s.pos && b.convert() {
			taken, err := out.Take(&b.Block)
			if err != nil {
				return err
			}
			if taken {
				s.pos, s.nextLine, out.Records = pos, line, out.Records+int64(len(b.Lines))
				if full {
					continue
				}
			}
		}
		if err := p.emitRows(c, until, out); err != nil {
			return err
		}
	}
	return nil
}

// emitRows emits the records that start before an offset.
func (p *parser) emitRows(c *format.Chunk, until int, out *format.Emitter) error {
	l, s, r := p.layout, &p.scanner, &p.row
	valid, emit := out.ValidUTF8, out.Emit
	width, plain := len(l.fields), valid && l.namesEveryCell()
	for s.pos < until && s.next() {
		// A lone "" is how one column writes null, since an empty line would be no row.
		if s.blank() && (width != 1 || s.text() != `""`) {
			continue
		}
		if n := len(l.header); n > 0 && len(s.cells) >= n && s.cells[n-1].S == l.header[n-1] && p.repeatsHeader() {
			continue
		}
		r.Shape, r.Line, r.Values = l.shape, s.line, s.cells
		reason := ""
		if !plain || len(s.cells) != width || s.fault != noFault || s.line == c.Suspect.Line {
			if s.fault == unclosedQuote {
				// As a bad row this would take the rest of the file with it.
				return l.file.Refusef(s.line, "the quote that opens "+l.describeCell(s.faultCell)+" is never closed",
					"close it, or set %s to read quotes as text", noQuotes)
			}
			reason = p.fit(c, valid)
		}
		if reason == "" && len(l.converters) > 0 {
			reason = out.Convert(l.converters, r)
		}
		out.End = s.pos
		var err error
		if reason == "" {
			out.Records++
			err = emit(r)
		} else {
			err = out.Reject(s.line, s.text(), reason)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *parser) repeatsHeader() bool {
	l, cells := p.layout, p.scanner.cells
	for i, name := range l.header {
		// A byte-order mark in the middle of a file keeps the first cell's quotes from being seen.
		if strings.Trim(cells[i].S, "\ufeff\"") != name {
			return false
		}
	}
	l.file.Noticef(p.scanner.line, "the header comes again, and is left out (%s reads it as data)",
		fault.Set("skip_after_header", 0))
	return true
}

// fit makes a row of a record that is not simply one cell for each column.
func (p *parser) fit(c *format.Chunk, valid bool) (reason string) {
	l, s := p.layout, &p.scanner
	cells, needed := s.cells, l.fields[len(l.fields)-1]+1
	const raggedCure = "set %s to fill short rows with nulls and cut long ones"
	switch {
	case s.fault == textAfterQuote:
		return l.file.Sprintf(
			`%s goes on after its closing quote; write a quote inside quotes as "", or set %s to read quotes as text`,
			l.describeCell(s.faultCell), noQuotes)
	case s.line == c.Suspect.Line:
		return c.Suspect.Reason
	case l.file.Options.Ragged:
		for len(cells) < needed {
			cells = append(cells, batch.Value{})
		}
	case len(cells) < needed:
		return l.file.Sprintf("the row has %d of %d cells and ends before %s; "+
			"complete it, set %s if it is a note below the table, or "+raggedCure,
			len(cells), needed, l.describeCell(len(cells)), skipFooter, ragged)
	case !allEmpty(cells[needed:]):
		return l.file.Sprintf("the row has %d cells for %d columns, the last of which is %s; "+
			"put quotes around a cell that holds the separator, or "+raggedCure,
			len(cells), needed, l.describeCell(needed-1), ragged)
	case len(cells) > max(needed, l.usualCells):
		l.file.Warnf(s.line, "a row ends in a separator too many, which is ignored; "+
			"check that no cell before it holds a separator without quotes (%s says that this is expected)", ragged)
	}
	slot := 0
	for i, cell := range cells[:needed] {
		if l.fields[slot] != i {
			if cell.Kind != batch.Null {
				return l.file.Sprintf("cell %d holds %s, but its column has no name; name it in the header, or with %s",
					i+1, batch.Quote(cell.S), columnsOption)
			}
			continue
		}
		if !valid {
			var ok bool
			cell.S, ok = l.file.Repair(cell.S, s.line)
			if !ok {
				return l.file.NotUTF8(l.describeCell(i))
			}
		}
		cells[slot] = cell
		slot++
	}
	s.cells, p.row.Values = cells, cells[:slot]
	return ""
}
