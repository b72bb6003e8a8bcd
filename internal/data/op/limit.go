package op

import (
	"slices"

	"github.com/millrace/millrace/codec"
	"github.com/millrace/millrace/internal/data/batch"
)

// A Limit passes on a number of rows.
type Limit struct {
	Left int64
	smallState
	gates Gates
}

// Plan implements [Stage].
func (l *Limit) Plan(_ *Planner, in *batch.Shape) (*batch.Shape, error) { return in, nil }

// Bind implements [Stage].
func (l *Limit) Bind(o Outlet) Emit {
	return func(t *batch.Table) error {
		err := l.gates.InTurn(o.Worker, t.More, func() error {
			if l.take(t) {
				o.Worker.NeedNoMore()
			}
			return nil
		})
		if err != nil {
			return err
		}
		return o.Next(t)
	}
}

// take reports whether the limit has been reached. Bad rows past it do not count either.
func (l *Limit) take(t *batch.Table) bool {
	if int64(len(t.Rows)) < l.Left {
		l.Left -= int64(len(t.Rows))
		return false
	}
	last := int32(-1)
	if l.Left > 0 {
		last = t.Rows[l.Left-1]
	}
	if past := slices.IndexFunc(t.Bad, func(bad batch.BadRow) bool { return bad.At > last }); past >= 0 {
		t.Bad = t.Bad[:past:past]
	}
	t.Rows, l.Left = t.Rows[:l.Left], 0
	return true
}

// Save implements [Stateful].
func (l *Limit) Save(e *codec.Encoder) error {
	e.WriteVarint(l.Left)
	return nil
}

// Restore implements [Stateful].
func (l *Limit) Restore(d *codec.Decoder) error {
	l.Left = d.ReadVarint()
	return nil
}

// RestoreV1 implements [Stateful].
func (l *Limit) RestoreV1(old *StateV1) error { return old.each(l.Restore) }
