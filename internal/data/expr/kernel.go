package expr

import (
	"math"

	"github.com/expr-lang/expr/ast"

	"github.com/millrace/millrace/internal/data/batch"
)

// A kernel is an operator's loop over ordinary numbers. It leaves nulls, text,
// large integers and whatever could fail to the operator itself.
type kernel uint8

const (
	noKernel kernel = iota
	adding
	subtracting
	multiplying
	dividing
	// A comparison has this bit, and one for each order in which it holds.
	comparing, ifLess, ifEqual, ifGreater kernel = 0x80, 1, 2, 4
)

var kernels = map[string]kernel{
	"+": adding, "-": subtracting, "*": multiplying, "/": dividing,
	"==": comparing | ifEqual, "!=": comparing | ifLess | ifGreater,
	"<": comparing | ifLess, "<=": comparing | ifLess | ifEqual,
	">": comparing | ifGreater, ">=": comparing | ifGreater | ifEqual,
}

// apply fills in out at the rows that it can, and appends the others to leftOver.
func (k kernel) apply(out []batch.Value, xs, ys []batch.Quick, rows, leftOver []int32) []int32 {
	for _, i := range rows {
		x, y := xs[i], ys[i]
		var f float64
		switch {
		case x.Kind == batch.Null || y.Kind == batch.Null:
			leftOver = append(leftOver, i)
			continue
		case k >= comparing:
			order := ifEqual
			if x.F < y.F {
				order = ifLess
			}
			if x.F > y.F {
				order = ifGreater
			}
			out[i] = batch.OfBool(k&order != 0)
			continue
		case k == multiplying:
			f = x.F * y.F
		case k == adding:
			f = x.F + y.F
		case k == subtracting:
			f = x.F - y.F
		default:
			f, x.Kind = x.F/y.F, batch.Float
		}
		switch {
		case !(math.Abs(f) < batch.MaxQuickInt):
			leftOver = append(leftOver, i)
		case x.Kind == batch.Float || y.Kind == batch.Float:
			out[i] = batch.OfFloat(f)
		default:
			out[i] = batch.OfInt(int64(f))
		}
	}
	return leftOver
}

// fixedDigits returns the digits of a call of round, if they are an ordinary literal.
func fixedDigits(n *ast.BuiltinNode) (int, bool) {
	if n.Name != "round" || len(n.Arguments) == 1 {
		return 0, n.Name == "round"
	}
	digits, ok := n.Arguments[1].(*ast.IntegerNode)
	if !ok {
		return 0, false
	}
	return digits.Value, digits.Value >= 0 && digits.Value <= mostDigits
}

func vectorRound(argument Vector, digits int) Vector {
	var room []batch.Value
	unit, arguments := math.Pow10(digits), []batch.Value{{}, batch.OfInt(int64(digits))}
	return func(b *batch.Block) []batch.Value {
		in := argument(b)
		if in == nil {
			return nil
		}
		room = b.Fit(room)
		out := room
		for _, i := range b.Rows {
			if in[i].Kind == batch.Float {
				if f, changed := roundFloat(in[i].Float(), unit); changed {
					out[i] = batch.OfFloat(f)
					continue
				}
			}
			var err error
			arguments[0] = in[i]
			if out[i], err = round(arguments); err != nil {
				return nil
			}
		}
		return out
	}
}
