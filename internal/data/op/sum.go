package op

import (
	"errors"
	"math"
	"math/big"

	"github.com/millrace/millrace/codec"
	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/spill"
)

// A sum is two words of a group. The first has the units of an exact number, and the second its form,
// above that whether a term was a float, and then the count. With the OtherForm, the first is the index of a longSum.
type sum [2]uint64

const (
	hadFloat = 1 << 8
	oneTerm  = 1 << 9
)

func (s *sum) form() batch.Form { return batch.Form(s[1]) }
func (s *sum) count() int64     { return int64(s[1] / oneTerm) }

func (s *sum) set(units int64, form batch.Form) {
	s[0], s[1] = uint64(units), s[1]&^0xFF|uint64(form)
}

// A longSum is for the few sums that outgrow a word, and those of floats. It is the total of all its parts.
type longSum struct {
	units int64
	form  batch.Form
	wide  *batch.Wide // or nil
	// rest is the sum of the floats, and carry what rounding has taken from it.
	rest, carry float64
}

const longSumSize = 48

// sums adds up the terms of groups.
type sums struct{ long []longSum }

// add takes rows whose states lie at an offset from their places.
func (all *sums) add(words []uint64, places []spill.Place, rows []int32, terms *argument) {
	for {
		rows = rows[addAlike(words, places, rows, terms.numbers):]
		if len(rows) > 0 && terms.numbers.Forms[rows[0]] == batch.FloatForm {
			rows = rows[addShortFloats(words, places, rows, terms.numbers):]
		}
		if len(rows) == 0 {
			return
		}
		i := rows[0]
		s, form := (*sum)(words[places[i]:]), terms.numbers.Forms[i]
		if form == batch.OtherForm {
			number, _ := terms.values.At(i).Number() // it has been prepared
			all.addValue(s, number)
		} else {
			all.addBits(s, terms.numbers.Bits[i], form)
		}
		s[1] += oneTerm
		rows = rows[1:]
	}
}

// addAlike returns how many rows it has dealt with before one whose term differs
// in form from its sum, or overflows it. It makes no call, so that it works in registers.
func addAlike(words []uint64, places []spill.Place, rows []int32, terms *batch.Numbers) int {
	bits, forms := terms.Bits[:len(places)], terms.Forms[:len(places)]
	for n, i := range rows {
		at, form := uint(places[i]), forms[i]
		if form == batch.NullForm {
			continue
		}
		meta, x, y := words[at+1], int64(words[at]), bits[i]
		if form != batch.Form(meta) || !form.IsExact() || (x+y^x)&(x+y^y) < 0 {
			return n
		}
		words[at], words[at+1] = uint64(x+y), meta+oneTerm
	}
	return len(rows)
}

const millionths = batch.Form(6)

// inMillionths reports whether a float stands for a whole number of them. So prices add up to the cent in a float column too.
func inMillionths(bits int64) (units int64, ok bool) {
	const million = 1e6
	f := math.Float64frombits(uint64(bits))
	units = int64(float64(f*million) + math.Copysign(0.5, f))
	return units, math.Abs(f) < 1e9 && float64(units)/million == f
}

// addShortFloats is addAlike for floats that are added as exact numbers.
func addShortFloats(words []uint64, places []spill.Place, rows []int32, terms *batch.Numbers) int {
	bits, forms := terms.Bits[:len(places)], terms.Forms[:len(places)]
	for n, i := range rows {
		at, form := uint(places[i]), forms[i]
		if form == batch.NullForm {
			continue
		}
		meta, x := words[at+1], int64(words[at])
		y, isShort := inMillionths(bits[i])
		if form != batch.FloatForm || !isShort || batch.Form(meta) != millionths || (x+y^x)&(x+y^y) < 0 {
			return n
		}
		words[at], words[at+1] = uint64(x+y), (meta|hadFloat)+oneTerm
	}
	return len(rows)
}

func (all *sums) addValue(s *sum, number batch.Value) {
	if bits, form := number.Bits(); form != batch.OtherForm {
		all.addBits(s, bits, form)
	} else {
		all.lengthen(s).addWide(number.Wide())
	}
}

