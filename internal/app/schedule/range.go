package schedule

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/millrace/millrace/internal/base/duration"
)

// mostInRange stops a range that was hardly meant, such as years by the minute.
const mostInRange = 100_000

// A moment is one end of a range.
type moment struct {
	// reading is what the clocks of zone show, as UTC. It may be one that they skip.
	reading time.Time
	zone    *time.Location
	at      time.Time
	isDate  bool
}

func parseMoment(flag, text string, local *time.Location) (moment, error) {
	spelt := strings.Replace(text, " ", "T", 1)
	for _, layout := range []string{time.DateOnly, "2006-01-02T15:04", "2006-01-02T15:04:05"} {
		if reading, err := time.Parse(layout, spelt); err == nil {
			return moment{reading, local, whenClocksShow(reading, local), layout == time.DateOnly}, nil
		}
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00"} {
		if at, err := time.ParseInLocation(layout, spelt, local); err == nil {
			return moment{at.Add(offset(at)).UTC(), at.Location(), at, false}, nil
		}
	}
	return moment{}, fmt.Errorf("%s takes a time such as 2026-03-01, 2026-03-01T06:00 or 2026-03-01T06:00:00+01:00, not %q",
		flag, text)
}

// whenClocksShow returns the end of the gap for a reading that the clocks skip, as a schedule does.
func whenClocksShow(reading time.Time, zone *time.Location) time.Time {
	year, month, day := reading.Date()
	at := time.Date(year, month, day, reading.Hour(), reading.Minute(), reading.Second(), 0, zone)
	began, end := at.ZoneBounds()
	switch at.Add(offset(at)).Compare(reading.Truncate(time.Second)) {
	case -1:
		return end
	case 1:
		return began
	}
	return at
}

// A stride is the distance between slots: so many days or months on the calendar, or else a length of time.
type stride struct {
	days, months int
	elapsed      time.Duration
}

func parseStride(text string) (stride, error) {
	if match := regexp.MustCompile(`^([1-9]\d{0,3})(d|w|mo|y)$`).FindStringSubmatch(text); match != nil {
		n, _ := strconv.Atoi(match[1]) // it is digits
		return map[string]stride{"d": {days: n}, "w": {days: 7 * n}, "mo": {months: n}, "y": {months: 12 * n}}[match[2]], nil
	}
	elapsed, err := duration.Parse(text)
	if err != nil || elapsed == 0 || elapsed%time.Second != 0 {
		return stride{}, fmt.Errorf("--every takes days, weeks, months or years (1d, 2w, 1mo, 1y), "+
			"or a time in whole seconds (6h, 15m), not %q", text)
	}
	return stride{elapsed: elapsed}, nil
}

// nth counts from the first slot each time, so that neither a short month nor a gap in the clock shifts later ones.
func (s stride) nth(first moment, n int) time.Time {
	if n == 0 || s.elapsed > 0 {
		return time.Unix(first.at.Unix()+int64(n)*int64(s.elapsed/time.Second), 0).In(first.zone)
	}
	reading := first.reading.AddDate(0, n*s.months, n*s.days)
	if s.months > 0 && reading.Day() != first.reading.Day() { // it has run over into the next month
		reading = reading.AddDate(0, 0, -reading.Day())
	}
	return whenClocksShow(reading, first.zone)
}

// Range returns the slots of a backfill from the texts of its flags, with both ends. Times with no offset are in local.
func Range(from, to, every string, local *time.Location) (slots []time.Time, err error) {
	first, err := parseMoment("--from", from, local)
	if err != nil {
		return nil, err
	}
	last, err := parseMoment("--to", to, local)
	if err != nil {
		return nil, err
	}
	step, err := parseStride(every)
	if err != nil {
		return nil, err
	}
	end := last.at
	if last.isDate && step.elapsed == 0 { // that day's slot belongs to it, whatever its clock time
		end = whenClocksShow(last.reading.AddDate(0, 0, 1), first.zone).Add(-time.Second)
	}
	for n := 0; ; n++ {
		slot := step.nth(first, n)
		switch {
		case slot.After(end) && n == 0:
			return nil, fmt.Errorf("--to (%s) is before --from (%s); swap them, or give --to a later time", to, from)
		case slot.After(end):
			return slots, nil
		case n == mostInRange:
			return nil, fmt.Errorf("that makes more than %d slots; narrow the range, or raise --every "+
				"(1m is a minute, and 1mo a month)", mostInRange)
		case n == 0 || slot.After(slots[len(slots)-1]): // a zone may skip a whole day
			slots = append(slots, slot)
		}
	}
}
