package schedule

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/millrace/millrace/internal/testutil/check"
)

func at(text string) time.Time {
	t, err := time.Parse(time.RFC3339, text)
	if err != nil {
		panic(err)
	}
	return t
}

func TestSlots(t *testing.T) {
	const york = "America/New_York"
	for _, c := range []struct{ expr, zone, from, want string }{
		{"30 2 * * *", york, "2026-03-07T12:00:00Z", "2026-03-08T03:00:00-04:00 2026-03-09T02:30:00-04:00"},
		{"30 1 * * *", york, "2026-10-31T12:00:00Z", "2026-11-01T01:30:00-04:00 2026-11-02T01:30:00-05:00"},
		{"30 1 * * *", york, "2026-11-01T01:10:00-05:00", "2026-11-02T01:30:00-05:00"},
		{"0,30 2,3 * * *", york, "2026-03-08T00:00:00Z", "2026-03-08T03:00:00-04:00 2026-03-08T03:30:00-04:00"},
		{"30 * * * *", york, "2026-03-08T01:00:00-05:00", "2026-03-08T01:30:00-05:00 2026-03-08T03:30:00-04:00"},
		{"@hourly", york, "2026-11-01T00:30:00-04:00", "2026-11-01T01:00:00-04:00 2026-11-01T01:00:00-05:00 2026-11-01T02:00:00-05:00"},
		{"* * * * *", york, "2026-11-01T01:58:30-04:00", "2026-11-01T01:59:00-04:00 2026-11-01T01:00:00-05:00"},
		{"0 12 * * *", "Pacific/Apia", "2011-12-29T13:00:00-10:00", "2011-12-31T00:00:00+14:00 2011-12-31T12:00:00+14:00"},
		{"0 12 * * *", york, "2040-12-30T18:00:00Z", "2040-12-31T12:00:00-05:00 2041-01-01T12:00:00-05:00"},
		{"0 0 29 2 *", "UTC", "2096-03-01T00:00:00Z", "2104-02-29T00:00:00Z"},
		{"*/20 * * * * *", "UTC", "2026-01-01T00:00:20.5Z", "2026-01-01T00:00:40Z 2026-01-01T00:01:00Z"},
		{"@every 1d", york, "2026-03-07T12:00:05-05:00", "2026-03-08T13:00:05-04:00 2026-03-09T13:00:05-04:00"},
		{"0 0 * * 7", "UTC", "2026-01-01T00:00:00Z", "2026-01-04T00:00:00Z 2026-01-11T00:00:00Z"},
		{"0 0 * * SAT-SUN", "UTC", "2026-01-01T00:00:00Z", "2026-01-03T00:00:00Z 2026-01-04T00:00:00Z 2026-01-10T00:00:00Z"},
		{"0 0 * * 3-7/2", "UTC", "2026-01-01T00:00:00Z", "2026-01-02T00:00:00Z 2026-01-04T00:00:00Z 2026-01-07T00:00:00Z"},
	} {
		zone, err := loadZone(c.zone)
		check.OK(t, err)
		slot := at(c.from)
		calendar, err := parseCalendar(c.expr, zone, slot)
		check.OK(t, err)
		for want := range strings.FieldsSeq(c.want) {
			if slot = calendar.next(slot); !slot.Equal(at(want)) {
				t.Errorf("%s in %s from %s: got %v, want %s", c.expr, c.zone, c.from, slot, want)
			}
		}
	}
}

func TestBadExpressions(t *testing.T) {
	for want, exprs := range map[string][]string{
		"needs a cron expression":  {"", " "},
		"names a time zone":        {"TZ=UTC", "CRON_TZ=UTC * * * * *"},
		"whole seconds":            {"@every", "@every 0s", "@every 1500ms", "@every -1h", "@every day"},
		"is not a cron expression": {"* * * *", "60 * * * *", "*/0 * * * *", "* * * * 8", "@reboot", "* * * * * * *"},
		"never fires":              {"0 0 30 2 *", "0 0 31 4,6 *", ", * * * *"},
	} {
		for _, expr := range exprs {
			_, err := parseCalendar(expr, time.UTC, epoch)
			check.Error(t, err, want)
		}
	}
}

