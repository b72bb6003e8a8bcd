package rowexpr

import (
	"errors"
	"fmt"
	"math"
	"math/bits"
	"regexp"
	"strings"
	"time"

	"github.com/millrace/millrace/internal/row"
)

type operator func(r *row.Row, a, b row.Value) (row.Value, error)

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

var unaryOperators = map[string]func([]row.Value) (row.Value, error){
	"not": not,
	"!":   not,
	"+":   func(v []row.Value) (row.Value, error) { return v[0].Number() },
	"-":   func(v []row.Value) (row.Value, error) { return multiply(nil, v[0], row.OfInt(-1)) },
}

var errDivision = errors.New("division by zero; guard it, as in b == 0 ? nil : a / b")

func not(v []row.Value) (row.Value, error) {
	truth, err := v[0].Truth()
	if truth.Kind == row.Null {
		return truth, err
	}
	return row.OfBool(!truth.IsTrue()), nil
}

// numbers converts both operands. If either is null, or on an error, the first result is null.
func numbers(a, b row.Value) (x, y row.Value, err error) {
	if x, err = a.Number(); err != nil {
		return row.Value{}, y, err
	}
	if y, err = b.Number(); err != nil || y.Kind == row.Null {
		return row.Value{}, y, err
	}
	return x, y, nil
}

func overflow(a row.Value, sign string, b row.Value) (row.Value, error) {
	return row.Value{}, fmt.Errorf("%s %s %s overflows a 64-bit integer; use float() on one side", a, sign, b)
}

func finite(f float64) (row.Value, error) {
	if f-f != 0 {
		return row.OfAny(f) // which words the error
	}
	return row.OfFloat(f), nil
}

func isTemporal(v row.Value) bool { return v.Kind == row.Time || v.Kind == row.Span }

func add(_ *row.Row, a, b row.Value) (row.Value, error) {
	switch {
	case a.Kind == row.Null || b.Kind == row.Null:
		return row.Value{}, nil
	case a.IsText() && b.IsText() && (a.Kind == row.Text || b.Kind == row.Text):
		return row.OfText(a.S + b.S), nil
	case b.Kind == row.Span:
		return shift(a, time.Duration(b.Int()))
	case a.Kind == row.Span:
		return shift(b, time.Duration(a.Int()))
	}
	x, y, err := numbers(a, b)
	if misfit, ok := errors.AsType[*row.Misfit](err); ok && misfit.Value.Kind == row.Text {
		misfit.Cure = "to join a number to text, write string(number); to add, correct the cell or its entry in types"
	}
	switch {
	case x.Kind == row.Null:
		return x, err
	case x.Kind == row.Float || y.Kind == row.Float:
		return finite(x.Float() + y.Float())
	}
	if sum := x.Int() + y.Int(); (sum > x.Int()) == (y.Int() > 0) {
		return row.OfInt(sum), nil
	}
	return overflow(x, "+", y)
}

func shift(v row.Value, by time.Duration) (row.Value, error) {
	if v.Kind == row.Span {
		return row.OfSpan(time.Duration(v.Int()) + by), nil
	}
	t, err := v.Time()
	return row.OfTime(t.Add(by)), err
}

func subtract(_ *row.Row, a, b row.Value) (row.Value, error) {
	switch {
	case a.Kind == row.Null || b.Kind == row.Null:
		return row.Value{}, nil
	case b.Kind == row.Span:
		return shift(a, -time.Duration(b.Int()))
	case isTemporal(a) || isTemporal(b):
		to, toErr := a.Time()
		from, fromErr := b.Time()
		return row.OfSpan(to.Sub(from)), errors.Join(toErr, fromErr)
	}
	x, y, err := numbers(a, b)
	switch {
	case x.Kind == row.Null:
		return x, err
	case x.Kind == row.Float || y.Kind == row.Float:
		return finite(x.Float() - y.Float())
	}
	if difference := x.Int() - y.Int(); (difference < x.Int()) == (y.Int() > 0) {
		return row.OfInt(difference), nil
	}
	return overflow(x, "-", y)
}

