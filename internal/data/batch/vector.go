package batch

import (
	"bytes"
	"math"
	"unsafe"
)

// A Column is a [Vector], or stands for one that is read only if something needs it.
type Column interface {
	// Load returns a vector of the given length, of which at least the rows are filled in.
	Load(s *Scratch, length int, rows []int32) Vector
}

// A Vector has a value for each row of a table. Only those at the rows for which
// it was made mean anything. Once it is filled in, it never changes.
type Vector interface {
	Column
	At(row int32) Value
}

// Cells are values by their spelling: text, cells that are not yet parsed, and anything on its way out.
// The text of a null is empty, and that of a number is not.
type Cells struct {
	Texts []string
	Kinds []Kind

	conversion
}

// Numbers are integers, decimals and floats. Each has a form of its own, so none depends on its neighbours.
type Numbers struct {
	Bits  []int64
	Forms []Form
}

// Bools are the results of tests.
type Bools struct{ Truths []Truth }

// A Truth is a Bool or null.
type Truth uint8

// The truths. Only True is odd.
const (
	False Truth = iota
	True
	Unknown
)

// TruthOf returns True or False.
func TruthOf(b bool) (t Truth) {
	if b {
		t = True
	}
	return t
}

// Times are Times or Spans, and nulls.
type Times struct {
	Kind  Kind
	bits  []int64
	nanos []uint32
}

const noTime = math.MaxUint32 // in place of nanoseconds

// Values are results of any kinds.
type Values struct{ Items []Value }

// A Constant has one value at every row. It is for one goroutine.
type Constant struct {
	Value Value

	cells   Cells
	numbers Numbers
}

// At implements [Vector].
func (c *Cells) At(row int32) Value { return Spelt(c.Kinds[row], c.Texts[row]) }

// At implements [Vector].
func (n *Numbers) At(row int32) Value { return OfBits(n.Bits[row], n.Forms[row]) }

// At implements [Vector].
func (b *Bools) At(row int32) Value {
	if b.Truths[row] == Unknown {
		return Value{}
	}
	return Value{bits: int64(b.Truths[row]), Kind: Bool}
}

// At implements [Vector].
func (t *Times) At(row int32) Value {
	if t.nanos[row] == noTime {
		return Value{}
	}
	return Value{bits: t.bits[row], fine: t.nanos[row], Kind: t.Kind}
}

// At implements [Vector].
func (v *Values) At(row int32) Value { return v.Items[row] }

// At implements [Vector].
func (c *Constant) At(int32) Value { return c.Value }

// Load implements [Column].
func (c *Cells) Load(*Scratch, int, []int32) Vector { return c }

// Load implements [Column].
func (n *Numbers) Load(*Scratch, int, []int32) Vector { return n }

// Load implements [Column].
func (b *Bools) Load(*Scratch, int, []int32) Vector { return b }

// Load implements [Column].
func (t *Times) Load(*Scratch, int, []int32) Vector { return t }

// Load implements [Column].
func (v *Values) Load(*Scratch, int, []int32) Vector { return v }

// Load implements [Column].
func (c *Constant) Load(*Scratch, int, []int32) Vector { return c }

// Set fills in a row. A value that has no text is spelt in space.
func (c *Cells) Set(row int32, v Value, space *Space) {
	if v.S == "" && v.Kind != Null {
		v.S = space.Spell(v)
	}
	c.Texts[row], c.Kinds[row] = v.S, v.Kind
}

// Set fills in a row, and reports whether the vector can hold v.
func (n *Numbers) Set(row int32, v Value) bool {
	n.Bits[row], n.Forms[row] = v.Bits()
	return n.Forms[row] != OtherForm && v.S == ""
}

// Set fills in a row, and reports whether the vector can hold v.
func (b *Bools) Set(row int32, v Value) bool {
	b.Truths[row] = Truth(v.bits)
	if v.Kind != Bool {
		b.Truths[row] = Unknown
	}
	return v.Kind <= Bool
}

// Set fills in a row, and reports whether the vector can hold v.
func (t *Times) Set(row int32, v Value) bool {
	t.bits[row], t.nanos[row] = v.bits, v.fine
	if v.Kind != t.Kind {
		t.nanos[row] = noTime
	}
	return v.Kind == t.Kind || v.Kind == Null
}

// Set fills in a row.
func (v *Values) Set(row int32, value Value) bool {
	v.Items[row] = value
	return true
}

// MayHaveOthers reports whether any row, selected or not, has the [OtherForm]. It is quicker than a loop.
func (n *Numbers) MayHaveOthers() bool {
	return bytes.IndexByte(unsafe.Slice((*byte)(unsafe.SliceData(n.Forms)), len(n.Forms)), byte(OtherForm)) >= 0
}
