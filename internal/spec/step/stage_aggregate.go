package step

import (
	"slices"
	"strings"
	"time"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/expr"
	"github.com/millrace/millrace/internal/data/op"
	"github.com/millrace/millrace/internal/spec/decl"
	"github.com/millrace/millrace/internal/spec/yamlnode"
)

var aggregateStage = stage{
	decl.Key{Name: "aggregate", Type: decl.Map, Description: "One row for each group.", Keys: []decl.Key{
		groupKey,
		{
			Name: "values", Type: decl.Map, Values: decl.Code,
			Description: "Column → one call of " + strings.Join(op.MeasureNames, ", ") + ".",
		},
		{Name: "window", Type: decl.Map, Description: "Group by tumbling windows of time too.", Keys: []decl.Key{
			{Name: "size", Type: decl.Duration, Required: true, Description: "The length of a window."},
			{Name: "time", Required: true, Description: "An expression for a row's date, or its seconds since 1970."},
			{Name: "lateness", Type: decl.Duration, Description: "How far past its end a window stays open."},
		}},
	}},
	buildAggregate,
}

func buildAggregate(p *Parser, n *yamlnode.Node) op.Stage {
	if n.Get("by").Absent() {
		p.Require(n, "aggregate", "values")
	}
	by, window := p.Columns(n.Get("by"), "by"), n.Get("window")
	taken := slices.Clone(by)
	if !window.Absent() {
		taken = append(taken, op.WindowColumns...)
	}
	var values []op.Value
	for _, field := range p.fields(n.Get("values"), "values") {
		if slices.Contains(taken, field.Key) {
			p.Add(field.Pos, "aggregate would have two columns named %q; give this value another name", field.Key)
		}
		values = append(values, p.measure(field.Key, field.Value, "aggregate", op.MeasureNames))
	}
	if window.Absent() {
		return op.NewAggregate(by, values)
	}

	given := window.Get("size")
	size := p.Duration(given, "size")
	if size < time.Microsecond && !given.Absent() && !given.IsTemplate() {
		p.Add(given.Pos, "a window's size must be more than zero")
	}
	var timeOf *expr.Expr
	if given := window.Get("time"); !given.Absent() {
		timeOf = p.Expr(given, "time")
	}
	return op.NewWindowed(by, values, timeOf, size, p.Duration(window.Get("lateness"), "lateness"))
}

// measure reads one call of a function among some.
func (p *Parser) measure(column string, n *yamlnode.Node, stage string, names []string) op.Value {
	v := op.Value{Name: column}
	if n.Absent() && stage == "pivot" || n.IsTemplate() {
		return v
	}
	name, arguments, err := expr.CompileCall(n.Text)
	index := slices.Index(names, name)
	if index < 0 && expr.IsFunction(name) {
		err = expr.ErrNotOneCall
	}
	switch {
	case err != nil:
		p.Add(n.Pos, "%s has an invalid value %q: %v%s", stage, n.Text, err, commaHint(n.Text))
		return v
	case index < 0 && slices.Contains(op.OverNames, name):
		p.Add(n.Pos, "%s gives a value for each row, and so belongs in an over stage", name)
		return v
	case index < 0:
		p.Unknown(n.Pos, stage+" function", name, names)
		return v
	}
	v.Measure, v.Arguments, v.Fraction = op.Measure(index), arguments, op.Half
	switch example, wanted := v.Measure.Example(); {
	case len(arguments) == 0 && v.Measure == op.Count:
	case len(arguments) == 0 && wanted > 0:
		p.Add(n.Pos, "%s needs a column or an expression, as in %s", name, example)
	case len(arguments) != wanted:
		p.Add(n.Pos, "%s cannot take %d arguments; write it like %s", name, len(arguments), example)
	case v.Measure == op.Quantile:
		v.Arguments, v.Fraction = arguments[:1], p.fraction(n, arguments[1])
	}
	return v
}

func commaHint(call string) string {
	if strings.Count(call, "(") > strings.Count(call, ")") {
		return "; if it holds a comma, put the whole call in quotes"
	}
	return ""
}

func (p *Parser) fraction(n *yamlnode.Node, argument *expr.Expr) batch.Value {
	fraction, _ := argument.Constant()
	if _, form := fraction.Bits(); !form.IsExact() || fraction.Float() > 1 {
		p.Add(n.Pos, "the second argument of quantile must be a number from 0 to 1 with at most nine decimals, such as 0.9")
	}
	return fraction
}

var pivotStage = stage{
	decl.Key{Name: "pivot", Type: decl.Map, Description: "One row for each group, and a column for each value of a column.", Keys: []decl.Key{
		groupKey,
		{Name: "column", Type: decl.String, Required: true, Description: "The column whose values name the new ones."},
		{Name: "value", Type: decl.Code, Required: true, Description: "One call as in aggregate, which fills them."},
	}},
	func(p *Parser, n *yamlnode.Node) op.Stage {
		by, column := p.Columns(n.Get("by"), "by"), p.Filled(n, "column")
		if slices.Contains(by, column) {
			p.Add(n.Pos, "pivot has %q both in by and as its column; leave it out of by", column)
		}
		cells, rows := op.NewPivot(by, column, p.measure("", n.Get("value"), "pivot", op.MeasureNames))
		return inTwoParts{cells, rows}
	},
}

// inTwoParts is a stage whose work is done by two in turn.
type inTwoParts struct {
	first op.Stage
	op.Stage
}
