package op

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/millrace/millrace/codec"
	"github.com/millrace/millrace/internal/data/batch"
)

// groups holds the accumulators of each group, in order of first sight.
type groups struct {
	measures []Measure
	keys     keySet
	// labels has each group's packed `by` values, as they were first written.
	labels      []byte
	labelStarts []int
	states      []accumulator // len(measures) for each group
	// distinct has an accumulator's index followed by a value's key.
	distinct keySet

	changed   []int // groups, since the last save
	isChanged []bool
	buf       []byte
	renumber  []int
	later     accumulator
}

func (g *groups) reset() {
	g.keys.reset()
	g.distinct.reset()
	g.labels, g.labelStarts, g.states = g.labels[:0], g.labelStarts[:0], g.states[:0]
	g.changed, g.isChanged = g.changed[:0], g.isChanged[:0]
}

func (g *groups) label(group int) []byte {
	label, _ := cutKey(g.labels[g.labelStarts[group]:])
	return label
}

// create gives the newest key its label and empty accumulators.
func (g *groups) create(label []byte) {
	g.labelStarts, g.labels = append(g.labelStarts, len(g.labels)), appendKey(g.labels, label)
	g.isChanged = append(g.isChanged, false)
	n := len(g.states)
	g.states = slices.Grow(g.states, len(g.measures))[:n+len(g.measures)]
	for i := n; i < len(g.states); i++ {
		g.states[i] = accumulator{kept: g.states[i].kept[:0]}
	}
}

func (g *groups) touch(group int) {
	if !g.isChanged[group] {
		g.isChanged[group], g.changed = true, append(g.changed, group)
	}
}

// add takes one row's key, `by` values and prepared values.
func (g *groups) add(key []byte, by, values []batch.Value) {
	group := g.find(key, by)
	for i, m := range g.measures {
		g.accumulate(m, group*len(g.measures)+i, &values[i])
	}
}

// find returns the group of a key, which is about to change.
func (g *groups) find(key []byte, by []batch.Value) int {
	group, isNew := g.keys.add(key)
	if isNew {
		g.buf = batch.PackAll(g.buf[:0], by)
		g.create(g.buf)
	}
	g.touch(group)
	return group
}

func (g *groups) accumulate(m Measure, index int, v *batch.Value) {
	switch {
	case v.Kind == batch.Null:
	case m == distinctOf:
		g.buf = v.AppendKey(binary.AppendUvarint(g.buf[:0], uint64(index)), false)
		g.countDistinct(index)
	default:
		m.add(&g.states[index], *v)
	}
}

// countDistinct counts the entry in buf if it is new.
func (g *groups) countDistinct(index int) {
	if _, isNew := g.distinct.add(g.buf); isNew {
		g.states[index].count++
	}
}

// save writes the groups that have changed, or all of them.
func (g *groups) save(e *codec.Encoder, full bool) {
	if full {
		for group := range g.keys.len() {
			g.touch(group)
		}
		slices.Sort(g.changed)
	}
	e.WriteLen(len(g.changed))
	for _, group := range g.changed {
		e.WriteBytes(g.keys.key(group))
		e.WriteBytes(g.label(group))
		for i, m := range g.measures {
			m.write(e, &g.states[group*len(g.measures)+i])
		}
		g.isChanged[group] = false
	}
	g.changed = g.changed[:0]
	e.WriteBytes(g.distinct.unsaved(full))
}

func (g *groups) readGroup(d *codec.Decoder) int {
	group, isNew := g.keys.add(d.BorrowBytes())
	label := d.BorrowBytes()
	if isNew {
		g.create(label)
	}
	return group
}

// restore reads what this table saved.
func (g *groups) restore(d *codec.Decoder) {
	for range d.ReadLen(1) {
		group := g.readGroup(d)
		for i, m := range g.measures {
			m.read(d, &g.states[group*len(g.measures)+i])
		}
	}
	g.distinct.load(d.BorrowBytes())
}

// merge reads the only save of another table, which had later rows.
func (g *groups) merge(d *codec.Decoder) {
	width := len(g.measures)
	g.renumber = g.renumber[:0]
	for range d.ReadLen(1) {
		group := g.readGroup(d)
		g.touch(group)
		g.renumber = append(g.renumber, group)
		for i, m := range g.measures {
			m.read(d, &g.later)
			m.merge(&g.states[group*width+i], &g.later)
		}
	}
	log := d.BorrowBytes()
	for len(log) > 0 {
		var entry []byte
		entry, log = cutKey(log)
		theirs, n := binary.Uvarint(entry)
		index := g.renumber[int(theirs)/width]*width + int(theirs)%width
		g.buf = append(binary.AppendUvarint(g.buf[:0], uint64(index)), entry[n:]...)
		g.countDistinct(index)
	}
}

// emitAll emits a row for each group: lead, the `by` values and the measures.
func (g *groups) emitAll(o Outlet, shape *batch.Shape, lead ...batch.Value) error {
	r := &batch.Row{Shape: shape}
	for group := range g.keys.len() {
		r.Values = batch.UnpackAll(append(r.Values[:0], lead...), batch.View(g.label(group)))
		var failure error
		for i, m := range g.measures {
			v, err := m.result(&g.states[group*len(g.measures)+i])
			if err != nil {
				failure = fmt.Errorf("%s: %w", shape.Names[len(r.Values)], err)
			}
			r.Values = append(r.Values, v)
		}
		var err error
		if failure == nil {
			err = o.Next(r)
		} else {
			err = o.Reject(r, failure)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
