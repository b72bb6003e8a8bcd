package step_test

import (
	"fmt"
	"slices"
	"strings"
)

// A twinExpr is an expression, and the twin's way to work it out.
type twinExpr struct {
	text     string
	declared bool // as for a twinColumn
	eval     func(*twinRow) any
}

func (e twinExpr) yaml() string { return "'" + e.text + "'" }

// strictly makes an expression that fails if an operand does, and else is null if one is.
func strictly(format string, apply func(values []any) any, operands ...twinExpr) twinExpr {
	return eagerly(format, func(values []any) any {
		if slices.Contains(values, nil) {
			return nil
		}
		return apply(values)
	}, operands...)
}

// eagerly makes an expression that fails if an operand does.
func eagerly(format string, apply func(values []any) any, operands ...twinExpr) twinExpr {
	var texts []any
	declared := false
	for _, o := range operands {
		texts, declared = append(texts, o.text), declared || o.declared
	}
	return twinExpr{fmt.Sprintf(format, texts...), declared, func(row *twinRow) any {
		var values []any
		for _, o := range operands {
			values = append(values, o.eval(row))
		}
		if slices.Contains(values, any(failure{})) {
			return failure{}
		}
		return apply(values)
	}}
}

func constantExpr(text string, value any) twinExpr {
	return twinExpr{text: text, eval: func(*twinRow) any { return value }}
}

// some draws from one to most columns of those kinds, or of any.
func (d *drawer) some(t twinTable, most int, kinds ...columnKind) []twinColumn {
	columns := slices.DeleteFunc(slices.Clone(t.columns), func(c twinColumn) bool {
		return kinds != nil && !slices.Contains(kinds, c.kind)
	})
	if len(columns) == 0 {
		panic(leftOpen{})
	}
	d.Shuffle(len(columns), func(i, j int) { columns[i], columns[j] = columns[j], columns[i] })
	return columns[:1+d.IntN(min(most, len(columns)))]
}

// expr draws an expression that has a column in it: one of constants alone may fail before any row is read.
func (d *drawer) expr(t twinTable, kind columnKind, depth int) twinExpr {
	hasBools := slices.ContainsFunc(t.columns, func(c twinColumn) bool { return c.kind == boolColumn })
	switch {
	case kind == boolColumn && (!hasBools || d.chance(85)):
		return d.condition(t, depth)
	case kind == boolColumn || depth <= 0 || d.chance(20):
		c := d.some(t, 1, kind)[0]
		return twinExpr{c.name, c.declared, func(row *twinRow) any { return row.use(c.name) }}
	case d.chance(15):
		return d.choice(t, kind, depth)
	case kind == textColumn:
		a := d.expr(t, kind, depth-1)
		b := d.operand(t, kind, 0)
		return oneOf(d,
			strictly("upper(%s)", func(v []any) any { return strings.ToUpper(v[0].(string)) }, a),
			strictly("(%s + %s)", func(v []any) any { return v[0].(string) + v[1].(string) }, a, b))
	case d.chance(30):
		name, digits := oneOf(d, "abs", "-", "floor", "ceil", "round", "round", "round"), 0
		format := name + "(%s)"
		if name == "round" && d.chance(80) {
			digits = oneOf(d, -1, 0, 1, 2, 2, 3, 8)
			format = fmt.Sprintf("round(%%s, %d)", digits)
		}
		return strictly("("+format+")", func(v []any) any { return numberFunction(name, v[0].(twinNumber), digits) },
			d.expr(t, kind, depth-1))
	}
	operator := oneOf(d, "+", "+", "-", "-", "*", "*", "*", "/", "%")
	operands := []twinExpr{d.expr(t, kind, depth-1), d.operand(t, kind, depth-1)}
	if d.chance(25) {
		slices.Reverse(operands)
	}
	return strictly("(%s "+strings.ReplaceAll(operator, "%", "%%")+" %s)", func(v []any) any {
		return arithmetic(operator, v[0].(twinNumber), v[1].(twinNumber))
	}, operands...)
}

// operand draws an expression or a constant.
func (d *drawer) operand(t twinTable, kind columnKind, depth int) twinExpr {
	switch {
	case d.chance(50):
		return d.expr(t, kind, depth)
	case kind == textColumn:
		text := oneOf(d, twinTexts[:8]...)
		return constantExpr(`"`+text+`"`, text)
	}
	text := oneOf(d, "1", "2", "3", "-7", "100", "0.1", "1.15", "2.0", "-0.5", "0.000000001", "1e3", "4000000000")
	n := numberCell(text, "").(twinNumber)
	n.text = plainDigits(n.value)
	return constantExpr(text, n)
}

// choice draws a ?? b or c ? a : b.
func (d *drawer) choice(t twinTable, kind columnKind, depth int) twinExpr {
	a, b := d.expr(t, kind, depth-1), d.operand(t, kind, depth-1)
	if a.declared || b.declared {
		return a // whether the other side would take the declared type is left open
	}
	if d.chance(50) {
		return twinExpr{text: "(" + a.text + " ?? " + b.text + ")", eval: func(row *twinRow) any {
			if value := a.eval(row); value != nil {
				return value
			}
			return b.eval(row)
		}}
	}
	test := d.condition(t, 0)
	return twinExpr{text: "(" + test.text + " ? " + a.text + " : " + b.text + ")", eval: func(row *twinRow) any {
		switch test.eval(row) {
		case failure{}:
			return failure{}
		case true:
			return a.eval(row)
		}
		return b.eval(row)
	}}
}

func (d *drawer) condition(t twinTable, depth int) twinExpr {
	if depth > 0 && d.chance(35) {
		a, b := d.expr(t, boolColumn, depth-1), d.expr(t, boolColumn, depth-1)
		not := strictly("(not %s)", func(v []any) any { return !v[0].(bool) }, a)
		return oneOf(d, not, connective(a, "and", b), connective(a, "or", b), connective(a, "or", b))
	}
	kind := d.some(t, 1, numberColumn, textColumn)[0].kind
	a, b := d.expr(t, kind, depth-1), d.operand(t, kind, depth-1)
	operator := oneOf(d, "<", "<=", ">", ">=", "==", "!=", "!=")
	if operator == "==" || operator == "!=" {
		if d.chance(25) {
			b = constantExpr("nil", nil)
		}
		return eagerly("(%s "+operator+" %s)", func(v []any) any {
			if v[0] == nil || v[1] == nil {
				return (v[0] == v[1]) == (operator == "==")
			}
			return (compareValues(v[0], v[1]) == 0) == (operator == "==")
		}, a, b)
	}
	return strictly("(%s "+operator+" %s)", func(v []any) any {
		return strings.Contains(operator, string("<=>"[1+compareValues(v[0], v[1])]))
	}, a, b)
}

func compareValues(a, b any) int {
	if n, ok := a.(twinNumber); ok {
		return compareNumbers(n, b.(twinNumber))
	}
	return orderOf(a, b)
}

// connective leaves b alone where a settles the result.
func connective(a twinExpr, word string, b twinExpr) twinExpr {
	settles := word == "or"
	return twinExpr{text: "(" + a.text + " " + word + " " + b.text + ")", eval: func(row *twinRow) any {
		left := a.eval(row)
		if left == settles || left == (failure{}) {
			return left
		}
		if right := b.eval(row); left != nil || right != !settles {
			return right
		}
		return nil
	}}
}
