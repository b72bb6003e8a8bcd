package op

import (
	"fmt"
	"slices"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/spill"
)

// A grouping is what aggregates with and without windows have in common.
type grouping struct {
	by       []string
	values   []Value
	measures []Measure // of the values
	shape    *batch.Shape
	// key names the parts of a key. With windows, the start comes first.
	key []string

	warn  func(string)
	store *spill.Store
	seed  spill.Seed
	rule  batch.KeyRule
}

// newGrouping makes rows of the lead columns, those of the key and the values.
func newGrouping(lead, by []string, values []Value) grouping {
	g := grouping{by: by, values: values, shape: &batch.Shape{Names: slices.Concat(lead, by), Fixed: true}, seed: spill.NewSeed()}
	g.key = slices.Concat(lead[:min(len(lead), 1)], by)
	for _, v := range values {
		g.shape.Names = append(g.shape.Names, v.Name)
		g.measures = append(g.measures, v.Measure)
	}
	return g
}

func (g *grouping) keepsAll() bool { return slices.ContainsFunc(g.measures, Measure.keepsAll) }

// Plan implements [Stage].
func (g *grouping) Plan(p *Planner, in *batch.Shape) (*batch.Shape, error) {
	g.warn = p.Warn
	for n := range g.values {
		if err := g.values[n].plan(p, in); err != nil {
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
	name, isColumn := g.values[measure].Arguments[0].Column()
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
	feed      feed
	columns   *columnList
	keyValues []batch.Vector
	arguments *argumentReader
}

func (g *grouping) newReader(o Outlet) *groupReader {
	return &groupReader{grouping: g, Outlet: o, columns: newColumnList(g.by), feed: g.newFeed(), arguments: newArgumentReader(g.values, o)}
}

func (g *grouping) newFeed() feed {
	k := &keyer{names: g.key, seed: g.seed, rule: g.rule, labelled: batch.Altered, warn: g.warn}
	return feed{keyer: k, arguments: make([]argument, len(g.measures))}
}

// read rejects the rows that fail, and fills in the feed but for its ranks. The key starts with any lead vectors.
func (r *groupReader) read(t *batch.Table, lead ...batch.Vector) (err error) {
	if err := r.arguments.read(t, r.feed.arguments); err != nil {
		return err
	}
	r.feed.ranks, r.feed.coded.codes = batch.Resize(r.feed.ranks, t.Len()), nil
	// Codes stand for a key of one column, which is needed for nothing else.
	mayCode := len(lead) == 0 && len(r.by) == 1 && !slices.Contains(r.measures, distinctOf)
	if mayCode && r.readCodes(t) {
		return nil
	}
	if r.keyValues, err = r.columns.in(t, lead...); err != nil {
		return err
	}
	if mayCode && r.feed.coded.readIntegers(t, r.keyValues[0], r.feed.keyer) {
		r.feed.resize(t.Len())
	} else {
		r.feed.read(t, r.keyValues, t.Rows)
	}
	return nil
}

// readCodes reports whether the key has a dictionary.
func (r *groupReader) readCodes(t *batch.Table) bool {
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
