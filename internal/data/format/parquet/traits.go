package parquet

import (
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/millrace/millrace/internal/data/batch"
)

// traits are what some values ask of a column that has no declared type. Those of all its values
// give its type, in whatever order and batches they come. Each type that it has on the way keeps them whole.
type traits struct {
	has flags
	// whole and scale are the most digits that a number has before and after its point.
	whole, scale int
}

type flags uint16

// Spools hold these numbers.
const (
	hasBool flags = 1 << iota
	hasText
	hasBytes
	hasJSON
	hasExact
	hasFloat
	hasNoInt64 // an exact number that does not fit in one
	hasNoFloat // one that a float would change, or that is too long to have been one
	hasDate
	hasLocalTime
	hasInstant
	hasNanos
	hasFarTime // one that nanoseconds since 1970 cannot reach

	numberFlags = hasExact | hasFloat | hasNoInt64 | hasNoFloat
	timeFlags   = hasDate | hasLocalTime | hasInstant | hasNanos | hasFarTime
)

func (t traits) join(other traits) traits {
	return traits{t.has | other.has, max(t.whole, other.whole), max(t.scale, other.scale)}
}

// conflict returns why no type can hold the values, if that is so.
func (t traits) conflict() error {
	switch {
	case t.has&timeFlags != 0 && t.has&^timeFlags != 0:
		return errors.New("has both dates and other values; make them all dates, or all text with string()")
	case t.has&hasNanos != 0 && t.has&hasFarTime != 0:
		return errors.New("has nanoseconds, which Parquet holds only for the years 1678 to 2261, and times outside those; " +
			"leave those out, or write the column as text")
	}
	return nil
}

// best returns the type for values that have these traits. With no value, it goes by a class that may be unknown.
func (t traits) best(otherwise batch.Class) batch.Type {
	switch has := t.has; {
	case has == 0 && otherwise == batch.DecimalClass:
		return batch.Type{Class: otherwise, Size: mostScale}
	case has == 0 && otherwise != batch.OtherClass && otherwise != batch.NumberClass && otherwise < batch.IntervalClass:
		return batch.Type{Class: otherwise}
	case has == 0 || has == hasText:
		return batch.Type{Class: batch.TextClass}
	case has == hasBool:
		return batch.Type{Class: batch.BoolClass}
	case has == hasBytes:
		return batch.Type{Class: batch.BytesClass}
	case has&timeFlags != 0:
		return t.bestTime()
	case has&^numberFlags != 0:
	case has&(hasFloat|hasNoInt64) == 0 && t.scale == 0:
		return batch.Type{Class: batch.IntClass, Size: 64}
	case has&hasFloat == 0 && t.whole+t.scale <= mostScale:
		return batch.Type{Class: batch.DecimalClass, Size: mostScale, Scale: t.scale}
	case has&hasFloat == 0 && t.whole+t.scale <= mostDigits:
		return batch.Type{Class: batch.DecimalClass, Size: mostDigits, Scale: t.scale}
	case has&hasNoFloat == 0:
		return batch.Type{Class: batch.FloatClass, Size: 64}
	}
	return batch.Type{Class: batch.JSONClass}
}

func (t traits) bestTime() batch.Type {
	best := batch.Type{Class: batch.DateClass}
	switch {
	case t.has&hasInstant != 0:
		best.Class = batch.InstantClass
	case t.has&hasLocalTime != 0:
		best.Class = batch.LocalTimeClass
	}
	if t.has&hasNanos != 0 {
		best.Scale = 9
	}
	return best
}

// note adds a value. It fails for a Numeral that is no number.
func (t *traits) note(v batch.Value) error {
	switch {
	case v.Kind == batch.Null:
	case v.Kind == batch.Bool:
		t.has |= hasBool
	case v.Kind == batch.Bytes:
		t.has |= hasBytes
	case v.Kind == batch.Nested || v.Kind == batch.Document:
		t.has |= hasJSON
	case v.Kind == batch.Time:
		t.noteTime(v)
	case v.IsNumber():
		return t.noteNumber(v)
	default:
		t.has |= hasText
	}
	return nil
}

func (t *traits) noteTime(v batch.Value) {
	seconds, nanos := v.Seconds()
	switch {
	case v.Clock() == batch.NoClock && seconds%secondsPerDay == 0 && nanos == 0:
		t.has |= hasDate
	case v.Clock() <= batch.LocalClock:
		t.has |= hasLocalTime
	default:
		t.has |= hasInstant
	}
	if nanos%1000 != 0 {
		t.has |= hasNanos
	}
	if max(seconds, -seconds) >= math.MaxInt64/billion {
		t.has |= hasFarTime
	}
}

