package pipeline

import (
	"slices"

	"github.com/millrace/millrace/codec"
	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/expr"
	"github.com/millrace/millrace/internal/spec/yamlnode"
)

// A grouping is the settings of an aggregate stage.
type grouping struct {
	by        []string
	measures  []measure
	arguments []*expr.Expr // nil for count()
	shape     *batch.Shape
}

func parseAggregate(p *parser, n *yamlnode.Node) stage {
	if p.Map(n, "aggregate", "by", "values", "window") && n.Get("by").Absent() {
		p.Require(n, "aggregate", "values")
	}
	g := grouping{by: p.columnNames(n.Get("by"), "by"), shape: &batch.Shape{Fixed: true}}
	window := n.Get("window")
	if !window.Absent() {
		g.shape.Names = []string{"window_start", "window_end"}
	}
	g.shape.Names = append(g.shape.Names, g.by...)
	for _, field := range p.fields(n.Get("values"), "values") {
		if slices.Contains(g.shape.Names, field.Key) {
			p.Add(field.Pos, "aggregate would have two columns named %q; give this value another name", field.Key)
		}
		m, argument := p.measure(field.Value)
		g.shape.Names, g.measures, g.arguments = append(g.shape.Names, field.Key), append(g.measures, m), append(g.arguments, argument)
	}
	if !window.Absent() {
		return p.windowed(g, window)
	}
	return &aggregate{grouping: g, groups: groups{measures: g.measures}}
}

func (p *parser) measure(n *yamlnode.Node) (measure, *expr.Expr) {
	if n.IsTemplate() {
		return countOf, nil
	}
	name, argument, err := expr.CompileCall(n.Text)
	m := slices.Index(measureNames, name)
	switch {
	case err != nil:
		p.Add(n.Pos, "aggregate has an invalid value %q: %v", n.Text, err)
	case m < 0:
		p.Unknown(n.Pos, "aggregate function", name, measureNames)
	case argument == nil && measure(m) != countOf:
		p.Add(n.Pos, "%s needs a column or an expression, as in %[1]s(price)", name)
	}
	return measure(m), argument
}

func (g *grouping) plan(p *planner, in *batch.Shape) (*batch.Shape, error) {
	for i, argument := range g.arguments {
		if argument == nil {
			continue
		}
		if name, ok := argument.Column(); ok && (g.measures[i] == minOf || g.measures[i] == maxOf) {
			p.wantNumbers(name)
		}
		if err := p.needFor(in, argument); err != nil {
			return nil, err
		}
	}
	return g.shape, p.need(in, g.by...)
}

// A gauge reads from a row what a grouping needs. It is for one goroutine.
type gauge struct {
	*keyer
	measures  []measure
	arguments []expr.Func
	prepared  []batch.Value
}

func (g *grouping) newGauge(o outlet) *gauge {
	n := len(g.measures)
	gauge := &gauge{newKeyer(g.by), g.measures, make([]expr.Func, n), make([]batch.Value, n)}
	for i, argument := range g.arguments {
		if argument == nil {
			gauge.prepared[i] = batch.OfBool(true)
		} else {
			gauge.arguments[i] = argument.Bind(o.warn)
		}
	}
	return gauge
}

// read fills in key, values and prepared.
func (g *gauge) read(r *batch.Row) error {
	for i, argument := range g.arguments {
		if argument == nil {
			continue
		}
		v, err := argument(r)
		if err != nil {
			return err
		}
		if g.prepared[i], err = g.measures[i].prepare(v); err != nil {
			return err
		}
	}
	_, err := g.of(r)
	return err
}

// An aggregate without windows gets no rows. The segment before it sums each
// batch, on all cores, and it merges those sums in order.
type aggregate struct {
	grouping
	groups  groups
	outlet  outlet
	decoder codec.Decoder
}

// A partial sums the rows of one batch at a time.
type partial struct {
	gauge  *gauge
	groups groups
	reject func(*batch.Row, error) error
}

func (a *aggregate) newPartial(o outlet) *partial {
	return &partial{a.newGauge(o), groups{measures: a.measures}, o.reject}
}

func (p *partial) add(r *batch.Row) error {
	if err := p.gauge.read(r); err != nil {
		return p.reject(r, err)
	}
	p.groups.add(p.gauge.key, p.gauge.values, p.gauge.prepared)
	return nil
}

// drain appends the sums and forgets them.
func (p *partial) drain(dst []byte) []byte {
	e := codec.NewEncoder(codec.Borsh, dst)
	p.groups.save(e, false)
	p.groups.reset()
	return e.Bytes()
}

func (a *aggregate) bind(o outlet) emit {
	a.outlet, a.decoder = o, *codec.NewDecoder(codec.Borsh, nil)
	return nil
}

func (a *aggregate) merge(sums []byte) {
	a.decoder.Reset(sums)
	a.groups.merge(&a.decoder)
}

func (a *aggregate) flush() error {
	if len(a.by) == 0 { // totals are due even for no rows
		a.groups.add(nil, nil, make([]batch.Value, len(a.measures)))
	}
	return a.groups.emitAll(a.outlet, a.shape)
}

func (a *aggregate) save(e *codec.Encoder, full bool) error {
	a.groups.save(e, full)
	return nil
}

func (a *aggregate) restore(d *codec.Decoder) error {
	a.groups.restore(d)
	return nil
}
