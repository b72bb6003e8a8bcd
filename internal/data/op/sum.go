package op

import (
	"errors"
	"math"
	"math/big"
	"math/bits"

	"github.com/millrace/millrace/internal/data/batch"
)

const million = 1_000_000

// A sum adds integers, and numbers of up to six decimals, exactly: a million
// prices add up to the cent. Other floats go into a compensated sum.
type sum struct {
	high, low   uint64 // millionths, in 128 bits
	rest, carry float64
	fractional  bool // some term was a float
}

func (s *sum) addMillionths(high, low uint64) {
	var carry uint64
	s.low, carry = bits.Add64(s.low, low, 0)
	s.high += high + carry
}

func (s *sum) addRest(f float64) {
	total := s.rest + f
	part := total - s.rest
	s.carry += (s.rest - (total - part)) + (f - part)
	s.rest = total
}

// add takes an Int or a Float.
func (s *sum) add(n batch.Value) {
	if n.Kind == batch.Int {
		high, low := bits.Mul64(uint64(n.Int()), million)
		s.addMillionths(high-uint64(n.Int()>>63&million), low)
		return
	}
	s.fractional = true
	f := n.Float()
	if units := int64(float64(f*million) + math.Copysign(0.5, f)); math.Abs(f) < 1e9 && float64(units)/million == f {
		s.addMillionths(uint64(units>>63), uint64(units))
	} else {
		s.addRest(f)
	}
}

func (s *sum) merge(other sum) {
	s.addMillionths(other.high, other.low)
	s.addRest(other.rest)
	s.carry += other.carry
	s.fractional = s.fractional || other.fractional
}

// small returns the millionths if a float holds them exactly.
func (s *sum) small() (int64, bool) {
	n := int64(s.low)
	return n, s.high == uint64(n>>63) && n > -1<<53 && n < 1<<53
}

func (s *sum) exact() *big.Rat {
	n := big.NewInt(int64(s.high))
	n.Lsh(n, 64).Add(n, new(big.Int).SetUint64(s.low))
	return new(big.Rat).SetFrac(n, big.NewInt(million))
}

func (s *sum) total() (batch.Value, error) {
	if s.fractional {
		return s.over(1)
	}
	if n, ok := s.small(); ok {
		return batch.OfInt(n / million), nil
	}
	if n := s.exact().Num(); n.IsInt64() {
		return batch.OfInt(n.Int64()), nil
	}
	return batch.Value{}, errors.New("the sum overflows a 64-bit integer; sum float() of the column")
}

// over returns the sum divided by count, rounded once.
func (s *sum) over(count int64) (batch.Value, error) {
	if n, ok := s.small(); ok && s.rest == 0 && s.carry == 0 && count < 1<<32 {
		return batch.OfFloat(float64(n) / float64(count*million)), nil
	}
	rest, carry := new(big.Rat).SetFloat64(s.rest), new(big.Rat).SetFloat64(s.carry)
	if rest == nil || carry == nil {
		return batch.Value{}, errors.New("the sum is too large for a float")
	}
	total := s.exact()
	f, _ := total.Add(total, rest).Add(total, carry).Quo(total, big.NewRat(count, 1)).Float64()
	return batch.OfAny(f)
}
