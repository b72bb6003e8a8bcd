package parquet

import (
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/format"
)

// A sheet makes a table of a piece. It is for one goroutine.
type sheet struct {
	*piece
	parsed  *format.Parsed
	lines   []int64
	columns []sheetColumn
	null    batch.Constant

	assembler assembler
	spare     batch.Scratch // for the text of a bad row
}

// A sheetColumn makes its vector only when it is loaded.
type sheetColumn struct {
	*column
	sheet *sheet
	// spans has those of each leaf, once they have been found.
	spans    [][]span
	hasSpans bool
}

// Parse implements [format.Parser].
func (sh *sheet) Parse(c *format.Chunk, out *format.Parsed) error {
	if c.Piece.Part == nil {
		return nil
	}
	sh.piece, sh.parsed = c.Piece.Part.(*piece), out
	lines, first := batch.Resize(sh.lines, sh.to-sh.from), c.Line
	for i := range lines {
		lines[i] = first + int64(i)
	}
	sh.lines = lines
	// Goroutines that need the same pages share the work, rather than wait for each other.
	needed := sh.needed()
	for _, i := range sh.grid.used {
		sh.chunks[i].tryAdvance(sh.to, needed)
	}
	sh.columns = batch.Resize(sh.columns, len(sh.grid.columns))
	for slot, column := range sh.grid.columns {
		s := &sh.columns[slot]
		s.column, s.sheet, s.hasSpans = column, sh, false
		if !sh.grid.isUsed[slot] {
			continue
		}
		if err := s.findSpans(needed); err != nil {
			return sh.grid.explain(err)
		}
	}
	out.Sheet = sh
	return nil
}

func (c *sheetColumn) findSpans(needed int) (err error) {
	sh := c.sheet
	c.spans = batch.Resize(c.spans, len(c.leaves))
	for i := range c.spans {
		if c.spans[i], err = sh.chunks[c.first+i].appendSpans(c.spans[i][:0], sh.from, sh.to, needed); err != nil {
			return err
		}
	}
	c.hasSpans = true
	return nil
}

// Table implements [format.Sheet].
func (sh *sheet) Table(s *batch.Scratch) *batch.Table {
	t := s.NewTable(sh.grid.shape, sh.lines)
	for slot := range sh.grid.shape.Names {
		t.Columns = append(t.Columns, sh.columnAt(slot))
	}
	return t
}

func (sh *sheet) columnAt(slot int) batch.Column {
	if slot >= len(sh.columns) || sh.grid.file.Options.Needs.NoOthers && !sh.grid.isUsed[slot] {
		return &sh.null
	}
	return &sh.columns[slot]
}

// Record implements [format.Sheet]. Its text is the row as JSON.
func (sh *sheet) Record(row int32) format.Record {
	sh.spare.Reset()
	r := batch.Row{Shape: new(batch.Shape)}
	for slot, name := range sh.grid.shape.Names {
		if column := sh.columnAt(slot); column != &sh.null {
			r.Shape.Names = append(r.Shape.Names, name)
			r.Values = append(r.Values, column.Load(&sh.spare, len(sh.lines), []int32{row}).At(row))
		}
	}
	return format.Record{Text: strings.Clone(r.Object().S), End: int(row) + 1}
}

// Load implements [batch.Column].
func (c *sheetColumn) Load(s *batch.Scratch, length int, rows []int32) batch.Vector {
	sh := c.sheet
	var err error
	if !c.hasSpans {
		err = c.findSpans(sh.needed())
	}
	var v batch.Vector
	switch {
	case err != nil:
	case c.isFlat():
		return c.leaves[0].load(s, c.spans[0], length, rows)
	default:
		v, err = sh.assembler.load(s, c.column, c.spans, length, rows)
	}
	if err != nil {
		sh.parsed.LateError = sh.grid.explain(err)
		return &sh.null
	}
	return v
}

// Codes implements [batch.Coder].
func (c *sheetColumn) Codes(s *batch.Scratch, length, mostEntries int) (batch.Coded, bool) {
	if !c.hasSpans || !c.isFlat() {
		return batch.Coded{}, false
	}
	spans := c.spans[0]
	d := spans[0].dictionary
	if d == nil || d.values.count > mostEntries || slices.ContainsFunc(spans, func(s span) bool { return s.dictionary != d }) {
		return batch.Coded{}, false
	}
	coded := batch.Coded{Entries: d.spelt(), Dictionary: d.serial}
	if first := &spans[0]; first.count == length {
		coded.Codes = first.indexes[first.firstValue:][:length]
		return coded, true
	}
	coded.Codes = s.NewRows(length)
	for i := range spans {
		part, start := &spans[i], len(coded.Codes)
		coded.Codes = coded.Codes[:start+part.to-part.from]
		copy(coded.Codes[start:], part.indexes[part.firstValue:][:part.count])
		spread(coded.Codes[start:], part, int32(d.values.count))
	}
	return coded, true
}
