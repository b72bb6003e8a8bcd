package op

import (
	"cmp"
	"encoding/binary"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/spill"
)

// A choice is the two words of a group for min, max, first or last. The first has the bits of the value, if that is a
// number. The second has its form, and above that where it lies packed. They are zero while there is no value.
type choice [2]uint64

func (c *choice) form() batch.Form { return batch.Form(c[1]) }
func (c *choice) offset() uint64   { return c[1] >> 8 }

// choices holds the values that groups have chosen, as they were spelt.
type choices struct {
	// packed has each after four bytes for the size of its room.
	packed spill.Array[byte]
	buf    []byte
}

// add takes rows whose states lie at an offset from their places.
func (all *choices) add(m Measure, words []uint64, places []spill.Place, rows []int32, a *argument) {
	if m.orders() {
		all.addOrdered(m, words, places, rows, a)
		return
	}
	for _, i := range rows {
		c := (*choice)(words[places[i]:])
		if m == firstOf && c[1] != 0 {
			continue
		}
		if v := a.values.At(i); v.Kind != batch.Null {
			all.keep(c, v)
		}
	}
}

func (all *choices) addOrdered(m Measure, words []uint64, places []spill.Place, rows []int32, a *argument) {
	better := 1
	if m == minOf {
		better = -1
	}
	bits, forms := a.numbers.Bits, a.numbers.Forms
	for _, i := range rows {
		c, form := (*choice)(words[places[i]:]), forms[i]
		order := 0 // while it is not known
		switch {
		case form == batch.NullForm:
			continue
		case c[1] == 0:
			order = better
		case form == c.form() && form.IsExact():
			order = cmp.Or(cmp.Compare(bits[i], int64(c[0])), -better)
		case max(form, c.form()) <= batch.FloatForm:
			order = cmp.Compare(batch.FloatOf(bits[i], form), batch.FloatOf(int64(c[0]), c.form()))
		}
		if order == -better {
			continue
		}
		v, _ := m.convert(a.values.At(i)) // it has been prepared
		if order == better || orderOf(v, all.value(c)) == better {
			all.keep(c, v)
		}
	}
}

// offer is add for one value that has been converted.
func (all *choices) offer(m Measure, c *choice, v batch.Value) {
	isBetter := m == lastOf || c[1] == 0
	if !isBetter && m.orders() {
		order := orderOf(v, all.value(c))
		isBetter = m == minOf && order < 0 || m == maxOf && order > 0
	}
	if isBetter {
		all.keep(c, v)
	}
}

// orderOf is the order of a sort, so that values of different types have one too.
func orderOf(a, b batch.Value) int {
	if a.Kind != b.Kind || a.Kind != batch.Text && a.Kind != batch.Time {
		return batch.Order(a, b)
	}
	order, _ := batch.Compare(a, b) // it cannot fail for these
	return order
}

func (all *choices) keep(c *choice, v batch.Value) {
	all.buf = v.Pack(all.buf[:0])
	offset, room := c.offset(), 0
	if offset > 0 {
		room = int(binary.LittleEndian.Uint32(all.packed.Items[offset-4:]))
	}
	if room < len(all.buf) {
		room = max(len(all.buf), 2*room)
		all.packed.Grow(4 + room)
		items := binary.LittleEndian.AppendUint32(all.packed.Items, uint32(room))
		offset, all.packed.Items = uint64(len(items)), items[:len(items)+room]
	}
	copy(all.packed.Items[offset:], all.buf)
	bits, form := v.Bits()
	c[0], c[1] = uint64(bits), offset<<8|uint64(form)
}

// value is valid until the next is kept.
func (all *choices) value(c *choice) batch.Value {
	if c[1] == 0 {
		return batch.Value{}
	}
	v, _ := batch.UnpackValue(batch.View(all.packed.Items[c.offset():]))
	return v
}
