package op

import (
	"github.com/millrace/millrace/codec"
	"github.com/millrace/millrace/internal/data/batch"
)

// A Header notes the columns of the first row, for an output whose columns planning could not tell.
type Header struct {
	Names []string
	holdsNoRows
}

// Plan implements [Stage].
func (h *Header) Plan(_ *Planner, in *batch.Shape) (*batch.Shape, error) { return in, nil }

// Bind implements [Stage].
func (h *Header) Bind(o Outlet) Emit {
	return func(r *batch.Row) error {
		if h.Names == nil {
			h.Names = r.Shape.Names
		}
		return o.Next(r)
	}
}

// Save implements [Stateful].
func (h *Header) Save(e *codec.Encoder, _ bool) error {
	writeStrings(e, h.Names)
	return nil
}

// Restore implements [Stateful].
func (h *Header) Restore(d *codec.Decoder) error {
	h.Names = readStrings(d)
	return nil
}
