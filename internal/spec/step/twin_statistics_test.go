package step_test

import (
	"math"
	"math/big"
	"slices"
)

// quantileOf takes one number or more.
func quantileOf(numbers []any, fraction *big.Rat) any {
	sorted := slices.SortedFunc(slices.Values(numbers), orderOf)
	place := new(big.Rat).Mul(fraction, big.NewRat(int64(len(sorted)-1), 1))
	before := int(truncated(place).Num().Int64())
	low, high := sorted[before].(twinNumber).value, sorted[min(before+1, len(sorted)-1)].(twinNumber).value
	result := new(big.Rat).Sub(high, low)
	result.Add(low, result.Mul(result, place.Sub(place, truncated(place))))
	text := plainDigits(result)
	isFloatAround := func(v any) bool {
		n := v.(twinNumber)
		return n.class == floatClass && (n.value.Cmp(low) == 0 || n.value.Cmp(high) == 0)
	}
	if slices.ContainsFunc(numbers, isFloatAround) || max(digitsIn(text), decimalsIn(text)) > mostDigits {
		return about(nearestFloat(result), 1e-15*(math.Abs(nearestFloat(low))+math.Abs(nearestFloat(high))))
	}
	return twinNumber{class: exactClass, text: text, value: result}
}

func about(f, slack float64) twinNumber {
	n := floatOf(f)
	n.slack = max(slack, math.SmallestNonzeroFloat64)
	return n
}

// A sample has numbers as the floats that stddev and corr take them for.
type sample struct {
	values  []*big.Float
	largest float64
}

// exactly has room for any sum of products of a sample's values.
func exactly() *big.Float { return new(big.Float).SetPrec(2048) }

func (s *sample) add(number any) {
	f := nearestFloat(number.(twinNumber).value)
	if size := math.Abs(f); size > 1e100 || size != 0 && size < 1e-100 {
		panic(leftOpen{}) // whether its square is a float
	}
	s.values, s.largest = append(s.values, big.NewFloat(f)), max(s.largest, math.Abs(f))
}

// covariance takes two numbers or more on each side.
func covariance(x, y sample) float64 {
	xs, ys, products, count := exactly(), exactly(), exactly(), float64(len(x.values))
	for i := range x.values {
		xs.Add(xs, x.values[i])
		ys.Add(ys, y.values[i])
		products.Add(products, exactly().Mul(x.values[i], y.values[i]))
	}
	products.Mul(products, big.NewFloat(count))
	scaled, _ := products.Sub(products, xs.Mul(xs, ys)).Float64()
	return scaled / count / (count - 1)
}

func stddevOf(numbers []any) any {
	if len(numbers) < 2 {
		return nil
	}
	var x sample
	for _, number := range numbers {
		x.add(number)
	}
	return about(math.Sqrt(covariance(x, x)), 1e-13*x.largest)
}

func corrOf(pairs []any) any {
	if len(pairs) < 2 {
		return nil
	}
	var x, y sample
	for _, pair := range pairs {
		x.add(pair.([]any)[0])
		y.add(pair.([]any)[1])
	}
	xSpread, ySpread := math.Sqrt(covariance(x, x)), math.Sqrt(covariance(y, y))
	if xSpread == 0 || ySpread == 0 {
		return nil
	}
	return about(covariance(x, y)/xSpread/ySpread, 1e-13*(x.largest/xSpread+y.largest/ySpread))
}

// listOf returns items as they are read from the text of a list.
func listOf(values []any) any {
	items := []any{}
	for _, value := range values {
		if n, ok := value.(twinNumber); ok {
			value = numberCell(n.text, "")
		}
		items = append(items, value)
	}
	return items
}
