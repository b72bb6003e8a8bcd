package op

import (
	"math/bits"
	"slices"

	"github.com/millrace/millrace/internal/data/batch"
)

// Half is the [Value.Fraction] of a median.
var Half = batch.OfBits(5, 1)

// position returns after how many of some ordered values a quantile lies, and the share of the way to the next.
func position(fraction batch.Value, count int) (before int, share batch.Value) {
	units, form := fraction.Bits()
	one := uint64(1)
	for range form.Scale() {
		one *= 10
	}
	high, low := bits.Mul64(uint64(units), uint64(count-1))
	whole, rest := bits.Div64(high, low, one)
	return int(whole), batch.OfBits(int64(rest), form)
}

func isZero(share batch.Value) bool {
	units, _ := share.Bits()
	return units == 0
}

// plainNumber drops a number's spelling and any declared scale.
func plainNumber(v batch.Value) batch.Value {
	switch units, form := v.Bits(); {
	case form.IsExact():
		return batch.OfBits(units, batch.Form(form.Scale()))
	case form == batch.FloatForm:
		return batch.OfBits(units, form)
	}
	long := batch.Spelt(batch.Decimal, v.String())
	long, _ = long.Wide().Value() // it has had no more digits
	return long
}

// asDecimal is for a result. Whether a whole one has come as an integer depends on the groups that share its partition.
func asDecimal(number batch.Value) (batch.Value, error) {
	if number.Kind != batch.Int {
		return number, nil
	}
	whole, form := number.Bits()
	if tenths, _, form := batch.Align(whole, form, 0, 1); form.IsExact() {
		return batch.OfBits(tenths, form), nil
	}
	return number.Wide().Value()
}

// interpolate is exact unless one of the numbers is a float. The higher one is not looked at if the share is 0.
func interpolate(low, high, share batch.Value) (batch.Value, error) {
	if low = plainNumber(low); isZero(share) {
		return asDecimal(low)
	}
	high = plainNumber(high)
	if low.Kind == batch.Float || high.Kind == batch.Float {
		// By way of their digits, so that halfway from 0.1 to 0.2 is 0.15.
		x, xIsShort := asExact(low)
		y, yIsShort := asExact(high)
		if between, err := interpolateExact(x, y, share); xIsShort && yIsShort && err == nil {
			return batch.Finite(between.Float())
		}
		return batch.Finite(float64(low.Float()*(1-share.Float())) + float64(high.Float()*share.Float()))
	}
	return interpolateExact(low, high, share)
}

func asExact(number batch.Value) (exact batch.Value, ok bool) {
	exact, _ = batch.OfText(number.String()).Number()
	if exact.Kind == batch.Float {
		return batch.OfInt(0), false
	}
	return plainNumber(exact), true
}

func interpolateExact(low, high, share batch.Value) (batch.Value, error) {
	x, xForm := low.Bits()
	y, yForm := high.Bits()
	part, partForm := share.Bits()
	step, form := int64(0), batch.OtherForm
	if xForm.IsExact() && yForm.IsExact() {
		step, form = batch.SubtractExact(y, yForm, x, xForm)
	}
	if form.IsExact() {
		step, form = batch.MultiplyExact(step, form, part, partForm)
	}
	if form.IsExact() {
		step, form = batch.AddExact(x, xForm, step, form)
	}
	if form.IsExact() {
		return batch.OfBits(step, form), nil
	}
	return low.Wide().Add(high.Wide().Subtract(low.Wide()).Multiply(share.Wide())).Value()
}

// selectNth puts at a place the number that sorting would, with none greater before it and none less after.
func selectNth(numbers []int64, n int) {
	for tries := 2 * bits.Len(uint(len(numbers))); len(numbers) > 24 && tries > 0; tries-- {
		a, b, c := numbers[0], numbers[len(numbers)/2], numbers[len(numbers)-1]
		pivot := max(min(a, b), min(max(a, b), c))
		less := moveForward(numbers, pivot, 0)
		if n < less {
			numbers = numbers[:less]
			continue
		}
		notMore := less + moveForward(numbers[less:], pivot, 1)
		if n < notMore {
			return
		}
		numbers, n = numbers[notMore:], n-notMore
	}
	slices.Sort(numbers)
}

// moveForward puts first the numbers below a pivot, and with orEqual 1 those that equal it. It returns how many they are.
func moveForward(numbers []int64, pivot int64, orEqual batch.Truth) (count int) {
	for i, number := range numbers {
		numbers[i], numbers[count] = numbers[count], number
		count += int(batch.TruthOf(number < pivot) | batch.TruthOf(number == pivot)&orEqual) // a branch would be mispredicted
	}
	return count
}
