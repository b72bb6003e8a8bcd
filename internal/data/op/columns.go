package op

import (
	"slices"

	"github.com/millrace/millrace/internal/data/batch"
)

// withColumn returns a shape that has the column, and its slot.
func withColumn(in *batch.Shape, name string) (*batch.Shape, int) {
	slot := in.Index(name)
	if slot >= 0 && in.TypeAt(slot) == nil {
		return in, slot
	}
	out := in.With(in.Names)
	out.Types = slices.Clone(in.Types)
	if slot < 0 {
		slot, out.Names = len(in.Names), append(slices.Clip(in.Names), name)
	} else {
		out.Types[slot] = nil
	}
	return out, slot
}

// A projection says what a stage makes of the columns of a table.
type projection struct {
	shape *batch.Shape
	// slots has where each column comes from, or -1. For a placer it has only where the new one goes.
	slots []int
	// shapes are those of the rows, if they differ.
	shapes []*batch.Shape
}

// rename gives a table the new shapes.
func (p projection) rename(t *batch.Table) { t.Shape, t.Shapes = p.shape, p.shapes }

// projectionOf fails if the stage fails for any shape that the table's rows may have.
func projectionOf(t *batch.Table, known *batch.Cache[projection]) (projection, error) {
	whole, err := known.Get(t.Shape)
	if err != nil {
		return whole, err
	}
	for _, shape := range t.Shapes {
		one, err := known.Get(shape)
		if err != nil {
			return whole, err
		}
		whole.shapes = append(whole.shapes, one.shape)
	}
	return whole, nil
}

// A placer adds or replaces one column. It is for one goroutine.
type placer struct{ known batch.Cache[projection] }

func newPlacer(name string) *placer {
	return &placer{batch.Cache[projection]{Make: func(in *batch.Shape) (projection, error) {
		shape, slot := withColumn(in, name)
		return projection{shape: shape, slots: []int{slot}}, nil
	}}}
}

func (p *placer) put(t *batch.Table, values batch.Vector) {
	place, _ := projectionOf(t, &p.known) // it cannot fail
	if slot := place.slots[0]; slot < len(t.Columns) {
		t.Columns[slot] = values
	} else {
		t.Columns = append(t.Columns, values)
	}
	place.rename(t)
}

// A projector finds the projection for each table, and has it applied. It is for one goroutine.
type projector struct {
	known   batch.Cache[projection]
	apply   func(*batch.Table, projection) error
	taker   batch.Taker
	columns []batch.Column
}

func newProjector(project func(*batch.Shape) (projection, error), apply func(*batch.Table, projection) error) *projector {
	return &projector{known: batch.Cache[projection]{Make: project}, apply: apply}
}

func (p *projector) take(t *batch.Table) error {
	whole, err := projectionOf(t, &p.known)
	switch {
	case t.Shapes != nil && (err != nil || !whole.shape.Fixed && whole.shape.HasTwins()):
		return p.takeByRuns(t)
	case err != nil:
		return err
	}
	return p.apply(t, whole)
}

// takeByRuns is for names that clash among the rows of a table, but perhaps within none.
func (p *projector) takeByRuns(t *batch.Table) error {
	last := t.Rows[len(t.Rows)-1]
	for shape, rows := range t.Runs {
		until := rows[len(rows)-1] + 1
		if until > last {
			until = batch.TheEnd
		}
		run := p.taker.Take(t, rows, until)
		p.columns = p.columns[:0]
		for _, name := range shape.Names {
			p.columns = append(p.columns, run.Columns[t.Shape.Index(name)])
		}
		run.Shape, run.Shapes, run.Columns = shape, nil, append(run.Columns[:0], p.columns...)
		if err := p.take(run); err != nil {
			return err
		}
	}
	return nil
}
