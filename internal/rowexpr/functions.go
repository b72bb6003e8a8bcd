package rowexpr

import (
	"cmp"
	"fmt"
	"math"
	"strings"
	"unicode/utf8"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/builtin"
	"github.com/expr-lang/expr/conf"

	"github.com/millrace/millrace/internal/row"
)

// A function replaces one of Expr's, so that null passes through it and cells are converted.
type function struct {
	least, most int
	call        func([]row.Value) (row.Value, error)
}

var functions = map[string]function{
	"round": {1, 2, round},
	"floor": ofNumber(func(n row.Value) (row.Value, error) { return whole(n, math.Floor), nil }),
	"ceil":  ofNumber(func(n row.Value) (row.Value, error) { return whole(n, math.Ceil), nil }),
	"abs":   ofNumber(abs),
	"int":   ofNumber(toInt),
	"float": ofNumber(func(n row.Value) (row.Value, error) { return row.OfFloat(n.Float()), nil }),

	"min": extreme(-1),
	"max": extreme(1),

	"string": ofText(func(s string) string { return s }),
	"lower":  ofText(strings.ToLower),
	"upper":  ofText(strings.ToUpper),
	"len":    {1, 1, length},
	"date":   {1, 3, date},

	"trim":        textBuiltin("trim", 1, 2),
	"trimPrefix":  textBuiltin("trimPrefix", 1, 2),
	"trimSuffix":  textBuiltin("trimSuffix", 1, 2),
	"split":       textBuiltin("split", 2, 3),
	"splitAfter":  textBuiltin("splitAfter", 2, 3),
	"replace":     textBuiltin("replace", 3, 4),
	"indexOf":     position(strings.Index),
	"lastIndexOf": position(strings.LastIndex),
	"hasPrefix":   textBuiltin("hasPrefix", 2, 2),
	"hasSuffix":   textBuiltin("hasSuffix", 2, 2),
	"duration":    textBuiltin("duration", 1, 1),
	"fromJSON":    {1, 1, fromJSON},
	"toJSON":      {1, 1, toJSON},
}

func ofNumber(f func(row.Value) (row.Value, error)) function {
	return function{1, 1, func(v []row.Value) (row.Value, error) {
		n, err := v[0].Number()
		if n.Kind == row.Null {
			return n, err
		}
		return f(n)
	}}
}

func ofText(f func(string) string) function {
	return function{1, 1, func(v []row.Value) (row.Value, error) {
		if v[0].Kind == row.Null {
			return v[0], nil
		}
		return row.OfText(f(v[0].String())), nil
	}}
}

// textBuiltin wraps a function of Expr's whose first argument is text.
func textBuiltin(name string, least, most int) function {
	original := builtin.Builtins[builtin.Index[name]]
	f := original.Func
	if f == nil { // it also reports the memory that it used
		f = func(arguments ...any) (any, error) {
			result, _, err := original.Safe(conf.DefaultMemoryBudget, arguments...)
			return result, err
		}
	}
	return function{least, most, func(values []row.Value) (_ row.Value, err error) {
		if values[0].Kind == row.Null {
			return values[0], nil
		}
		arguments := append(make([]any, 0, len(values)), values[0].String())
		for _, v := range values[1:] {
			argument, err := v.Any()
			if argument == nil || err != nil {
				return row.Value{}, err
			}
			arguments = append(arguments, argument)
		}
		defer func() {
			if recover() != nil { // Expr's functions assert their arguments' types
				err = fmt.Errorf("%s was given an argument of the wrong type; string() makes text of a number", name)
			}
		}()
		result, err := f(arguments...)
		if err != nil {
			return row.Value{}, err
		}
		return row.OfAny(result)
	}}
}

// extreme is min or max, of numbers, of dates, or of lists of them.
func extreme(sign int) function {
	var choose func(best row.Value, v row.Value) (row.Value, error)
	choose = func(best, v row.Value) (_ row.Value, err error) {
		switch {
		case v.IsList():
			for _, item := range v.Members {
				if best, err = choose(best, item); err != nil {
					break
				}
			}
			return best, err
		case !isTemporal(v):
			if v, err = v.Number(); err != nil {
				return v, err
			}
		}
		if best.Kind == row.Null || v.Kind == row.Null {
			return cmp.Or(best, v), nil
		}
		order, err := row.Compare(v, best)
		if order == sign {
			best = v
		}
		return best, err
	}
	return function{1, math.MaxInt, func(values []row.Value) (best row.Value, err error) {
		for _, v := range values {
			if v.Kind == row.Null {
				return v, nil
			}
			if best, err = choose(best, v); err != nil {
				break
			}
		}
		return best, err
	}}
}

// position counts characters, as len and slices do. Expr counts bytes.
func position(index func(s, part string) int) function {
	return function{2, 2, func(v []row.Value) (row.Value, error) {
		if v[0].Kind == row.Null || v[1].Kind == row.Null {
			return row.Value{}, nil
		}
		text := row.Compose(v[0].String())
		i := index(text, row.Compose(v[1].String()))
		if i > 0 {
			i = utf8.RuneCountInString(text[:i])
		}
		return row.OfInt(int64(i)), nil
	}}
}

