package op

import (
	"github.com/millrace/millrace/codec"
	"github.com/millrace/millrace/internal/data/batch"
)

// A Limit passes on a number of rows, and then returns [ErrEnough].
type Limit struct {
	Left int64
	holdsNoRows
}

// Plan implements [Stage].
func (l *Limit) Plan(_ *Planner, in *batch.Shape) (*batch.Shape, error) { return in, nil }

// Bind implements [Stage].
func (l *Limit) Bind(o Outlet) Emit {
	return func(r *batch.Row) error {
		l.Left--
		if err := o.Next(r); err != nil || l.Left > 0 {
			return err
		}
		return ErrEnough
	}
}

// Save implements [Stateful].
func (l *Limit) Save(e *codec.Encoder, _ bool) error {
	e.WriteVarint(l.Left)
	return nil
}

// Restore implements [Stateful].
func (l *Limit) Restore(d *codec.Decoder) error {
	l.Left = d.ReadVarint()
	return nil
}
