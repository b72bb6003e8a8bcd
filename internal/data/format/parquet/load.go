package parquet

import (
	"math"

	"github.com/parquet-go/bitpack/unsafecast"
	meta "github.com/parquet-go/parquet-go/format"

	"github.com/millrace/millrace/internal/data/batch"
)

// load makes a vector of spans that have a slot for each row.
func (l *leaf) load(s *batch.Scratch, spans []span, length int, rows []int32) batch.Vector {
	if len(rows) < length/32 {
		return l.loadSome(s, spans, length, rows)
	}
	if form, isNumber := l.numberForm(); isNumber {
		if numbers := s.NewNumbers(length); l.loadNumbers(numbers, spans, form) {
			return numbers
		}
	} else if l.isTime() {
		if times := s.NewTimes(batch.Time, length); l.loadTimes(times, spans) {
			return times
		}
	}
	cells := s.NewCells(length)
	l.loadCells(cells, spans, &s.Space)
	return cells
}

// loadSome is for a few rows, such as those that a filter has left.
func (l *leaf) loadSome(s *batch.Scratch, spans []span, length int, rows []int32) *batch.Cells {
	cells, start := s.NewCells(length), 0
	slot, value := spans[0].from, spans[0].firstValue
	for _, row := range rows {
		for int(row) >= start+spans[0].to-spans[0].from {
			start, spans = start+spans[0].to-spans[0].from, spans[1:]
			slot, value = spans[0].from, spans[0].firstValue
		}
		p, at := spans[0].page, spans[0].from+int(row)-start
		slot, value = at, value+p.valuesIn(slot, at, l)
		cells.Texts[row], cells.Kinds[row] = "", batch.Null
		if p.valuesIn(slot, slot+1, l) == 1 {
			cells.Set(row, l.value(p.raw(value), &s.Space), &s.Space)
		}
	}
	return cells
}

// spread moves the values at the start of items to their slots, and fills the others.
func spread[T any](items []T, s *span, null T) {
	if s.count == len(items) {
		return
	}
	defs, next := s.defs[s.from:s.to], s.count-1
	for i := len(items) - 1; i > next; i-- {
		if defs[i] == 0 {
			items[i] = null
		} else {
			items[i], next = items[next], next-1
		}
	}
}

// numberForm returns the form of the usual values of a type whose raw ones need no arithmetic.
func (s *scalar) numberForm() (batch.Form, bool) {
	switch {
	case s.physical == meta.Double:
		return batch.FloatForm, true
	case s.Class == batch.DecimalClass && s.Scale <= mostScale:
		return batch.ScaledForm(s.Scale), true
	}
	return 0, s.Class == batch.IntClass
}

// loadNumbers reports whether the vector can hold each value.
func (l *leaf) loadNumbers(out *batch.Numbers, spans []span, form batch.Form) bool {
	bits, forms := out.Bits, out.Forms
	for i := range spans {
		s, size := &spans[i], spans[i].to-spans[i].from
		if !l.loadBits(bits[:s.count], s) || !l.areUsual(bits[:s.count]) {
			return false
		}
		fill(forms[:s.count], form)
		spread(bits[:size], s, 0)
		spread(forms[:size], s, batch.NullForm)
		bits, forms = bits[size:], forms[size:]
	}
	return true
}

func (l *leaf) loadBits(out []int64, s *span) bool {
	switch {
	case len(out) == 0:
	case !l.isInteger() && l.physical != meta.Double:
		for i := range out {
			units, fits := l.shortUnits(s.raw(s.firstValue + i))
			if !fits {
				return false
			}
			out[i] = units
		}
	case s.dictionary != nil:
		known := s.dictionary.bits
		for i, index := range s.indexes[s.firstValue:][:len(out)] {
			out[i] = known[index]
		}
	case l.width == 8:
		copy(unsafecast.Slice[byte](out), s.values.data[8*s.firstValue:])
	default:
		data := s.values.data[4*s.firstValue:]
		for i := range out {
			out[i] = int64(int32(load32(data[4*i:][:4])))
		}
	}
	return true
}

// areUsual reports whether each of the bits is the number that they are taken for.
func (s *scalar) areUsual(bits []int64) bool {
	const exponent = 0x7FF << 52
	for i := 0; i < len(bits) && s.physical == meta.Double; i++ {
		if bits[i]&exponent == exponent || bits[i] == math.MinInt64 {
			return false
		}
	}
	for i := 0; i < len(bits) && s.Class == batch.DecimalClass; i++ {
		if bits[i] > mostUnits || bits[i] < -mostUnits {
			return false
		}
	}
	for i := 0; i < len(bits) && s.Unsigned; i++ {
		if bits[i] < 0 {
			return false
		}
	}
	return true
}

// loadTimes reports whether the vector can hold each value.
func (l *leaf) loadTimes(out *batch.Times, spans []span) bool {
	row := int32(0)
	for _, s := range spans {
		for slot, value := s.from, s.firstValue; slot < s.to; slot, row = slot+1, row+1 {
			var v batch.Value
			if len(s.defs) == 0 || s.defs[slot] > 0 {
				v, value = l.time(s.raw(value)), value+1
			}
			if !out.Set(row, v) {
				return false
			}
		}
	}
	return true
}

func (l *leaf) loadCells(out *batch.Cells, spans []span, space *batch.Space) {
	start := 0
	for i := range spans {
		s, size := &spans[i], spans[i].to-spans[i].from
		part := batch.Cells{Texts: out.Texts[start : start+size], Kinds: out.Kinds[start : start+size]}
		l.spell(&part, s, space)
		spread(part.Texts, s, "")
		spread(part.Kinds, s, batch.Null)
		start += size
	}
}

// spell puts the values of a span at the start of out.
func (l *leaf) spell(out *batch.Cells, s *span, space *batch.Space) {
	texts, kinds := out.Texts[:s.count], out.Kinds[:s.count]
	switch {
	case s.dictionary != nil:
		known := s.dictionary.spelt()
		for i, index := range s.indexes[s.firstValue:][:len(texts)] {
			texts[i], kinds[i] = known.Texts[index], known.Kinds[index]
		}
	case l.Class == batch.TextClass:
		for i := range texts {
			texts[i] = s.values.at(s.firstValue + i)
		}
		fill(kinds, batch.Text)
	default:
		for i := range texts {
			out.Set(int32(i), l.value(s.values.at(s.firstValue+i), space), space)
		}
	}
}
