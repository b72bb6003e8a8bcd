package batch

import (
	"slices"
)

// A Builder makes tables of rows that come one by one, and may differ in their columns.
// Mostly one table takes them all. The zero value is ready to use.
type Builder struct {
	// Space holds text until the next Reset.
	Space Space

	parts []*part
	used  int
	rows  int
}

// A part is a table under construction. It keeps its columns from one use to the next.
type part struct {
	names   []string
	columns []*Cells
	slots   map[string]int // by folded name
	all     *Shape         // of names, once it has been needed
	layouts map[*Shape]*layout
	// single says that its one shape has names that fold alike, so that no other can share its columns.
	single bool
	room   int // the length of each column

	last    *layout
	present []*layout
	shapes  []*Shape
	shapeOf []int32
	lines   []int64
	filled  int // cells
	bad     []BadRow
}

// A layout has the columns of a part in the order of one shape.
type layout struct {
	shape   *Shape
	columns []*Cells
	number  int32 // among those present, or -1
}

// Len returns the number of rows.
func (b *Builder) Len() int { return b.rows }

// Reset ends the life of the tables.
func (b *Builder) Reset() {
	for _, p := range b.parts[:b.used] {
		p.empty()
		if b.used > 1 || len(p.layouts) > MaxShapes {
			p.forget()
		}
	}
	b.Space, b.used, b.rows = b.Space[:0], 0, 0
}

func (p *part) empty() {
	for _, column := range p.columns {
		clear(column.Texts[:len(p.lines)])
		clear(column.Kinds[:len(p.lines)])
	}
	for _, l := range p.present {
		l.number = -1
	}
	p.last, p.present, p.filled, p.bad = nil, p.present[:0], 0, nil
	p.shapes, p.shapeOf, p.lines = p.shapes[:0], p.shapeOf[:0], p.lines[:0]
}

func (p *part) forget() { *p = part{bad: p.bad} }

func (b *Builder) nextPart() *part {
	if b.used == len(b.parts) {
		b.parts = append(b.parts, new(part))
	}
	b.used++
	return b.parts[b.used-1]
}

func (b *Builder) current() *part {
	if b.used == 0 {
		return b.nextPart()
	}
	return b.parts[b.used-1]
}

// Next adds a row of nulls, and returns its place in the columns of its shape.
func (b *Builder) Next(shape *Shape, line int64) (columns []*Cells, row int32) {
	p := b.current()
	// Objects whose keys are data would make a table that is nearly all nulls.
	const mostCellsForEach, slack = 32, 4096
	isSparse := len(p.lines)*len(p.columns) > mostCellsForEach*p.filled+slack
	if isSparse || (p.last == nil || p.last.shape != shape) && !p.turnTo(shape) {
		p = b.nextPart()
		p.turnTo(shape)
	}
	if len(p.lines) == p.room {
		p.room = max(2*p.room, 1)
		for _, column := range p.columns {
			column.grow(p.room)
		}
	}
	b.rows++
	p.filled += len(p.last.columns)
	p.shapeOf, p.lines = append(p.shapeOf, p.last.number), append(p.lines, line)
	return p.last.columns, int32(len(p.lines) - 1)
}

func (c *Cells) grow(length int) {
	c.Texts = append(c.Texts, make([]string, length-len(c.Texts))...)
	c.Kinds = append(c.Kinds, make([]Kind, length-len(c.Kinds))...)
}

// turnTo makes a shape that of the next row, and reports whether the part can take it.
func (p *part) turnTo(shape *Shape) bool {
	l := p.layouts[shape]
	if l == nil {
		if p.single || shape.HasTwins() {
			if len(p.lines) > 0 {
				return false
			}
			p.forget()
		}
		l = p.admit(shape)
	}
	if l.number < 0 {
		l.number = int32(len(p.present))
		p.present, p.shapes = append(p.present, l), append(p.shapes, shape)
	}
	p.last = l
	return true
}

func (p *part) admit(shape *Shape) *layout {
	if p.layouts == nil {
		p.layouts, p.slots, p.single = map[*Shape]*layout{}, map[string]int{}, shape.HasTwins()
	}
	l := &layout{shape: shape, number: -1}
	for _, name := range shape.Names {
		folded := Fold(name)
		slot, known := p.slots[folded]
		if !known || p.single {
			slot, p.slots[folded], p.all = len(p.columns), len(p.columns), nil
			p.names, p.columns = append(p.names, name), append(p.columns, new(Cells))
			p.columns[slot].grow(p.room)
		}
		l.columns = append(l.columns, p.columns[slot])
	}
	p.layouts[shape] = l
	return l
}

// Add adds a row whose text stays valid as long as the tables are in use.
func (b *Builder) Add(r *Row) {
	columns, row := b.Next(r.Shape, r.Line)
	for place, column := range columns {
		column.Set(row, r.Values[place], &b.Space)
	}
}

// Copy adds a row and keeps its text.
func (b *Builder) Copy(r *Row) {
	columns, row := b.Next(r.Shape, r.Line)
	for place, column := range columns {
		column.Texts[row], column.Kinds[row] = b.Space.Spell(r.Values[place]), r.Values[place].Kind
	}
}

// AddBad adds a bad row after the rows so far.
func (b *Builder) AddBad(bad BadRow) {
	p := b.current()
	bad.At = int32(len(p.lines))
	p.bad = append(p.bad, bad)
}

var noColumns = new(Shape)

// Each passes on the tables, of which there is at least one, until it gets an error. It
// resets the scratch for each. More says whether the batch has others after these.
func (b *Builder) Each(s *Scratch, more bool, emit func(*Table) error) error {
	b.current()
	for n, p := range b.parts[:b.used] {
		s.Reset()
		t, columns := s.NewTable(noColumns, p.lines), []*Cells(nil)
		switch {
		case len(p.present) == 1:
			t.Shape, columns = p.last.shape, p.last.columns
		case len(p.present) > 1:
			if p.all == nil {
				p.all = &Shape{Names: slices.Clip(p.names)}
			}
			t.Shape, t.Shapes, t.ShapeOf, columns = p.all, p.shapes, p.shapeOf, p.columns
		}
		for _, column := range columns {
			column.parsed = nil
			t.Columns = append(t.Columns, column)
		}
		t.Bad, t.More = slices.Clone(p.bad), more || n < b.used-1
		if err := emit(t); err != nil {
			return err
		}
	}
	return nil
}

// CopyTable adds the selected rows of a table and its bad ones, and keeps their text.
func (b *Builder) CopyTable(t *Table) {
	waiting := t.Bad
	for run := range t.Spelt {
		for _, i := range run.Rows {
			for ; len(waiting) > 0 && waiting[0].At <= i; waiting = waiting[1:] {
				b.AddBad(waiting[0])
			}
			b.CopyFrom(run, i, t.Lines[i])
		}
	}
	for _, bad := range waiting {
		b.AddBad(bad)
	}
}

// CopyFrom adds a row of a run, and keeps its text.
func (b *Builder) CopyFrom(run Run, from int32, line int64) {
	columns, row := b.Next(run.Shape, line)
	for place, cells := range run.Columns {
		columns[place].Texts[row], columns[place].Kinds[row] = b.Space.Keep(cells.Texts[from]), cells.Kinds[from]
	}
}
