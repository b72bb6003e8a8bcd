package op

import (
	"cmp"
	"encoding/binary"
	"unsafe"

	"github.com/millrace/millrace/codec"
	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/spill"
)

// A bag keeps each value of a measure that needs them all, for the groups of a partition. A group has two words:
// how many values it has, and one for the bag's own use. Numbers stay in memory while they fit, and all else is in a log.
type bag struct {
	Value
	store  *spill.Store
	budget int

	numbers spill.Array[baggedNumber]
	// logged is how many of numbers are in the log too.
	logged int
	// log has blocks of numbers under no key, and single values under the place of their group.
	log *spill.Log
	// isPartial says that the log has values that numbers lacks.
	isPartial bool
	err       error
	buf       []byte
}

type baggedNumber struct {
	bits int64
	at   spill.Place
	form batch.Form
}

const baggedSize = int(unsafe.Sizeof(baggedNumber{}))

// add takes rows whose states lie at an offset from their places.
func (b *bag) add(words []uint64, places []spill.Place, rows []int32, a *argument) {
	if b.Measure != listOf {
		b.numbers.Grow(len(rows))
		b.store.NoteUnsaved(len(rows) * baggedSize)
	}
	for _, i := range rows {
		switch at := places[i]; {
		case b.Measure == listOf || a.numbers.Forms[i] == batch.OtherForm:
			words[at] += b.addSingle(at, a.values.At(i))
		case a.numbers.Forms[i] != batch.NullForm:
			b.numbers.Items = append(b.numbers.Items, baggedNumber{a.numbers.Bits[i], at, a.numbers.Forms[i]})
			words[at]++
		}
	}
	if b.numbers.Size() > b.budget {
		b.flush()
		b.numbers.Items, b.logged, b.isPartial = b.numbers.Items[:0], 0, true
	}
}

// addSingle returns 0 for null, and otherwise 1.
func (b *bag) addSingle(at spill.Place, v batch.Value) uint64 {
	if v.Kind == batch.Null {
		return 0
	}
	b.buf = binary.BigEndian.AppendUint32(b.buf[:0], uint32(at))
	if b.Measure == listOf {
		b.buf, _ = v.AppendJSON(b.buf) // it has been prepared
	} else {
		number, _ := v.Number()
		b.buf = number.Pack(b.buf)
	}
	b.err, b.isPartial = cmp.Or(b.err, b.log.Add(batch.View(b.buf[:4]), batch.View(b.buf[4:]))), true
	return 1
}

func (b *bag) flush() {
	const each = 256
	for rest := b.numbers.Items[b.logged:]; len(rest) > 0 && b.err == nil; rest = rest[min(each, len(rest)):] {
		b.buf = b.buf[:0]
		for _, n := range rest[:min(each, len(rest))] {
			b.buf = append(binary.LittleEndian.AppendUint32(b.buf, uint32(n.at)), byte(n.form))
			b.buf = binary.LittleEndian.AppendUint64(b.buf, uint64(n.bits))
		}
		b.err = b.log.Add("", batch.View(b.buf))
	}
	b.logged = len(b.numbers.Items)
}

// eachInBlock reads what flush has written.
func eachInBlock(block string, visit func(baggedNumber)) {
	const size = 13
	for ; block != ""; block = block[size:] {
		data := []byte(block[:size])
		at, bits := binary.LittleEndian.Uint32(data), binary.LittleEndian.Uint64(data[5:])
		visit(baggedNumber{int64(bits), spill.Place(at), batch.Form(data[4])})
	}
}

func (b *bag) save(e *codec.Encoder) error {
	if b.flush(); b.err != nil {
		return b.err
	}
	return b.log.Save(e)
}

// restore counts on the groups having the places that they had.
func (b *bag) restore(d *codec.Decoder) {
	b.log = b.store.RestoreLog(d)
	b.isPartial = b.log.Size() > 0
}
