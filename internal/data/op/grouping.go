package op

import (
	"fmt"
	"slices"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/expr"
	"github.com/millrace/millrace/internal/data/spill"
)

// A grouping is what aggregates with and without windows have in common.
type grouping struct {
	by        []string
	measures  []Measure
	arguments []*expr.Expr   // nil for count()
	watches   []*offsetWatch // nil but for min and max of a column
	shape     *batch.Shape
	// key names the parts of a key. With windows, the start comes first.
	key []string

	warn  func(string)
	store *spill.Store
	seed  spill.Seed
	rule  batch.KeyRule
}

// A Value is one result column of an aggregate.
type Value struct {
	Name     string
	Measure  Measure
	Argument *expr.Expr // nil for count()
}

// newGrouping makes rows of the lead columns, those of the key and the values.
func newGrouping(lead, by []string, values []Value) grouping {
	g := grouping{by: by, shape: &batch.Shape{Names: slices.Concat(lead, by), Fixed: true}, seed: spill.NewSeed()}
	g.key = slices.Concat(lead[:min(len(lead), 1)], by)
	for _, v := range values {
		g.shape.Names = append(g.shape.Names, v.Name)
		g.measures = append(g.measures, v.Measure)
		g.arguments = append(g.arguments, v.Argument)
	}
	g.watches = make([]*offsetWatch, len(values))
	return g
}

// Plan implements [Stage].
func (g *grouping) Plan(p *Planner, in *batch.Shape) (*batch.Shape, error) {
	g.warn = p.Warn
	for n, argument := range g.arguments {
		if argument == nil {
			continue
		}
		if name, ok := argument.Column(); ok && g.measures[n].orders() {
			p.wantNumbers(name)
			g.watches[n] = p.watchOffsets(name)
		}
		if err := p.needFor(in, argument); err != nil {
			return nil, err
		}
	}
	if in != nil {
		g.shape.Types = make([]*batch.Type, len(g.shape.Names)-len(g.measures)-len(g.by))
		for _, name := range g.by {
			g.shape.Types = append(g.shape.Types, in.TypeAt(in.Index(name)))
		}
	}
	return g.shape, p.need(in, g.by...)
}

// MostMemory implements [Budgeted].
func (g *grouping) MostMemory() int { return 0 }

func (g *grouping) nameOf(measure int) string {
	return g.shape.Names[len(g.shape.Names)-len(g.measures)+measure]
}

// distinctNames returns what to call the parts of a key and a value that is counted once.
func (g *grouping) distinctNames(measure int) []string {
	name, isColumn := g.arguments[measure].Column()
	if !isColumn {
		name = g.nameOf(measure)
	}
	return append(slices.Clip(g.key), name)
}

// result is that of groups, with the column in its error.
func (g *grouping) result(from *groups, at spill.Place, measure int) (batch.Value, error) {
	v, err := from.result(at, measure)
	if err != nil {
		return batch.Value{}, fmt.Errorf("%s: %w", g.nameOf(measure), err)
	}
	return v, nil
}

// A groupReader makes a feed of each table. It is for one goroutine.
type groupReader struct {
	*grouping
	Outlet
	feed       feed
	columns    *columnList
	keyValues  []batch.Vector
	evaluators []*expr.Evaluator
	failures   []batch.Failure
}

func (g *grouping) newReader(o Outlet) *groupReader {
	r := &groupReader{grouping: g, Outlet: o, columns: newColumnList(g.by), feed: g.newFeed()}
	r.evaluators = make([]*expr.Evaluator, len(g.arguments))
	for n, argument := range g.arguments {
		if argument != nil {
			r.evaluators[n] = argument.Bind(o.Warn)
		}
	}
	return r
}

func (g *grouping) newFeed() feed {
	k := &keyer{names: g.key, seed: g.seed, rule: g.rule, labelled: batch.Altered, warn: g.warn}
	return feed{keyer: k, arguments: make([]argument, len(g.measures))}
}

// read rejects the rows that fail, and fills in the feed but for its ranks. The key starts with any lead vectors.
func (r *groupReader) read(t *batch.Table, lead ...batch.Vector) (err error) {
	r.failures = r.failures[:0]
	for n, evaluator := range r.evaluators {
		if evaluator == nil {
			continue
		}
		values, failures := evaluator.Values(t, t.Rows)
		r.feed.arguments[n], r.failures = r.measures[n].prepare(t, values, append(r.failures, failures...))
		r.watches[n].look(values, t.Rows, r.Warn)
	}
	if err := r.Reject(t, r.failures); err != nil {
		return err
	}
	r.feed.ranks, r.feed.coded.codes = batch.Resize(r.feed.ranks, t.Len()), nil
	if len(lead) == 0 && r.readCodes(t) {
		return nil
	}
	r.keyValues, err = r.columns.in(t, lead...)
	if err == nil {
		r.feed.read(t, r.keyValues, t.Rows)
	}
	return err
}

// readCodes reports whether the key is one column that has a dictionary, and is needed for nothing else.
func (r *groupReader) readCodes(t *batch.Table) bool {
	if len(r.by) != 1 || slices.Contains(r.measures, distinctOf) {
		return false
	}
	slot, err := r.columns.refs[0].Slot(t, t.Rows)
	if err != nil || slot < 0 || !r.feed.coded.read(t, t.Columns[slot], r.feed.keyer) {
		return false
	}
	r.feed.resize(t.Len())
	return true
}

// distinctKey returns the key and the value of a measure, and the rows at which there is one.
func (r *groupReader) distinctKey(t *batch.Table, measure int) ([]batch.Vector, []int32) {
	a := r.feed.arguments[measure]
	rows, _ := t.Split(t.Rows, a.counted, batch.True)
	return append(slices.Clip(r.keyValues), a.values), rows
}
