package op

import (
	"fmt"
	"slices"

	"github.com/millrace/millrace/codec"
	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/spill"
)

// A Dedupe keeps the first row of each key.
type Dedupe struct {
	Columns []string
	seen    *seenSet
}

// Plan implements [Stage].
func (d *Dedupe) Plan(p *Planner, in *batch.Shape) (*batch.Shape, error) {
	if in != nil && !in.Fixed && !slices.ContainsFunc(d.Columns, func(name string) bool { return in.Index(name) >= 0 }) {
		for _, name := range d.Columns { // later rows may have it
			p.watch().want(name, false)
		}
	}
	return in, p.need(in, d.Columns...)
}

// Loss takes the number of its columns that no row has had. It returns the end of their warning, or "" if that has cost no row.
func (d *Dedupe) Loss(missed int, dropped int64) string {
	if missed < len(d.Columns) || dropped == 0 {
		return ""
	}
	return fmt.Sprintf(" (so all rows had the same key, and dedupe has dropped %d of them; "+
		"if the key is within an object, first make a column of it with flatten, or with set as in {key: meta.id})", dropped)
}

// Bind implements [Stage].
func (d *Dedupe) Bind(o Outlet) Emit {
	columns, marker := newColumnList(d.Columns), d.seen.newMarker(o, d.Columns)
	return func(t *batch.Table) error {
		vectors, err := columns.in(t)
		if err != nil {
			return err
		}
		isFirst := t.NewBools()
		if err := marker.mark(t, vectors, t.Rows, isFirst); err != nil {
			return err
		}
		t.Rows, _ = t.Split(t.Rows, isFirst, batch.True)
		return o.Next(t)
	}
}

// MostMemory implements [Budgeted].
func (d *Dedupe) MostMemory() int { return 0 }

// Start implements [Stateful].
func (d *Dedupe) Start(store *spill.Store) { d.seen = newSeenSet(store, 1) }

// Save implements [Stateful].
func (d *Dedupe) Save(e *codec.Encoder) error { return d.seen.save(e) }

// Restore implements [Stateful].
func (d *Dedupe) Restore(saved *codec.Decoder) error { return d.seen.restore(saved) }

// Free implements [Stateful].
func (d *Dedupe) Free() { d.seen.free() }
