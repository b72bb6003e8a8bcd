package pipeline

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/millrace/millrace/codec"
	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/spill"
	"github.com/millrace/millrace/internal/spec/yamlnode"
	"github.com/millrace/millrace/stream"
)

const defaultSortMemory = 32 << 20

type sorter struct {
	columns    []string
	descending []bool
	memory     int

	job     *job
	name    string // of the working file
	outlet  outlet
	records *spill.Sorter
	// shapes numbers the shapes of the rows, by content so that a resume finds them again.
	shapes      []*batch.Shape
	shapeNumber map[string]int
	savedShapes int
}

func parseSort(p *parser, n *yamlnode.Node) stage {
	s := &sorter{memory: defaultSortMemory, shapeNumber: map[string]int{}}
	if n.Is(yamlnode.Map) {
		p.Map(n, "sort", "by", "memory")
		s.memory = cmp.Or(p.size(n.Get("memory"), "memory"), s.memory)
		n = p.Require(n, "sort", "by")
	}
	for _, name := range p.columnNames(n, "sort") {
		name, descending := strings.CutPrefix(name, "-")
		s.columns, s.descending = append(s.columns, name), append(s.descending, descending)
	}
	return s
}

func (s *sorter) plan(p *planner, in *batch.Shape) (*batch.Shape, error) {
	s.job, s.name = p.job, p.job.nameFor("rows")
	s.job.scratch = append(s.job.scratch, s.name)
	p.wantNumbers(s.columns...)
	for _, name := range s.columns {
		if column, ok := strings.CutSuffix(strings.ToLower(name), " desc"); ok && in != nil && in.Index(name) < 0 && in.Index(column) >= 0 {
			return nil, batch.Mistakef("there is no column %q; for the largest first, write -%s", name, column)
		}
	}
	return in, p.need(in, s.columns...)
}

func (s *sorter) start(resume stream.Resume) {
	s.records = spill.New(s.job.scratchTarget().Scratch(resume, s.name), s.memory)
	if sealer := s.job.secrets.sealer; sealer != nil {
		s.records.SealWith(sealer)
	}
}

func (s *sorter) number(shape *batch.Shape) (int, error) {
	content := fmt.Sprintf("%t %q %q", shape.Fixed, shape.File, shape.Names)
	number, known := s.shapeNumber[content]
	if !known {
		number = len(s.shapes)
		s.shapeNumber[content], s.shapes = number, append(s.shapes, shape)
	}
	return number, nil
}

func (s *sorter) bind(o outlet) emit {
	s.outlet = o
	columns, numbers := newKeyer(s.columns).columns, batch.Cache[int]{Make: s.number}
	var key, packed []byte
	return func(r *batch.Row) error {
		key = key[:0]
		for i, column := range columns {
			v, err := column.Get(r)
			if err == nil {
				key, err = v.AppendOrder(key, s.descending[i])
			}
			if err != nil {
				return o.reject(r, err)
			}
		}
		number, _ := numbers.Get(r.Shape)
		packed = packRow(packed[:0], number, r)
		return s.records.Add(key, packed)
	}
}

func (s *sorter) flush() error {
	r := new(batch.Row)
	return s.records.Drain(func(packed []byte) error {
		unpackRow(packed, s.shapes, r)
		return s.outlet.next(r)
	})
}

func (s *sorter) save(e *codec.Encoder, full bool) error {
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

func (s *sorter) restore(d *codec.Decoder) error {
	for range d.ReadLen(1) {
		_, _ = s.number(&batch.Shape{Fixed: d.ReadBool(), File: d.ReadString(), Names: readStrings(d)})
	}
	s.savedShapes = len(s.shapes)
	return s.records.Restore(d)
}

func (s *sorter) Close() error { return s.records.Close() }