func multiply(_ *row.Row, a, b row.Value) (row.Value, error) {
	if a.Kind == row.Span || b.Kind == row.Span {
		return scale(a, b)
	}
	x, y, err := numbers(a, b)
	switch {
	case x.Kind == row.Null:
		return x, err
	case x.Kind == row.Float || y.Kind == row.Float:
		return finite(x.Float() * y.Float())
	}
	i, j := x.Int(), y.Int()
	high, low := bits.Mul64(uint64(i), uint64(j))
	if int64(high)-i>>63&j-j>>63&i == int64(low)>>63 { // the signed high word only extends the sign
		return row.OfInt(int64(low)), nil
	}
	return overflow(x, "*", y)
}

func scale(span, factor row.Value) (row.Value, error) {
	if span.Kind != row.Span {
		span, factor = factor, span
	}
	nanos, err := multiply(nil, row.OfInt(span.Int()), factor)
	if nanos.Kind == row.Null {
		return nanos, err
	}
	nanos, err = toInt(nanos)
	return row.OfSpan(time.Duration(nanos.Int())), err
}

func divide(_ *row.Row, a, b row.Value) (row.Value, error) {
	x, y, err := numbers(a, b)
	switch {
	case x.Kind == row.Null:
		return x, err
	case y.Float() == 0:
		return row.Value{}, errDivision
	}
	return finite(x.Float() / y.Float())
}

func remainder(_ *row.Row, a, b row.Value) (row.Value, error) {
	x, y, err := numbers(a, b)
	switch {
	case x.Kind == row.Null:
		return x, err
	case y.Float() == 0:
		return row.Value{}, errDivision
	case x.Kind == row.Float || y.Kind == row.Float:
		return finite(math.Mod(x.Float(), y.Float()))
	}
	return row.OfInt(x.Int() % y.Int()), nil
}

func power(_ *row.Row, a, b row.Value) (row.Value, error) {
	x, y, err := numbers(a, b)
	if x.Kind == row.Null {
		return x, err
	}
	return finite(math.Pow(x.Float(), y.Float()))
}

func equality(want bool) operator {
	return func(_ *row.Row, a, b row.Value) (row.Value, error) {
		equal, err := row.Equal(a, b)
		return row.OfBool(equal == want), err
	}
}

func ordering(holds func(order int) bool) operator {
	return func(_ *row.Row, a, b row.Value) (row.Value, error) {
		if a.Kind == row.Null || b.Kind == row.Null {
			return row.Value{}, nil
		}
		order, err := row.Compare(a, b)
		return row.OfBool(holds(order)), err
	}
}

func isAmong(v row.Value, list []row.Value) (row.Value, error) {
	for _, item := range list {
		if equal, err := row.Equal(v, item); equal || err != nil {
			return row.OfBool(equal), err
		}
	}
	return row.OfBool(false), nil
}

// isIn looks among the items of a list or the keys of an object.
func isIn(_ *row.Row, v, collection row.Value) (row.Value, error) {
	switch collection.Kind {
	case row.Null:
		return collection, nil
	case row.Nested:
		var list []row.Value
		for key, item := range collection.Members {
			if collection.IsObject() {
				item = row.OfText(key)
			}
			list = append(list, item)
		}
		return isAmong(v, list)
	}
	return row.Value{}, &row.Misfit{Value: collection, Want: "a list", Cure: "to look within text, use contains"}
}

func onText(test func(s, part string) bool) operator {
	return func(_ *row.Row, a, b row.Value) (row.Value, error) {
		if a.Kind == row.Null || b.Kind == row.Null {
			return row.Value{}, nil
		}
		return row.OfBool(test(row.Compose(a.String()), row.Compose(b.String()))), nil
	}
}

func matches(r *row.Row, a, b row.Value) (row.Value, error) {
	pattern, err := regexp.Compile(row.Compose(b.String()))
	if err != nil {
		return row.Value{}, err
	}
	return onText(func(s, _ string) bool { return pattern.MatchString(s) })(r, a, b)
}
