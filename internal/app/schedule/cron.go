package schedule

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/robfig/cron/v3"

	"github.com/millrace/millrace/internal/base/duration"
)

// A calendar names the slots of a schedule, which are whole seconds.
type calendar interface {
	// next returns the first slot after t, or zero if there is none.
	next(t time.Time) time.Time
}

var parser = cron.NewParser(
	cron.SecondOptional | cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.Descriptor)

// parseCalendar reads a cron expression. `@every` counts from origin.
func parseCalendar(expr string, zone *time.Location, origin time.Time) (calendar, error) {
	words := strings.Fields(expr)
	switch {
	case len(words) == 0:
		return nil, errors.New(`a schedule needs a cron expression, such as "30 2 * * *" for 02:30 each day`)
	case strings.Contains(expr, "TZ="): // the parser panics on some of these
		return nil, fmt.Errorf("the cron expression %.80q names a time zone; give that separately, as tz", expr)
	case words[0] == "@every":
		period, err := duration.Parse(strings.Join(words[1:], ""))
		if err != nil || period == 0 || period%time.Second != 0 {
			return nil, fmt.Errorf("%.80q needs a period of whole seconds, as in @every 30s, @every 1h30m or @every 7d",
				expr)
		}
		return interval{origin.Unix(), int64(period / time.Second)}, nil
	case len(words) >= 5:
		words[len(words)-1] = sundayAsZero(words[len(words)-1])
	}
	parsed, err := parser.Parse(strings.Join(words, " "))
	fields, ok := parsed.(*cron.SpecSchedule)
	if !ok {
		return nil, fmt.Errorf(`%.80q is not a cron expression: %.200s. Write minute, hour, day, `+
			`month and weekday, as in "30 2 * * *", or @hourly, @daily or @every 10m`, expr, fmt.Sprint(err))
	}
	fields.Location = time.UTC
	c := wallClock{fields, zone}
	if min(fields.Second, fields.Minute, fields.Hour, fields.Dom, fields.Month, fields.Dow) == 0 ||
		c.next(origin).IsZero() {
		return nil, fmt.Errorf("the cron expression %.80q never fires; "+
			"look for an empty field, or a day that its months do not have", expr)
	}
	return c, nil
}

var upToSunday = regexp.MustCompile(`^(?i)([0-6]|mon|tue|wed|thu|fri|sat)-(?:7|sun)(?:/([1-9]))?$`)

// sundayAsZero rewrites the weekdays that end the week with Sunday, as crontabs may and the parser may not.
func sundayAsZero(weekdays string) string {
	parts := strings.Split(weekdays, ",")
	for i, part := range parts {
		if part == "7" {
			parts[i] = "0"
		} else if m := upToSunday.FindStringSubmatch(part); m != nil {
			first, err := strconv.Atoi(m[1])
			if err != nil {
				first = 1 + slices.Index([]string{"mon", "tue", "wed", "thu", "fri", "sat"}, strings.ToLower(m[1]))
			}
			step, _ := strconv.Atoi(m[2]) // 0 if there is none
			var days []string
			for day := first; day <= 7; day += max(step, 1) {
				days = append(days, strconv.Itoa(day%7))
			}
			parts[i] = strings.Join(days, ",")
		}
	}
	return strings.Join(parts, ",")
}

// An interval has a slot every period seconds after its origin.
type interval struct{ origin, period int64 }

func (c interval) next(t time.Time) time.Time {
	elapsed := max(t.Unix()-c.origin, 0)
	return time.Unix(c.origin+(elapsed/c.period+1)*c.period, 0)
}

// A wallClock has its slots when the clocks of a zone show certain readings.
// The library, which is wrong where clocks change, only ever sees readings, as UTC.
type wallClock struct {
	fields *cron.SpecSchedule
	zone   *time.Location
}

// next searches one stretch of constant offset at a time.
func (c wallClock) next(t time.Time) time.Time {
	const allHours = 1<<24 - 1
	for t = time.Unix(t.Unix()+1, 0).In(c.zone); ; {
		began, end := t.ZoneBounds()
		if !end.IsZero() && !end.After(t) { // as on the last day of a leap year, under a zone's yearly rule
			end = t.Add(time.Hour)
		}
		from := t.Add(offset(t)).UTC()
		if !began.IsZero() && c.fields.Hour&allHours != allHours {
			// Going on from where the old clock stopped takes in what the new one skips, and leaves out what it repeats.
			if stopped := began.Add(offset(began.Add(-time.Second))).UTC(); t.Equal(began) || stopped.After(from) {
				from = stopped
			}
		}
		reading := c.firstReading(from)
		if reading.IsZero() {
			return time.Time{}
		}
		if slot := later(reading.Add(-offset(t)), t); end.IsZero() || slot.Before(end) {
			return slot
		}
		t = end
	}
}

func (c wallClock) firstReading(from time.Time) time.Time {
	if reading := c.fields.Next(from.Add(-time.Second)); !reading.IsZero() {
		return reading
	}
	return c.fields.Next(from.AddDate(4, 0, 0)) // it looks five years ahead, and leap days can be eight apart
}

func offset(t time.Time) time.Duration {
	_, seconds := t.Zone()
	return time.Duration(seconds) * time.Second
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// latestSlots returns the last n slots that are after since and not after now,
// oldest first, and whether there are earlier ones. It looks back from now, so
// its cost does not grow with the length of an outage.
func latestSlots(c calendar, since, now time.Time, n int) (slots []time.Time, more bool) {
	for window := int64(n); ; window *= 2 {
		from := later(time.Unix(now.Unix()-window, 0), since)
		slots = slots[:0]
		for t := c.next(from); !t.IsZero() && !t.After(now); t = c.next(t) {
			slots = append(slots, t.UTC())
		}
		if len(slots) > n || from.Equal(since) {
			return slots[max(len(slots)-n, 0):], len(slots) > n
		}
	}
}
