package batch

import (
	"errors"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"
)

var errSpan = errors.New("the duration is longer than 10,000 years")

func checkSpan(v Value) (Value, error) {
	if seconds, _ := v.Seconds(); max(seconds, -seconds) > endSecond-firstSecond {
		return Value{}, errSpan
	}
	return v, nil
}

// Duration returns a Span for package time, which holds no more than 292 years.
func (v Value) Duration() (time.Duration, error) {
	seconds, nanos := v.Seconds()
	if seconds < 0 {
		seconds, nanos = seconds+1, nanos-billion
	}
	whole, fits := product(seconds, billion)
	total, form := AddExact(whole, 0, nanos, 0)
	if !fits || form == OtherForm {
		return 0, errors.New("a duration of more than 292 years is too long for this; take its Hours() first")
	}
	return time.Duration(total), nil
}

// In returns a Span in units of so many seconds, as the methods of time.Duration do.
func (v Value) In(unit int64) float64 {
	seconds, nanos := v.Seconds()
	if seconds < 0 && nanos > 0 {
		seconds, nanos = seconds+1, nanos-billion
	}
	return float64(seconds/unit) + float64(seconds%unit*billion+nanos)/float64(unit*billion)
}

// Times returns a Span multiplied by a number, cut to whole nanoseconds.
func (v Value) Times(factor Value) (Value, error) {
	if limit := float64(endSecond - firstSecond); math.Abs(v.In(1)*factor.Float()) > limit {
		return Value{}, errSpan
	}
	seconds, nanos := v.Seconds()
	total := big.NewInt(seconds)
	total.Mul(total, big.NewInt(billion)).Add(total, big.NewInt(nanos))
	if factor.Kind == Float {
		f, _ := total.Float64()
		big.NewFloat(f * factor.Float()).Int(total)
	} else {
		total = Wide{total, 0, Decimal}.Multiply(factor.Wide()).Round(0, TowardZero).units
	}
	whole, rest := new(big.Int).QuoRem(total, big.NewInt(billion), new(big.Int))
	return ofSeconds(Span, whole.Int64(), rest.Int64(), 0), nil
}

// appendSpan writes as Go does, however many hours there are.
func (v Value) appendSpan(dst []byte) []byte {
	if d, err := v.Duration(); err == nil {
		return append(dst, d.String()...)
	}
	if v.bits < 0 {
		dst, v = append(dst, '-'), Value{}.Since(v)
	}
	seconds, nanos := v.Seconds()
	withOneHour := time.Hour + time.Duration(seconds%3600*billion+nanos)
	return append(strconv.AppendInt(dst, seconds/3600, 10), withOneHour.String()[1:]...)
}

// parseSpan takes what appendSpan has written.
func parseSpan(text string) Value {
	if d, err := time.ParseDuration(text); err == nil {
		return OfSpan(d)
	}
	head, tail, _ := strings.Cut(text, "h")
	hours, _ := strconv.ParseInt(head, 10, 64)
	rest, _ := time.ParseDuration(tail)
	if hours < 0 {
		rest = -rest
	}
	return ofSeconds(Span, 3600*hours, int64(rest), 0)
}
