package xlsx

import (
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/millrace/millrace/internal/data/batch"
)

const (
	// mostDigits is how many a spreadsheet keeps of a number.
	mostDigits   = 15
	millisPerDay = 86_400_000
)

// A date is stored as the days since one of these. The first is right from 1 March 1900 on:
// day 60 is a 29 February that never was, and earlier days count from one day later.
var (
	epoch1900 = time.Date(1899, 12, 30, 0, 0, 0, 0, time.UTC)
	epoch1904 = time.Date(1904, 1, 1, 0, 0, 0, 0, time.UTC)
)

const falseLeapDay = 60

// appendNumber appends the shortest digits of a stored number, and reports whether it is one.
func appendNumber(dst []byte, stored string) ([]byte, bool) {
	switch decimals, isPlain := plainDecimals(stored); {
	case isPlain && decimals == 0: // a library may store an id with all its digits
		return append(dst, stored...), true
	case isPlain && len(stored) <= mostDigits:
		return append(dst, strings.TrimSuffix(strings.TrimRight(stored, "0"), ".")...), true
	}
	f, ok := parseStored(stored)
	switch size := math.Abs(f); {
	case !ok:
		return dst, false
	case size == 0 || size >= 1e-9 && size < 1e21:
		return strconv.AppendFloat(dst, f, 'f', -1, 64), true
	}
	return strconv.AppendFloat(dst, f, 'e', -1, 64), true
}

// plainDecimals counts those of a number that has no exponent, no needless zero or sign, and digits around its point.
func plainDecimals(number string) (decimals int, isPlain bool) {
	digits, point := strings.TrimPrefix(number, "-"), -1
	for i := range len(digits) {
		if digits[i] == '.' && point < 0 {
			point, decimals = i, len(digits)-i-1
		} else if digits[i]-'0' > 9 {
			return 0, false
		}
	}
	isPadded := len(digits) > 1 && digits[0] == '0' && point != 1
	return decimals, digits != "" && !isPadded && (point < 0 || point > 0 && decimals > 0)
}

func parseStored(stored string) (float64, bool) {
	if !batch.IsNumeral(stored) && !batch.IsPadded(stored) {
		return 0, false
	}
	f, err := strconv.ParseFloat(stored, 64)
	return f, err == nil
}

// appendDays appends a number as the time that its format makes of it, and reports whether there is such a time.
// Like a spreadsheet it goes to the millisecond, below which the stored digits are noise.
func appendDays(dst []byte, days float64, m meaning, from1904 bool) ([]byte, bool) {
	const mostDays, mostDaysOfDuration = 3e6, 1e5
	if math.Abs(days) > mostDays {
		return dst, false
	}
	whole := math.Floor(days)
	millis := int64(whole)*millisPerDay + int64(math.Round((days-whole)*millisPerDay))
	day, epoch := millis/millisPerDay, epoch1900
	switch {
	case m == duration || m == timeOfDay && millis < 0:
		return append(dst, (time.Duration(millis) * time.Millisecond).String()...), math.Abs(days) < mostDaysOfDuration
	case millis >= 0 && day == 0 && (m == timeOfDay || !from1904):
		return time.UnixMilli(millis).UTC().AppendFormat(dst, "15:04:05.999"), true
	case from1904:
		epoch = epoch1904
	case day == falseLeapDay:
		return dst, false
	case day > 0 && day < falseLeapDay:
		millis += millisPerDay
	}
	t := time.UnixMilli(epoch.UnixMilli() + millis).UTC()
	if m == date && millis%millisPerDay == 0 {
		return t.AppendFormat(dst, time.DateOnly), t.Year() >= 1 && t.Year() <= 9999
	}
	return t.AppendFormat(dst, "2006-01-02T15:04:05.999"), t.Year() >= 1 && t.Year() <= 9999
}

// appendISO appends a time that is stored as text, as in strict workbooks, and reports whether it is one.
func appendISO(dst []byte, stored string, m meaning) ([]byte, bool) {
	if span, isSpan := strings.CutPrefix(stored, "PT"); isSpan {
		d, err := time.ParseDuration(strings.ToLower(span))
		return append(dst, d.String()...), err == nil
	}
	if t, err := time.Parse(time.TimeOnly, strings.Trim(stored, "TZ")); err == nil {
		return t.Round(time.Millisecond).AppendFormat(dst, "15:04:05.999"), true
	}
	v, err := batch.ParseDate(stored, batch.EitherOrder)
	if err != nil {
		return dst, false
	}
	if m == date && v.Wall().UnixMilli()%millisPerDay == 0 {
		return v.Wall().AppendFormat(dst, time.DateOnly), true
	}
	v.S = ""
	return v.AppendText(dst), true
}
