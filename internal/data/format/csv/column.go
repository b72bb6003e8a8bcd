package csv

import (
	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/format"
)

// A column makes its cells only when it is loaded.
type column struct {
	sheet       *sheet
	slot, field int
	kind        batch.Kind
}

// Load implements [batch.Column].
func (c *column) Load(s *batch.Scratch, length int, rows []int32) batch.Vector {
	if c.kind == batch.Numeral {
		return s.NewNumerals(batch.Cuts{Text: c.sheet.text, Firsts: c.sheet.firsts, Offsets: c.cuts()}, c, rows)
	}
	return c.Cells(s, length, rows)
}

func (c *column) cuts() []uint32 { return c.sheet.cuts[min(c.field, len(c.sheet.cuts)):] }

// Cells implements [batch.CellSource].
func (c *column) Cells(s *batch.Scratch, length int, rows []int32) *batch.Cells {
	const alike = 64 // where one cell is not bare, those that follow seldom are
	sh, cells := c.sheet, s.NewCells(length)
	if sh.layout.dialect.quote > '"' { // which loadBare would take for text
		c.loadAny(cells, rows, &s.Space)
		return cells
	}
	if l := sh.layout; l.file.Options.Backslash && l.file.Options.Declared(l.shape.Names[c.slot]) == format.String {
		defer tellEmptyFromNull(cells, rows)
	}
	for len(rows) > 0 {
		rows = rows[loadBare(cells, rows, sh.firsts, c.cuts(), sh.text, c.kind):]
		n := min(alike, len(rows))
		c.loadAny(cells, rows[:n], &s.Space)
		rows = rows[n:]
	}
	return cells
}

// loadBare returns how many rows it has loaded before an odd one, or a cell that may be
// in quotes or have spaces around it. It makes no call, so that it works in registers.
func loadBare(cells *batch.Cells, rows, firsts []int32, cuts []uint32, text string, kind batch.Kind) int {
	texts, kinds := cells.Texts[:len(firsts)], cells.Kinds[:len(firsts)]
	for n, i := range rows {
		k := uint(firsts[i])
		if k >= uint(len(cuts)) {
			return n
		}
		start, end := uint(cuts[k]), uint(cuts[k+1])-1
		if start == end {
			texts[i], kinds[i] = "", batch.Null
			continue
		}
		if text[start] <= '"' || text[end-1] <= ' ' {
			return n
		}
		kinds[i] = kind
		texts[i] = text[start:end]
	}
	return len(rows)
}

func (c *column) loadAny(cells *batch.Cells, rows []int32, space *batch.Space) {
	sh := c.sheet
	for _, i := range rows {
		var text string
		if first := int(sh.firsts[i]); first < 0 {
			text = sh.oddCells[^first*len(sh.columns)+c.slot]
		} else {
			text = sh.cell(first+c.field, space)
		}
		cells.Texts[i], cells.Kinds[i] = text, c.kind
		if text == "" {
			cells.Kinds[i] = batch.Null
		}
	}
}
