package step_test

import (
	"cmp"
	"math"
	"math/big"
	"strconv"
	"strings"
)

// A numberClass says which rules hold for a number. The result of two numbers has the later class of the two.
type numberClass int

const (
	integerClass numberClass = iota // no decimal point anywhere
	wideClass                       // an integer past 64 bits, or one worked out from such an integer
	exactClass
	decimalClass // from a column declared decimal
	scaledClass  // from a column declared decimal(12,2)
	floatClass
)

const mostDigits = 38

// A twinNumber is a number as the twin holds it. The twin's other values are nil, bool, string, []any and *twinRow.
type twinNumber struct {
	class numberClass
	text  string   // as it is written
	value *big.Rat // of the text, also for a float
	// slack is how far the engine may be from a sum of floats, and 0 for any other number.
	slack float64
}

// A failure is the value of what makes a bad row.
type failure struct{}

// leftOpen is the panic for a result that the rules do not fix. The stage that led to it is drawn again.
type leftOpen struct{}

func ratOf(text string) *big.Rat {
	value, ok := new(big.Rat).SetString(text)
	if !ok {
		panic("not a number: " + text)
	}
	return value
}

func decimalsIn(text string) int {
	_, fraction, _ := strings.Cut(text, ".")
	return len(fraction)
}

func digitsIn(text string) int {
	return len(strings.TrimLeft(strings.Replace(text, ".", "", 1), "-0"))
}

func plainDigits(value *big.Rat) string {
	decimals, _ := value.FloatPrec()
	return value.FloatString(decimals)
}

// numberCell reads a cell of a column with that declared type, or none.
func numberCell(text, declared string) any {
	n := twinNumber{text: text, value: ratOf(text)}
	switch {
	case declared == "decimal":
		n.class = decimalClass
	case declared == "decimal(12,2)":
		n.class, n.text = scaledClass, n.value.FloatString(2)
		if decimalsIn(plainDigits(n.value)) > 2 || digitsIn(n.text) > 12 {
			return failure{}
		}
	case declared == "float" || strings.ContainsAny(text, "eE") || decimalsIn(text) > 9 || digitsIn(text) > mostDigits:
		n.class = floatClass
	case strings.Contains(text, "."):
		n.class = exactClass
	case !n.value.Num().IsInt64():
		n.class = wideClass
	}
	return n
}

func integerOf(n int) any { return numberCell(strconv.Itoa(n), "") }

func floatOf(f float64) twinNumber {
	format := byte('f')
	switch size := math.Abs(f); {
	case size == 0:
		f = 0 // no minus sign
	case math.IsInf(f, 0):
		panic(leftOpen{})
	case size < 1e-6 || size >= 9e18:
		format = 'e'
	}
	text := strconv.FormatFloat(f, format, -1, 64)
	return twinNumber{class: floatClass, text: text, value: ratOf(text)}
}

func nearestFloat(value *big.Rat) float64 {
	f, _ := value.Float64()
	return f
}

// exactOf is the result of exact arithmetic. Only scaledClass heeds the scale.
func exactOf(value *big.Rat, class numberClass, scale int) any {
	text := plainDigits(value)
	switch tooLong := digitsIn(text) > mostDigits; {
	case tooLong && class >= decimalClass:
		return failure{}
	case tooLong:
		return floatOf(nearestFloat(value))
	case class == integerClass && !value.Num().IsInt64():
		class = wideClass
	case decimalsIn(text) > mostDigits:
		panic(leftOpen{}) // whether the zeros after the point count
	case class == scaledClass:
		if text = value.FloatString(scale); digitsIn(text) > mostDigits {
			panic(leftOpen{}) // whether the zeros of the scale count
		}
	}
	return twinNumber{class: class, text: text, value: value}
}

func (n twinNumber) scale() int {
	if n.class == scaledClass {
		return decimalsIn(n.text)
	}
	return decimalsIn(plainDigits(n.value))
}

func (n twinNumber) isInt64() bool { return n.class <= wideClass && n.value.Num().IsInt64() }