// A field is one of a cron expression, as the values that it lists. nil is a star.
type field []int

func randomField(r *rand.Rand, starOdds float64, low, high int) (f field) {
	for range 1 + r.IntN(4) {
		f = append(f, low+r.IntN(high-low+1))
	}
	if r.Float64() < starOdds {
		return nil
	}
	return f
}

func (f field) has(n int) bool { return f == nil || slices.Contains(f, n) }

func (f field) String() string {
	if f == nil {
		return "*"
	}
	var words []string
	for _, n := range f {
		words = append(words, strconv.Itoa(n))
	}
	return strings.Join(words, ",")
}

// watchClock finds slots as someone would who looks at the clock each minute.
func watchClock(minute, hour, day, weekday field, from, to time.Time) (slots []time.Time) {
	matches := func(w time.Time) bool {
		onDay := day.has(w.Day()) && weekday.has(int(w.Weekday()))
		if day != nil && weekday != nil {
			onDay = day.has(w.Day()) || weekday.has(int(w.Weekday()))
		}
		return onDay && hour.has(w.Hour()) && minute.has(w.Minute())
	}
	read := func(t time.Time) time.Time {
		return time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), 0, 0, time.UTC)
	}
	highest := read(from)
	for t := from.Add(time.Minute); !t.After(to); t = t.Add(time.Minute) {
		fires := hour == nil && matches(read(t))
		for highest.Before(read(t)) {
			highest = highest.Add(time.Minute)
			fires = fires || hour != nil && matches(highest)
		}
		if fires {
			slots = append(slots, t)
		}
	}
	return slots
}

func TestSlotsMatchAWatcherOfTheClock(t *testing.T) {
	zones := []string{"America/New_York", "Europe/London", "Australia/Lord_Howe", "America/Havana", "America/Santiago", "Antarctica/Troll", "Africa/Casablanca", "Pacific/Chatham"}
	r, total := rand.New(rand.NewPCG(1, 2)), 0
	for range 400 {
		zone, err := loadZone(zones[r.IntN(len(zones))])
		check.OK(t, err)
		_, change := time.Date(2019+r.IntN(25), time.Month(1+r.IntN(10)), 1, 0, 0, 0, 0, zone).ZoneBounds()
		change = change.Truncate(time.Minute) // some tables end with a change at an odd second
		from, to := change.Add(-26*time.Hour), change.Add(26*time.Hour)
		minute, hour, day, weekday := randomField(r, 0.1, 0, 59), randomField(r, 0.2, 0, 4), randomField(r, 0.8, 1, 31), randomField(r, 0.7, 0, 6)
		if hour != nil && r.IntN(3) == 0 {
			hour = append(hour, 23)
		}
		expr := fmt.Sprint(minute, " ", hour, " ", day, " * ", weekday)
		calendar, err := parseCalendar(expr, zone, from)
		check.OK(t, err)
		want := watchClock(minute, hour, day, weekday, from, to)
		total += len(want)

		for _, since := range []time.Time{from, change.Add(time.Duration(r.IntN(14400)-7200) * time.Second)} {
			want = slices.DeleteFunc(want, func(slot time.Time) bool { return !slot.After(since) })
			n := 1 + r.IntN(2*len(want)+1)
			got, more := latestSlots(calendar, since, to, n)
			if !slices.EqualFunc(got, want[max(len(want)-n, 0):], time.Time.Equal) || more != (len(want) > n) {
				t.Fatalf("the last %d of %q in %v after %v:\ngot  %v, more %t\nof %v", n, expr, zone, since, got, more, want)
			}
		}
	}
	if total < 10_000 {
		t.Errorf("only %d slots were compared", total)
	}
}

func TestLocalZoneHasAName(t *testing.T) {
	for tz, want := range map[string]string{
		"": "UTC", "Asia/Tokyo": "Asia/Tokyo", ":/usr/share/zoneinfo/Europe/Oslo": "Europe/Oslo", "/opt/my-zone": "Local",
	} {
		if t.Setenv("TZ", tz); localZone() != want {
			t.Errorf("TZ=%s: got %s, want %s", tz, localZone(), want)
		}
	}
}
