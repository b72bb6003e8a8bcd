package fit

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/sql/encoded"
)

// beyondDates matches what is no date here, but means the same to a database under any setting.
var beyondDates = regexp.MustCompile(`^(-?infinity|\d{5,}-\d\d-\d\d.*|\d{4}-\d\d-\d\d(.* BC|[T ][\d:.]+ [A-Za-z]+/[\w/]+))$`)

// Date reads a cell as a date, with or without a time.
func (from Source) Date(kind encoded.Kind, text string) (v batch.Value, err error) {
	if v, ok := batch.ParseISO(text); ok {
		return v, nil
	}
	switch {
	case kind == encoded.Bool || kind == encoded.Bytes:
		return v, foreign("a date")
	case from.ReadDate != nil:
		v, err = from.ReadDate(text)
	default:
		v, err = batch.ParseDate(text, batch.EitherOrder)
	}
	if err == nil {
		return v, nil
	}
	if _, dayFirstErr := batch.ParseDate(text, batch.DayFirst); dayFirstErr == nil || strings.Contains(err.Error(), "either order") {
		return v, &Misfit{Reason: "the order of its day and month is in doubt; set date_order: dmy or date_order: mdy on the source"}
	}
	if _, err := batch.ParseDate(text, batch.MonthFirst); err == nil {
		return v, foreign("a date in the source's date_order")
	}
	return v, foreign("a date")
}

func toTime(t batch.Type, from Source) Func {
	unit := int64(time.Second)
	for range t.Scale {
		unit /= 10
	}
	var buf []byte
	return func(dst []byte, kind encoded.Kind, text string) ([]byte, error) {
		v, err := from.Date(kind, text)
		if err != nil && beyondDates.MatchString(text) {
			return encoded.AppendCell(dst, encoded.Text, text), nil
		}
		if err != nil {
			return dst, err
		}
		at := time.Unix(v.Seconds()).UTC()
		if from.RoundsTime {
			at = at.Round(time.Microsecond)
		}
		switch {
		case t.Class == batch.DateClass && !isMidnight(v.Wall()):
			wider := &batch.Type{Class: batch.InstantClass, Scale: 6}
			return dst, &Misfit{Reason: "it has a time of day", Wider: wider}
		case t.Class == batch.DateClass:
			buf = appendDate(buf[:0], v.Wall())
		case int64(at.Nanosecond())%unit != 0:
			return dst, tooFine(t, at.Nanosecond())
		case at.Year() < 1 || at.Year() > 9999:
			return encoded.AppendCell(dst, encoded.Text, v.String()), nil
		default:
			buf = appendClock(append(appendDate(buf[:0], at), ' '), at)
		}
		return encoded.AppendCell(dst, encoded.Time, buf), nil
	}
}

func isMidnight(t time.Time) bool { return t.Unix()%86400 == 0 && t.Nanosecond() == 0 }

func tooFine(t batch.Type, nanos int) error {
	const cure = `it has a finer fraction of a second than the column keeps; cut that off, as in date(at).Truncate(duration("%s"))`
	misfit := &Misfit{Reason: fmt.Sprintf(cure, []string{"1s", "100ms", "10ms", "1ms", "100us", "10us", "1us"}[min(t.Scale, 6)])}
	if nanos%1000 == 0 {
		misfit.Wider = &batch.Type{Class: t.Class, Scale: 6}
	}
	return misfit
}

func appendTwo(dst []byte, n int) []byte { return append(dst, '0'+byte(n/10), '0'+byte(n%10)) }

func appendDate(dst []byte, t time.Time) []byte {
	year, month, day := t.Date()
	dst = append(appendTwo(appendTwo(dst, year/100), year%100), '-')
	return appendTwo(append(appendTwo(dst, int(month)), '-'), day)
}

func appendClock(dst []byte, t time.Time) []byte {
	hour, minute, second := t.Clock()
	dst = appendTwo(append(appendTwo(append(appendTwo(dst, hour), ':'), minute), ':'), second)
	if t.Nanosecond() == 0 {
		return dst
	}
	micros := t.Nanosecond() / 1000
	return appendTwo(appendTwo(appendTwo(append(dst, '.'), micros/10000), micros/100%100), micros%100)
}

var (
	fractionOfClock = regexp.MustCompile(`:\d\d\.(\d*[1-9])`)
	// A time column would drop a date or an offset.
	timeOfDay = regexp.MustCompile(`^-?\d+:\d\d(:\d\d(\.\d*)?)?( ?[AaPp][Mm])?$`)
)

// toClock is for a time of day or an interval. It leaves the spelling of the latter to the database.
func toClock(t batch.Type) Func {
	return func(dst []byte, kind encoded.Kind, text string) ([]byte, error) {
		if kind == encoded.Span {
			text = clockOf(batch.Spelt(batch.Span, text))
		}
		if t.Class == batch.TimeOfDayClass && !timeOfDay.MatchString(text) {
			return dst, foreign("a time of day such as 13:05:00")
		}
		if fraction := fractionOfClock.FindStringSubmatch(text); fraction != nil && len(fraction[1]) > t.Scale {
			misfit := &Misfit{Reason: "it has a finer fraction of a second than the column keeps"}
			if len(fraction[1]) <= 6 {
				misfit.Wider = &batch.Type{Class: t.Class, Scale: 6}
			}
			return dst, misfit
		}
		return encoded.AppendCell(dst, encoded.Text, text), nil
	}
}

// clockOf writes a length of time in hours, minutes and seconds.
func clockOf(span batch.Value) string {
	sign := ""
	if seconds, _ := span.Seconds(); seconds < 0 {
		sign, span = "-", batch.Value{}.Since(span)
	}
	seconds, nanos := span.Seconds()
	clock := fmt.Sprintf("%s%02d:%02d:%02d.%09d", sign, seconds/3600, seconds/60%60, seconds%60, nanos)
	return strings.TrimSuffix(strings.TrimRight(clock, "0"), ".")
}
