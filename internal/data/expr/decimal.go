package expr

import (
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/millrace/millrace/internal/data/batch"
)

const mostDigits = 38

// A scale is the number of decimals that decimal() declares.
type scale int

func toDecimal(digits string, _ int) (*function, error) {
	n, err := strconv.Atoi(digits)
	if err != nil || n < 0 || n > mostDigits {
		return nil, fmt.Errorf("%s is not a number of decimals; give a whole number from 0 to %d, as in decimal(price, 2)",
			batch.Quote(digits), mostDigits)
	}
	return conversion(scale(n).apply).toNumbers(), nil
}

func (s scale) apply(v batch.Value) (batch.Value, error) {
	n, err := v.Number()
	if isNull(n) {
		return n, err
	}
	// Text with many decimals or an exponent has become a float, which may have lost some.
	isInexact := n.Kind == batch.Float && v.Kind != batch.Float
	if units, ok := s.units(n, isInexact); ok {
		return batch.OfBits(units, batch.ScaledForm(int(s))), nil
	}
	digits := v.S
	if !isInexact || n.Float() == 0 {
		n, _ = asResult(n) // it is a number already
		digits = n.String()
	}
	if exact, ok := new(big.Rat).SetString(strings.TrimSpace(digits)); ok {
		if result, fits := batch.ParseDecimal(exact.FloatString(int(s)), mostDigits, int(s)); fits {
			return asResult(result)
		}
	}
	return batch.Value{}, fmt.Errorf("%s with %d decimals overflows a decimal, which has at most %d digits; "+
		"ask for fewer decimals, or use round()", v, s, mostDigits)
}

// units rounds a number, if that can be done in 64 bits.
func (s scale) units(n batch.Value, isInexact bool) (int64, bool) {
	bits, form := n.Bits()
	switch {
	case s > mostDecimals || form == batch.OtherForm:
		return 0, false
	case form.IsExact():
		bits, form = batch.RoundExact(bits, batch.ScaledForm(form.Scale()), int(s), batch.HalfAway)
		bits, form = batch.MultiplyExact(bits, 0, int64(math.Pow10(int(s)-form.Scale())), 0)
		return bits, form != batch.OtherForm
	}
	size, unit := math.Abs(n.Float()), math.Pow10(int(s))
	if isHalfway := size == (math.Floor(size*unit)+0.5)/unit; isHalfway && isInexact {
		return 0, false
	}
	bits, form = roundFloat(n.Float(), unit)
	return int64(math.Round(batch.FloatOf(bits, batch.FloatForm) * unit)), form != batch.OtherForm
}
