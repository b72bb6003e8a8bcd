package parquet

import (
	"fmt"

	"github.com/millrace/millrace/codec"
	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/format"
)

// What an encoder gives to a binder begins with one of these.
const (
	headerRecord = iota
	rowsRecord
)

// An encoder makes strips of tables.
type encoder struct {
	names    []string
	outlines []*outline
	slots    batch.Cache[[]int]
	// seen has the traits of each column so far, so that its strips seldom need converting.
	seen, withTable []traits

	vectors  []batch.Vector
	absent   batch.Constant
	shredder shredder
	failures []batch.Failure
}

func newEncoder(columns []string, opts format.WriteOptions) format.Encoder {
	e := &encoder{names: columns, seen: make([]traits, len(columns)), withTable: make([]traits, len(columns))}
	typed := batch.Shape{Types: opts.Types}
	for slot, name := range columns {
		e.outlines = append(e.outlines, newOutline(name, typed.TypeAt(slot)))
	}
	e.slots.Make = func(shape *batch.Shape) ([]int, error) { return format.SlotsIn(shape, columns, "the file's columns") }
	return e
}

// Header implements [format.Encoder].
func (e *encoder) Header() []byte {
	out := codec.NewEncoder(codec.Borsh, nil)
	out.WriteUint8(headerRecord)
	out.WriteLen(len(e.outlines))
	for _, o := range e.outlines {
		o.encode(out)
	}
	return out.Bytes()
}

// Append implements [format.Encoder].
func (e *encoder) Append(dst []byte, t *batch.Table) ([]byte, []batch.Failure) {
	e.failures, t = e.failures[:0], t.Copy()
	e.arrange(t)
	for known, selected := 0, t.Rows; ; {
		if len(e.failures) > known {
			t.Rows = selected
			t.Rows, e.failures = t.Without(e.failures)
			known = len(e.failures)
		}
		if len(t.Rows) == 0 {
			return dst, e.failures
		}
		if longer := e.appendRows(dst, t); len(e.failures) == known {
			e.seen, e.withTable = e.withTable, e.seen
			return longer, e.failures
		}
	}
}

// arrange finds the vector of each column.
func (e *encoder) arrange(t *batch.Table) {
	e.vectors = e.vectors[:0]
	if t.Shapes != nil {
		e.arrangeRuns(t)
		return
	}
	slots, err := e.slots.Get(t.Shape)
	if err != nil {
		e.failures = format.FailAll(e.failures, t.Rows, err)
	}
	for _, slot := range slots {
		if slot < 0 {
			e.vectors = append(e.vectors, &e.absent)
		} else {
			e.vectors = append(e.vectors, t.Column(slot))
		}
	}
}

// arrangeRuns is for rows that differ in their columns.
func (e *encoder) arrangeRuns(t *batch.Table) {
	columns := make([]*batch.Cells, len(e.names))
	for i := range columns {
		columns[i] = t.NewCells()
		clear(columns[i].Texts)
		clear(columns[i].Kinds)
		e.vectors = append(e.vectors, columns[i])
	}
	for run := range t.Spelt {
		slots, err := e.slots.Get(run.Shape)
		if err != nil {
			e.failures = format.FailAll(e.failures, run.Rows, err)
		}
		for i, slot := range slots {
			for n := 0; n < len(run.Rows) && slot >= 0; n++ {
				row, from := run.Rows[n], run.Columns[slot]
				columns[i].Texts[row], columns[i].Kinds[row] = from.Texts[row], from.Kinds[row]
			}
		}
	}
}

// appendRows is of no use if any row fails.
func (e *encoder) appendRows(dst []byte, t *batch.Table) []byte {
	out := codec.NewEncoder(codec.Borsh, dst)
	out.WriteUint8(rowsRecord)
	out.WriteUvarint(uint64(len(t.Rows)))
	for i, o := range e.outlines {
		seen := e.seen[i]
		if o.declared == nil {
			seen.observe(t, e.vectors[i], e.fail)
		}
		e.withTable[i] = seen
		seen.encode(out)
		if seen.conflict() != nil { // at which the binder fails the job
			break
		}
		for _, s := range e.stripsOf(o.columnFor(seen), t, e.vectors[i]) {
			out.WriteBytes(s.defs)
			out.WriteBytes(s.reps)
			out.WriteBytes(s.values)
		}
	}
	return out.Bytes()
}

func (e *encoder) fail(row int32, err error) {
	e.failures = append(e.failures, batch.Failure{Row: row, Err: err})
}

func (e *encoder) stripsOf(c *column, t *batch.Table, v batch.Vector) []strip {
	s := &e.shredder
	for len(s.strips) < len(c.leaves) {
		s.strips = append(s.strips, strip{})
	}
	s.leaves = c.leaves
	strips := s.strips[:len(c.leaves)]
	for i := range strips {
		strips[i].reset()
	}
	fail := func(row int32, err error) {
		e.fail(row, fmt.Errorf("column %q cannot be written to Parquet with the type of its source, as %w; "+
			"%s writes the column as text, which holds every value", c.name, err, batch.SetToText(c.name)))
	}
	if c.isFlat() {
		strips[0].gather(c.leaves[0], t, v, fail)
		return strips
	}
	for _, i := range t.Rows {
		if err := s.shred(c.node, v.At(i), 0); err != nil {
			fail(i, err)
		}
	}
	return strips
}
