package expr

import (
	"cmp"
	"fmt"
	"math"
	"strings"
	"unicode/utf8"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/builtin"
	"github.com/expr-lang/expr/conf"

	"github.com/millrace/millrace/internal/data/batch"
)

// A function replaces one of Expr's, so that null passes through it and cells are converted.
type function struct {
	least, most int
	call        func([]batch.Value) (batch.Value, error)
}

var functions = map[string]function{
	"round": {1, 2, round},
	"floor": ofNumber(func(n batch.Value) (batch.Value, error) { return whole(n, math.Floor), nil }),
	"ceil":  ofNumber(func(n batch.Value) (batch.Value, error) { return whole(n, math.Ceil), nil }),
	"abs":   ofNumber(abs),
	"int":   ofNumber(toInt),
	"float": ofNumber(func(n batch.Value) (batch.Value, error) { return batch.OfFloat(n.Float()), nil }),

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

func ofNumber(f func(batch.Value) (batch.Value, error)) function {
	return function{1, 1, func(v []batch.Value) (batch.Value, error) {
		n, err := v[0].Number()
		if n.Kind == batch.Null {
			return n, err
		}
		return f(n)
	}}
}

func ofText(f func(string) string) function {
	return function{1, 1, func(v []batch.Value) (batch.Value, error) {
		if v[0].Kind == batch.Null {
			return v[0], nil
		}
		return batch.OfText(f(v[0].String())), nil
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
	return function{least, most, func(values []batch.Value) (_ batch.Value, err error) {
		if values[0].Kind == batch.Null {
			return values[0], nil
		}
		arguments := append(make([]any, 0, len(values)), values[0].String())
		for _, v := range values[1:] {
			argument, err := v.Any()
			if argument == nil || err != nil {
				return batch.Value{}, err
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
			return batch.Value{}, err
		}
		return batch.OfAny(result)
	}}
}

// extreme is min or max, of numbers, of dates, or of lists of them.
func extreme(sign int) function {
	var choose func(best batch.Value, v batch.Value) (batch.Value, error)
	choose = func(best, v batch.Value) (_ batch.Value, err error) {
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
		if best.Kind == batch.Null || v.Kind == batch.Null {
			return cmp.Or(best, v), nil
		}
		order, err := batch.Compare(v, best)
		if order == sign {
			best = v
		}
		return best, err
	}
	return function{1, math.MaxInt, func(values []batch.Value) (best batch.Value, err error) {
		for _, v := range values {
			if v.Kind == batch.Null {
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
	return function{2, 2, func(v []batch.Value) (batch.Value, error) {
		if v[0].Kind == batch.Null || v[1].Kind == batch.Null {
			return batch.Value{}, nil
		}
		text := batch.Compose(v[0].String())
		i := index(text, batch.Compose(v[1].String()))
		if i > 0 {
			i = utf8.RuneCountInString(text[:i])
		}
		return batch.OfInt(int64(i)), nil
	}}
}

// sliceArguments gives the arguments of slice.
func sliceArguments(n *ast.SliceNode) []ast.Node {
	return []ast.Node{n.Node, cmp.Or[ast.Node](n.From, &ast.IntegerNode{}), cmp.Or[ast.Node](n.To, &ast.IntegerNode{Value: math.MaxInt})}
}

// slice is x[from:to]. Expr's own would cut a character of several bytes in two.
func slice(v []batch.Value) (batch.Value, error) {
	from, to, err := numbers(v[1], v[2])
	switch {
	case from.Kind == batch.Null || v[0].Kind == batch.Null:
		return batch.Value{}, err
	case from.Kind != batch.Int || to.Kind != batch.Int:
		return batch.Value{}, fmt.Errorf("a slice takes whole numbers, not %s and %s; use int()", from, to)
	case v[0].IsObject():
		return batch.Value{}, batch.Misfits(v[0], "text or a list")
	case !v[0].IsList():
		return batch.OfText(string(part([]rune(batch.Compose(v[0].String())), from.Int(), to.Int()))), nil
	}
	var items []string
	for _, item := range v[0].Members {
		text, _ := item.AppendJSON(nil) // it came from JSON
		items = append(items, batch.View(text))
	}
	return batch.Value{S: "[" + strings.Join(part(items, from.Int(), to.Int()), ",") + "]", Kind: batch.Nested}, nil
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

func whole(n batch.Value, f func(float64) float64) batch.Value {
	if n.Kind == batch.Int {
		return n
	}
	return batch.OfFloat(f(n.Float()))
}

func abs(n batch.Value) (batch.Value, error) {
	if n.Float() >= 0 {
		return n, nil
	}
	return multiply(nil, n, batch.OfInt(-1))
}

func toInt(n batch.Value) (batch.Value, error) {
	switch {
	case n.Kind == batch.Int:
		return n, nil
	case math.Abs(n.Float()) >= 1<<63:
		return batch.Value{}, fmt.Errorf("%s overflows a 64-bit integer", n)
	}
	return batch.OfInt(int64(n.Float())), nil
}

const mostDigits = 18

// round goes by the decimal number that a float stands for, so 1.005 becomes 1.01.
func round(v []batch.Value) (batch.Value, error) {
	digits := batch.OfInt(0)
	if len(v) == 2 {
		digits = v[1]
	}
	n, digits, err := numbers(v[0], digits)
	switch {
	case n.Kind == batch.Null:
		return n, err
	case digits.Kind != batch.Int || digits.Int() < -mostDigits || digits.Int() > mostDigits:
		return n, fmt.Errorf("round takes a whole number of digits from -18 to 18, not %s", digits)
	case digits.Int() < 0:
		return roundToTens(n, int64(math.Pow10(int(-digits.Int()))))
	case n.Kind == batch.Int:
		return n, nil
	}
	if f, changed := roundFloat(n.Float(), math.Pow10(int(digits.Int()))); changed {
		return batch.OfFloat(f), nil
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

func roundToTens(n batch.Value, unit int64) (batch.Value, error) {
	if n.Kind == batch.Float {
		return finite(math.Round(n.Float()/float64(unit)) * float64(unit))
	}
	return multiply(nil, batch.OfInt(n.Int()/unit+n.Int()%unit/(unit/2)), batch.OfInt(unit))
}

func length(v []batch.Value) (batch.Value, error) {
	switch v[0].Kind {
	case batch.Null:
		return v[0], nil
	case batch.Nested:
		var n int64
		for range v[0].Members {
			n++
		}
		return batch.OfInt(n), nil
	}
	return batch.OfInt(int64(utf8.RuneCountInString(batch.Compose(v[0].String())))), nil
}

var dateWithLayout = textBuiltin("date", 2, 3)

func date(v []batch.Value) (batch.Value, error) {
	switch {
	case len(v) > 1:
		return dateWithLayout.call(v)
	case v[0].Kind == batch.Null || v[0].Kind == batch.Time:
		return v[0], nil
	}
	t, _, err := batch.ParseTime(v[0].String(), batch.EitherOrder)
	return batch.OfTimeAs(t, v[0].S), err
}

// fromJSON and toJSON keep the order of keys and the digits of numbers, as Expr's do not.
func fromJSON(v []batch.Value) (batch.Value, error) {
	if !v[0].IsText() {
		return v[0], nil
	}
	if parsed, ok := batch.ParseJSON(v[0].S); ok {
		return parsed, nil
	}
	return batch.Value{}, &batch.Misfit{Value: v[0], Want: "JSON", Cure: "correct the cell"}
}

func toJSON(v []batch.Value) (batch.Value, error) {
	text, err := v[0].AppendJSON(nil)
	return batch.OfText(batch.View(text)), err
}
