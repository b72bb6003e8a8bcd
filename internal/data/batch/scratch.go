package batch

// A Scratch is the memory of one table's vectors and texts. It is used again for
// the next table, so that stages allocate nothing. The zero value is ready to use.
type Scratch struct {
	Space Space

	cells    pool[Cells]
	numerals pool[Numerals]
	numbers  pool[Numbers]
	bools    pool[Bools]
	times    pool[Times]
	values   pool[Values]
	rows     pool[[]int32]
	tables   pool[Table]
	gathers  pool[gather]
	lists    pool[[]*Cells]

	slots map[[2]*Shape][]int // of a row's shape in its table's
	// allRows counts up from 0, since a copy is quicker than a count.
	allRows []int32
}

// Reset ends the life of all that has been taken from s.
func (s *Scratch) Reset() {
	s.Space = s.Space[:0]
	s.cells.used, s.numbers.used, s.bools.used, s.times.used, s.values.used = 0, 0, 0, 0, 0
	s.rows.used, s.tables.used, s.gathers.used, s.lists.used, s.numerals.used = 0, 0, 0, 0, 0
}

type pool[T any] struct {
	items []*T
	used  int
}

func (p *pool[T]) next() *T {
	if p.used == len(p.items) {
		p.items = append(p.items, new(T))
	}
	p.used++
	return p.items[p.used-1]
}

// Resize returns a slice of a length, with anything in it. It is old if that has the room.
func Resize[T any](old []T, length int) []T {
	if cap(old) < length {
		return make([]T, length, length+length/8)
	}
	return old[:length]
}

// NewCells returns a vector to fill in.
func (s *Scratch) NewCells(length int) *Cells {
	c := s.cells.next()
	*c = Cells{Texts: Resize(c.Texts, length), Kinds: Resize(c.Kinds, length)}
	return c
}

// NewRows returns an empty selection with room for so many rows.
func (s *Scratch) NewRows(room int) []int32 {
	rows := s.rows.next()
	*rows = Resize(*rows, room)
	return (*rows)[:0]
}

// NewTable returns a table with a row for each line, all of them selected. It has no columns yet.
func (s *Scratch) NewTable(shape *Shape, lines []int64) *Table {
	t := s.tables.next()
	*t = Table{Shape: shape, Lines: lines, Columns: t.Columns[:0], Scratch: s}
	for len(s.allRows) < len(lines) {
		s.allRows = append(s.allRows, int32(len(s.allRows)))
	}
	t.Rows = append(s.NewRows(len(lines)), s.allRows[:len(lines)]...)
	return t
}

// NewCells returns a vector to fill in.
func (t *Table) NewCells() *Cells { return t.Scratch.NewCells(t.Len()) }

// NewNumbers returns a vector to fill in.
func (t *Table) NewNumbers() *Numbers { return t.Scratch.NewNumbers(t.Len()) }

// NewNumbers returns a vector to fill in.
func (s *Scratch) NewNumbers(length int) *Numbers {
	n := s.numbers.next()
	n.Bits, n.Forms = Resize(n.Bits, length), Resize(n.Forms, length)
	return n
}

// NewBools returns a vector to fill in.
func (t *Table) NewBools() *Bools {
	b := t.Scratch.bools.next()
	b.Truths = Resize(b.Truths, t.Len())
	return b
}

// NewTimes returns a vector to fill in with Times, or with Spans.
func (t *Table) NewTimes(kind Kind) *Times { return t.Scratch.NewTimes(kind, t.Len()) }

// NewTimes returns a vector to fill in with Times, or with Spans.
func (s *Scratch) NewTimes(kind Kind, length int) *Times {
	v := s.times.next()
	v.Kind, v.bits, v.nanos = kind, Resize(v.bits, length), Resize(v.nanos, length)
	return v
}

// NewValues returns a vector to fill in.
func (t *Table) NewValues() *Values {
	v := t.Scratch.values.next()
	v.Items = Resize(v.Items, t.Len())
	return v
}

// A Space holds texts. Those in it stay valid as it grows, until it is cut short.
type Space []byte

// From returns what has been appended since s had a length.
func (s *Space) From(start int) string { return View((*s)[start:]) }

// Keep returns a copy of text.
func (s *Space) Keep(text string) string {
	start := len(*s)
	*s = append(*s, text...)
	return s.From(start)
}

// Spell returns a copy of the text of v.
func (s *Space) Spell(v Value) string {
	start := len(*s)
	*s = v.AppendText(*s)
	return s.From(start)
}
