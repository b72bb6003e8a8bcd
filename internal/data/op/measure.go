package op

import (
	"math"

	"github.com/millrace/millrace/codec"
	"github.com/millrace/millrace/internal/data/batch"
)

// A Measure is a function of an aggregate stage.
type Measure uint8

// Count alone may go without an argument.
const (
	Count Measure = iota
	sumOf
	meanOf
	minOf
	maxOf
	firstOf
	lastOf
	distinctOf
)

// MeasureNames has the name of each measure at its index.
var MeasureNames = []string{"count", "sum", "mean", "min", "max", "first", "last", "count_distinct"}

// An accumulator is the state of one measure for one group.
type accumulator struct {
	count int64
	sum   sum
	// kept is a packed value, for the measures that choose one.
	kept []byte
}

func (a *accumulator) value() batch.Value {
	if a.count == 0 {
		return batch.Value{}
	}
	v, _ := batch.Unpack(batch.View(a.kept))
	return v
}

func (m Measure) wantsNumbers() bool { return m == sumOf || m == meanOf || m == minOf || m == maxOf }

// prepare converts a value for the measure. All of a row's values are prepared
// before any is added, so that a bad row counts nowhere.
func (m Measure) prepare(v batch.Value) (batch.Value, error) {
	if m == sumOf || m == meanOf || (m == minOf || m == maxOf) && (v.Kind == batch.Numeral || v.Kind == batch.Mixed) {
		return v.Number()
	}
	return v, nil
}

// add takes a prepared value that is not null. Distinct values are counted by their table.
func (m Measure) add(a *accumulator, v batch.Value) {
	switch m {
	case sumOf, meanOf:
		a.sum.add(v)
	case minOf, maxOf, firstOf, lastOf:
		if m.prefers(v, a) {
			a.kept = v.Pack(a.kept[:0])
		}
	}
	a.count++
}

func (m Measure) prefers(v batch.Value, a *accumulator) bool {
	if a.count == 0 || m == lastOf || m == firstOf {
		return a.count == 0 || m == lastOf
	}
	kept := a.value()
	// Values of different types are ordered as sort does it, or the result would depend on the batches.
	order := int(sortClass(v)) - int(sortClass(kept))
	if order == 0 {
		order, _ = batch.Compare(v, kept) // lists and objects tie
	}
	return m == minOf && order < 0 || m == maxOf && order > 0
}

func sortClass(v batch.Value) batch.Kind {
	if v.IsNumber() {
		return batch.Numeral
	}
	return v.Kind
}

// merge adds the state of later rows.
func (m Measure) merge(a, later *accumulator) {
	switch {
	case later.count == 0 || m == distinctOf:
		return
	case m == sumOf || m == meanOf:
		a.sum.merge(later.sum)
	case m != Count && m.prefers(later.value(), a):
		a.kept = append(a.kept[:0], later.kept...)
	}
	a.count += later.count
}

func (m Measure) result(a *accumulator) (batch.Value, error) {
	switch {
	case m == Count || m == distinctOf:
		return batch.OfInt(a.count), nil
	case a.count == 0:
		return batch.Value{}, nil
	case m == sumOf:
		return a.sum.total()
	case m == meanOf:
		return a.sum.over(a.count)
	}
	return a.value(), nil
}

func (m Measure) write(e *codec.Encoder, a *accumulator) {
	e.WriteVarint(a.count)
	switch m {
	case sumOf, meanOf:
		e.WriteVarint(int64(a.sum.high))
		e.WriteVarint(int64(a.sum.low))
		e.WriteBool(a.sum.fractional)
		e.WriteUint64(math.Float64bits(a.sum.rest))
		e.WriteUint64(math.Float64bits(a.sum.carry))
	case minOf, maxOf, firstOf, lastOf:
		e.WriteBytes(a.kept)
	}
}

func (m Measure) read(d *codec.Decoder, a *accumulator) {
	a.count = d.ReadVarint()
	switch m {
	case sumOf, meanOf:
		a.sum = sum{high: uint64(d.ReadVarint()), low: uint64(d.ReadVarint()), fractional: d.ReadBool()}
		a.sum.rest, a.sum.carry = math.Float64frombits(d.ReadUint64()), math.Float64frombits(d.ReadUint64())
	case minOf, maxOf, firstOf, lastOf:
		a.kept = append(a.kept[:0], d.BorrowBytes()...)
	}
}
