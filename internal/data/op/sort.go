package op

import (
	"fmt"
	"strings"

	"github.com/millrace/millrace/codec"
	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/spill"
)

// A Sort orders rows stably, with nulls last. Past Memory bytes it keeps them in a working file.
type Sort struct {
	Columns    []string
	Descending []bool
	Memory     int

	outlet  Outlet
	records *spill.Sorter
	// shapes numbers the shapes of the rows, by content so that a resume finds them again.
	shapes      []*batch.Shape
	shapeNumber map[string]int
	savedShapes int
}

// Plan implements [Stage].
func (s *Sort) Plan(p *Planner, in *batch.Shape) (*batch.Shape, error) {
	p.wantNumbers(s.Columns...)
	for _, name := range s.Columns {
		column, ok := strings.CutSuffix(strings.ToLower(name), " desc")
		if ok && in != nil && in.Index(name) < 0 && in.Index(column) >= 0 {
			return nil, batch.Mistakef("there is no column %q; for the largest first, write -%s", name, column)
		}
	}
	return in, p.need(in, s.Columns...)
}

// Start names the working file, before any row or saved state. The sealer may be nil.
func (s *Sort) Start(path string, sealer spill.Sealer) {
	s.records, s.shapeNumber = spill.New(path, s.Memory), map[string]int{}
	s.records.SealWith(sealer)
}

func (s *Sort) number(shape *batch.Shape) (int, error) {
	content := fmt.Sprintf("%t %q %q", shape.Fixed, shape.File, shape.Names)
	number, known := s.shapeNumber[content]
	if !known {
		number = len(s.shapes)
		s.shapeNumber[content], s.shapes = number, append(s.shapes, shape)
	}
	return number, nil
}

// Bind implements [Stage].
func (s *Sort) Bind(o Outlet) Emit {
	s.outlet = o
	columns, numbers := newKeyer(s.Columns).columns, batch.Cache[int]{Make: s.number}
	var key, packed []byte
	return func(r *batch.Row) error {
		key = key[:0]
		for i, column := range columns {
			v, err := column.Get(r)
			if err == nil {
				key, err = v.AppendOrder(key, s.Descending[i])
			}
			if err != nil {
				return o.Reject(r, err)
			}
		}
		number, _ := numbers.Get(r.Shape)
		packed = batch.PackRow(packed[:0], number, r)
		return s.records.Add(key, packed)
	}
}

// Flush implements [Stateful].
func (s *Sort) Flush() error {
	r := new(batch.Row)
	return s.records.Drain(func(packed []byte) error {
		batch.UnpackRow(packed, s.shapes, r)
		return s.outlet.Next(r)
	})
}

// Save implements [Stateful].
func (s *Sort) Save(e *codec.Encoder, full bool) error {
	if full {
		s.savedShapes = 0
	}
	e.WriteLen(len(s.shapes) - s.savedShapes)
	for _, shape := range s.shapes[s.savedShapes:] {
		e.WriteBool(shape.Fixed)
		e.WriteString(shape.File)
		writeStrings(e, shape.Names)
	}
	s.savedShapes = len(s.shapes)
	return s.records.Save(e)
}

// Restore implements [Stateful].
func (s *Sort) Restore(d *codec.Decoder) error {
	for range d.ReadLen(1) {
		_, _ = s.number(&batch.Shape{Fixed: d.ReadBool(), File: d.ReadString(), Names: readStrings(d)})
	}
	s.savedShapes = len(s.shapes)
	return s.records.Restore(d)
}

// Close lets go of the working file.
func (s *Sort) Close() error { return s.records.Close() }

func (*Sort) waitsForEnd() {}
