package parquet

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"time"

	meta "github.com/parquet-go/parquet-go/format"

	"github.com/millrace/millrace/internal/data/batch"
)

const (
	secondsPerDay = 86400
	billion       = int64(time.Second)
	// julianEpoch is 1970 in the count of days that INT96 times have.
	julianEpoch = 2440588
	// mostUnits and mostScale bound the decimals that a vector holds in 64 bits.
	mostUnits = 1e18 - 1
	mostScale = 18
)

func load32(raw string) uint32 {
	_ = raw[3]
	return uint32(raw[0]) | uint32(raw[1])<<8 | uint32(raw[2])<<16 | uint32(raw[3])<<24
}

func load64(raw string) uint64 {
	_ = raw[7]
	return uint64(raw[0]) | uint64(raw[1])<<8 | uint64(raw[2])<<16 | uint64(raw[3])<<24 |
		uint64(raw[4])<<32 | uint64(raw[5])<<40 | uint64(raw[6])<<48 | uint64(raw[7])<<56
}

// integer reads a raw value of 4 or 8 bytes.
func (s *scalar) integer(raw string) int64 {
	switch {
	case s.width == 8:
		return int64(load64(raw))
	case s.Unsigned:
		return int64(load32(raw))
	}
	return int64(int32(load32(raw)))
}

// value returns what a raw value stands for. Any text lies in raw or in space.
// What no kind can hold, such as NaN or the year 10000, is text, as it is from a database.
func (s *scalar) value(raw string, space *batch.Space) batch.Value {
	start := len(*space)
	switch s.Class {
	case batch.TextClass:
		return batch.OfText(raw)
	case batch.BoolClass:
		return batch.OfBool(raw[0] != 0)
	case batch.IntClass:
		if n := s.integer(raw); n >= 0 || !s.Unsigned {
			return batch.OfInt(n)
		}
		*space = strconv.AppendUint(*space, load64(raw), 10)
		return batch.Value{S: space.From(start), Kind: batch.Numeral}
	case batch.DecimalClass:
		return s.decimal(raw)
	case batch.FloatClass:
		return floatValue(raw)
	case batch.BytesClass:
		*space = base64.StdEncoding.AppendEncode(*space, []byte(raw))
		return batch.Value{S: space.From(start), Kind: batch.Bytes}
	case batch.JSONClass:
		return jsonValue(raw)
	case batch.UUIDClass:
		*space = appendUUID(*space, raw)
	case batch.TimeOfDayClass:
		*space = appendClock(*space, s.integer(raw), s.perSecond)
	case batch.IntervalClass:
		*space = fmt.Appendf(*space, "%d mons %d days ", load32(raw), load32(raw[4:]))
		*space = appendClock(*space, int64(load32(raw[8:])), 1000)
	default:
		return s.time(raw)
	}
	return batch.OfText(space.From(start))
}

func (s *scalar) decimal(raw string) batch.Value {
	units, isShort := s.shortUnits(raw)
	if isShort && s.Scale <= mostScale && max(units, -units) <= mostUnits && units != math.MinInt64 {
		return batch.OfBits(units, batch.ScaledForm(s.Scale))
	}
	long := big.NewInt(units)
	if !isShort {
		long.SetBytes([]byte(raw))
		if raw[0] >= 0x80 {
			long.Sub(long, new(big.Int).Lsh(big.NewInt(1), uint(8*len(raw))))
		}
	}
	text := new(big.Rat).SetFrac(long, bigTen(s.Scale)).FloatString(s.Scale)
	return batch.Spelt(s.KindOfDecimal(text), text)
}

func bigTen(power int) *big.Int {
	return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(power)), nil)
}

// shortUnits reads a decimal, whose bytes have the highest first, and reports whether it fits in 64 bits.
func (s *scalar) shortUnits(raw string) (units int64, fits bool) {
	if s.isInteger() {
		return s.integer(raw), true
	}
	if raw != "" && raw[0] >= 0x80 {
		units = -1
	}
	for i := range len(raw) {
		if units<<8>>8 != units {
			return 0, false
		}
		units = units<<8 | int64(raw[i])
	}
	return units, true
}

