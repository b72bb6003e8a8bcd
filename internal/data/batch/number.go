package batch

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// A Form says what the 64 bits of a number mean. Below FloatForm they count the
// units of an exact number, whose scale is in the form's low bits. The form of an Int is 0.
type Form uint8

// The forms that have no scale.
const (
	FloatForm Form = 0x80 + iota
	NullForm
	// OtherForm is that of an exact number that needs more bits, and of a value that is no number.
	OtherForm
)

const (
	scaleBits  Form = 0x1F
	strictBit  Form = 0x20
	scaledBit  Form = 0x40 // always with strictBit
	mostScale       = 18
	mostDigits      = 38
	// exactDecimals is the most that a number may be written with to be exact, unless its column is declared decimal.
	exactDecimals = 9
)

// Scale returns the number of decimals of an exact form.
func (f Form) Scale() int { return int(f & scaleBits) }

// ScaledForm returns the form of a number whose column declares a scale, of at most 18.
func ScaledForm(scale int) Form { return Form(scale) | strictBit | scaledBit }

// IsExact reports whether the bits count units.
func (f Form) IsExact() bool { return f < FloatForm }

func (f Form) kind() Kind {
	switch {
	case f == 0:
		return Int
	case f < strictBit:
		return Decimal
	case f < scaledBit:
		return Strict
	case f < FloatForm:
		return Scaled
	case f == FloatForm:
		return Float
	}
	return Null
}

// tens has room for any scale, so that no index needs a check.
var tens = func() (powers [scaleBits + 1]int64) {
	powers[0] = 1
	for i := 1; i <= mostScale; i++ {
		powers[i] = 10 * powers[i-1]
	}
	return powers
}()

// OfBits returns a number, or null.
func OfBits(bits int64, form Form) Value {
	if form > FloatForm {
		return Value{}
	}
	return Value{bits: bits, fine: uint32(form), Kind: form.kind()}
}

// Bits is the reverse of [OfBits]. It converts nothing, so a Numeral has the [OtherForm].
func (v Value) Bits() (int64, Form) {
	switch {
	case v.Kind == Null:
		return 0, NullForm
	case v.Kind == Numeral || !v.IsNumber():
		return 0, OtherForm
	}
	return v.bits, Form(v.fine)
}

// Number returns v as a number or null, converting a Numeral or text.
func (v Value) Number() (Value, error) {
	switch {
	case v.Kind.among(1<<Numeral | 1<<Text | 1<<Mixed):
		if n, decimals := shortDigits(v.S); uint(decimals) <= exactDecimals {
			return Value{S: v.S, bits: n, fine: uint32(decimals), Kind: Form(decimals).kind()}, nil
		}
		return v.parseLong()
	case v.Kind == Null || v.IsNumber():
		return v, nil
	case v.Kind == Span:
		return Value{}, &Misfit{Value: v, Want: "a number", Cure: "it is a duration, so write .Hours() or .Seconds() after it"}
	}
	return Value{}, Misfits(v, "a number")
}

func (v Value) parseLong() (Value, error) {
	s := v.S
	if v.Kind != Numeral {
		s = strings.TrimSpace(s)
	}
	how := spellingOf(s)
	if how == notNumber || how == padded && v.Kind == Numeral {
		return Value{}, Misfits(v, "a number")
	}
	whole, fraction, hasPoint := strings.Cut(s, ".")
	var n Value
	switch {
	case len(fraction) > exactDecimals || strings.ContainsAny(s, "eE") || len(strings.TrimLeft(whole, "+-0")) > mostDigits:
		f, err := strconv.ParseFloat(s, 64)
		if err != nil {
			return Value{}, Misfits(v, "a number that fits in 64 bits")
		}
		n = OfFloat(f)
	case hasPoint:
		n, _ = parseWide(Decimal, s).Value() // 47 digits fit in a float
	default:
		n = parseExact(Int, s)
	}
	if how == plain {
		n.S = s
	}
	return n, nil
}

// parseExact takes digits with no exponent. An Int that is too large becomes a Decimal.
func parseExact(kind Kind, s string) Value {
	n, decimals := shortDigits(s)
	switch {
	case decimals == 0 && kind == Int, decimals > 0 && kind == Decimal:
		return OfBits(n, Form(decimals))
	case decimals == 0 && kind == Decimal && max(n, -n) < tens[mostScale-1]:
		return OfBits(10*n, 1)
	case decimals >= 0 && kind == Strict:
		return OfBits(n, Form(decimals)|strictBit)
	case decimals >= 0 && kind == Scaled:
		return OfBits(n, Form(decimals)|strictBit|scaledBit)
	case kind == Int:
		if n, err := strconv.ParseInt(s, 10, 64); err == nil {
			return OfInt(n)
		}
		kind = Decimal
	}
	v, _ := parseWide(kind, s).Value() // its digits have been counted
	return v
}

