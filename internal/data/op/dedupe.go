package op

import (
	"github.com/millrace/millrace/codec"
	"github.com/millrace/millrace/internal/data/batch"
)

// A Dedupe keeps the first row of each key.
type Dedupe struct {
	Columns []string
	holdsNoRows
	seen keySet
}

// Plan implements [Stage].
func (d *Dedupe) Plan(p *Planner, in *batch.Shape) (*batch.Shape, error) {
	return in, p.need(in, d.Columns...)
}

// Bind implements [Stage].
func (d *Dedupe) Bind(o Outlet) Emit {
	keys := newKeyer(d.Columns)
	return func(r *batch.Row) error {
		key, err := keys.of(r)
		if err != nil {
			return o.Reject(r, err)
		}
		if _, isNew := d.seen.add(key); !isNew {
			return nil
		}
		return o.Next(r)
	}
}

// Save implements [Stateful].
func (d *Dedupe) Save(e *codec.Encoder, full bool) error {
	e.WriteRaw(d.seen.unsaved(full))
	return nil
}

// Restore implements [Stateful].
func (d *Dedupe) Restore(saved *codec.Decoder) error {
	d.seen.load(saved.BorrowRaw(saved.Remaining()))
	return nil
}
