package op

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/format"
)

// A Lookup joins rows with [Planner.Table], which it reads into memory at the start.
type Lookup struct {
	// Left and Right are the columns of the key, in the rows and in the table.
	Left, Right []string
	Prefix      string
	Missing     Missing

	name    string      // of the table, for messages
	columns batch.Shape // those that it adds, before the prefix
	keys    keySet
	entries []lookupEntry
	values  []byte
}

// Missing says what becomes of a row whose key the table lacks.
type Missing string

// It is a bad row, it gets nulls, or it is left out.
const (
	FailMissing Missing = "fail"
	KeepMissing Missing = "keep"
	DropMissing Missing = "drop"
)

// Plan implements [Stage].
func (l *Lookup) Plan(p *Planner, in *batch.Shape) (*batch.Shape, error) {
	l.name = "the lookup table"
	if err := p.need(in, l.Left...); err != nil {
		return nil, err
	}
	if err := l.load(p); err != nil || in == nil {
		return nil, err
	}
	return l.joined(in)
}

// A lookupEntry has its packed values, of which there may be fewer than columns.
type lookupEntry struct {
	start, end int
	line       int64
}

func (l *Lookup) load(p *Planner) error {
	slots := batch.Cache[[]int]{Make: l.slotsOf}
	if sample := p.Table.Sample(); sample != nil {
		if err := p.need(sample, l.Right...); err != nil {
			return err
		}
		l.name = sample.File
		_, _ = slots.Get(sample) // a header counts even with no row under it
	}
	keys := newKeyer(l.Right)
	keys.loose = true
	var values []batch.Value
	return p.Table.Each(func(r *batch.Row) error {
		key, err := keys.of(r)
		if err != nil || keys.hasNull() {
			return err
		}
		if i, isNew := l.keys.add(key); !isNew {
			return batch.Mistakef("%s repeats %s, first seen on line %d; "+
				"a lookup table must have each key once, so dedupe it or add a column to on",
				format.Place(r.Shape.File, r.Line), describeKey(l.Right, keys.values), l.entries[i].line)
		}
		places, _ := slots.Get(r.Shape)
		values = append(values[:0], make([]batch.Value, len(l.columns.Names))...)
		for i, place := range places {
			if place >= 0 {
				values[place] = r.Values[i]
			}
		}
		start := len(l.values)
		l.values = batch.PackAll(l.values, values)
		l.entries = append(l.entries, lookupEntry{start, len(l.values), r.Line})
		return nil
	})
}

// slotsOf returns where each column of the table goes among those added, or -1 for a key.
func (l *Lookup) slotsOf(shape *batch.Shape) ([]int, error) {
	slots := make([]int, len(shape.Names))
	for _, name := range l.Right {
		if i := shape.Index(name); i >= 0 {
			slots[i] = -1
		}
	}
	for i, name := range shape.Names {
		if slots[i] < 0 {
			continue
		}
		slots[i] = l.columns.Index(name)
		if slots[i] < 0 || slices.Contains(slots[:i], slots[i]) {
			slots[i], l.columns.Names = len(l.columns.Names), append(l.columns.Names, name)
		}
	}
	return slots, nil
}

func describeKey(columns []string, values []batch.Value) string {
	parts := make([]string, len(columns))
	for i, name := range columns {
		parts[i] = name + " " + values[i].Describe()
	}
	return strings.Join(parts, " and ")
}

func (l *Lookup) joined(in *batch.Shape) (*batch.Shape, error) {
	names := slices.Clone(in.Names)
	for _, name := range l.columns.Names {
		name = l.Prefix + name
		if in.Index(name) >= 0 {
			return nil, batch.Mistakef("both the rows and %s have a column %q; "+
				"set prefix, or drop or rename the column first", l.name, name)
		}
		names = append(names, name)
	}
	return in.With(names), nil
}

// Bind implements [Stage].
func (l *Lookup) Bind(o Outlet) Emit {
	keys, shapes, out := newKeyer(l.Left), batch.Cache[*batch.Shape]{Make: l.joined}, new(batch.Row)
	keys.loose = true
	return func(r *batch.Row) error {
		key, keyErr := keys.of(r)
		shape, err := shapes.Get(r.Shape)
		err = cmp.Or(keyErr, err)
		if err != nil {
			return o.Reject(r, err)
		}
		copyRow(out, r)
		switch i := l.keys.find(key); {
		case i >= 0:
			out.Values = batch.UnpackAll(out.Values, batch.View(l.values[l.entries[i].start:l.entries[i].end]))
		case l.Missing == DropMissing:
			return nil
		case l.Missing == FailMissing:
			return o.Reject(r, fmt.Errorf("%s has no row for %s; "+
				"add one at its end, or set missing: keep or missing: drop", l.name, describeKey(l.Left, keys.values)))
		}
		out.Shape = shape
		for len(out.Values) < len(shape.Names) {
			out.Values = append(out.Values, batch.Value{})
		}
		return o.Next(out)
	}
}
