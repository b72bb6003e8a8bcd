package expr

import (
	"fmt"
	"slices"
	"time"

	"github.com/millrace/millrace/internal/data/batch"
)

// A method replaces one of package time, whose durations end at 292 years. Expr's machine calls the others.
type method struct {
	of        batch.Kind
	arguments int
	call      scalar // which takes the receiver first
}

var methods = map[string]method{
	"Hours":        spanIn(3600),
	"Minutes":      spanIn(60),
	"Seconds":      spanIn(1),
	"Milliseconds": ticks(batch.Span, 1e3),
	"Microseconds": ticks(batch.Span, 1e6),
	"Nanoseconds":  ticks(batch.Span, 1e9),
	"Abs":          {of: batch.Span, call: ofOne(absSpan)},

	"Year":       calendar(time.Time.Year),
	"Month":      calendar(time.Time.Month),
	"Day":        calendar(time.Time.Day),
	"YearDay":    calendar(time.Time.YearDay),
	"Weekday":    calendar(time.Time.Weekday),
	"Hour":       calendar(time.Time.Hour),
	"Minute":     calendar(time.Time.Minute),
	"Second":     calendar(time.Time.Second),
	"Nanosecond": calendar(time.Time.Nanosecond),
	"Unix":       ticks(batch.Time, 1),
	"UnixMilli":  ticks(batch.Time, 1e3),
	"UnixMicro":  ticks(batch.Time, 1e6),
	"UnixNano":   ticks(batch.Time, 1e9),
	"Sub":        {of: batch.Time, arguments: 1, call: ofTwo(since)},

	// A month or a weekday is a plain number here, so its name must come from the date.
	"Month.String":   calendarName(time.Time.Month),
	"Weekday.String": calendarName(time.Time.Weekday),
}

func (m method) function(name string, optional bool) *function {
	return &function{method: name, call: func(v []batch.Value) (batch.Value, error) {
		switch receiver := v[0]; {
		case receiver.Kind == m.of && slices.ContainsFunc(v, isNull):
			return batch.Value{}, nil
		case receiver.Kind == m.of:
			return m.call(v)
		case receiver.Kind == batch.Null:
			return fetchFromNull(name, optional)
		case m.of == batch.Span:
			return receiver, &batch.Misfit{Value: receiver, Want: "a duration", Cure: "subtract two dates to get one"}
		default:
			return receiver, &batch.Misfit{Value: receiver, Want: "a date", Cure: "convert it with date()"}
		}
	}}
}

func spanIn(seconds int64) method {
	return method{of: batch.Span, call: func(v []batch.Value) (batch.Value, error) {
		return batch.OfFloat(v[0].In(seconds)), nil
	}}
}

// ticks counts parts of a second: toward zero in a span, and downward in a time, as package time does.
func ticks(of batch.Kind, perSecond int64) method {
	const billion = 1e9
	return method{of: of, call: func(v []batch.Value) (batch.Value, error) {
		seconds, nanos := v[0].Seconds()
		if of == batch.Span && seconds < 0 {
			seconds, nanos = seconds+1, nanos-billion
		}
		whole, form := batch.MultiplyExact(seconds, 0, perSecond, 0)
		total, totalForm := batch.AddExact(whole, 0, nanos/(billion/perSecond), 0)
		if form == batch.OtherForm || totalForm == batch.OtherForm {
			return v[0], fmt.Errorf("%s in nanoseconds overflows a 64-bit integer; count a larger unit", v[0])
		}
		return batch.OfInt(total), nil
	}}
}

func absSpan(v batch.Value) (batch.Value, error) {
	if seconds, _ := v.Seconds(); seconds < 0 {
		return batch.OfSpan(0).Shift(v, -1)
	}
	return v, nil
}

func calendar[N ~int](part func(time.Time) N) method {
	return method{of: batch.Time, call: func(v []batch.Value) (batch.Value, error) {
		return batch.OfInt(int64(part(v[0].Wall()))), nil
	}}
}

func calendarName[N fmt.Stringer](part func(time.Time) N) method {
	return method{of: batch.Time, call: func(v []batch.Value) (batch.Value, error) {
		return batch.OfText(part(v[0].Wall()).String()), nil
	}}
}
