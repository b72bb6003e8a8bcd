package op

import (
	"cmp"
	"context"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/millrace/millrace/codec"
	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/spill"
)

// MostPivoted is how many columns a pivot may make.
const MostPivoted = 2000

// NewPivot returns two stages: one that works out a value for each group and each value of a column,
// and one that makes a row of each group, with a column for each of those values.
func NewPivot(by []string, column string, value Value) (cells, rows Stage) {
	value.Name = "the value of the pivot"
	s := &spreading{by: by, column: column, places: map[string]int{}}
	if value.Measure.counts() {
		s.absent = batch.OfInt(0)
	}
	return NewAggregate(slices.Concat(by, []string{column}), []Value{value}), s
}

// spreading takes rows of the key, the name of a column and its value.
type spreading struct {
	by     []string
	column string
	absent batch.Value

	sortedGroups
	// The keys of the new columns in order of first sight, their names, and the place of each key.
	keys, names []string
	places      map[string]int
}

// Plan implements [Stage].
func (s *spreading) Plan(*Planner, *batch.Shape) (*batch.Shape, error) { return nil, nil }

// Bind implements [Stage].
func (s *spreading) Bind(o Outlet) Emit {
	writer, heads := groupWriter{keyer: &keyer{seed: s.seed}}, &keyer{}
	var vectors []batch.Vector
	var places []int
	var payload []byte
	return func(t *batch.Table) error {
		vectors, places = vectors[:0], batch.Resize(places, t.Len())
		for slot := 0; slot < len(t.Columns) && len(t.Rows) > 0; slot++ {
			vectors = append(vectors, t.AsCells(t.Column(slot), t.Rows))
		}
		if len(t.Rows) > 0 {
			writer.read(t, vectors[:len(s.by)], t.Rows)
			heads.read(t, vectors[len(s.by):][:1], t.Rows)
		}
		first, err := s.number(o.Worker, t, func() (err error) {
			for n := 0; n < len(t.Rows) && err == nil; n++ {
				places[t.Rows[n]], err = s.placeOf(heads.Keys[t.Rows[n]], vectors[len(s.by)].At(t.Rows[n]))
			}
			return err
		})
		if err != nil {
			return err
		}
		for run := range t.Spelt {
			for n, i := range run.Rows {
				payload = batch.PackRow(binary.AppendUvarint(payload[:0], uint64(places[i])), run.Columns[len(s.by)+1:], i)
				payload = batch.PackRow(payload, run.Columns[:len(s.by)], i)
				writer.add(i, "", first+int64(n), batch.View(payload))
			}
		}
		if err := s.add(o.Worker, t, &writer); err != nil {
			return err
		}
		t.Rows = nil
		return o.Next(t)
	}
}

func (s *spreading) placeOf(key string, head batch.Value) (int, error) {
	if place, known := s.places[key]; known {
		return place, nil
	}
	name := cmp.Or(strings.Clone(head.String()), "empty")
	switch {
	case len(s.names) == MostPivoted:
		return 0, batch.Mistakef("%q has more than %d different values, and a pivot makes no more columns than that; "+
			"filter the rows first, make fewer values of it with set, or use aggregate", s.column, MostPivoted)
	case head.Kind == batch.Null:
		name = "null"
	}
	if slices.Contains(s.by, name) || slices.Contains(s.names, name) {
		return 0, batch.Mistakef("the values of %q would make two columns named %q; "+
			`give them other names first, as in set: {%[1]s: '"%[1]s " + toJSON(%[1]s)'}`, s.column, name)
	}
	s.addColumn(strings.Clone(key), name)
	return len(s.names) - 1, nil
}

func (s *spreading) addColumn(key, name string) {
	s.places[key], s.keys, s.names = len(s.keys), append(s.keys, key), append(s.names, name)
}

// Start implements [Stateful].
func (s *spreading) Start(store *spill.Store) { s.start(store, store.Budget) }

// Save implements [Stateful].
func (s *spreading) Save(e *codec.Encoder) error {
	for n, key := range s.keys {
		e.WriteBool(true)
		e.WriteBytes([]byte(key))
		e.WriteBytes([]byte(s.names[n]))
	}
	e.WriteBool(false)
	return s.save(e)
}

// Restore implements [Stateful].
func (s *spreading) Restore(d *codec.Decoder) error {
	for d.ReadBool() {
		s.addColumn(string(d.BorrowBytes()), string(d.BorrowBytes()))
	}
	return s.restore(d)
}

// Finish implements [Blocking].
func (s *spreading) Finish(ctx context.Context) error {
	return s.finish(ctx, func(p int, out *resultWriter) error {
		cells, values := newGroupCursor(s.parts[p].Cursor(), nil), make([][]byte, len(s.names))
		var row []byte
		for cells.hasRecord && out.err == nil {
			firstSeen := cells.number
			for n := range values {
				values[n] = s.absent.Pack(values[n][:0])
			}
			for range cells.eachInGroup {
				place, rest := batch.Uvarint(cells.payload)
				kind, text, key := batch.Unpack(rest)
				if values[place] = batch.Pack(values[place][:0], kind, text); cells.isFirst {
					row = append(row[:0], key...)
				}
			}
			for _, value := range values {
				row = append(row, value...)
			}
			out.add(firstSeen, -1, batch.View(row))
		}
		return cells.Err()
	})
}

// NewGiver implements [Blocking].
func (s *spreading) NewGiver(o Outlet) Giver {
	var shape *batch.Shape // which is known only at the end
	return &sortGiver{next: o.Next, records: s.results, unpack: func(cells string, into *batch.Builder) {
		if shape == nil {
			shape = &batch.Shape{Names: slices.Concat(s.by, s.names), Fixed: true}
		}
		columns, row := into.Next(shape, 0)
		batch.UnpackRow(cells, columns, row)
	}}
}