// overflow is the result of 64-bit integers that does not fit in 64 bits.
func overflow(class numberClass) failure {
	if class == wideClass {
		panic(leftOpen{}) // whether an integer that was once wider may grow again
	}
	return failure{}
}

func truncated(value *big.Rat) *big.Rat {
	return new(big.Rat).SetInt(new(big.Int).Quo(value.Num(), value.Denom()))
}

func arithmetic(operator string, a, b twinNumber) any {
	if (operator == "/" || operator == "%") && b.value.Sign() == 0 {
		return failure{}
	}
	class := max(a.class, b.class)
	if class == floatClass || operator == "/" {
		x, y := nearestFloat(a.value), nearestFloat(b.value)
		results := map[string]float64{"+": x + y, "-": x - y, "*": x * y, "/": x / y, "%": math.Mod(x, y)}
		return floatOf(results[operator])
	}
	result, scale := new(big.Rat), max(a.scale(), b.scale())
	switch operator {
	case "+":
		result.Add(a.value, b.value)
	case "-":
		result.Sub(a.value, b.value)
	case "*":
		result.Mul(a.value, b.value)
		scale = a.scale() + b.scale()
	case "%":
		result.Sub(a.value, result.Mul(b.value, truncated(result.Quo(a.value, b.value))))
	}
	if a.isInt64() && b.isInt64() && !result.Num().IsInt64() {
		return overflow(class)
	}
	return exactOf(result, class, scale)
}

// numberFunction is abs, -, floor, ceil or round. Only round heeds digits.
func numberFunction(name string, n twinNumber, digits int) any {
	value, result, scale := n.value, new(big.Rat), n.scale()
	if n.class == floatClass {
		value = floatOf(nearestFloat(value)).value
	}
	switch name {
	case "abs":
		result.Abs(value)
	case "-":
		result.Neg(value)
	case "floor":
		result, scale = result.SetInt(new(big.Int).Div(value.Num(), value.Denom())), 0
	case "ceil":
		opposite := new(big.Int).Div(new(big.Int).Neg(value.Num()), value.Denom())
		result, scale = result.Neg(result.SetInt(opposite)), 0
	case "round":
		unit, half := ratOf("1e"+strconv.Itoa(-digits)), big.NewRat(int64(value.Sign()), 2)
		result.Mul(unit, truncated(result.Add(result.Quo(value, unit), half)))
		scale = min(scale, max(digits, 0))
	}
	if n.isInt64() && !result.Num().IsInt64() {
		return overflow(n.class)
	}
	if n.class == floatClass {
		return floatOf(nearestFloat(result))
	}
	return exactOf(result, n.class, scale)
}

// compareNumbers is the comparison of expressions. Keys and sorting compare the values of the digits.
func compareNumbers(a, b twinNumber) int {
	if max(a.class, b.class) == floatClass {
		return cmp.Compare(nearestFloat(a.value), nearestFloat(b.value))
	}
	return a.value.Cmp(b.value)
}

// sumOrMean takes one number or more.
func sumOrMean(measure string, numbers []any) any {
	total, sizes, class, scale := new(big.Rat), new(big.Rat), integerClass, 0
	for _, v := range numbers {
		n := v.(twinNumber)
		total.Add(total, n.value)
		sizes.Add(sizes, new(big.Rat).Abs(n.value))
		class, scale = max(class, n.class), max(scale, n.scale())
	}
	if measure == "mean" {
		total.Quo(total, big.NewRat(int64(len(numbers)), 1))
	}
	// A total that fits may pass 38 digits on its way, depending on the order of adding.
	mayOverflow := digitsIn(sizes.FloatString(scale)) > mostDigits
	switch {
	case mayOverflow && (class == decimalClass || class == scaledClass):
		panic(leftOpen{})
	case mayOverflow || class == floatClass:
		n := floatOf(nearestFloat(total))
		n.slack = max(1e-15*nearestFloat(sizes), math.SmallestNonzeroFloat64)
		return n
	case measure == "mean":
		return floatOf(nearestFloat(total))
	}
	return exactOf(total, class, scale)
}
