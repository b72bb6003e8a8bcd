package batch

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"time"
)

// The bits of a Time are its seconds since 1970 above 16 bits for its zone: the offset in minutes, or one of these.
const (
	zoneBits     = 16
	dateZone     = math.MinInt16 // it was written without a time of day
	unstatedZone = dateZone + 1  // or without an offset
)

const (
	secondsPerDay = 86400
	billion       = 1_000_000_000
	// These are the first second of the year 1, and that of the year 10000.
	firstSecond, endSecond = -62135596800, 253402300800
)

var errYear = errors.New("the result is not within the years 1 to 9999")

func ofSeconds(kind Kind, seconds, nanos int64, zone int16) Value {
	seconds, nanos = seconds+nanos/billion, nanos%billion
	if nanos < 0 {
		seconds, nanos = seconds-1, nanos+billion
	}
	return Value{bits: seconds<<zoneBits | int64(uint16(zone)), fine: uint32(nanos), Kind: kind}
}

// OfTime returns a point in time.
func OfTime(t time.Time) Value {
	_, offset := t.Zone()
	zone := int16(offset / 60)
	switch {
	case t.Location() == noClock:
		zone = dateZone
	case t.Location() == noOffset:
		zone = unstatedZone
	case offset%60 != 0: // ISO 8601 cannot say that
		zone = 0
	}
	return ofSeconds(Time, t.Unix(), int64(t.Nanosecond()), zone)
}

// A Clock says what a Time has besides its date.
type Clock int16

// The clocks. Any other is an offset, in minutes.
const (
	NoClock    Clock = dateZone
	LocalClock Clock = unstatedZone
	UTCClock   Clock = 0
)

// OfEpoch returns the Time so long after 1970, and reports whether it lies within the years 1 to 9999.
func OfEpoch(seconds int64, nanos uint32, clock Clock) (Value, bool) {
	v := Value{bits: seconds<<zoneBits | int64(uint16(clock)), fine: nanos, Kind: Time}
	return v, seconds >= firstSecond && seconds < endSecond
}

// Clock returns that of a Time.
func (v Value) Clock() Clock { return Clock(v.bits) }

// OfSpan returns a length of time.
func OfSpan(d time.Duration) Value { return ofSeconds(Span, 0, int64(d), 0) }

// Seconds returns those of a Span, or those since 1970 of a Time, rounded down, and the nanoseconds left.
func (v Value) Seconds() (seconds, nanos int64) { return v.bits >> zoneBits, int64(v.fine) }

// AsTime returns v as a Time, converting text.
func (v Value) AsTime() (Value, error) {
	switch {
	case v.Kind == Time:
		return v, nil
	case v.IsText():
		return ParseDate(v.S, EitherOrder)
	}
	return Value{}, Misfits(v, "a date")
}

// Time is AsTime for package time.
func (v Value) Time() (time.Time, error) {
	v, err := v.AsTime()
	t := time.Unix(v.Seconds())
	switch zone := int16(v.bits); zone {
	case dateZone:
		return t.In(noClock), err
	case unstatedZone:
		return t.In(noOffset), err
	case 0:
		return t.UTC(), err
	default:
		return t.In(time.FixedZone("", 60*int(zone))), err
	}
}

// Wall returns, in UTC, the date and the time of day that a Time shows.
func (v Value) Wall() time.Time {
	seconds, nanos := v.Seconds()
	if zone := int16(v.bits); zone > unstatedZone {
		seconds += 60 * int64(zone)
	}
	return time.Unix(seconds, nanos).UTC()
}

// Shift returns a Time or a Span moved by a Span: forward if sign is 1, and back if it is -1.
func (v Value) Shift(by Value, sign int64) (Value, error) {
	seconds, nanos := v.Seconds()
	moreSeconds, moreNanos := by.Seconds()
	moved := ofSeconds(v.Kind, seconds+sign*moreSeconds, nanos+sign*moreNanos, int16(v.bits))
	if v.Kind == Span {
		return checkSpan(moved)
	}
	if wall := moved.Wall().Unix(); wall < firstSecond || wall >= endSecond {
		return Value{}, errYear
	}
	return moved, nil
}

// Since returns the Span between two Times.
func (v Value) Since(earlier Value) Value {
	return ofSeconds(Span, v.bits>>zoneBits-earlier.bits>>zoneBits, int64(v.fine)-int64(earlier.fine), 0)
}

// ParseDate is [ParseTime] for a Value.
func ParseDate(s string, order DateOrder) (Value, error) {
	if v, ok := ParseISO(s); ok {
		return v, nil
	}
	t, _, err := ParseTime(s, order)
	if err != nil {
		return Value{}, err
	}
	return OfTime(t), nil
}

