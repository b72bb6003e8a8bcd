package batch

import (
	"fmt"
	"math/big"
	"strings"
)

// A Wide is an exact number of any size, for the few that need more than 64 bits. It never changes.
type Wide struct {
	units *big.Int
	scale int
	kind  Kind // Decimal, Strict or Scaled
}

var errTooManyDigits = fmt.Errorf("the result overflows a decimal, which has at most %d digits; "+
	"round the operands, or use float() on one side", mostDigits)

func parseWide(kind Kind, digits string) Wide {
	whole, fraction, _ := strings.Cut(digits, ".")
	units, _ := new(big.Int).SetString(whole+fraction, 10)
	return Wide{units, len(fraction), kind}
}

// Wide takes an exact number.
func (v Value) Wide() Wide {
	if Form(v.fine) == OtherForm {
		return parseWide(v.Kind, v.S)
	}
	return Wide{big.NewInt(v.bits), Form(v.fine).Scale(), max(v.Kind, Decimal)}
}

func bigTen(power int) *big.Int {
	if power <= mostScale {
		return big.NewInt(tens[power])
	}
	return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(power)), nil)
}

// trimmed drops trailing zeros, unless they are to be written.
func (w Wide) trimmed() Wide {
	ten, rest := big.NewInt(10), new(big.Int)
	for w.kind != Scaled && w.scale > 0 && w.units.Bit(0) == 0 {
		units, _ := new(big.Int).QuoRem(w.units, ten, rest)
		if rest.Sign() != 0 {
			break
		}
		w.units, w.scale = units, w.scale-1
	}
	return w
}

// aligned returns the units of both in the scale of a result, which lacks its own.
func (w Wide) aligned(other Wide) (x, y *big.Int, result Wide) {
	if w.kind != other.kind {
		w, other = w.trimmed(), other.trimmed()
	}
	result = Wide{scale: max(w.scale, other.scale), kind: max(w.kind, other.kind)}
	x, y = bigTen(result.scale-w.scale), bigTen(result.scale-other.scale)
	return x.Mul(x, w.units), y.Mul(y, other.units), result
}

func (w Wide) with(units *big.Int) Wide { return Wide{units, w.scale, w.kind} }

// Add returns w + other.
func (w Wide) Add(other Wide) Wide {
	x, y, result := w.aligned(other)
	return result.with(x.Add(x, y))
}

// Subtract returns w - other.
func (w Wide) Subtract(other Wide) Wide {
	x, y, result := w.aligned(other)
	return result.with(x.Sub(x, y))
}

// Remainder returns w % other, which has the sign of w. The other must not be zero.
func (w Wide) Remainder(other Wide) Wide {
	x, y, result := w.aligned(other)
	return result.with(x.Rem(x, y))
}

// Multiply returns w * other.
func (w Wide) Multiply(other Wide) Wide {
	if w.kind != other.kind {
		w, other = w.trimmed(), other.trimmed()
	}
	return Wide{new(big.Int).Mul(w.units, other.units), w.scale + other.scale, max(w.kind, other.kind)}
}

// Round rounds to a number of decimals, or if that is negative to a multiple of a power of ten.
func (w Wide) Round(decimals int, how Rounding) Wide {
	if decimals >= w.scale {
		return w
	}
	unit := bigTen(w.scale - decimals)
	units, rest := new(big.Int).QuoRem(w.units, unit, new(big.Int))
	units.Add(units, big.NewInt(how.step(int64(rest.Sign()), rest.Lsh(rest, 1).CmpAbs(unit) >= 0)))
	return Wide{units.Mul(units, bigTen(max(-decimals, 0))), max(decimals, 0), w.kind}
}

// Over returns the float that is nearest to w divided by count.
func (w Wide) Over(count int64) float64 {
	divisor := bigTen(w.scale)
	f, _ := new(big.Rat).SetFrac(w.units, divisor.Mul(divisor, big.NewInt(count))).Float64()
	return f
}

func (w Wide) figure() figure {
	f := figureOf(w.units.String(), nil)
	if len(f.digits) > 0 {
		f.exponent -= w.scale
	}
	return f
}

// Pack appends w, however many digits it has, for [UnpackWide].
func (w Wide) Pack(dst []byte) []byte {
	return Pack(dst, w.kind, View(w.figure().appendPlain(nil, w.scale)))
}

// UnpackWide reads what starts packed, and returns the rest.
func UnpackWide(packed string) (Wide, string) {
	kind, digits, rest := Unpack(packed)
	return parseWide(kind, digits), rest
}

// Value applies the limit of 38 digits.
func (w Wide) Value() (Value, error) {
	w = w.trimmed()
	form := Form(w.scale)
	switch {
	case w.kind == Scaled:
		form |= strictBit | scaledBit
	case w.kind == Strict:
		form |= strictBit
	case w.scale == 0 && w.units.BitLen() < 60:
		return OfBits(10*w.units.Int64(), 1), nil
	}
	if w.scale <= mostScale && form != 0 && w.units.IsInt64() {
		return OfBits(w.units.Int64(), form), nil
	}
	f := w.figure()
	switch {
	case max(len(f.digits), f.exponent) <= mostDigits:
		return Value{S: string(f.appendPlain(nil, w.scale)), fine: uint32(OtherForm), Kind: w.kind}, nil
	case w.kind == Decimal:
		return Finite(w.Over(1))
	}
	return Value{}, errTooManyDigits
}

// Rat returns w as a new fraction.
func (w Wide) Rat() *big.Rat { return new(big.Rat).SetFrac(w.units, bigTen(w.scale)) }
