package expr

import (
	"errors"
	"fmt"
	"math"
	"math/bits"
	"regexp"
	"strings"
	"time"

	"github.com/millrace/millrace/internal/data/batch"
)

type operator func(r *batch.Row, a, b batch.Value) (batch.Value, error)

var operators = map[string]operator{
	"+": add, "-": subtract, "*": multiply, "/": divide, "%": remainder, "**": power, "^": power,

	"==": equality(true),
	"!=": equality(false),
	"<":  ordering(func(order int) bool { return order < 0 }),
	"<=": ordering(func(order int) bool { return order <= 0 }),
	">":  ordering(func(order int) bool { return order > 0 }),
	">=": ordering(func(order int) bool { return order >= 0 }),
	"in": isIn,

	"contains":   onText(strings.Contains),
	"startsWith": onText(strings.HasPrefix),
	"endsWith":   onText(strings.HasSuffix),
	"matches":    matches,
}

var unaryOperators = map[string]func([]batch.Value) (batch.Value, error){
	"not": not,
	"!":   not,
	"+":   func(v []batch.Value) (batch.Value, error) { return v[0].Number() },
	"-":   func(v []batch.Value) (batch.Value, error) { return multiply(nil, v[0], batch.OfInt(-1)) },
}

var errDivision = errors.New("division by zero; guard it, as in b == 0 ? nil : a / b")

func not(v []batch.Value) (batch.Value, error) {
	truth, err := v[0].Truth()
	if truth.Kind == batch.Null {
		return truth, err
	}
	return batch.OfBool(!truth.IsTrue()), nil
}

// numbers converts both operands. If either is null, or on an error, the first result is null.
func numbers(a, b batch.Value) (x, y batch.Value, err error) {
	if x, err = a.Number(); err != nil {
		return batch.Value{}, y, err
	}
	if y, err = b.Number(); err != nil || y.Kind == batch.Null {
		return batch.Value{}, y, err
	}
	return x, y, nil
}

func overflow(a batch.Value, sign string, b batch.Value) (batch.Value, error) {
	return batch.Value{}, fmt.Errorf("%s %s %s overflows a 64-bit integer; use float() on one side", a, sign, b)
}

func finite(f float64) (batch.Value, error) {
	if f-f != 0 {
		return batch.OfAny(f) // which words the error
	}
	return batch.OfFloat(f), nil
}

func isTemporal(v batch.Value) bool { return v.Kind == batch.Time || v.Kind == batch.Span }

func add(_ *batch.Row, a, b batch.Value) (batch.Value, error) {
	switch {
	case a.Kind == batch.Null || b.Kind == batch.Null:
		return batch.Value{}, nil
	case a.IsText() && b.IsText() && (a.Kind == batch.Text || b.Kind == batch.Text):
		return batch.OfText(a.S + b.S), nil
	case b.Kind == batch.Span:
		return shift(a, time.Duration(b.Int()))
	case a.Kind == batch.Span:
		return shift(b, time.Duration(a.Int()))
	}
	x, y, err := numbers(a, b)
	if misfit, ok := errors.AsType[*batch.Misfit](err); ok && misfit.Value.Kind == batch.Text {
		misfit.Cure = "to join a number to text, write string(number); to add, correct the cell or its entry in types"
	}
	switch {
	case x.Kind == batch.Null:
		return x, err
	case x.Kind == batch.Float || y.Kind == batch.Float:
		return finite(x.Float() + y.Float())
	}
	if sum := x.Int() + y.Int(); (sum > x.Int()) == (y.Int() > 0) {
		return batch.OfInt(sum), nil
	}
	return overflow(x, "+", y)
}

func shift(v batch.Value, by time.Duration) (batch.Value, error) {
	if v.Kind == batch.Span {
		return batch.OfSpan(time.Duration(v.Int()) + by), nil
	}
	t, err := v.Time()
	return batch.OfTime(t.Add(by)), err
}

func subtract(_ *batch.Row, a, b batch.Value) (batch.Value, error) {
	switch {
	case a.Kind == batch.Null || b.Kind == batch.Null:
		return batch.Value{}, nil
	case b.Kind == batch.Span:
		return shift(a, -time.Duration(b.Int()))
	case isTemporal(a) || isTemporal(b):
		to, toErr := a.Time()
		from, fromErr := b.Time()
		return batch.OfSpan(to.Sub(from)), errors.Join(toErr, fromErr)
	}
	x, y, err := numbers(a, b)
	switch {
	case x.Kind == batch.Null:
		return x, err
	case x.Kind == batch.Float || y.Kind == batch.Float:
		return finite(x.Float() - y.Float())
	}
	if difference := x.Int() - y.Int(); (difference < x.Int()) == (y.Int() > 0) {
		return batch.OfInt(difference), nil
	}
	return overflow(x, "-", y)
}

