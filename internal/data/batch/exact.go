package batch

import (
	"cmp"
	"math/bits"
)

// The functions here are exact arithmetic within 64 bits. Each takes exact forms, and
// gives the [OtherForm] if the result needs a [Wide].

// trimZeros may leave a Decimal with the form of an Int.
func trimZeros(units int64, form Form) (int64, Form) {
	for form&scaleBits > 0 && units%10 == 0 {
		units, form = units/10, form-1
	}
	return units, form
}

// unpadded drops the zeros that a Scaled result would otherwise take over from the other operand.
func unpadded(units int64, form, other Form) (int64, Form) {
	if other&^form&scaledBit != 0 {
		return trimZeros(units, form)
	}
	return units, form
}

func product(x, y int64) (int64, bool) {
	high, low := bits.Mul64(uint64(x), uint64(y))
	return int64(low), int64(high)-x>>63&y-y>>63&x == int64(low)>>63 // the signed high word only extends the sign
}

// Align gives two numbers the larger of their scales.
func Align(x int64, a Form, y int64, b Form) (_, _ int64, form Form) {
	x, a = unpadded(x, a, b)
	y, b = unpadded(y, b, a)
	scale := max(a&scaleBits, b&scaleBits)
	x, xFits := product(x, tens[(scale-a)&scaleBits])
	y, yFits := product(y, tens[(scale-b)&scaleBits])
	if !xFits || !yFits {
		return 0, 0, OtherForm
	}
	return x, y, (a|b)&^scaleBits | scale
}

// AddExact returns x + y.
func AddExact(x int64, a Form, y int64, b Form) (int64, Form) {
	if a != b {
		x, y, a = Align(x, a, y, b)
	}
	if sum := x + y; (sum^x)&(sum^y) >= 0 {
		return sum, a
	}
	return 0, OtherForm
}

// SubtractExact returns x - y.
func SubtractExact(x int64, a Form, y int64, b Form) (int64, Form) {
	if a != b {
		x, y, a = Align(x, a, y, b)
	}
	if difference := x - y; (x^y)&(difference^x) >= 0 {
		return difference, a
	}
	return 0, OtherForm
}

// MultiplyExact returns x * y.
func MultiplyExact(x int64, a Form, y int64, b Form) (int64, Form) {
	x, a = unpadded(x, a, b)
	y, b = unpadded(y, b, a)
	units, fits := product(x, y)
	if scale := a&scaleBits + b&scaleBits; fits && scale <= mostScale {
		return units, (a|b)&^scaleBits | scale
	}
	return 0, OtherForm
}

// A Rounding says which way a number goes that lies between two others.
type Rounding uint8

// The roundings. HalfAway goes to the nearer, and from the middle away from zero.
const (
	HalfAway Rounding = iota
	Down
	Up
	TowardZero
)

// step returns what to add to a quotient that was cut toward zero, given the sign of the rest.
func (r Rounding) step(sign int64, halfOrMore bool) int64 {
	if r == HalfAway && halfOrMore || r == Down && sign < 0 || r == Up && sign > 0 {
		return sign
	}
	return 0
}

// RoundExact rounds to a number of decimals that is not negative.
func RoundExact(x int64, form Form, decimals int, how Rounding) (int64, Form) {
	dropped := form.Scale() - decimals
	if dropped <= 0 {
		return x, form
	}
	unit := tens[Form(dropped)&scaleBits]
	units, rest := x/unit, x%unit
	units += how.step(int64(cmp.Compare(rest, 0)), 2*max(rest, -rest) >= unit)
	form -= Form(dropped)
	if form != 0 {
		return units, form
	}
	if tenths, fits := product(units, 10); fits { // it stays a Decimal, which may grow where an Int would overflow
		return tenths, 1
	}
	return 0, OtherForm
}