func floatOf(raw string) float64 {
	switch len(raw) {
	case 8:
		return math.Float64frombits(load64(raw))
	case 4:
		return float64(math.Float32frombits(load32(raw)))
	}
	exponent, fraction := int(raw[1]>>2&31), float64(int(raw[1]&3)<<8|int(raw[0]))
	size := math.Ldexp(1024+fraction, exponent-25)
	switch {
	case exponent == 0:
		size = math.Ldexp(fraction, -24)
	case exponent == 31 && fraction == 0:
		size = math.Inf(1)
	case exponent == 31:
		return math.NaN()
	}
	return math.Copysign(size, float64(int8(raw[1])))
}

func floatValue(raw string) batch.Value {
	switch f := floatOf(raw); {
	case math.IsNaN(f):
		return batch.OfText("NaN")
	case math.IsInf(f, 1):
		return batch.OfText("Infinity")
	case math.IsInf(f, -1):
		return batch.OfText("-Infinity")
	case f == 0 && math.Signbit(f):
		return batch.Spelt(batch.Float, "-0.0")
	case len(raw) == 4:
		var room [32]byte // 1.1, and not 1.100000023841858
		short, _ := strconv.ParseFloat(batch.View(strconv.AppendFloat(room[:0], f, 'e', -1, 32)), 64)
		return batch.OfFloat(short)
	default:
		return batch.OfFloat(f)
	}
}

func jsonValue(raw string) batch.Value {
	switch v, isJSON := batch.ParseJSON(raw); {
	case !isJSON:
		return batch.OfText(raw)
	case v.Kind == batch.Nested && len(v.S) == len(raw):
		return v
	}
	return batch.Value{S: raw, Kind: batch.Document}
}

func appendUUID(dst []byte, raw string) []byte {
	for _, size := range [...]int{4, 2, 2, 2} {
		dst, raw = append(hex.AppendEncode(dst, []byte(raw[:size])), '-'), raw[size:]
	}
	return hex.AppendEncode(dst, []byte(raw))
}

func appendClock(dst []byte, units, perSecond int64) []byte {
	if units < 0 {
		dst, units = append(dst, '-'), -units
	}
	hours, rest := units/(3600*perSecond), units%(3600*perSecond)
	if hours < 10 {
		dst = append(dst, '0')
	}
	dst = strconv.AppendInt(dst, hours, 10)
	return time.Unix(0, rest*(billion/perSecond)).UTC().AppendFormat(dst, ":04:05.999999999")
}

// sinceEpoch takes a date or a timestamp.
func (s *scalar) sinceEpoch(raw string) (seconds int64, nanos uint32) {
	switch {
	case s.Class == batch.DateClass:
		return s.integer(raw) * secondsPerDay, 0
	case s.physical == meta.Int96:
		seconds, nanos = splitSeconds(int64(load64(raw)), billion)
		return seconds + (int64(int32(load32(raw[8:])))-julianEpoch)*secondsPerDay, nanos
	}
	return splitSeconds(int64(load64(raw)), s.perSecond)
}

func splitSeconds(units, perSecond int64) (seconds int64, nanos uint32) {
	seconds, rest := units/perSecond, units%perSecond
	if rest < 0 {
		seconds, rest = seconds-1, rest+perSecond
	}
	return seconds, uint32(rest * (billion / perSecond))
}

// endless is the raw time that DuckDB writes for infinity.
func (s *scalar) endless() int64 { return math.MaxInt64 >> (64 - 8*s.width) }

var farLayouts = map[batch.Clock]string{
	batch.NoClock: time.DateOnly, batch.LocalClock: "2006-01-02T15:04:05.999999999", batch.UTCClock: time.RFC3339Nano,
}

func (s *scalar) time(raw string) batch.Value {
	switch {
	case s.isInteger() && s.integer(raw) == s.endless():
		return batch.OfText("infinity")
	case s.isInteger() && s.integer(raw) == -s.endless():
		return batch.OfText("-infinity")
	}
	seconds, nanos := s.sinceEpoch(raw)
	if v, isUsual := batch.OfEpoch(seconds, nanos, s.clock()); isUsual {
		return v
	}
	return batch.OfText(time.Unix(seconds, int64(nanos)).UTC().Format(farLayouts[s.clock()]))
}