func (t *traits) noteNumber(v batch.Value) error {
	n, err := v.Number()
	if err != nil {
		return err
	}
	if v.Kind == batch.Float {
		t.has |= hasFloat
		return nil
	}
	const floatDigits = 17 // more than that were not written from a float
	text := v.String()
	whole, scale := batch.Extent(text)
	fitsFloat := batch.FitsFloat(text, 64)
	isExact := n.Kind != batch.Float || isLongDecimal(text)
	if !isExact && fitsFloat && len(strings.Trim(digitsOf(text), "0")) <= floatDigits {
		t.has |= hasFloat
		return nil
	}
	if _, form := n.Bits(); form.IsExact() {
		scale = declaredScale(form, scale, v.S != "")
	}
	t.has, t.whole, t.scale = t.has|hasExact, max(t.whole, whole), max(t.scale, scale)
	if _, err := strconv.ParseInt(text, 10, 64); err != nil && (scale == 0 || whole > mostScale) {
		t.has |= hasNoInt64
	}
	// Exact numbers within these bounds share a decimal, so a column of nothing else never becomes one of floats.
	mayOutgrowDecimals := scale > mostScale || whole > mostDigits-mostScale
	if !fitsFloat || isExact && mayOutgrowDecimals {
		t.has |= hasNoFloat
	}
	return nil
}

// isLongDecimal reports whether a number is written out in more digits than arithmetic keeps exact.
// A database's decimals may be, and no stage has made floats of them.
func isLongDecimal(number string) bool {
	return len(number) > mostDigits && !strings.ContainsAny(number, "eE") && len(strings.TrimLeft(digitsOf(number), "0")) > mostDigits
}

func digitsOf(number string) string {
	digits, _, _ := strings.Cut(strings.ToLower(number), "e")
	return strings.Replace(strings.TrimPrefix(digits, "-"), ".", "", 1)
}

// declaredScale returns the decimals that an exact number is written with, given those that it needs.
// A result has no zeros at its end unless its column declares them, but is no integer for that.
func declaredScale(form batch.Form, needed int, isSpelt bool) int {
	if isSpelt || form == batch.ScaledForm(form.Scale()) {
		return form.Scale()
	}
	return max(needed, min(form.Scale(), 1))
}

// observe is note for the selected rows of a vector.
func (t *traits) observe(table *batch.Table, v batch.Vector, fail func(row int32, err error)) {
	rows := table.Rows
	switch cells := v.(type) {
	case *batch.Numbers, *batch.Numerals:
		rows = t.observeNumbers(table, v)
	case *batch.Cells:
		var kinds uint16
		for _, i := range rows {
			kinds |= 1 << (cells.Kinds[i] & 15)
		}
		const texts, plainNumbers = 1<<batch.Text | 1<<batch.Mixed, 1<<batch.Numeral | 1<<batch.Int | 1<<batch.Decimal | 1<<batch.Scaled
		switch kinds &^= 1 << batch.Null; {
		case kinds&^plainNumbers == 0:
			rows = t.observeNumbers(table, v)
		case kinds&^texts == 0:
			t.has, rows = t.has|hasText, nil
		}
	}
	for _, i := range rows {
		if err := t.note(batch.AsStored(v, i)); err != nil {
			fail(i, err)
		}
	}
}

// observeNumbers returns the rows that it leaves.
func (t *traits) observeNumbers(table *batch.Table, v batch.Vector) (others []int32) {
	numbers, others := table.AsNumbers(v, table.Rows), table.Scratch.NewRows(len(table.Rows))
	_, isResult := v.(*batch.Numbers)
	surelyFloat := uint64(1e15)
	if t.has&hasNoFloat != 0 {
		surelyFloat = math.MaxUint64
	}
	var most [32]uint64 // for each scale, one more than the largest number of units
	for _, i := range table.Rows {
		units, form := numbers.Bits[i], numbers.Forms[i]
		size, scale := uint64(max(units, -units)), form.Scale()
		switch {
		case form == batch.NullForm:
			continue
		case form == batch.FloatForm && isResult:
			t.has |= hasFloat
			continue
		case !form.IsExact() || size >= surelyFloat:
			others = append(others, i)
			continue
		case isResult && form != batch.ScaledForm(scale):
			for ; scale > 1 && size%10 == 0; scale-- {
				size /= 10
			}
		}
		most[scale] = max(most[scale], size+1)
	}
	for scale, above := range most {
		if above > 0 {
			whole := len(strings.TrimLeft(strconv.FormatUint(above-1, 10), "0")) - scale
			t.has, t.whole, t.scale = t.has|hasExact, max(t.whole, whole), max(t.scale, scale)
		}
	}
	return others
}