// ParseFloat reads any decimal number as a Float that keeps its digits.
func ParseFloat(s string) (Value, bool) {
	n, decimals := shortDigits(s)
	v := OfFloat(FloatOf(n, Form(max(decimals, 0))))
	if decimals >= 0 {
		v.S = s
		return v, true
	}
	how := spellingOf(s)
	f, err := strconv.ParseFloat(s, 64)
	if how == notNumber || err != nil {
		return Value{}, false
	}
	v = OfFloat(f)
	if how == plain {
		v.S = s
	}
	return v, true
}

// ParseDecimal reads a cell of a decimal column. A precision of 0 says that the column declares no scale.
func ParseDecimal(s string, precision, scale int) (Value, bool) {
	kind := Strict
	if precision > 0 {
		kind = Scaled
	}
	n, decimals := shortDigits(s)
	fits := precision == 0 || decimals == scale && (precision > mostScale || max(n, -n) < tens[precision])
	if decimals >= 0 && fits {
		return Spelt(kind, s), true
	}
	how := spellingOf(s)
	if how == notNumber {
		return Value{}, false
	}
	const mostDecimals = 16383 // as in PostgreSQL
	f := figureOf(s, nil)
	switch {
	case max(len(f.digits), f.exponent) > mostDigits || f.decimals() > mostDecimals:
		return Value{}, false
	case precision > 0 && (f.decimals() > scale || f.exponent > precision-scale):
		return Value{}, false
	case precision > 0 || how != plain || strings.ContainsAny(s, "eE"):
		s = string(f.appendPlain(nil, scale))
	}
	return Spelt(kind, s), true
}

// MaxFloatInt is where floats begin to miss integers.
const MaxFloatInt = 1 << 53

// FloatOf returns the float that is nearest to a number.
func FloatOf(bits int64, form Form) float64 {
	if form == FloatForm {
		return math.Float64frombits(uint64(bits))
	}
	if uint64(bits+MaxFloatInt) <= 2*MaxFloatInt { // both are exact, so the quotient is rounded once
		return float64(bits) / float64(tens[form&scaleBits])
	}
	return nearestFloat(bits, form)
}

func nearestFloat(bits int64, form Form) float64 {
	var room [32]byte
	f, _ := strconv.ParseFloat(View(appendNumber(room[:0], bits, form)), 64)
	return f
}

// Float returns the float that is nearest to what [Value.Number] gave.
func (v Value) Float() float64 {
	if Form(v.fine) == OtherForm {
		f, _ := strconv.ParseFloat(v.S, 64)
		return f
	}
	return FloatOf(v.bits, Form(v.fine))
}

// Finite returns a Float, or an error for an infinity or NaN.
func Finite(f float64) (Value, error) {
	if f-f != 0 {
		return Value{}, fmt.Errorf("the result is %v, which is not a finite number", f)
	}
	return OfFloat(f), nil
}

func appendNumber(dst []byte, bits int64, form Form) []byte {
	switch {
	case form == 0:
		return strconv.AppendInt(dst, bits, 10)
	case form == FloatForm:
		return appendFloat(dst, FloatOf(bits, form))
	case form&scaledBit == 0:
		bits, form = trimZeros(bits, form)
	}
	var room [24]byte
	start, size := len(room), uint64(max(bits, -bits))
	for place := 0; size > 0 || place <= form.Scale(); place++ {
		if place == form.Scale() && place > 0 {
			start--
			room[start] = '.'
		}
		start--
		room[start], size = '0'+byte(size%10), size/10
	}
	if bits < 0 {
		dst = append(dst, '-')
	}
	return append(dst, room[start:]...)
}

// appendFloat appends the shortest digits that read back as f.
func appendFloat(dst []byte, f float64) []byte {
	switch size := math.Abs(f); {
	case size == 0:
		return append(dst, '0')
	case size < 1e-6 || size >= 9e18: // bare digits would be read back as exact
		return strconv.AppendFloat(dst, f, 'e', -1, 64)
	}
	return strconv.AppendFloat(dst, f, 'f', -1, 64)
}
