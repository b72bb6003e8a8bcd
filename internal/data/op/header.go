package op

import (
	"sync/atomic"

	"github.com/millrace/millrace/codec"
	"github.com/millrace/millrace/internal/data/batch"
)

// A Header notes the columns of the first row, for an output whose columns planning could not tell.
type Header struct {
	smallState
	gates Gates
	names atomic.Pointer[[]string]
}

// Names returns the columns, or nil before the first row.
func (h *Header) Names() []string {
	if names := h.names.Load(); names != nil {
		return *names
	}
	return nil
}

// Plan implements [Stage].
func (h *Header) Plan(_ *Planner, in *batch.Shape) (*batch.Shape, error) { return in, nil }

// Bind implements [Stage].
func (h *Header) Bind(o Outlet) Emit {
	return func(t *batch.Table) error {
		err := h.gates.InTurn(o.Worker, t.More, func() error {
			if h.names.Load() == nil && len(t.Rows) > 0 {
				h.names.Store(&t.ShapeAt(t.Rows[0]).Names)
			}
			return nil
		})
		if err != nil {
			return err
		}
		return o.Next(t)
	}
}

// Save implements [Stateful].
func (h *Header) Save(e *codec.Encoder) error {
	writeStrings(e, h.Names())
	return nil
}

// Restore implements [Stateful].
func (h *Header) Restore(d *codec.Decoder) error {
	if names := readStrings(d); names != nil {
		h.names.Store(&names)
	}
	return nil
}

// RestoreV1 implements [Stateful].
func (h *Header) RestoreV1(old *StateV1) error { return old.each(h.Restore) }

func writeStrings(e *codec.Encoder, list []string) {
	e.WriteLen(len(list))
	for _, s := range list {
		e.WriteString(s)
	}
}

func readStrings(d *codec.Decoder) []string {
	var list []string
	for range d.ReadLen(1) {
		list = append(list, d.ReadString())
	}
	return list
}
