package format

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/millrace/millrace/internal/data/batch"
)

// A Decoder makes rows of chunks. It is for one goroutine, and allocates
// nothing per row. The zero value is ready to use.
type Decoder struct {
	// Take, if set, is offered the regular records of CSV in blocks. Those of a
	// block that it does not take are emitted as rows.
	Take func(*batch.Block) (taken bool, err error)

	block   *csvBlock
	in      *Input
	layout  *layout
	row     batch.Row
	space   []byte
	csv     csvScanner
	json    objectReader
	reject  func(BadRecord) error
	records int64
	text    string // of the current JSON object
	end     int    // of the current record, in formats other than CSV
}

// End returns the offset in the chunk after the record that is being emitted or rejected.
func (d *Decoder) End() int {
	if d.in.format == CSV {
		return d.csv.pos
	}
	return d.end
}

// Text returns the record of the row that is being emitted, as it stands in the file.
func (d *Decoder) Text() string {
	if d.in.format == CSV {
		return d.csv.text()
	}
	return d.text
}

// Records returns the number of rows and bad records that the last Decode met.
func (d *Decoder) Records() int64 { return d.records }

// Decode calls emit with each row and reject with each record that is none, in
// order, until one returns an error. What they get is valid only during the call.
func (d *Decoder) Decode(c *Chunk, emit func(*batch.Row) error, reject func(BadRecord) error) error {
	if d.layout != c.layout {
		d.layout, d.csv.dialect, d.csv.kinds = c.layout, c.layout.dialect, c.layout.kinds
		d.json.reset(c.layout)
	}
	d.in, d.reject, d.records = c.layout.in, reject, 0
	valid := utf8.Valid(c.data)
	switch d.in.format {
	case CSV:
		return d.decodeCSV(c, valid, emit)
	case JSONL:
		return d.decodeJSONL(c, valid, emit)
	case JSON:
		return d.decodeJSON(c, valid, emit)
	}
	return d.decodeLines(c, valid, emit)
}

func (d *Decoder) bad(line int64, text, reason string) error {
	d.records++
	return d.reject(BadRecord{File: d.layout.name, Line: line, Text: text, Reason: d.in.spell(reason)})
}

const notUTF8 = "the row is not valid UTF-8, as the rest of the file is; correct it, or set encoding"

// repair deals with text that may not be UTF-8, in a file whose start gave no sign of that.
func (d *Decoder) repair(text string, line int64) (string, bool) {
	if utf8.ValidString(text) {
		return text, true
	}
	if d.layout.surelyUTF8 {
		return text, false
	}
	d.in.noticef(Place(d.layout.name, line), "text that is not UTF-8 is read as Windows-1252 (encoding overrides this)")
	return fromWindows1252(text), true
}

