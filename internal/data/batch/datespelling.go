package batch

import (
	"strings"
	"time"

	"github.com/millrace/millrace/internal/base/fault"
)

// DateOrder says how a date such as 03/04/2026 is read.
type DateOrder uint8

// The orders of day and month.
const (
	EitherOrder DateOrder = iota
	DayFirst
	MonthFirst
	// AlwaysMonthFirst holds for 03.04.2026 too, which is otherwise day first. It is never guessed.
	AlwaysMonthFirst
)

// A time.Time remembers through these zones, both equal to UTC, that it was
// written without a time of day or without an offset, and is written back so.
var (
	noClock  = time.FixedZone("UTC", 0)
	noOffset = time.FixedZone("UTC", 0)
)

// ParseTime reads the usual spellings of a date, with or without a time of day
// and an offset; without an offset it is in UTC. It also returns the order of
// day and month that s proves by itself, if any.
func ParseTime(s string, order DateOrder) (time.Time, DateOrder, error) {
	c := timeCursor{rest: strings.TrimSpace(s)}
	c.skipWeekday()
	year, month, day, open := c.date(order)
	proven := EitherOrder
	if open {
		switch {
		case day > 12:
			proven = DayFirst
		case month > 12:
			proven = MonthFirst
		}
		if order == EitherOrder {
			order = proven
		}
		if order == MonthFirst || order == AlwaysMonthFirst {
			day, month = month, day
		}
	}
	clock, zone := time.Duration(0), noClock
	if c.rest != "" {
		clock, zone = c.clock()
	}
	t := time.Date(year, time.Month(month), day, 0, 0, 0, 0, zone)
	switch {
	case c.failed || c.rest != "" || t.Day() != day || int(t.Month()) != month:
		return time.Time{}, proven, &Misfit{Value: OfText(s), Want: "a date",
			Advice: fault.Messagef("write it as 2026-03-04, check %s, or %s", fault.Key("date_order"), Declare("string"))}
	case open && order == EitherOrder && day != month:
		return time.Time{}, proven, &Misfit{Value: OfText(s), Want: "a clear date, as day and month may be in either order",
			Advice: fault.Messagef("%s", chooseOrder)}
	}
	return t.Add(clock), proven, nil
}

var chooseOrder = fault.Option{
	Key: "date_order", Value: "dmy or mdy",
	Phrase: "declare the column date under types and set date_order: dmy or date_order: mdy",
}

type timeCursor struct {
	rest   string
	failed bool
}

// date reads a date. If open is set, day and month are merely the first and second numbers.
func (c *timeCursor) date(order DateOrder) (year, month, day int, open bool) {
	const gaps = "-/., "
	switch digits := countDigits(c.rest); digits {
	case 8:
		return c.number(4, 4), c.number(2, 2), c.number(2, 2), false
	case 4:
		year = c.number(4, 4)
		c.need(gaps)
		month = c.month()
		c.need(gaps)
		return year, month, c.number(1, 2), false
	case 0:
		month = c.month()
		c.need(gaps)
		day = c.day()
		c.need(gaps)
		return c.number(4, 4), month, day, false
	}
	day = c.day()
	dotted := strings.HasPrefix(c.rest, ".") && order != AlwaysMonthFirst // few write the month first with dots
	c.need(gaps)
	open = countDigits(c.rest) > 0 && !dotted
	month = c.month()
	c.need(gaps)
	return c.number(4, 4), month, day, open
}

func (c *timeCursor) skipWeekday() {
	ahead := *c
	word := ahead.word()
	for day := time.Sunday; day <= time.Saturday && len(word) >= 3; day++ {
		if abbreviates(word, day.String()) && ahead.skip("., ") {
			*c = ahead
		}
	}
}

func abbreviates(word, name string) bool {
	return len(word) <= len(name) && strings.EqualFold(word, name[:len(word)])
}

// day reads 4 or 4th.
func (c *timeCursor) day() int {
	day := c.number(1, 2)
	switch ahead := *c; strings.ToLower(ahead.word()) {
	case "st", "nd", "rd", "th":
		*c = ahead
	}
	return day
}

func (c *timeCursor) month() int {
	if countDigits(c.rest) > 0 {
		return c.number(1, 2)
	}
	word := c.word()
	for month := time.January; month <= time.December && len(word) >= 3; month++ {
		if abbreviates(word, month.String()) {
			return int(month)
		}
	}
	c.failed = true
	return 0
}

func (c *timeCursor) clock() (time.Duration, *time.Location) {
	c.need("Tt, ")
	hour := c.number(1, 2)
	c.need(":")
	minute, second, nanos := c.number(2, 2), 0, 0
	if c.skip(":") {
		second = c.number(2, 2)
		if c.skip(".,") {
			digits := min(countDigits(c.rest), 9)
			nanos = c.number(1, 9) * int(tens[9-digits])
		}
	}
	c.skip(" ")
	word := strings.ToUpper(c.word())
	if word == "AM" || word == "PM" {
		c.failed = c.failed || hour < 1 || hour > 12
		if hour %= 12; word == "PM" {
			hour += 12
		}
		c.skip(" ")
		word = strings.ToUpper(c.word())
	}
	zone := noOffset
	if word != "" {
		zone = time.UTC
		c.failed = c.failed || word != "Z" && word != "UTC" && word != "GMT"
	}
	if c.rest != "" {
		zone = c.offset()
	}
	c.failed = c.failed || hour > 23 || minute > 59 || second > 59
	return time.Duration(hour*3600+minute*60+second)*time.Second + time.Duration(nanos), zone
}

func (c *timeCursor) offset() *time.Location {
	sign := 1
	if c.rest[0] == '-' {
		sign = -1
	}
	c.need("+-")
	hours, minutes := c.number(2, 2), 0
	if c.skip(":") || c.rest != "" {
		minutes = c.number(2, 2)
	}
	c.failed = c.failed || hours > 23 || minutes > 59
	if hours+minutes == 0 {
		return time.UTC
	}
	return time.FixedZone("", sign*(hours*3600+minutes*60))
}

func (c *timeCursor) number(least, most int) int {
	digits, n := min(countDigits(c.rest), most), 0
	c.failed = c.failed || digits < least
	for i := range digits {
		n = n*10 + int(c.rest[i]-'0')
	}
	c.rest = c.rest[digits:]
	return n
}

func (c *timeCursor) word() string {
	i := 0
	for i < len(c.rest) && c.rest[i]|0x20-'a' < 26 {
		i++
	}
	word := c.rest[:i]
	c.rest = c.rest[i:]
	return word
}

func (c *timeCursor) skip(marks string) bool {
	i := 0
	for i < len(c.rest) && strings.IndexByte(marks, c.rest[i]) >= 0 {
		i++
	}
	c.rest = c.rest[i:]
	return i > 0
}

func (c *timeCursor) need(marks string) { c.failed = !c.skip(marks) || c.failed }