func (all *sums) addBits(s *sum, units int64, form batch.Form) {
	if form == batch.FloatForm {
		s[1] |= hadFloat
		exact, isShort := inMillionths(units)
		if !isShort {
			all.lengthen(s).addFloat(batch.FloatOf(units, form))
			return
		}
		units, form = exact, millionths
	}
	if s.form() != batch.OtherForm {
		if total, form := batch.AddExact(int64(s[0]), s.form(), units, form); form != batch.OtherForm {
			s.set(total, form)
			return
		}
	}
	all.lengthen(s).addExact(units, form)
}

func (all *sums) lengthen(s *sum) *longSum {
	if s.form() != batch.OtherForm {
		all.long = append(all.long, longSum{units: int64(s[0]), form: s.form()})
		s.set(int64(len(all.long)-1), batch.OtherForm)
	}
	return &all.long[s[0]]
}

func (l *longSum) addExact(units int64, form batch.Form) {
	total, totalForm := batch.AddExact(l.units, l.form, units, form)
	if totalForm == batch.OtherForm {
		l.addWide(batch.OfBits(l.units, l.form).Wide())
		total, totalForm = units, form
	}
	l.units, l.form = total, totalForm
}

func (l *longSum) addWide(term batch.Wide) {
	if l.wide != nil {
		term = l.wide.Add(term)
	}
	l.wide = &term
}

func (l *longSum) addFloat(f float64) {
	total := l.rest + f
	part := total - l.rest
	l.carry += (l.rest - (total - part)) + (f - part)
	l.rest = total
}

func (l *longSum) exact() batch.Wide {
	short := batch.OfBits(l.units, l.form).Wide()
	if l.wide == nil {
		return short
	}
	return l.wide.Add(short)
}

func (all *sums) parts(s *sum) longSum {
	if s.form() == batch.OtherForm {
		return all.long[s[0]]
	}
	return longSum{units: int64(s[0]), form: s.form()}
}

func (all *sums) result(s *sum, m Measure) (batch.Value, error) {
	switch l := all.parts(s); {
	case s.count() == 0:
		return batch.Value{}, nil
	case m == meanOf:
		return l.over(s.count())
	case s[1]&hadFloat != 0:
		return l.over(1)
	case l.wide == nil:
		return batch.OfBits(l.units, l.form), nil
	default:
		return l.exact().Value()
	}
}

// over returns the sum divided by count, rounded once.
func (l *longSum) over(count int64) (batch.Value, error) {
	divisor := float64(count) * math.Pow10(l.form.Scale())
	switch hasFloats := l.rest != 0 || l.carry != 0; {
	case l.rest-l.rest != 0 || l.carry-l.carry != 0:
		return batch.Value{}, errors.New("the sum is too large for a float")
	case !hasFloats && l.wide == nil && max(divisor, math.Abs(float64(l.units))) < batch.MaxFloatInt:
		return batch.OfFloat(float64(l.units) / divisor), nil
	case !hasFloats:
		return batch.Finite(l.exact().Over(count))
	case l.wide == nil && l.units == 0 && (count == 1 || l.carry == 0):
		return batch.Finite((l.rest + l.carry) / float64(count))
	}
	total := l.exact().Rat()
	total.Add(total, new(big.Rat).SetFloat64(l.rest)).Add(total, new(big.Rat).SetFloat64(l.carry))
	f, _ := total.Quo(total, big.NewRat(count, 1)).Float64()
	return batch.Finite(f)
}

func (all *sums) write(e *codec.Encoder, s *sum) {
	e.WriteUvarint(s[1])
	l := all.parts(s)
	e.WriteVarint(l.units)
	if s.form() != batch.OtherForm {
		return
	}
	e.WriteUint8(uint8(l.form))
	e.WriteUint64(math.Float64bits(l.rest))
	e.WriteUint64(math.Float64bits(l.carry))
	e.WriteBool(l.wide != nil)
	if l.wide != nil {
		e.WriteBytes(l.wide.Pack(nil))
	}
}

func (all *sums) read(d *codec.Decoder, s *sum) {
	s[1] = d.ReadUvarint()
	s[0] = uint64(d.ReadVarint())
	if s.form() != batch.OtherForm {
		return
	}
	l := longSum{units: int64(s[0]), form: batch.Form(d.ReadUint8())}
	l.rest, l.carry = math.Float64frombits(d.ReadUint64()), math.Float64frombits(d.ReadUint64())
	if d.ReadBool() {
		wide, _ := batch.UnpackWide(d.ReadString())
		l.wide = &wide
	}
	s[0], all.long = uint64(len(all.long)), append(all.long, l)
}
