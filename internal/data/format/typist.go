package format

import (
	"github.com/millrace/millrace/internal/data/batch"
)

// A typist gives the columns of an input's tables their types. It is for one goroutine.
type typist struct {
	in    *Input
	style *style
	// idle says that no column of the input has a converter.
	idle       bool
	converters batch.Cache[[]converter]
	deferred   []deferredColumn
	misfits    []batch.Failure
}

func (y *typist) use(in *Input, style *style) {
	if in == y.in && style == y.style {
		return
	}
	y.style = style
	opts := &in.opts
	hasOptions := len(opts.Types) > 0 || opts.AllTypes != "" || opts.TypeOf != nil || opts.NullValues != nil
	y.in, y.idle = in, in.types == nil || !in.format.Table && !hasOptions
	y.converters = batch.Cache[[]converter]{Make: func(shape *batch.Shape) ([]converter, error) {
		return in.converters(shape, style), nil
	}}
}

func (y *typist) convertersOf(shape *batch.Shape) []converter {
	if y.idle {
		return nil
	}
	converters, _ := y.converters.Get(shape) // making them cannot fail
	return converters
}

// convertTable returns a failure for each cell that does not fit. Those of a row are in the order of its columns.
func (y *typist) convertTable(t *batch.Table) []batch.Failure {
	y.misfits = y.misfits[:0]
	switch {
	case y.idle:
	case t.Shapes == nil:
		y.convertColumns(t)
	default:
		y.convertRuns(t)
	}
	return y.misfits
}

func (y *typist) convertColumns(t *batch.Table) {
	converters := y.convertersOf(t.Shape)
	y.deferred = batch.Resize(y.deferred, len(converters))
	for i := range converters {
		switch c := &converters[i]; {
		case !c.mayFail():
			y.deferred[i] = deferredColumn{t.Columns[c.place], c}
			t.Columns[c.place] = &y.deferred[i]
		case c.declared == Date:
			t.Columns[c.place] = y.convertDates(t, c)
		default:
			y.convertCells(cellsOf(t, c.place), t.Rows, c, &t.Scratch.Space)
		}
	}
}

// convertRuns goes by the shape of each row, so that a key that is absent stays so.
func (y *typist) convertRuns(t *batch.Table) {
	for shape, rows := range t.Runs {
		converters := y.convertersOf(shape)
		for i := range converters {
			c := &converters[i]
			y.convertCells(cellsOf(t, t.Shape.Index(c.column)), rows, c, &t.Scratch.Space)
		}
	}
}

// cellsOf returns a column to convert in place.
func cellsOf(t *batch.Table, slot int) *batch.Cells {
	cells := t.AsCells(t.Column(slot), t.Rows)
	t.Columns[slot] = cells
	return cells
}

func (y *typist) convertCells(cells *batch.Cells, rows []int32, c *converter, space *batch.Space) {
	for _, i := range rows {
		v, err := c.convert(batch.Spelt(cells.Kinds[i], cells.Texts[i]), space)
		if err != nil {
			y.misfits = append(y.misfits, batch.Failure{Row: i, Err: c.blame(err)})
		}
		cells.Set(i, v, space)
	}
}

func (y *typist) convertDates(t *batch.Table, c *converter) *batch.Times {
	cells, times := cellsOf(t, c.place), t.NewTimes(batch.Time)
	for _, i := range t.Rows {
		v, err := c.convert(batch.Spelt(cells.Kinds[i], cells.Texts[i]), &t.Scratch.Space)
		if err != nil {
			y.misfits = append(y.misfits, batch.Failure{Row: i, Err: c.blame(err)})
		}
		times.Set(i, v)
	}
	return times
}

// A deferredColumn is converted only if it is used. Its converter cannot fail, and leaves its own results alone.
type deferredColumn struct {
	cells     batch.Column
	converter *converter
}

func (d *deferredColumn) Load(s *batch.Scratch, length int, rows []int32) batch.Vector {
	cells := s.AsCells(d.cells.Load(s, length, rows), length, rows)
	for _, i := range rows {
		v, _ := d.converter.convert(batch.Spelt(cells.Kinds[i], cells.Texts[i]), &s.Space)
		cells.Set(i, v, &s.Space)
	}
	return cells
}
