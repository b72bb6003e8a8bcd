package op

import (
	"slices"

	"github.com/millrace/millrace/codec"
	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/expr"
)

// A grouping is the settings of an aggregate stage.
type grouping struct {
	by        []string
	measures  []Measure
	arguments []*expr.Expr // nil for count()
	shape     *batch.Shape
}

// A Value is one result column of an aggregate.
type Value struct {
	Name     string
	Measure  Measure
	Argument *expr.Expr // nil for count()
}

// newGrouping makes rows of the lead columns, those of the key and the values.
func newGrouping(lead, by []string, values []Value) grouping {
	g := grouping{by: by, shape: &batch.Shape{Names: slices.Concat(lead, by), Fixed: true}}
	for _, v := range values {
		g.shape.Names = append(g.shape.Names, v.Name)
		g.measures = append(g.measures, v.Measure)
		g.arguments = append(g.arguments, v.Argument)
	}
	return g
}

func (g *grouping) Plan(p *Planner, in *batch.Shape) (*batch.Shape, error) {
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

// A groupReader reads from a row what a grouping needs. It is for one goroutine.
type groupReader struct {
	*keyer
	measures  []Measure
	arguments []expr.Func
	prepared  []batch.Value
}

func (g *grouping) newReader(o Outlet) *groupReader {
	n := len(g.measures)
	reader := &groupReader{newKeyer(g.by), g.measures, make([]expr.Func, n), make([]batch.Value, n)}
	for i, argument := range g.arguments {
		if argument == nil {
			reader.prepared[i] = batch.OfBool(true)
		} else {
			reader.arguments[i] = argument.Bind(o.Warn)
		}
	}
	return reader
}

// read fills in key, values and prepared.
func (g *groupReader) read(r *batch.Row) error {
	for i, argument := range g.arguments {
		if argument == nil {
			continue
		}
		v, err := argument(r)
		if err != nil {
			return err
		}
		g.prepared[i], err = g.measures[i].prepare(v)
		if err != nil {
			return err
		}
	}
	_, err := g.of(r)
	return err
}

// An Aggregate without windows gets no rows. The segment before it sums each
// batch, on all cores, and it merges those sums in order.
type Aggregate struct {
	grouping
	groups  groups
	outlet  Outlet
	decoder codec.Decoder
}

// NewAggregate gives one row for each value of the columns by, in order of first sight.
func NewAggregate(by []string, values []Value) *Aggregate {
	g := newGrouping(nil, by, values)
	return &Aggregate{grouping: g, groups: groups{measures: g.measures}}
}

// A Partial sums the rows of one batch at a time.
type Partial struct {
	reader *groupReader
	groups groups
	reject func(*batch.Row, error) error
}

// NewPartial returns the part of the aggregate that runs on one goroutine.
func (a *Aggregate) NewPartial(o Outlet) *Partial {
	return &Partial{a.newReader(o), groups{measures: a.measures}, o.Reject}
}

// Add takes a row.
func (p *Partial) Add(r *batch.Row) error {
	if err := p.reader.read(r); err != nil {
		return p.reject(r, err)
	}
	p.groups.add(p.reader.key, p.reader.values, p.reader.prepared)
	return nil
}

// Drain appends the sums and forgets them.
func (p *Partial) Drain(dst []byte) []byte {
	e := codec.NewEncoder(codec.Borsh, dst)
	p.groups.save(e, false)
	p.groups.reset()
	return e.Bytes()
}

// Bind implements [Stage].
func (a *Aggregate) Bind(o Outlet) Emit {
	a.outlet, a.decoder = o, *codec.NewDecoder(codec.Borsh, nil)
	return nil
}

// Merge adds what [Partial.Drain] gave for the next batch.
func (a *Aggregate) Merge(sums []byte) {
	a.decoder.Reset(sums)
	a.groups.merge(&a.decoder)
}

// Flush implements [Stateful].
func (a *Aggregate) Flush() error {
	if len(a.by) == 0 { // totals are due even for no rows
		a.groups.add(nil, nil, make([]batch.Value, len(a.measures)))
	}
	return a.groups.emitAll(a.outlet, a.shape)
}

// Save implements [Stateful].
func (a *Aggregate) Save(e *codec.Encoder, full bool) error {
	a.groups.save(e, full)
	return nil
}

// Restore implements [Stateful].
func (a *Aggregate) Restore(d *codec.Decoder) error {
	a.groups.restore(d)
	return nil
}

func (*Aggregate) waitsForEnd() {}
