package xlsx

import (
	"bytes"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/millrace/millrace/internal/data/batch"
)

// A change is a way in which a sheet cannot hold a time as it is.
type change uint8

const (
	toUTC change = 1 << iota
	toMillis
	toText
)

var changeTexts = map[change]string{
	toUTC: "has times with an offset, which a sheet cannot hold, so they are written in UTC; make them text to keep it",
	toMillis: "has times finer than a millisecond, which a sheet cannot hold, so they are cut to that; " +
		"make them text to keep them",
	toText: "has dates before 1 March 1900, on which spreadsheets disagree, so those are written as text",
}

func (e *encoder) warn(c *column, of change) {
	if c.warned&of == 0 && e.opts.Warn != nil {
		c.warned |= of
		e.opts.Warn(fmt.Sprintf("column %q of the sheet %q %s", c.name, e.head.sheet, changeTexts[of]))
	}
}

// appendTyped appends a cell that is not empty, and reports false if it has to be text.
func (e *encoder) appendTyped(dst []byte, c *column, kind batch.Kind, text string) ([]byte, bool) {
	switch {
	case kind.IsNumber():
		return appendNumberForm(dst, c, kind, text)
	case kind == batch.Bool:
		c.width = max(c.width, len("FALSE"))
		if text == "true" {
			return appendFilled(dst, boolForm, "1"), true
		}
		return appendFilled(dst, boolForm, "0"), true
	case kind == batch.Time:
		return e.appendDate(dst, c, batch.Spelt(kind, text))
	case kind == batch.Span:
		seconds, nanos := batch.Spelt(kind, text).Seconds()
		return e.appendTime(dst, c, seconds, nanos, durationStyle), true
	case c.class == batch.TimeOfDayClass:
		if t, err := time.Parse(time.TimeOnly, text); err == nil {
			hour, minute, second := t.Clock()
			return e.appendTime(dst, c, int64(3600*hour+60*minute+second), int64(t.Nanosecond()), clockStyle), true
		}
	}
	return dst, false
}

func appendNumberForm(dst []byte, c *column, kind batch.Kind, text string) ([]byte, bool) {
	// Past this many digits, the general style shows an exponent.
	const mostGeneralDigits = 11
	if kind == batch.Numeral && c.class == batch.DecimalClass { // too long to calculate with, and yet no float
		kind = batch.Decimal
	}
	decimals, isPlain := plainDecimals(text)
	if (!isPlain || len(text) > mostDigits) && !fitsInCell(kind, text) {
		return dst, false
	}
	style, width := generalStyle, min(len(text), mostGeneralDigits+1)
	endsInZero := decimals > 0 && text[len(text)-1] == '0'
	if isPlain && (kind == batch.Scaled || endsInZero || len(text)-decimals > mostGeneralDigits) {
		style, width = scaleStyle+min(decimals, mostScale), len(text)
	}
	c.width = max(c.width, width)
	return appendFilled(dst, numberForm+form(style), text), true
}

// fitsInCell reports whether a spreadsheet keeps the number that text spells. A float is kept whatever its digits.
func fitsInCell(kind batch.Kind, text string) bool {
	const mostExactDecimals, leastNormal = 9, 0x1p-1022
	f, err := strconv.ParseFloat(text, 64)
	if err != nil || !batch.IsNumeral(text) {
		return false
	}
	var room, shortestRoom [32]byte
	digits, hasExponent := significant(append(room[:0], text...)), strings.ContainsAny(text, "eE")
	whole, fraction, _ := strings.Cut(strings.TrimPrefix(text, "-"), ".")
	switch {
	case len(digits) > 0 && math.Abs(f) < leastNormal:
		return false
	case kind == batch.Float:
		return true
	case kind == batch.Numeral && (hasExponent || len(fraction) > mostExactDecimals) && len(digits) > mostDigits:
		return bytes.Equal(digits, significant(strconv.AppendFloat(shortestRoom[:0], f, 'e', -1, 64)))
	}
	return len(digits) <= mostDigits && (hasExponent || len(whole) <= mostDigits)
}

// significant leaves of a number, in its place, the digits without the zeros at both ends.
func significant(number []byte) []byte {
	if exponent := bytes.IndexAny(number, "eE"); exponent >= 0 {
		number = number[:exponent]
	}
	whole, fraction, _ := bytes.Cut(number, []byte("."))
	return bytes.Trim(append(number[:len(whole)], fraction...), "-0")
}

func (e *encoder) appendDate(dst []byte, c *column, v batch.Value) ([]byte, bool) {
	const secondsPerDay = millisPerDay / 1000
	unix, nanos := v.Seconds()
	seconds := unix - epoch1900.Unix()
	if seconds < (falseLeapDay+1)*secondsPerDay {
		e.warn(c, toText)
		return dst, false
	}
	if time.Unix(unix, 0).UTC().Year() > 9999 { // by its offset
		return dst, false
	}
	if v.Wall().Unix() != unix {
		e.warn(c, toUTC)
	}
	if seconds%secondsPerDay == 0 && nanos == 0 && !strings.Contains(v.S, ":") {
		return e.appendTime(dst, c, seconds, 0, dateStyle), true
	}
	return e.appendTime(dst, c, seconds, nanos, secondsStyle), true
}

// appendTime appends a number of days. For a part of a second, it takes the style that follows the given one.
func (e *encoder) appendTime(dst []byte, c *column, seconds, nanos int64, style int) []byte {
	if nanos%1e6 != 0 {
		e.warn(c, toMillis)
	}
	if nanos >= 1e6 {
		style++
	}
	c.width = max(c.width, len(timeFormats[style]))
	e.spelling = strconv.AppendFloat(e.spelling[:0], float64(1000*seconds+nanos/1e6)/millisPerDay, 'f', -1, 64)
	return appendFilled(dst, numberForm+form(style), batch.View(e.spelling))
}

var timeFormats = [scaleStyle]string{
	dateStyle:           "yyyy-mm-dd",
	secondsStyle:        "yyyy-mm-dd hh:mm:ss",
	millisStyle:         "yyyy-mm-dd hh:mm:ss.000",
	clockStyle:          "hh:mm:ss",
	clockMillisStyle:    "hh:mm:ss.000",
	durationStyle:       "[h]:mm:ss",
	durationMillisStyle: "[h]:mm:ss.000",
}
