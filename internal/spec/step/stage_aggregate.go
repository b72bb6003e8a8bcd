package step

import (
	"slices"
	"strings"
	"time"

	"github.com/millrace/millrace/internal/data/expr"
	"github.com/millrace/millrace/internal/data/op"
	"github.com/millrace/millrace/internal/spec/decl"
	"github.com/millrace/millrace/internal/spec/yamlnode"
)

var aggregateStage = stage{
	decl.Key{Name: "aggregate", Type: decl.Map, Description: "One row for each group.", Keys: []decl.Key{
		{Name: "by", Type: decl.Names, Description: "The columns that make a group; without them there is one."},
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
		values = append(values, p.aggregateValue(field))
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

func (p *Parser) aggregateValue(field yamlnode.Field) op.Value {
	n := field.Value
	if n.IsTemplate() {
		return op.Value{Name: field.Key}
	}
	name, argument, err := expr.CompileCall(n.Text)
	index := slices.Index(op.MeasureNames, name)
	switch {
	case err != nil:
		p.Add(n.Pos, "aggregate has an invalid value %q: %v", n.Text, err)
	case index < 0:
		p.Unknown(n.Pos, "aggregate function", name, op.MeasureNames)
	case argument == nil && op.Measure(index) != op.Count:
		p.Add(n.Pos, "%s needs a column or an expression, as in %[1]s(price)", name)
	}
	return op.Value{Name: field.Key, Measure: op.Measure(index), Argument: argument}
}
