package expr

import (
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // Windows and small containers have no zones of their own

	"github.com/millrace/millrace/internal/data/batch"
)

// ofDate converts the argument as date() does, and lets null pass.
func ofDate(f conversion) conversion {
	return func(v batch.Value) (batch.Value, error) {
		when, err := asDate(v)
		if isNull(when) {
			return when, err
		}
		return f(when)
	}
}

func datePart[N ~int](part func(time.Time) N) *named {
	f := ofDate(func(when batch.Value) (batch.Value, error) { return batch.OfInt(int64(part(when.Wall()))), nil })
	return &named{least: 1, most: 1, function: *f.toNumbers()}
}

// weekday counts from Monday, which is 1.
func weekday(t time.Time) int { return (int(t.Weekday())+6)%7 + 1 }

var truncations = map[string]conversion{
	"year":    firstDay(func(t time.Time) int { return t.YearDay() - 1 }),
	"quarter": firstDay(daysIntoQuarter),
	"month":   firstDay(func(t time.Time) int { return t.Day() - 1 }),
	"week":    firstDay(func(t time.Time) int { return weekday(t) - 1 }),
	"day":     firstDay(func(time.Time) int { return 0 }),
	"hour":    wholeUnits(time.Hour),
	"minute":  wholeUnits(time.Minute),
	"second":  wholeUnits(time.Second),
}

func truncateDate(unit string, _ int) (*function, error) {
	truncate, ok := truncations[unit]
	if !ok {
		return nil, fmt.Errorf(`%s is not a unit; use "year", "quarter", "month", "week", "day", "hour", "minute" or "second"`,
			batch.Quote(unit))
	}
	return ofDate(truncate).toTimes(), nil
}

// firstDay gives a date with no time of day. A Time knows its offset but not its zone, so it cannot tell the
// offset at the start of its month; a date needs none, and is the same on both sides of a change of the clocks.
func firstDay(daysSince func(time.Time) int) conversion {
	const day = 24 * time.Hour
	return func(when batch.Value) (batch.Value, error) {
		wall := when.Wall()
		start := wall.Truncate(day).Add(-day * time.Duration(daysSince(wall)))
		first, _ := batch.OfEpoch(start.Unix(), 0, batch.NoClock) // the year 1 begins on a Monday
		return first, nil
	}
}

func daysIntoQuarter(t time.Time) int {
	year, month, _ := t.Date()
	return t.YearDay() - time.Date(year, month-(month-1)%3, 1, 0, 0, 0, 0, time.UTC).YearDay()
}

// wholeUnits keeps the offset, so that an hour which the clocks show twice stays two hours.
func wholeUnits(unit time.Duration) conversion {
	return func(when batch.Value) (batch.Value, error) {
		wall := when.Wall()
		return when.Shift(batch.OfSpan(wall.Sub(wall.Truncate(unit))), -1)
	}
}

func inZone(name string, _ int) (*function, error) {
	zone, err := loadZone(name)
	if err != nil {
		return nil, err
	}
	return ofDate(func(when batch.Value) (batch.Value, error) {
		if when.IsDate() { // as midnight in UTC, it would be the day before in America
			return when.OnClocksOf(zone)
		}
		return when.InZone(zone)
	}).toTimes(), nil
}

func loadZone(name string) (*time.Location, error) {
	noon, isOffset := batch.ParseISO("2000-01-01T12:00:00" + name)
	if isOffset && strings.IndexAny(name, "+-Z") == 0 {
		return time.FixedZone("", int(noon.Offset())), nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil || name == "" || name == "Local" || name == "localtime" { // the result must not depend on the machine
		return nil, fmt.Errorf(`the time zone %s is not known; use a name such as "Europe/Berlin", "America/New_York" `+
			`or "UTC", or an offset such as "+05:30"`, batch.Quote(name))
	}
	return zone, nil
}
