package expr

import (
	"errors"
	"fmt"
	"math"

	"github.com/millrace/millrace/internal/data/batch"
)

// An arithmetic is an operator that is exact on exact numbers, in each of the ways in which a number is held.
type arithmetic struct {
	sign  string
	exact func(x int64, a batch.Form, y int64, b batch.Form) (int64, batch.Form)
	wide  func(x, y batch.Wide) batch.Wide
	float func(x, y float64) float64
	// usual is exact for the commonest operands, in a loop with no calls. It appends the other rows to rest.
	usual func(out, x, y *batch.Numbers, rows, rest []int32) []int32
}

var (
	addition = &arithmetic{
		"+", batch.AddExact, batch.Wide.Add, func(x, y float64) float64 { return x + y }, addUsual,
	}
	subtraction = &arithmetic{
		"-", batch.SubtractExact, batch.Wide.Subtract, func(x, y float64) float64 { return x - y }, subtractUsual,
	}
	multiplication = &arithmetic{
		"*", batch.MultiplyExact, batch.Wide.Multiply, func(x, y float64) float64 { return x * y }, multiplyUsual,
	}
	modulo = &arithmetic{"%", remainderExact, batch.Wide.Remainder, math.Mod, remainderUsual}
)

var errDivision = errors.New("division by zero; guard it, as in b == 0 ? nil : a / b")

func (op *arithmetic) apply(a, b batch.Value) (batch.Value, error) {
	x, y, err := numbers(a, b)
	switch {
	case x.Kind == batch.Null:
		return x, err
	case op.sign == "%" && y.Float() == 0:
		return batch.Value{}, errDivision
	case x.Kind == batch.Float || y.Kind == batch.Float:
		return batch.Finite(op.float(x.Float(), y.Float()))
	}
	xBits, xForm := x.Bits()
	yBits, yForm := y.Bits()
	bits, form := op.onBits(xBits, xForm, yBits, yForm)
	switch {
	case form != batch.OtherForm:
		return batch.OfBits(bits, form), nil
	case x.Kind == batch.Int && y.Kind == batch.Int:
		return batch.Value{}, fmt.Errorf("%s %s %s overflows a 64-bit integer; "+
			"use float() on one side, or multiply it by 1.0 to keep every digit", x, op.sign, y)
	}
	return op.wide(x.Wide(), y.Wide()).Value()
}

// onBits gives the [batch.OtherForm] if an operand or the result does not fit in 64 bits.
func (op *arithmetic) onBits(x int64, a batch.Form, y int64, b batch.Form) (int64, batch.Form) {
	switch form := max(a, b); {
	case form.IsExact():
		return op.exact(x, a, y, b)
	case form == batch.FloatForm:
		return bitsOfFloat(op.float(batch.FloatOf(x, a), batch.FloatOf(y, b)))
	default:
		return 0, form
	}
}

func bitsOfFloat(f float64) (int64, batch.Form) {
	if f-f != 0 {
		return 0, batch.OtherForm
	}
	return int64(math.Float64bits(f)), batch.FloatForm
}

func remainderExact(x int64, a batch.Form, y int64, b batch.Form) (int64, batch.Form) {
	x, y, form := batch.Align(x, a, y, b)
	if y == 0 {
		return 0, batch.OtherForm
	}
	return x % y, form
}

// numbers converts both operands. If either is null, or on an error, the first result is null.
func numbers(a, b batch.Value) (x, y batch.Value, err error) {
	x, err = a.Number()
	if err != nil {
		return batch.Value{}, y, err
	}
	y, err = b.Number()
	if err != nil || y.Kind == batch.Null {
		return batch.Value{}, y, err
	}
	return x, y, nil
}

// asResult converts v to a number or null that has forgotten how it was spelt.
func asResult(v batch.Value) (batch.Value, error) {
	n, err := v.Number()
	bits, form := n.Bits()
	if form == batch.OtherForm {
		return n.Wide().Value()
	}
	return batch.OfBits(bits, form), err
}

func joins(a, b batch.Kind) bool {
	return a.IsText() && b.IsText() && (a == batch.Text || b == batch.Text)
}

func add(a, b batch.Value) (batch.Value, error) {
	switch {
	case a.Kind == batch.Null || b.Kind == batch.Null:
		return batch.Value{}, nil
	case joins(a.Kind, b.Kind):
		return batch.OfText(a.S + b.S), nil
	case b.Kind == batch.Span:
		return shift(a, b, 1)
	case a.Kind == batch.Span:
		return shift(b, a, 1)
	}
	total, err := addition.apply(a, b)
	if misfit, ok := errors.AsType[*batch.Misfit](err); ok && misfit.Value.Kind == batch.Text {
		misfit.Cure = "to join a number to text, write string(number); to add, correct the cell or its entry in types"
	}
	return total, err
}

func subtract(a, b batch.Value) (batch.Value, error) {
	switch {
	case a.Kind == batch.Null || b.Kind == batch.Null:
		return batch.Value{}, nil
	case b.Kind == batch.Span:
		return shift(a, b, -1)
	case isTemporal(a.Kind) || isTemporal(b.Kind):
		return since(a, b)
	}
	return subtraction.apply(a, b)
}

func multiply(a, b batch.Value) (batch.Value, error) {
	switch {
	case a.Kind == batch.Span:
		return stretch(a, b)
	case b.Kind == batch.Span:
		return stretch(b, a)
	}
	return multiplication.apply(a, b)
}

func divide(a, b batch.Value) (batch.Value, error) {
	x, y, err := numbers(a, b)
	switch {
	case x.Kind == batch.Null:
		return x, err
	case y.Float() == 0:
		return batch.Value{}, errDivision
	}
	return batch.Finite(x.Float() / y.Float())
}

func power(a, b batch.Value) (batch.Value, error) {
	x, y, err := numbers(a, b)
	if x.Kind == batch.Null {
		return x, err
	}
	return batch.Finite(math.Pow(x.Float(), y.Float()))
}
