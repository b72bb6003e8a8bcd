package op

import (
	"cmp"
	"context"
	"encoding/binary"
	"math"
	"slices"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/spill"
)

// An unbagger gives the results of a bag. It must be asked for each group, in their order.
type unbagger struct {
	*bag
	// Either keys has the numbers of each group together, as integers that order as they do, or else sorted has all values.
	keys   spill.Array[int64]
	form   batch.Form
	sorter *spill.Sorter
	sorted spill.Cursor
}

// open ends the adding. The states lie at an offset from the groups' places.
func (b *bag) open(ctx context.Context, table *spill.Table, words []uint64) *unbagger {
	u := &unbagger{bag: b}
	if b.isPartial || !u.alignNumbers() {
		u.sort(ctx)
		return u
	}
	start := uint64(0)
	for at := spill.Place(0); at < table.End(); _, _, at = table.At(at) {
		words[at+1], start = start, start+words[at]
	}
	u.keys.Grow(len(b.numbers.Items))
	u.keys.Items = u.keys.Items[:len(b.numbers.Items)]
	for _, n := range b.numbers.Items {
		u.keys.Items[words[n.at+1]] = u.keyOf(n.bits)
		words[n.at+1]++
	}
	b.numbers.Free()
	return u
}

// alignNumbers gives all one form if it can, and changes the value of none.
func (u *unbagger) alignNumbers() bool {
	numbers, floats, scale := u.numbers.Items, 0, 0
	for _, n := range numbers {
		if n.form == batch.FloatForm {
			floats++
		} else {
			scale = max(scale, n.form.Scale())
		}
	}
	if u.form = batch.Form(scale); floats > 0 {
		u.form = batch.FloatForm
		return floats == len(numbers)
	}
	for i, n := range numbers {
		if n.form.Scale() == scale {
			continue
		}
		units, _, form := batch.Align(n.bits, batch.Form(n.form.Scale()), 0, u.form)
		if form == batch.OtherForm {
			return false
		}
		numbers[i].bits, numbers[i].form = units, form
	}
	return true
}

// keyOf is its own reverse.
func (u *unbagger) keyOf(bits int64) int64 {
	if u.form == batch.FloatForm && bits < 0 {
		return bits ^ math.MaxInt64
	}
	return bits
}

func (u *unbagger) sort(ctx context.Context) {
	u.flush()
	u.numbers.Free()
	u.sorter = spill.NewSorter(u.store, u.budget, 0)
	var records, key, packed []byte
	addNumber := func(at spill.Place, number batch.Value) {
		key, _ = number.AppendOrder(binary.BigEndian.AppendUint32(key[:0], uint32(at)))
		packed = number.Pack(packed[:0])
		records = spill.AppendRecord(records, batch.View(key), batch.View(packed))
	}
	err := spill.Each(u.log.Cursor(), func(place, value string) error {
		switch records = records[:0]; {
		case place == "":
			eachInBlock(value, func(n baggedNumber) { addNumber(n.at, batch.OfBits(n.bits, n.form)) })
		case u.Measure == listOf:
			records = spill.AppendRecord(records, place, value)
		default:
			number, _ := batch.UnpackValue(value)
			addNumber(spill.Place(binary.BigEndian.Uint32([]byte(place))), number)
		}
		return u.sorter.Add(ctx, records)
	})
	u.err, u.sorted = cmp.Or(u.err, err), u.sorter.Cursor()
}

// next returns the result of a group, which is valid until the next call. An error of the disk goes to the bag.
func (u *unbagger) next(state []uint64) (batch.Value, error) {
	count := int(state[0])
	switch {
	case u.Measure == listOf:
		return u.nextList(count), nil
	case count == 0:
		return batch.Value{}, nil
	}
	before, share := position(u.Fraction, count)
	if u.sorter == nil {
		keys := u.keys.Items[int(state[1])-count : state[1]]
		selectNth(keys, before)
		low, high := keys[before], slices.Min(keys[min(before+1, count-1):])
		return interpolate(batch.OfBits(u.keyOf(low), u.form), batch.OfBits(u.keyOf(high), u.form), share)
	}
	around := [2]batch.Value{batch.OfInt(0), batch.OfInt(0)}
	for n := range count {
		if packed := u.take(); (n == before || n == before+1) && packed != "" {
			number, _ := batch.UnpackValue(packed)
			around[n-before] = number.Clone()
		}
	}
	return interpolate(around[0], around[1], share)
}

func (u *unbagger) take() string {
	_, value, _ := u.sorted.Next()
	u.err = cmp.Or(u.err, u.sorted.Err())
	return value
}

func (u *unbagger) nextList(count int) batch.Value {
	u.buf = append(u.buf[:0], '[')
	for n := range count {
		if n > 0 {
			u.buf = append(u.buf, ',')
		}
		u.buf = append(u.buf, u.take()...)
	}
	u.buf = append(u.buf, ']')
	return batch.Value{S: batch.View(u.buf), Kind: batch.Nested}
}

// close empties the bag for good.
func (u *unbagger) close() {
	u.keys.Free()
	u.log.Drop()
	if u.sorter != nil {
		u.sorter.Drop()
	}
}
