package parquet

import (
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"

	meta "github.com/parquet-go/parquet-go/format"

	"github.com/millrace/millrace/internal/data/batch"
)

// appendRaw is the reverse of [scalar.value], in the plain encoding. It reports whether the type holds
// the value unchanged. It takes text for any type that JSON has as text.
func (s *scalar) appendRaw(dst []byte, v batch.Value) (_ []byte, fits bool) {
	if s.width > 0 {
		longer, fits := s.appendBare(dst, v)
		return longer, fits && len(longer) == len(dst)+s.width
	}
	start := len(dst) + lengthSize
	dst, fits = s.appendBare(append(dst, make([]byte, lengthSize)...), v)
	binary.LittleEndian.PutUint32(dst[start-lengthSize:], uint32(len(dst)-start))
	return dst, fits
}

func (s *scalar) appendBare(dst []byte, v batch.Value) (_ []byte, fits bool) {
	var err error
	switch s.Class {
	case batch.TextClass:
		return v.AppendText(dst), true
	case batch.BoolClass:
		return append(dst, byte(batch.TruthOf(v.IsTrue()))), v.Kind == batch.Bool
	case batch.IntClass, batch.DecimalClass:
		return s.appendExact(dst, v)
	case batch.FloatClass:
		return s.appendFloat(dst, v)
	case batch.BytesClass:
		dst, err = base64.StdEncoding.AppendDecode(dst, []byte(v.S))
		return dst, err == nil && (v.Kind == batch.Bytes || v.IsText())
	case batch.JSONClass:
		return s.appendJSON(dst, v)
	case batch.UUIDClass:
		dst, err = hex.AppendDecode(dst, []byte(strings.ReplaceAll(v.S, "-", "")))
		return dst, err == nil
	case batch.TimeOfDayClass:
		units, ok := parseClock(v.S, s.perSecond)
		return s.appendInteger(dst, units), ok
	case batch.IntervalClass:
		return appendInterval(dst, v.S)
	}
	return s.appendTime(dst, v)
}

func (s *scalar) appendInteger(dst []byte, n int64) []byte {
	if s.width == 4 {
		return binary.LittleEndian.AppendUint32(dst, uint32(n))
	}
	return binary.LittleEndian.AppendUint64(dst, uint64(n))
}

// limits returns the least and the most units of an integer or a decimal, as far as 64 bits hold them.
func (s *scalar) limits() (least, most int64) {
	switch {
	case s.Class == batch.DecimalClass && s.width > 0 && s.width < 8:
		most = min(int64(math.Pow10(min(s.Size, mostScale)))-1, math.MaxInt64>>(64-8*s.width))
		return -most, most
	case s.Class == batch.DecimalClass:
		most = int64(math.Pow10(min(s.Size, mostScale))) - 1
		return -most, most
	case s.Unsigned:
		return 0, math.MaxInt64 >> max(63-s.Size, 0)
	}
	return math.MinInt64 >> (64 - s.Size), math.MaxInt64 >> (64 - s.Size)
}

// appendUnits takes those of an integer or a decimal, within its limits.
func (s *scalar) appendUnits(dst []byte, units int64) []byte {
	if s.isInteger() {
		return s.appendInteger(dst, units)
	}
	for place := cmp.Or(s.width, 8) - 1; place >= 0; place-- {
		dst = append(dst, byte(units>>min(8*place, 63)))
	}
	return dst
}

// rescale reports whether a number has a whole number of units at another scale, within 64 bits.
func rescale(units int64, from, to int) (int64, bool) {
	for ; from < to && max(units, -units) <= math.MaxInt64/10 && units != math.MinInt64; from++ {
		units *= 10
	}
	for ; from > to && units%10 == 0; from-- {
		units /= 10
	}
	return units, from == to
}

func (s *scalar) appendExact(dst []byte, v batch.Value) ([]byte, bool) {
	n, err := v.Number()
	if err != nil || !v.IsNumber() {
		return dst, false
	}
	if units, form := n.Bits(); form.IsExact() {
		least, most := s.limits()
		if units, ok := rescale(units, form.Scale(), s.Scale); ok && units >= least && units <= most {
			return s.appendUnits(dst, units), true
		}
	}
	text := v.String()
	if whole, scale := batch.Extent(text); scale > s.Scale || whole > s.Size-s.Scale && whole > 0 {
		return dst, false
	}
	exact, _ := new(big.Rat).SetString(text) // it is a number, and not too long
	units := exact.Mul(exact, new(big.Rat).SetInt(bigTen(s.Scale))).Num()
	least, most := s.limits()
	switch {
	case units.IsInt64() && units.Int64() >= least && units.Int64() <= most:
		return s.appendUnits(dst, units.Int64()), true
	case s.isInteger():
		return s.appendInteger(dst, int64(units.Uint64())), s.Unsigned && s.Size == 64 && units.IsUint64()
	}
	return appendLong(dst, units, s.width), true
}

// appendLong appends the two's complement, in so many bytes if that is enough.
func appendLong(dst []byte, n *big.Int, width int) []byte {
	width = max(width, n.BitLen()/8+1)
	if n.Sign() < 0 {
		n.Add(n, new(big.Int).Lsh(big.NewInt(1), uint(8*width)))
	}
	return append(dst, n.FillBytes(make([]byte, width))...)
}

