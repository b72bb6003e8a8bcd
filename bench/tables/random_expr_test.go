package tables_test

import (
	"fmt"
	"slices"
	"strings"
)

// A term is an expression in both languages.
type term struct {
	ours, sql string
	shape
}

// fits says that neither side overflows: not 64 bits for an integer, nor 38 digits.
func (s shape) fits() bool { return s.before <= 18 && s.before+s.after <= 32 }

// some draws from one to most columns of those kinds.
func (p *pipeline) some(most int, kinds ...kind) []column {
	isOther := func(c column) bool { return !slices.Contains(kinds, c.kind) }
	columns := slices.DeleteFunc(slices.Clone(p.columns), isOther)
	p.Shuffle(len(columns), func(i, j int) { columns[i], columns[j] = columns[j], columns[i] })
	return columns[:min(1+p.IntN(most), len(columns))]
}

func (p *pipeline) number(depth int) term {
	if depth == 0 {
		c := p.some(1, exactKind)[0]
		return term{c.name, c.name, c.shape}
	}
	a, b := p.number(p.IntN(depth)), p.constant()
	operator := oneOf(p.Rand, "+", "-", "*", "*", "%", "??", "round", "round", "floor", "ceil", "abs")
	if operator != "%" && p.IntN(3) > 0 { // a column could be zero
		b = p.number(p.IntN(depth))
	}
	t := term{ours: "(" + a.ours + " " + operator + " " + b.ours + ")"}
	t.shape = shape{max(a.before, b.before) + 1, max(a.after, b.after)}
	// With one type on both sides, DuckDB has no reason to turn to floats.
	left, right := a.sql+"::"+t.sqlType(), b.sql+"::"+t.sqlType()
	switch operator {
	case "+", "-", "%":
		t.sql = "(" + left + " " + operator + " " + right + ")"
	case "??":
		t.sql = "coalesce(" + left + ", " + right + ")"
	case "*":
		t.sql = fmt.Sprintf("(%s::%s * %s::%s)", a.sql, a.sqlType(), b.sql, b.sqlType())
		t.shape = shape{a.before + b.before, a.after + b.after}
	case "round":
		digits := p.IntN(5)
		t = term{fmt.Sprintf("round(%s, %d)", a.ours, digits), fmt.Sprintf("round(%s, %d)", a.sql, digits), a.shape}
		t.before++
	default:
		t = term{operator + "(" + a.ours + ")", operator + "(" + a.sql + ")", shape{a.before + 1, a.after}}
	}
	if !t.fits() {
		return a
	}
	return t
}

func (p *pipeline) constant() term {
	text := oneOf(p.Rand, "1", "3", "-7", "100", "0.1", "1.15", "-0.5", "0.075")
	before, after, _ := strings.Cut(text, ".")
	return term{text, "(" + text + ")", shape{len(before), len(after)}}
}

func (p *pipeline) condition(depth int) term {
	if depth > 0 && p.IntN(2) == 0 {
		a, b := p.condition(depth-1), p.condition(depth-1)
		form := oneOf(p.Rand, "(%s and %s)", "(%s or %s)", "(not %s or %s)")
		return term{ours: fmt.Sprintf(form, a.ours, b.ours), sql: fmt.Sprintf(form, a.sql, b.sql)}
	}
	a, b := p.number(p.IntN(3)), oneOf(p.Rand, p.constant(), p.number(1))
	if texts := p.some(1, textKind); len(texts) > 0 && p.IntN(4) == 0 {
		a, b = term{ours: texts[0].name, sql: texts[0].name}, term{ours: `"b"`, sql: "'b'"}
	}
	operator := oneOf(p.Rand, "<", "<=", ">", ">=", "!=")
	inSQL := strings.Replace(operator, "!=", "IS DISTINCT FROM", 1) // null is not unknown to == and !=
	const form = "(%s %s %s)"
	return term{ours: fmt.Sprintf(form, a.ours, operator, b.ours), sql: fmt.Sprintf(form, a.sql, inSQL, b.sql)}
}
