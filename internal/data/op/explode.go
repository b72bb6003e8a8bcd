package op

import (
	"slices"

	"github.com/millrace/millrace/internal/data/batch"
)

// An Explode gives a row for each item of a list.
type Explode struct{ Column string }

// Plan implements [Stage].
func (e Explode) Plan(p *Planner, in *batch.Shape) (*batch.Shape, error) {
	return in, p.need(in, e.Column)
}

// Bind implements [Stage].
func (e Explode) Bind(o Outlet) Emit {
	slots, out := batch.Cache[int]{Make: func(s *batch.Shape) (int, error) { return s.Find(e.Column) }}, new(batch.Row)
	return func(r *batch.Row) error {
		slot, err := slots.Get(r.Shape)
		switch {
		case err != nil:
			return o.Reject(r, err)
		case slot < 0 || slices.Contains([]batch.Value{{}, batch.OfText("")}, r.Values[slot]):
			return nil
		case !r.Values[slot].IsList():
			return o.Reject(r, &batch.Misfit{Value: r.Values[slot], Want: "a list", Column: r.Shape.Names[slot],
				Cure: "make one of it in a set stage first, with split or fromJSON"})
		}
		copyRow(out, r)
		for _, out.Values[slot] = range r.Values[slot].Members {
			if err := o.Next(out); err != nil {
				return err
			}
		}
		return nil
	}
}
