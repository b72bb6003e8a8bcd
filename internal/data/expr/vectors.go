package expr

import (
	"slices"

	"github.com/millrace/millrace/internal/data/batch"
)

// usualKind guesses what a vector holds. It only chooses a loop, so a wrong guess costs time and nothing else.
func usualKind(v batch.Vector, rows []int32) batch.Kind {
	for _, i := range rows {
		if kind := kindAt(v, i); kind != batch.Null {
			return kind
		}
	}
	return batch.Null
}

// kindAt does not parse a cell, as At may.
func kindAt(v batch.Vector, row int32) batch.Kind {
	if cells, ok := batch.CellsOf(v); ok {
		return cells.Kinds[row]
	}
	return v.At(row).Kind
}

func holdsMixed(v batch.Vector, rows []int32) bool {
	switch v.(type) {
	case *batch.Numbers, *batch.Constant:
		return false
	}
	return slices.ContainsFunc(rows, func(i int32) bool { return kindAt(v, i) == batch.Mixed })
}

func constantOf(v batch.Vector) (batch.Value, bool) {
	if c, ok := v.(*batch.Constant); ok {
		return c.Value, true
	}
	return batch.Value{}, false
}

func constantText(v batch.Vector) (string, bool) {
	c, _ := constantOf(v)
	return c.S, c.Kind == batch.Text
}

func noRows(t *batch.Table) []int32 { return t.Scratch.NewRows(t.Len()) }

func copyValues(out *batch.Values, from batch.Vector, rows []int32) {
	for _, i := range rows {
		out.Items[i] = from.At(i)
	}
}

// A settable is a vector that can hold only some values.
type settable interface {
	Set(row int32, v batch.Value) bool
}

// absorb copies some rows into a vector that is being filled in, and reports whether that can hold them all.
func absorb(out batch.Vector, from *batch.Values, rows []int32) bool {
	cells, isCells := out.(*batch.Cells)
	typed, _ := out.(settable)
	for _, i := range rows {
		switch v := from.Items[i]; {
		case isCells && (v.Kind == batch.Text || v.Kind == batch.Null):
			cells.Texts[i], cells.Kinds[i] = v.S, v.Kind
		case isCells || !typed.Set(i, v):
			return false
		}
	}
	return true
}

// A piece is the rows at which one branch has given the result.
type piece struct {
	values batch.Vector
	rows   []int32
}

func merge(t *batch.Table, a, b piece) batch.Vector {
	switch {
	case len(b.rows) == 0:
		return a.values
	case len(a.rows) == 0:
		return b.values
	case a.fitsNumbers() && b.fitsNumbers():
		out := t.NewNumbers()
		a.copyNumbers(t, out)
		b.copyNumbers(t, out)
		return out
	case a.fitsCells() && b.fitsCells():
		out := t.NewCells()
		a.copyCells(t, out)
		b.copyCells(t, out)
		return out
	}
	out := t.NewValues()
	copyValues(out, a.values, a.rows)
	copyValues(out, b.values, b.rows)
	return out
}

func (p piece) fitsNumbers() bool {
	_, isNumbers := p.values.(*batch.Numbers)
	v, isConstant := constantOf(p.values)
	_, form := v.Bits()
	return isNumbers || isConstant && form != batch.OtherForm && v.S == ""
}

func (p piece) fitsCells() bool {
	_, isCells := batch.CellsOf(p.values)
	v, isConstant := constantOf(p.values)
	return isCells || isConstant && (v.Kind == batch.Null || v.Kind == batch.Int || v.Kind == batch.Text)
}

func (p piece) copyNumbers(t *batch.Table, out *batch.Numbers) {
	in := t.AsNumbers(p.values, p.rows)
	for _, i := range p.rows {
		out.Bits[i], out.Forms[i] = in.Bits[i], in.Forms[i]
	}
}

func (p piece) copyCells(t *batch.Table, out *batch.Cells) {
	in := t.AsCells(p.values, p.rows)
	for _, i := range p.rows {
		out.Texts[i], out.Kinds[i] = in.Texts[i], in.Kinds[i]
	}
}