// sliceArguments gives the arguments of slice.
func sliceArguments(n *ast.SliceNode) []ast.Node {
	return []ast.Node{n.Node, cmp.Or[ast.Node](n.From, &ast.IntegerNode{}), cmp.Or[ast.Node](n.To, &ast.IntegerNode{Value: math.MaxInt})}
}

// slice is x[from:to]. Expr's own would cut a character of several bytes in two.
func slice(v []row.Value) (row.Value, error) {
	from, to, err := numbers(v[1], v[2])
	switch {
	case from.Kind == row.Null || v[0].Kind == row.Null:
		return row.Value{}, err
	case from.Kind != row.Int || to.Kind != row.Int:
		return row.Value{}, fmt.Errorf("a slice takes whole numbers, not %s and %s; use int()", from, to)
	case v[0].IsObject():
		return row.Value{}, row.Misfits(v[0], "text or a list")
	case !v[0].IsList():
		return row.OfText(string(part([]rune(row.Compose(v[0].String())), from.Int(), to.Int()))), nil
	}
	var items []string
	for _, item := range v[0].Members {
		text, _ := item.AppendJSON(nil) // it came from JSON
		items = append(items, row.View(text))
	}
	return row.Value{S: "[" + strings.Join(part(items, from.Int(), to.Int()), ",") + "]", Kind: row.Nested}, nil
}

// part counts a negative bound from the end.
func part[T any](items []T, from, to int64) []T {
	size := int64(len(items))
	clamp := func(i int64) int64 {
		if i < 0 {
			i += size
		}
		return min(max(i, 0), size)
	}
	return items[min(clamp(from), clamp(to)):clamp(to)]
}

func whole(n row.Value, f func(float64) float64) row.Value {
	if n.Kind == row.Int {
		return n
	}
	return row.OfFloat(f(n.Float()))
}

func abs(n row.Value) (row.Value, error) {
	if n.Float() >= 0 {
		return n, nil
	}
	return multiply(nil, n, row.OfInt(-1))
}

func toInt(n row.Value) (row.Value, error) {
	switch {
	case n.Kind == row.Int:
		return n, nil
	case math.Abs(n.Float()) >= 1<<63:
		return row.Value{}, fmt.Errorf("%s overflows a 64-bit integer", n)
	}
	return row.OfInt(int64(n.Float())), nil
}

const mostDigits = 18

// round goes by the decimal number that a float stands for, so 1.005 becomes 1.01.
func round(v []row.Value) (row.Value, error) {
	digits := row.OfInt(0)
	if len(v) == 2 {
		digits = v[1]
	}
	n, digits, err := numbers(v[0], digits)
	switch {
	case n.Kind == row.Null:
		return n, err
	case digits.Kind != row.Int || digits.Int() < -mostDigits || digits.Int() > mostDigits:
		return n, fmt.Errorf("round takes a whole number of digits from -18 to 18, not %s", digits)
	case digits.Int() < 0:
		return roundToTens(n, int64(math.Pow10(int(-digits.Int()))))
	case n.Kind == row.Int:
		return n, nil
	}
	if f, changed := roundFloat(n.Float(), math.Pow10(int(digits.Int()))); changed {
		return row.OfFloat(f), nil
	}
	return n, nil
}

// roundFloat rounds to a multiple of 1/unit. It reports false if f is too large to have such a fraction.
func roundFloat(f, unit float64) (float64, bool) {
	size := math.Abs(f)
	units, up := int64(size*unit), int64(0)
	if size >= (float64(units)+0.5)/unit {
		up = 1
	}
	return math.Copysign(float64(units+up)/unit, f), size*unit < 1<<52
}

func roundToTens(n row.Value, unit int64) (row.Value, error) {
	if n.Kind == row.Float {
		return finite(math.Round(n.Float()/float64(unit)) * float64(unit))
	}
	return multiply(nil, row.OfInt(n.Int()/unit+n.Int()%unit/(unit/2)), row.OfInt(unit))
}

func length(v []row.Value) (row.Value, error) {
	switch v[0].Kind {
	case row.Null:
		return v[0], nil
	case row.Nested:
		var n int64
		for range v[0].Members {
			n++
		}
		return row.OfInt(n), nil
	}
	return row.OfInt(int64(utf8.RuneCountInString(row.Compose(v[0].String())))), nil
}

var dateWithLayout = textBuiltin("date", 2, 3)

func date(v []row.Value) (row.Value, error) {
	switch {
	case len(v) > 1:
		return dateWithLayout.call(v)
	case v[0].Kind == row.Null || v[0].Kind == row.Time:
		return v[0], nil
	}
	t, _, err := row.ParseTime(v[0].String(), row.EitherOrder)
	return row.OfTimeAs(t, v[0].S), err
}

// fromJSON and toJSON keep the order of keys and the digits of numbers, as Expr's do not.
func fromJSON(v []row.Value) (row.Value, error) {
	if !v[0].IsText() {
		return v[0], nil
	}
	if parsed, ok := row.ParseJSON(v[0].S); ok {
		return parsed, nil
	}
	return row.Value{}, &row.Misfit{Value: v[0], Want: "JSON", Cure: "correct the cell"}
}

func toJSON(v []row.Value) (row.Value, error) {
	text, err := v[0].AppendJSON(nil)
	return row.OfText(row.View(text)), err
}
