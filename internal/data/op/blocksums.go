package op

import (
	"slices"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/expr"
)

// BlockSums adds blocks to the groups of a [Partial].
type BlockSums struct {
	groups         *groups
	by, arguments  []expr.Vector
	keys, prepared [][]batch.Value
	room           [][]batch.Value // for prepared columns

	groupOf, like []int32
	key           []byte
	label         []batch.Value
}

// NewBlockSums returns what adds blocks to the same groups as into adds rows to.
func (a *Aggregate) NewBlockSums(o Outlet, into *Partial) *BlockSums {
	n := len(a.measures)
	s := &BlockSums{groups: &into.groups, keys: make([][]batch.Value, len(a.by))}
	s.prepared, s.room = make([][]batch.Value, n), make([][]batch.Value, n)
	for _, name := range a.by {
		s.by = append(s.by, expr.ColumnVector(name))
	}
	for _, argument := range a.arguments {
		vector := expr.Constant(batch.OfBool(true))
		if argument != nil {
			vector = argument.BindVector(o.Warn)
		}
		s.arguments = append(s.arguments, vector)
	}
	return s
}

// Add changes nothing if it reports false.
func (s *BlockSums) Add(b *batch.Block) bool {
	for i := range s.arguments {
		s.prepared[i] = s.prepare(b, i)
		if s.prepared[i] == nil {
			return false
		}
	}
	for i, by := range s.by {
		s.keys[i] = by(b)
		if s.keys[i] == nil {
			return false
		}
	}
	s.findGroups(b)
	for argument := range s.prepared {
		s.accumulate(b, argument)
	}
	return true
}

func (s *BlockSums) prepare(b *batch.Block, argument int) []batch.Value {
	m, in := s.groups.measures[argument], s.arguments[argument](b)
	if in == nil || !m.wantsNumbers() || allNumbers(in, b.Rows) {
		return in
	}
	out := b.Fit(s.room[argument])
	s.room[argument] = out
	for _, i := range b.Rows {
		var err error
		out[i], err = m.prepare(in[i])
		if err != nil {
			return nil
		}
	}
	return out
}

func allNumbers(column []batch.Value, rows []int32) bool {
	for _, i := range rows {
		if kind := column[i].Kind; kind != batch.Float && kind != batch.Int && kind != batch.Null {
			return false
		}
	}
	return true
}

// accumulate is groups.accumulate for a column, with the commonest measures spelled out.
func (s *BlockSums) accumulate(b *batch.Block, argument int) {
	m, values := s.groups.measures[argument], s.prepared[argument]
	groupOf, states, width := s.groupOf, s.groups.states, len(s.prepared)
	switch m {
	case Count:
		for _, i := range b.Rows {
			if values[i].Kind != batch.Null {
				states[int(groupOf[i])*width+argument].count++
			}
		}
	case sumOf, meanOf:
		for _, i := range b.Rows {
			if v, a := &values[i], &states[int(groupOf[i])*width+argument]; v.Kind != batch.Null {
				a.count++
				a.sum.add(*v)
			}
		}
	default:
		for _, i := range b.Rows {
			s.groups.accumulate(m, int(groupOf[i])*width+argument, &values[i])
		}
	}
}

// findGroups makes a key only for a row whose cells it has not just seen in another.
func (s *BlockSums) findGroups(b *batch.Block) {
	n := len(b.Lines)
	s.groupOf, s.like = slices.Grow(s.groupOf[:0], n)[:n], slices.Grow(s.like[:0], n)[:n]
	groupOf, like := s.groupOf, s.like
	if len(b.Rows) == 0 {
		return
	}
	for _, i := range b.Rows {
		like[i] = b.Rows[0]
	}
	for _, column := range s.keys {
		b.Refine(like, column)
	}
	for _, i := range b.Rows {
		if like[i] != i {
			groupOf[i] = groupOf[like[i]]
			continue
		}
		s.key, s.label = s.key[:0], s.label[:0]
		for _, column := range s.keys {
			s.key, s.label = column[i].AppendKey(s.key, false), append(s.label, column[i])
		}
		groupOf[i] = int32(s.groups.find(s.key, s.label))
	}
}
