package batch

import (
	"cmp"
	"slices"
)

// A Table is some rows as a column for each name of its shape. One goroutine has it
// at a time. It lives until its Scratch is reset.
type Table struct {
	Shape   *Shape
	Columns []Column
	// Rows selects the rows that no stage has left out, in order. A stage replaces the slice, and never changes it.
	Rows []int32
	// Lines has the line of each row, and so the length of a vector.
	Lines []int64
	// Bad has the bad rows so far, in order.
	Bad []BadRow

	// If rows differ in their columns, as objects may, ShapeOf has the place of each one's shape in Shapes.
	// Shape then has the names of all of them, and a row is null in the columns that it lacks.
	Shapes  []*Shape
	ShapeOf []int32

	// Ranks, if set, has each row's [BadRow.Rank]. Otherwise that is its place.
	Ranks []int32
	// More says that another table of the same batch may follow.
	More    bool
	Scratch *Scratch
}

// Len returns the length of the table's vectors.
func (t *Table) Len() int { return len(t.Lines) }

// Column returns the values in a slot.
func (t *Table) Column(slot int) Vector {
	v := t.Columns[slot].Load(t.Scratch, t.Len(), t.Rows)
	t.Columns[slot] = v
	return v
}

// Copy returns a table that can be changed on its own.
func (t *Table) Copy() *Table {
	c := t.Scratch.tables.next()
	columns := append(c.Columns[:0], t.Columns...)
	*c = *t
	c.Columns, c.Bad = columns, slices.Clip(t.Bad)
	return c
}

// ShapeAt returns the shape of a row.
func (t *Table) ShapeAt(row int32) *Shape {
	if t.Shapes == nil {
		return t.Shape
	}
	return t.Shapes[t.ShapeOf[row]]
}

// Rank returns the [BadRow.Rank] of a row.
func (t *Table) Rank(row int32) int32 {
	if t.Ranks == nil {
		return row
	}
	return t.Ranks[row]
}

// slotsOf returns where the table has each column of a row's shape, or nil if that is the table's own.
func (t *Table) slotsOf(shape *Shape) []int {
	if shape == t.Shape {
		return nil
	}
	s, pair := t.Scratch, [2]*Shape{t.Shape, shape}
	slots, known := s.slots[pair]
	if !known {
		for _, name := range shape.Names {
			slots = append(slots, t.Shape.Index(name))
		}
		if s.slots == nil || len(s.slots) >= 4*MaxShapes {
			s.slots = map[[2]*Shape][]int{}
		}
		s.slots[pair] = slots
	}
	return slots
}

func (t *Table) columnOf(slots []int, place int) Vector {
	if slots == nil {
		return t.Column(place)
	}
	return t.Column(slots[place])
}

// Row takes a selected row out, into r.
func (t *Table) Row(row int32, r *Row) { t.takeRow(row, r, Vector.At) }

func (t *Table) takeRow(row int32, r *Row, at func(Vector, int32) Value) {
	r.Shape, r.Line = t.ShapeAt(row), t.Lines[row]
	r.Values = Resize(r.Values, len(r.Shape.Names))
	slots := t.slotsOf(r.Shape)
	for place := range r.Values {
		r.Values[place] = at(t.columnOf(slots, place), row)
	}
}

// RowAsStored is Row for one that goes on unchanged: a cell of a JSON column stays a Document.
func (t *Table) RowAsStored(row int32, r *Row) {
	t.takeRow(row, r, AsStored)
}

// AsStored is [Vector.At], but leaves a Document as it is.
func AsStored(v Vector, row int32) Value {
	if cells, ok := v.(*Cells); ok && cells.Kinds[row] == Document {
		return Value{S: cells.Texts[row], Kind: Document}
	}
	return v.At(row)
}

