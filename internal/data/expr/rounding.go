package expr

import (
	"fmt"
	"math"
	"strconv"

	"github.com/millrace/millrace/internal/data/batch"
)

// mostDecimals is the largest scale of a number in 64 bits.
const mostDecimals = 18

// A rounding goes to a number of decimals, or if that is negative to a multiple of a power of ten.
type rounding struct {
	decimals int
	how      batch.Rounding
}

var (
	floor = rounding{how: batch.Down}
	ceil  = rounding{how: batch.Up}
)

func round(v []batch.Value) (batch.Value, error) {
	digits := batch.OfInt(0)
	if len(v) == 2 {
		digits = v[1]
	}
	n, digits, err := numbers(v[0], digits)
	if n.Kind == batch.Null {
		return n, err
	}
	r, ok := roundingTo(digits)
	if !ok {
		return n, fmt.Errorf("round takes a whole number of digits from -18 to 18, not %s", digits)
	}
	return r.apply(n)
}

func roundingTo(digits batch.Value) (rounding, bool) {
	ok := digits.Kind == batch.Int && digits.Int() >= -mostDecimals && digits.Int() <= mostDecimals
	return rounding{int(digits.Int()), batch.HalfAway}, ok
}

func (r rounding) apply(n batch.Value) (batch.Value, error) {
	bits, form := r.onBits(n.Bits())
	switch {
	case form != batch.OtherForm:
		return batch.OfBits(bits, form), nil
	case n.Kind == batch.Float:
		return r.asWritten(n.Float())
	}
	rounded, err := n.Wide().Round(r.decimals, r.how).Value()
	if n.Kind == batch.Int {
		return toInt(rounded)
	}
	return rounded, err
}

func (r rounding) onBits(bits int64, form batch.Form) (int64, batch.Form) {
	switch {
	case form > batch.FloatForm:
		return bits, form
	case r.decimals < 0:
		return 0, batch.OtherForm
	case form.IsExact():
		return batch.RoundExact(bits, form, r.decimals, r.how)
	case r.how == batch.Down:
		return bitsOfFloat(math.Floor(batch.FloatOf(bits, form)))
	case r.how == batch.Up:
		return bitsOfFloat(math.Ceil(batch.FloatOf(bits, form)))
	}
	return roundFloat(batch.FloatOf(bits, form), math.Pow10(r.decimals))
}

// roundFloat goes to a multiple of 1/unit by the decimal number that f stands for, so 1.005 becomes 1.01.
func roundFloat(f, unit float64) (int64, batch.Form) {
	const mostUnits = 1e14 // past that, a half and its neighbours may be one float
	size := math.Abs(f)
	units := math.Floor(size * unit)
	if units >= mostUnits {
		return 0, batch.OtherForm
	}
	if size >= (units+0.5)/unit {
		units++
	}
	return bitsOfFloat(math.Copysign(units/unit, f))
}

// asWritten rounds the shortest digits of a float.
func (r rounding) asWritten(f float64) (batch.Value, error) {
	written, fits := batch.ParseDecimal(strconv.FormatFloat(f, 'f', -1, 64), 0, 0)
	if !fits { // it ends in more zeros than any rounding makes
		return batch.OfFloat(f), nil
	}
	return batch.Finite(written.Wide().Round(r.decimals, r.how).Over(1))
}

func roundLoop(t *batch.Table, arguments []batch.Vector, rows []int32) (batch.Vector, []int32) {
	digits := batch.OfInt(0)
	if len(arguments) == 2 {
		digits, _ = constantOf(arguments[1])
	}
	r, ok := roundingTo(digits)
	if !ok {
		return nil, rows
	}
	return r.loop(t, arguments, rows)
}

func (r rounding) loop(t *batch.Table, arguments []batch.Vector, rows []int32) (batch.Vector, []int32) {
	in, out, rest := t.AsNumbers(arguments[0], rows), t.NewNumbers(), noRows(t)
	for _, i := range rows {
		bits, form := in.Bits[i], in.Forms[i]
		if !form.IsExact() || form.Scale() > r.decimals {
			bits, form = r.onBits(bits, form)
		}
		out.Bits[i], out.Forms[i] = bits, form
		if form == batch.OtherForm {
			rest = append(rest, i)
		}
	}
	return out, rest
}

func abs(n batch.Value) (batch.Value, error) {
	if math.Signbit(n.Float()) {
		return multiplication.apply(n, batch.OfInt(-1))
	}
	return n, nil
}

func absBits(bits int64, form batch.Form) (int64, batch.Form) {
	switch {
	case form == batch.FloatForm:
		return bitsOfFloat(math.Abs(batch.FloatOf(bits, form)))
	case bits == math.MinInt64:
		return 0, batch.OtherForm
	}
	return max(bits, -bits), form
}

func toInt(n batch.Value) (batch.Value, error) {
	bits, form := intBits(n.Bits())
	if form != batch.OtherForm {
		return batch.OfInt(bits), nil
	}
	if n.Kind != batch.Float {
		whole, _ := n.Wide().Round(0, batch.TowardZero).Value() // it has no more digits than n
		integer, err := strconv.ParseInt(whole.String(), 10, 64)
		if err == nil {
			return batch.OfInt(integer), nil
		}
	}
	return batch.Value{}, fmt.Errorf("%s overflows a 64-bit integer; floor() and ceil() take larger numbers", n)
}

func intBits(bits int64, form batch.Form) (int64, batch.Form) {
	switch {
	case form.IsExact():
		return bits / int64(math.Pow10(form.Scale())), 0
	case form == batch.FloatForm && math.Abs(batch.FloatOf(bits, form)) < 1<<63:
		return int64(batch.FloatOf(bits, form)), 0
	}
	return 0, batch.OtherForm
}

func toFloat(n batch.Value) (batch.Value, error) { return batch.Finite(n.Float()) }

func floatBits(bits int64, form batch.Form) (int64, batch.Form) {
	return bitsOfFloat(batch.FloatOf(bits, form))
}