func (d *Decoder) decodeLines(c *Chunk, valid bool, emit func(*batch.Row) error) error {
	data, r := batch.View(c.data), &d.row
	for line := c.line; data != ""; line++ {
		text, next := nextLine(data)
		data = data[next:]
		d.end = len(c.data) - len(data)
		ok, reason := true, notUTF8
		if !valid {
			text, ok = d.repair(text, line)
		}
		if ok {
			r.Shape, r.Line, r.Values = d.layout.shape, line, append(r.Values[:0], batch.OfText(text))
			reason = d.convertAll(d.layout.converters, r)
		}
		var err error
		if reason == "" {
			d.records++
			err = emit(r)
		} else {
			err = d.bad(line, text, reason)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (d *Decoder) decodeCSV(c *Chunk, valid bool, emit func(*batch.Row) error) error {
	l, s := d.layout, &d.csv
	s.reset(c.data, c.line)
	if d.Take == nil || !valid || !l.namesEveryCell() || c.totals.line != 0 {
		return d.emitCSV(c, valid, len(s.data), emit)
	}
	if d.block == nil {
		d.block = new(csvBlock)
	}
	b := d.block
	if b.layout != l {
		b.use(s, l)
	}
	for s.pos < len(s.data) {
		until := s.pos + blockBytes // so that irregular records cost one scan for each block, however many they are
		if pos, line, full := b.scan(); pos > s.pos && b.convert() {
			taken, err := d.Take(&b.Block)
			if err != nil {
				return err
			}
			if taken {
				s.pos, s.nextLine, d.records = pos, line, d.records+int64(len(b.Lines))
				if full {
					continue
				}
			}
		}
		if err := d.emitCSV(c, valid, until, emit); err != nil {
			return err
		}
	}
	return nil
}

func (l *layout) namesEveryCell() bool {
	return len(l.fields) > 0 && l.fields[len(l.fields)-1] == len(l.fields)-1
}

// emitCSV emits the records that start before an offset.
func (d *Decoder) emitCSV(c *Chunk, valid bool, until int, emit func(*batch.Row) error) error {
	l, s, r := d.layout, &d.csv, &d.row
	width, plain := len(l.fields), valid && l.namesEveryCell()
	for s.pos < until && s.next() {
		// A lone "" is how one column writes null, since an empty line would be no row.
		if s.blank() && (width != 1 || s.text() != `""`) {
			continue
		}
		if n := len(l.header); n > 0 && len(s.cells) >= n && s.cells[n-1].S == l.header[n-1] && d.repeatsHeader() {
			continue
		}
		r.Shape, r.Line, r.Values = l.shape, s.line, s.cells
		reason := ""
		if !plain || len(s.cells) != width || s.fault != noFault || s.line == c.totals.line {
			if s.fault == unclosedQuote {
				// As a bad row this would take the rest of the file with it.
				return d.in.errorf(l.name, s.line, "the quote that opens %s is never closed; close it, or set quotes: false to read quotes as text", l.describeCell(s.faultCell))
			}
			reason = d.fitCSV(c, valid)
		}
		if reason == "" && len(l.converters) > 0 {
			reason = d.convertAll(l.converters, r)
		}
		var err error
		if reason == "" {
			d.records++
			err = emit(r)
		} else {
			err = d.bad(s.line, s.text(), reason)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (d *Decoder) repeatsHeader() bool {
	l, cells := d.layout, d.csv.cells
	for i, name := range l.header {
		// A byte-order mark in the middle of a file keeps the first cell's quotes from being seen.
		if strings.Trim(cells[i].S, "\ufeff\"") != name {
			return false
		}
	}
	d.in.noticef(Place(l.name, d.csv.line), "the header comes again, and is left out (skip_after_header: 0 reads it as data)")
	return true
}

// fitCSV makes a row of a record that is not simply one cell for each column.
func (d *Decoder) fitCSV(c *Chunk, valid bool) (reason string) {
	l, s := d.layout, &d.csv
	cells, needed := s.cells, l.fields[len(l.fields)-1]+1
	const raggedCure = "set ragged: true to fill short rows with nulls and cut long ones"
	switch {
	case s.fault == textAfterQuote:
		return fmt.Sprintf(`%s goes on after its closing quote; write a quote inside quotes as "", or set quotes: false to read quotes as text`, l.describeCell(s.faultCell))
	case s.line == c.totals.line:
		return c.totals.reason
	case d.in.opts.Ragged:
		for len(cells) < needed {
			cells = append(cells, batch.Value{})
		}
	case len(cells) < needed:
		return fmt.Sprintf("the row has %d of %d cells and ends before %s; complete it, set skip_footer if it is a note below the table, or %s",
			len(cells), needed, l.describeCell(len(cells)), raggedCure)
	case !allEmpty(cells[needed:]):
		return fmt.Sprintf("the row has %d cells for %d columns, the last of which is %s; put quotes around a cell that holds the separator, or %s",
			len(cells), needed, l.describeCell(needed-1), raggedCure)
	case len(cells) > max(needed, l.usualCells):
		d.in.warnf(Place(l.name, s.line), "a row ends in a separator too many, which is ignored; check that no cell before it holds a separator without quotes (ragged: true says that this is expected)")
	}
	slot := 0
	for i, cell := range cells[:needed] {
		if l.fields[slot] != i {
			if cell.Kind != batch.Null {
				return fmt.Sprintf("cell %d holds %s, but its column has no name; name it in the header, or with columns", i+1, batch.Quote(cell.S))
			}
			continue
		}
		if !valid {
			var ok bool
			if cell.S, ok = d.repair(cell.S, s.line); !ok {
				return strings.Replace(notUTF8, "the row", l.describeCell(i), 1)
			}
		}
		cells[slot] = cell
		slot++
	}
	s.cells, d.row.Values = cells, cells[:slot]
	return ""
}

func (l *layout) describeCell(index int) string {
	for slot, field := range l.fields {
		if field == index {
			return fmt.Sprintf("column %q", l.shape.Names[slot])
		}
	}
	return fmt.Sprintf("cell %d", index+1)
}