func (s *scalar) appendFloat(dst []byte, v batch.Value) ([]byte, bool) {
	text, bits := v.String(), 64
	if s.width == 4 {
		bits = 32
	}
	f, err := strconv.ParseFloat(text, bits)
	fits := err == nil && v.IsText() && (math.IsNaN(f) || math.IsInf(f, 0))
	if err == nil && v.IsNumber() {
		fits = v.Kind == batch.Float && bits == 64 || batch.FitsFloat(text, bits)
	}
	switch s.width {
	case 8:
		return binary.LittleEndian.AppendUint64(dst, math.Float64bits(f)), fits
	case 4:
		return binary.LittleEndian.AppendUint32(dst, math.Float32bits(float32(f))), fits
	}
	dst = binary.LittleEndian.AppendUint16(dst, halfOf(f))
	return dst, fits && (math.IsNaN(f) || floatOf(string(dst[len(dst)-2:])) == f)
}

// halfOf is right for a value that a float of 16 bits has.
func halfOf(f float64) (half uint16) {
	fraction, exponent := math.Frexp(math.Abs(f))
	switch {
	case math.IsNaN(f):
		return 0x7E00
	case math.IsInf(f, 0):
		half = 0x7C00
	case f == 0 || exponent < -13:
		half = uint16(math.Ldexp(math.Abs(f), 24))
	default:
		half = uint16(exponent+14)<<10 | uint16(2048*fraction-1024)
	}
	return half | uint16(math.Float64bits(f)>>63)<<15
}

func (s *scalar) appendJSON(dst []byte, v batch.Value) ([]byte, bool) {
	switch {
	case v.Kind == batch.Document:
		return append(dst, v.S...), true
	case v.IsNumber() && s.Loose: // its spelling is gone if the column held only numbers at first
		_, shortest, _ := batch.Unpack(batch.View(v.AppendKey(nil, batch.SameValue)))
		return append(dst, shortest...), true
	}
	dst, err := v.AppendJSON(dst)
	return dst, err == nil
}

var clockSpelling = regexp.MustCompile(`^(-?)(\d{1,6}):([0-5]\d):([0-5]\d)(?:\.(\d{1,9}))?$`)

func parseClock(text string, perSecond int64) (units int64, ok bool) {
	parts := clockSpelling.FindStringSubmatch(text)
	if parts == nil {
		return 0, false
	}
	number := func(digits string) int64 {
		n, _ := strconv.ParseInt(digits, 10, 64) // the pattern has checked them
		return n
	}
	seconds, nanos := 3600*number(parts[2])+60*number(parts[3])+number(parts[4]), number((parts[5] + "000000000")[:9])
	units, unit := seconds*perSecond+nanos/(billion/perSecond), billion/perSecond
	if parts[1] != "" {
		units = -units
	}
	return units, nanos%unit == 0
}

func appendInterval(dst []byte, text string) ([]byte, bool) {
	var months, days uint32
	var clock string
	_, err := fmt.Sscanf(text, "%d mons %d days %s", &months, &days, &clock)
	millis, ok := parseClock(clock, 1000)
	for _, n := range [...]uint32{months, days, uint32(millis)} {
		dst = binary.LittleEndian.AppendUint32(dst, n)
	}
	return dst, err == nil && ok && millis == int64(uint32(millis))
}

var anyYear = regexp.MustCompile(`^(-?\d{4,9})(-.*)$`)

// parseTime takes ISO 8601 with any year.
func parseTime(text string) (seconds, nanos int64, ok bool) {
	if v, ok := batch.ParseISO(text); ok {
		seconds, nanos = v.Seconds()
		return seconds, nanos, true
	}
	parts := anyYear.FindStringSubmatch(text)
	if parts == nil {
		return 0, 0, false
	}
	const cycleYears, cycleDays = 400, 146097 // after which the calendar repeats
	year, _ := strconv.ParseInt(parts[1], 10, 64)
	near := 2000 + year%cycleYears
	v, ok := batch.ParseISO(fmt.Sprint(near, parts[2]))
	seconds, nanos = v.Seconds()
	return seconds + (year-near)/cycleYears*cycleDays*secondsPerDay, nanos, ok
}

func (s *scalar) appendTime(dst []byte, v batch.Value) ([]byte, bool) {
	seconds, nanos := v.Seconds()
	fits := v.Kind == batch.Time
	switch {
	case v.S == "infinity" && s.isInteger():
		return s.appendInteger(dst, s.endless()), true
	case v.S == "-infinity" && s.isInteger():
		return s.appendInteger(dst, -s.endless()), true
	case v.IsText():
		seconds, nanos, fits = parseTime(v.S)
	}
	sinceMidnight := (seconds%secondsPerDay + secondsPerDay) % secondsPerDay
	days := (seconds - sinceMidnight) / secondsPerDay
	switch {
	case s.Class == batch.DateClass:
		return s.appendInteger(dst, days), fits && sinceMidnight == 0 && nanos == 0 && days == int64(int32(days))
	case s.physical == meta.Int96:
		dst = binary.LittleEndian.AppendUint64(dst, uint64(sinceMidnight*billion+nanos))
		return binary.LittleEndian.AppendUint32(dst, uint32(days+julianEpoch)), fits
	}
	units := seconds*s.perSecond + nanos/(billion/s.perSecond)
	sameSeconds, sameNanos := splitSeconds(units, s.perSecond)
	return s.appendInteger(dst, units), fits && sameSeconds == seconds && int64(sameNanos) == nanos
}
