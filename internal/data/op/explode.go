package op

import "github.com/millrace/millrace/internal/data/batch"

// An Explode gives a row for each item of a list.
type Explode struct{ Column string }

// Plan implements [Stage].
func (e Explode) Plan(p *Planner, in *batch.Shape) (*batch.Shape, error) {
	if err := p.need(in, e.Column); err != nil || in == nil || in.Index(e.Column) < 0 {
		return in, err
	}
	out, _ := withColumn(in, e.Column) // an item has not the type of its list
	return out, nil
}

// Bind implements [Stage].
func (e Explode) Bind(o Outlet) Emit {
	x := &exploder{Outlet: o, name: e.Column, column: batch.NewRef(e.Column)}
	return x.explode
}

type exploder struct {
	Outlet
	name   string
	column *batch.Ref
	taker  batch.Taker
	// For each row that is yet to be emitted, the one that it comes from and its item.
	sources []int32
	items   []batch.Value
}

func (x *exploder) explode(t *batch.Table) error {
	slot, err := x.column.Slot(t, t.Rows)
	if err != nil {
		return err
	}
	if slot < 0 {
		t.Rows = nil
		return x.Next(t)
	}
	lists := t.Column(slot)
	if err := x.Reject(t, x.findOthers(t, lists)); err != nil {
		return err
	}
	for _, i := range t.Rows {
		for _, item := range lists.At(i).Members {
			x.sources, x.items = append(x.sources, i), append(x.items, item)
			if len(x.items) < tableRows {
				continue
			}
			if err := x.emit(t, slot, i+1); err != nil {
				return err
			}
		}
	}
	return x.emit(t, slot, batch.TheEnd)
}

// findOthers returns the rows that have something other than a list. Null and empty text have no members.
func (x *exploder) findOthers(t *batch.Table, lists batch.Vector) (failures []batch.Failure) {
	for _, i := range t.Rows {
		v := lists.At(i)
		if v.IsList() || v.Kind == batch.Null || v == batch.OfText("") {
			continue
		}
		shape := t.ShapeAt(i)
		failures = append(failures, batch.Failure{Row: i, Err: &batch.Misfit{
			Value: v, Want: "a list", Column: shape.Names[shape.Index(x.name)],
			Cure: "make one of it in a set stage first, with split or fromJSON",
		}})
	}
	return failures
}

func (x *exploder) emit(t *batch.Table, slot int, until int32) error {
	out := x.taker.Take(t, x.sources, until)
	cells := out.NewCells()
	for n, item := range x.items {
		cells.Set(int32(n), item, &out.Scratch.Space)
	}
	out.Columns[slot] = cells
	x.sources, x.items = x.sources[:0], x.items[:0]
	return x.Next(out)
}
