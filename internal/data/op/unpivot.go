package op

import (
	"slices"

	"github.com/millrace/millrace/internal/data/batch"
)

// An Unpivot gives a row for each cell that is not null and not in the columns to keep. It has
// those, the name of the cell's column, and its value.
type Unpivot struct {
	Keep        []string
	Name, Value string
}

// Plan implements [Stage].
func (u Unpivot) Plan(p *Planner, in *batch.Shape) (*batch.Shape, error) {
	return u.shapeFor(in), p.need(in, u.Keep...)
}

func (u Unpivot) shapeFor(in *batch.Shape) *batch.Shape {
	out := &batch.Shape{Names: slices.Concat(u.Keep, []string{u.Name, u.Value}), Fixed: true}
	for n := 0; n < len(u.Keep) && in != nil; n++ {
		out.File, out.Types = in.File, append(out.Types, in.TypeAt(in.Index(u.Keep[n])))
	}
	return out
}

// An unpivoting is how the rows of one shape are taken apart.
type unpivoting struct {
	shape       *batch.Shape
	kept, cells []int // slots; that of a column to keep may be -1
}

func (u Unpivot) unpivotingOf(in *batch.Shape) (unpivoting, error) {
	out := unpivoting{shape: u.shapeFor(in)}
	for _, name := range u.Keep {
		slot, err := in.Find(name)
		if err != nil {
			return out, err
		}
		out.kept = append(out.kept, slot)
	}
	for slot := range in.Names {
		if !slices.Contains(out.kept, slot) {
			out.cells = append(out.cells, slot)
		}
	}
	return out, nil
}

// Bind implements [Stage].
func (u Unpivot) Bind(o Outlet) Emit {
	known, m := batch.Cache[unpivoting]{Make: u.unpivotingOf}, &maker{Outlet: o}
	var in, out batch.Row
	return func(t *batch.Table) error {
		err := t.Walk(func(i int32) error {
			t.RowAsStored(i, &in)
			how, err := known.Get(in.Shape)
			out.Shape, out.Line, out.Values = how.shape, in.Line, batch.Resize(out.Values, len(u.Keep)+2)
			for n, slot := range how.kept {
				if out.Values[n] = (batch.Value{}); slot >= 0 {
					out.Values[n] = in.Values[slot]
				}
			}
			for n := 0; n < len(how.cells) && err == nil; n++ {
				if slot := how.cells[n]; in.Values[slot].Kind != batch.Null {
					out.Values[len(u.Keep)], out.Values[len(u.Keep)+1] = batch.OfText(in.Shape.Names[slot]), in.Values[slot]
					err = m.add(&out, t.Rank(i))
				}
			}
			return err
		}, m.addBad)
		if err != nil {
			return err
		}
		return m.emit(t.More)
	}
}