// twoDigits gives a number that is too large for any part of a date if s does not start with two.
func twoDigits(s string) int {
	if s[0]-'0' > 9 || s[1]-'0' > 9 {
		return 1 << 20
	}
	return int(s[0]-'0')*10 + int(s[1]-'0')
}

// ParseISO is the quick way for the spellings that programs write. It leaves all others to [ParseTime].
func ParseISO(s string) (Value, bool) {
	if len(s) < 10 || s[4] != '-' || s[7] != '-' {
		return Value{}, false
	}
	year, month, day := twoDigits(s)*100+twoDigits(s[2:]), twoDigits(s[5:]), twoDigits(s[8:])
	if year < 1 || year > 9999 || month < 1 || month > 12 || day < 1 {
		return Value{}, false
	}
	days := daysTo(year, month) + day - 1
	if day > 28 && days >= daysTo(year+month/12, month%12+1) {
		return Value{}, false
	}
	if len(s) == 10 {
		return ofSeconds(Time, int64(days)*secondsPerDay, 0, dateZone), true
	}
	if len(s) < 19 || s[10] != 'T' && s[10] != ' ' || s[13] != ':' || s[16] != ':' {
		return Value{}, false
	}
	hour, minute, second := twoDigits(s[11:]), twoDigits(s[14:]), twoDigits(s[17:])
	nanos, rest := isoFraction(s[19:])
	zone, ok := isoZone(rest)
	if zone != unstatedZone {
		minute -= int(zone)
	}
	seconds := int64(days)*secondsPerDay + int64(hour*3600+minute*60+second)
	return ofSeconds(Time, seconds, nanos, zone), ok && hour < 24 && twoDigits(s[14:]) < 60 && second < 60
}

// daysTo counts from 1970 to the first of a month. Its years begin in March, so that a leap day comes last.
func daysTo(year, month int) int {
	y, m := uint(year), uint(month-3)
	if month < 3 {
		y, m = y-1, m+12
	}
	const fromYearZero = 719468
	return int(365*y+y/4-y/100+y/400+(153*m+2)/5) - fromYearZero
}

func isoFraction(s string) (nanos int64, rest string) {
	if len(s) < 2 || s[0] != '.' || s[1]-'0' > 9 {
		return 0, s
	}
	digits := min(countDigits(s[1:]), 9)
	for i := range digits {
		nanos = 10*nanos + int64(s[1+i]-'0')
	}
	return nanos * tens[9-digits], s[1+digits:]
}

func isoZone(s string) (zone int16, ok bool) {
	switch {
	case s == "":
		return unstatedZone, true
	case s == "Z":
		return 0, true
	case len(s) != 3 && (len(s) != 6 || s[3] != ':') || s[0] != '+' && s[0] != '-':
		return 0, false
	}
	hours, minutes := twoDigits(s[1:]), 0
	if len(s) == 6 {
		minutes = twoDigits(s[4:])
	}
	zone = int16(60*hours + minutes)
	if s[0] == '-' {
		zone = -zone
	}
	return zone, hours < 24 && minutes < 60
}

// OffsetOf returns the offset, in minutes, of text that is an ISO time with one.
func OffsetOf(s string) (minutes int, ok bool) {
	if len(s) < 17 || s[4] != '-' || s[13] != ':' || s[len(s)-1] != 'Z' && !strings.ContainsAny(s[max(len(s)-6, 16):], "+-") {
		return 0, false
	}
	v, err := ParseDate(s, EitherOrder)
	return int(int16(v.bits)), err == nil && int16(v.bits) > unstatedZone
}

func appendTwo(dst []byte, before byte, n int) []byte {
	return append(dst, before, '0'+byte(n/10), '0'+byte(n%10))
}

func (v Value) appendTime(dst []byte) []byte {
	wall, zone := v.Wall(), int16(v.bits)
	year, month, day := wall.Date()
	if year < 1000 || year > 9999 {
		dst = wall.AppendFormat(dst, "2006")
	} else {
		dst = strconv.AppendInt(dst, int64(year), 10)
	}
	dst = appendTwo(appendTwo(dst, '-', int(month)), '-', day)
	if zone == dateZone && wall.Unix()%secondsPerDay == 0 && v.fine == 0 {
		return dst
	}
	hour, minute, second := wall.Clock()
	dst = appendTwo(appendTwo(appendTwo(dst, 'T', hour), ':', minute), ':', second)
	if v.fine != 0 {
		dst = wall.AppendFormat(dst, ".999999999")
	}
	switch {
	case zone <= unstatedZone:
		return dst
	case zone == 0:
		return append(dst, 'Z')
	case zone < 0:
		return appendTwo(appendTwo(dst, '-', int(-zone/60)), ':', int(-zone%60))
	}
	return appendTwo(appendTwo(dst, '+', int(zone/60)), ':', int(zone%60))
}