// Walk visits the selected rows and the bad ones in their order, until it gets an error.
func (t *Table) Walk(good func(row int32) error, bad func(BadRow) error) error {
	waiting := t.Bad
	for n := 0; n < len(t.Rows) || len(waiting) > 0; {
		var err error
		if len(waiting) > 0 && (n == len(t.Rows) || waiting[0].At <= t.Rows[n]) {
			err, waiting = bad(waiting[0]), waiting[1:]
		} else {
			err, n = good(t.Rows[n]), n+1
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Runs yields the selected rows in stretches that have one shape.
func (t *Table) Runs(yield func(*Shape, []int32) bool) {
	for rows := t.Rows; len(rows) > 0; {
		n := len(rows)
		if t.Shapes != nil {
			for n = 1; n < len(rows) && t.ShapeOf[rows[n]] == t.ShapeOf[rows[0]]; {
				n++
			}
		}
		if !yield(t.ShapeAt(rows[0]), rows[:n]) {
			return
		}
		rows = rows[n:]
	}
}

// A Run is selected rows that have one shape, with the spellings of its columns.
type Run struct {
	Shape   *Shape
	Rows    []int32
	Columns []*Cells
}

// Spelt is Runs for whoever writes whole rows.
func (t *Table) Spelt(yield func(Run) bool) {
	if len(t.Rows) == 0 {
		return
	}
	all, some := t.Scratch.lists.next(), t.Scratch.lists.next()
	*all = Resize(*all, len(t.Columns))
	for slot := range t.Columns {
		(*all)[slot] = t.AsCells(t.Column(slot), t.Rows)
	}
	for shape, rows := range t.Runs {
		columns := *all
		if shape != t.Shape {
			columns = (*some)[:0]
			for _, slot := range t.slotsOf(shape) {
				columns = append(columns, (*all)[slot])
			}
			*some = columns
		}
		if !yield(Run{shape, rows, columns}) {
			return
		}
	}
}

// Without returns the selection less the rows that have failed. It sorts the
// failures by row, and also returns the first of each.
func (t *Table) Without(failures []Failure) (rows []int32, first []Failure) {
	slices.SortStableFunc(failures, func(a, b Failure) int { return cmp.Compare(a.Row, b.Row) })
	first = slices.CompactFunc(failures, func(a, b Failure) bool { return a.Row == b.Row })
	rows, failures = t.Scratch.NewRows(len(t.Rows)), first
	for _, i := range t.Rows {
		if len(failures) > 0 && failures[0].Row == i {
			failures = failures[1:]
		} else {
			rows = append(rows, i)
		}
	}
	return rows, first
}

// SortBad puts bad rows that were appended into their places.
func (t *Table) SortBad() {
	slices.SortStableFunc(t.Bad, func(a, b BadRow) int { return cmp.Compare(a.At, b.At) })
}

// A Ref finds one column by name in tables of any shape. It is for one goroutine.
type Ref struct {
	slots  Cache[int]
	absent Constant
}

// NewRef returns a reference to the named column.
func NewRef(name string) *Ref {
	return &Ref{slots: Cache[int]{Make: func(s *Shape) (int, error) { return s.Find(name) }}}
}

// NewExprRef is NewRef for a name in an expression.
func NewExprRef(name string) *Ref {
	return &Ref{slots: Cache[int]{Make: func(s *Shape) (int, error) { return s.FindInExpr(name) }}}
}

// Slot returns the column's slot or -1. Any error is a [Mistake] that one of the rows has met.
func (r *Ref) Slot(t *Table, rows []int32) (int, error) {
	if len(rows) == 0 {
		return -1, nil
	}
	for n, shape := range t.Shapes {
		if !shape.Fixed {
			continue
		}
		_, err := r.slots.Get(shape)
		if err != nil && slices.ContainsFunc(rows, func(i int32) bool { return t.ShapeOf[i] == int32(n) }) {
			return -1, err
		}
	}
	return r.slots.Get(t.Shape)
}

// In returns the column's values. After an error they are null.
func (r *Ref) In(t *Table, rows []int32) (Vector, error) {
	slot, err := r.Slot(t, rows)
	if slot < 0 || err != nil {
		return &r.absent, err
	}
	return t.Column(slot), nil
}
