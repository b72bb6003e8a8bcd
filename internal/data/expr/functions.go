package expr

import (
	"fmt"
	"math"
	"strings"
	"time"
	"unicode"

	"github.com/expr-lang/expr/builtin"
	"github.com/expr-lang/expr/conf"

	"github.com/millrace/millrace/internal/data/batch"
)

// A function replaces an operator or function of Expr's, so that null passes through it and cells are converted.
type function struct {
	call scalar
	loop loop // if it has one
	// method is the name of the method that it is, if any.
	method string
}

// A scalar defines a function. Its result counts for nothing if there is an error.
type scalar func(arguments []batch.Value) (batch.Value, error)

// A loop gives what the scalar would at the usual rows, in a new vector, and returns the rest in order.
// It returns no vector if it does not suit the arguments. It is given at least one row.
type loop func(t *batch.Table, arguments []batch.Vector, rows []int32) (out batch.Vector, rest []int32)

var operators = map[string]*function{
	"+":  {call: ofTwo(add), loop: addLoop},
	"-":  {call: ofTwo(subtract), loop: subtraction.loop},
	"*":  {call: ofTwo(multiply), loop: multiplication.loop},
	"/":  {call: ofTwo(divide), loop: divideLoop},
	"%":  {call: ofTwo(modulo.apply), loop: modulo.loop},
	"**": {call: ofTwo(power)},
	"^":  {call: ofTwo(power)},

	"in":         {call: ofTwo(isIn)},
	"contains":   textTest(strings.Contains),
	"startsWith": textTest(strings.HasPrefix),
	"endsWith":   textTest(strings.HasSuffix),
	"matches":    {call: matches},
}

var unaryOperators = map[string]*function{
	"not": {call: ofOne(not), loop: notLoop},
	"!":   {call: ofOne(not), loop: notLoop},
	"+":   {call: ofOne(asResult)},
}

// A named is a function that is called by its name, with from least to most arguments.
type named struct {
	least, most int
	function
	// prepare gives the function for a call with a second argument, if it is set.
	prepare preparer
}

func takes(least, most int, call scalar, fast loop) *named {
	return &named{least: least, most: most, function: function{call: call, loop: fast}}
}

var functions = map[string]*named{
	"round": takes(1, 2, round, roundLoop),
	"floor": takes(1, 1, ofNumber(floor.apply), floor.loop),
	"ceil":  takes(1, 1, ofNumber(ceil.apply), ceil.loop),
	"abs":   takes(1, 1, ofNumber(abs), numberLoop(absBits)),
	"int":   takes(1, 1, ofNumber(toInt), numberLoop(intBits)),
	"float": takes(1, 1, ofNumber(toFloat), numberLoop(floatBits)),

	"decimal": takesSetting(2, 2, toDecimal),

	"min":  takes(1, math.MaxInt, least.of, nil),
	"max":  takes(1, math.MaxInt, greatest.of, nil),
	"sum":  takes(1, 2, ofOne(sum), nil),
	"mean": takes(1, math.MaxInt, mean, nil),

	"string":      takes(1, 1, ofText(func(s string) string { return s }), stringLoop),
	"lower":       takes(1, 1, ofText(strings.ToLower), caseChange{'A', 'Z', unicode.ToLower}.loop),
	"upper":       takes(1, 1, ofText(strings.ToUpper), caseChange{'a', 'z', unicode.ToUpper}.loop),
	"len":         takes(1, 1, ofOne(length), lengthLoop),
	"trim":        takes(1, 2, textBuiltin("trim"), trimLoop),
	"trimPrefix":  takes(1, 2, textBuiltin("trimPrefix"), cutLoop(strings.TrimPrefix)),
	"trimSuffix":  takes(1, 2, textBuiltin("trimSuffix"), cutLoop(strings.TrimSuffix)),
	"split":       takes(2, 3, textBuiltin("split"), nil),
	"splitAfter":  takes(2, 3, textBuiltin("splitAfter"), nil),
	"replace":     takes(3, 4, textBuiltin("replace"), replaceLoop),
	"indexOf":     takes(2, 2, position(strings.Index), nil),
	"lastIndexOf": takes(2, 2, position(strings.LastIndex), nil),
	"hasPrefix":   takes(2, 2, textBuiltin("hasPrefix"), affixLoop(strings.HasPrefix)),
	"hasSuffix":   takes(2, 2, textBuiltin("hasSuffix"), affixLoop(strings.HasSuffix)),

	"regex_extract": takesSetting(2, 3, extractMatch),
	"regex_replace": takesSetting(3, 3, replaceMatches),
	"sha256":        digest(appendSHA256),
	"md5":           digest(appendMD5),

	"year":        datePart(time.Time.Year),
	"month":       datePart(time.Time.Month),
	"day":         datePart(time.Time.Day),
	"hour":        datePart(time.Time.Hour),
	"weekday":     datePart(weekday),
	"trunc_date":  takesSetting(2, 2, truncateDate),
	"format_date": takesSetting(2, 2, formatDate),
	"in_zone":     takesSetting(2, 2, inZone),

	"date":     {least: 1, most: 3, function: function{call: ofOne(asDate), loop: dateLoop}, prepare: readDate},
	"duration": takes(1, 1, textBuiltin("duration"), nil),
	"fromJSON": takes(1, 1, ofOne(fromJSON), nil),
	"toJSON":   takes(1, 1, ofOne(toJSON), nil),
}

func ofOne(f func(batch.Value) (batch.Value, error)) scalar {
	return func(v []batch.Value) (batch.Value, error) { return f(v[0]) }
}

func ofTwo(f func(a, b batch.Value) (batch.Value, error)) scalar {
	return func(v []batch.Value) (batch.Value, error) { return f(v[0], v[1]) }
}

func ofNumber(f func(batch.Value) (batch.Value, error)) scalar {
	return func(v []batch.Value) (batch.Value, error) {
		n, err := asResult(v[0])
		if n.Kind == batch.Null {
			return n, err
		}
		return f(n)
	}
}

func ofText(f func(string) string) scalar {
	return func(v []batch.Value) (batch.Value, error) {
		if v[0].Kind == batch.Null {
			return v[0], nil
		}
		return batch.OfText(f(v[0].String())), nil
	}
}

// textBuiltin wraps a function of Expr's whose first argument is text.
func textBuiltin(name string) scalar {
	return func(values []batch.Value) (batch.Value, error) {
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
		result, err := callBuiltin(name, arguments)
		if err != nil {
			return batch.Value{}, err
		}
		return batch.OfAny(result)
	}
}

func callBuiltin(name string, arguments []any) (result any, err error) {
	defer func() {
		wrongType := recover() // Expr's functions assert their arguments' types
		if wrongType != nil {
			err = fmt.Errorf("%s was given an argument of the wrong type; string() makes text of a number", name)
		}
	}()
	original := builtin.Builtins[builtin.Index[name]]
	if original.Func != nil {
		return original.Func(arguments...)
	}
	result, _, err = original.Safe(conf.DefaultMemoryBudget, arguments...)
	return result, err
}
