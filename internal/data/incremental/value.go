// Package incremental has what sources with a cursor share: the order of cursors, and the marks of rows that were given.
package incremental

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"strings"
	"time"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/format/sniff"
)

// A Value is that of a cursor, as its source spells it. The zero Value is none.
type Value struct {
	Text string
	// IsNumber says that the source gave a number, and not text that may spell one.
	IsNumber bool

	number *big.Rat
	time   time.Time
	isTime bool
}

var (
	plainNumeral = regexp.MustCompile(`^-?\d+(\.\d+)?$`)
	numeral      = regexp.MustCompile(`^-?\d+(\.\d+)?([eE][-+]?\d{1,3})?$`)
	isoTime      = regexp.MustCompile(`^\d{4}-\d\d-\d\d(?:([T ])\d\d:\d\d:\d\d(\.\d+)?(Z|[-+]\d\d(?::?\d\d)?)?)?$`)
)

// NewValue finds out how a cursor is ordered.
func NewValue(text string, isNumber bool) Value {
	v := Value{Text: text, IsNumber: isNumber}
	if plainNumeral.MatchString(text) || isNumber && numeral.MatchString(text) {
		v.number, _ = new(big.Rat).SetString(text)
	} else if at, _, err := batch.ParseTime(text, batch.EitherOrder); err == nil {
		v.time, v.isTime = at, true
	}
	return v
}

// JSON returns a number, a string or null.
func (v Value) JSON() json.RawMessage {
	switch {
	case v.Text == "":
		return json.RawMessage("null")
	case v.IsNumber && json.Valid([]byte(v.Text)):
		return json.RawMessage(v.Text)
	}
	data, _ := json.Marshal(v.Text) // any text will do
	return data
}

// Time returns the instant that a value spells, if any.
func (v Value) Time() (time.Time, bool) { return v.time, v.isTime }

// Check refuses a value whose order cannot be known.
func (v Value) Check() error {
	if v.number == nil && !v.isTime && sniff.LooksLikeDate(v.Text) {
		return fmt.Errorf("%s is not a clear date, so its order is not known", batch.Quote(v.Text))
	}
	return nil
}

// CheckStart refuses to begin at a value that cannot be ordered among cursors like this one.
func (v Value) CheckStart(start Value) error {
	switch {
	case start.Text == "":
	case v.isTime && !start.isTime:
		return fmt.Errorf("it holds times such as %s, so it cannot begin at %s; write that as 2026-03-04 or 2026-03-04T05:06:07Z",
			v.Text, batch.Quote(start.Text))
	case v.IsNumber && start.number == nil:
		return fmt.Errorf("it holds numbers such as %s, so it cannot begin at %s", v.Text, batch.Quote(start.Text))
	}
	return nil
}

// Compare orders numbers by their values, times by their instants, and other text by its bytes.
func (v Value) Compare(other Value) (int, error) {
	switch {
	case v.number != nil && other.number != nil:
		return v.number.Cmp(other.number), nil
	case v.isTime && other.isTime:
		return v.time.Compare(other.time), nil
	case v.isTime || other.isTime || v.IsNumber || other.IsNumber:
		return 0, fmt.Errorf("%s cannot be compared with %s", batch.Quote(v.Text), batch.Quote(other.Text))
	}
	return strings.Compare(v.Text, other.Text), nil
}

// Doubt returns a warning about the highest cursor of a source, or "".
func (v Value) Doubt() string {
	if !v.isTime || time.Until(v.time) < 48*time.Hour {
		return ""
	}
	return fmt.Sprintf("the cursor has reached %s, which lies in the future, so later runs miss the rows that change before then; "+
		"mend that row, and set the cursor back with millrace state reset --to", v.Text)
}

// SpellLike writes an instant as an ISO value is written, rounded down. It reports false for any other value.
func (v Value) SpellLike(at time.Time) (string, bool) {
	parts := isoTime.FindStringSubmatch(v.Text)
	if parts == nil || !v.isTime {
		return "", false
	}
	at, separator, fraction, zone := at.In(v.time.Location()), parts[1], parts[2], parts[3]
	if separator == "" {
		return at.Format(time.DateOnly), true
	}
	layout := time.DateOnly + separator + time.TimeOnly
	if fraction != "" {
		layout += "." + strings.Repeat("0", min(len(fraction)-1, 9))
	}
	return at.Format(layout) + zone, true
}

// A Lag is how far back to read again: a span for a cursor that is a time, or else an amount. The zero Lag is none.
type Lag struct {
	Span   time.Duration
	Amount string // a numeral
}

// LagOf returns a span or an amount. One that is not above zero is none.
func LagOf[T time.Duration | int | int64](back T) Lag {
	if span, isSpan := any(back).(time.Duration); isSpan || back <= 0 {
		return Lag{Span: max(span, 0)}
	}
	return Lag{Amount: fmt.Sprint(back)}
}

// IsAmount reports whether a text is fit for [Lag.Amount].
func IsAmount(text string) bool { return plainNumeral.MatchString(text) && text[0] != '-' }

// ErrLagRepeats is why a lag is refused with any other output.
var ErrLagRepeats = errors.New("lag reads rows again, so every output must be a table that they are upserted into")

// Before returns the value that lies so far before another.
func (l Lag) Before(v Value) (Value, error) {
	switch {
	case l == Lag{} || v.Text == "":
		return v, nil
	case l.Amount != "" && v.number != nil:
		amount, _ := new(big.Rat).SetString(l.Amount)
		amount.Sub(v.number, amount)
		digits, _ := amount.FloatPrec()
		return NewValue(amount.FloatString(digits), v.IsNumber), nil
	case l.Span > 0 && v.isTime:
		text, ok := v.SpellLike(v.time.Add(-l.Span))
		if !ok {
			text = v.time.Add(-l.Span).Format(time.RFC3339)
		}
		return NewValue(text, false), nil
	case v.number != nil:
		return v, fmt.Errorf("the cursor is a number, %s, so lag must be one too, such as 1000", v.Text)
	case v.isTime:
		return v, fmt.Errorf("the cursor is a time, %s, so lag needs a unit, as in 1h", v.Text)
	}
	return v, fmt.Errorf("the cursor is text, %s, from which no lag can be taken; leave lag out", batch.Quote(v.Text))
}