func multiply(_ *batch.Row, a, b batch.Value) (batch.Value, error) {
	if a.Kind == batch.Span || b.Kind == batch.Span {
		return scale(a, b)
	}
	x, y, err := numbers(a, b)
	switch {
	case x.Kind == batch.Null:
		return x, err
	case x.Kind == batch.Float || y.Kind == batch.Float:
		return finite(x.Float() * y.Float())
	}
	i, j := x.Int(), y.Int()
	high, low := bits.Mul64(uint64(i), uint64(j))
	if int64(high)-i>>63&j-j>>63&i == int64(low)>>63 { // the signed high word only extends the sign
		return batch.OfInt(int64(low)), nil
	}
	return overflow(x, "*", y)
}

func scale(span, factor batch.Value) (batch.Value, error) {
	if span.Kind != batch.Span {
		span, factor = factor, span
	}
	nanos, err := multiply(nil, batch.OfInt(span.Int()), factor)
	if nanos.Kind == batch.Null {
		return nanos, err
	}
	nanos, err = toInt(nanos)
	return batch.OfSpan(time.Duration(nanos.Int())), err
}

func divide(_ *batch.Row, a, b batch.Value) (batch.Value, error) {
	x, y, err := numbers(a, b)
	switch {
	case x.Kind == batch.Null:
		return x, err
	case y.Float() == 0:
		return batch.Value{}, errDivision
	}
	return finite(x.Float() / y.Float())
}

func remainder(_ *batch.Row, a, b batch.Value) (batch.Value, error) {
	x, y, err := numbers(a, b)
	switch {
	case x.Kind == batch.Null:
		return x, err
	case y.Float() == 0:
		return batch.Value{}, errDivision
	case x.Kind == batch.Float || y.Kind == batch.Float:
		return finite(math.Mod(x.Float(), y.Float()))
	}
	return batch.OfInt(x.Int() % y.Int()), nil
}

func power(_ *batch.Row, a, b batch.Value) (batch.Value, error) {
	x, y, err := numbers(a, b)
	if x.Kind == batch.Null {
		return x, err
	}
	return finite(math.Pow(x.Float(), y.Float()))
}

func equality(want bool) operator {
	return func(_ *batch.Row, a, b batch.Value) (batch.Value, error) {
		equal, err := batch.Equal(a, b)
		return batch.OfBool(equal == want), err
	}
}

func ordering(holds func(order int) bool) operator {
	return func(_ *batch.Row, a, b batch.Value) (batch.Value, error) {
		if a.Kind == batch.Null || b.Kind == batch.Null {
			return batch.Value{}, nil
		}
		order, err := batch.Compare(a, b)
		return batch.OfBool(holds(order)), err
	}
}

func isAmong(v batch.Value, list []batch.Value) (batch.Value, error) {
	for _, item := range list {
		if equal, err := batch.Equal(v, item); equal || err != nil {
			return batch.OfBool(equal), err
		}
	}
	return batch.OfBool(false), nil
}

// isIn looks among the items of a list or the keys of an object.
func isIn(_ *batch.Row, v, collection batch.Value) (batch.Value, error) {
	switch collection.Kind {
	case batch.Null:
		return collection, nil
	case batch.Nested:
		var list []batch.Value
		for key, item := range collection.Members {
			if collection.IsObject() {
				item = batch.OfText(key)
			}
			list = append(list, item)
		}
		return isAmong(v, list)
	}
	return batch.Value{}, &batch.Misfit{Value: collection, Want: "a list", Cure: "to look within text, use contains"}
}

func onText(test func(s, part string) bool) operator {
	return func(_ *batch.Row, a, b batch.Value) (batch.Value, error) {
		if a.Kind == batch.Null || b.Kind == batch.Null {
			return batch.Value{}, nil
		}
		return batch.OfBool(test(batch.Compose(a.String()), batch.Compose(b.String()))), nil
	}
}

func matches(r *batch.Row, a, b batch.Value) (batch.Value, error) {
	pattern, err := regexp.Compile(batch.Compose(b.String()))
	if err != nil {
		return batch.Value{}, err
	}
	return onText(func(s, _ string) bool { return pattern.MatchString(s) })(r, a, b)
}
