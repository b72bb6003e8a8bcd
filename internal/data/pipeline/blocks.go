package pipeline

import (
	"slices"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/expr"
)

// A blockStage can also work column by column, which is faster. Rows remain the
// rule: a block in which any row fails is given up and done again as rows.
type blockStage interface {
	// bindBlock returns a function that changes nothing but the block, and
	// reports false to give it up.
	bindBlock(o outlet) func(*batch.Block) bool
}

// bindBlocks returns the function that takes a block through the leading steps
// that can, and its rows on to tail. It is nil if nothing would be gained.
func (w *worker) bindBlocks(tail emit) func(*batch.Block) (bool, error) {
	var stages []func(*batch.Block) bool
	var outlets []outlet
	for _, s := range w.steps {
		stage, ok := s.stage.(blockStage)
		if !ok {
			break
		}
		o := w.outlet(s, nil)
		stages, outlets = append(stages, stage.bindBlock(o)), append(outlets, o)
	}
	var sums *blockSums
	if w.sums != nil && len(stages) == len(w.steps) {
		sums = w.sums.stage.(*aggregate).newBlockSums(w.outlet(*w.sums, nil), &w.partial.groups)
	} else if len(stages) == 0 {
		return nil
	}
	rest, r, passed := w.bindSteps(w.steps[len(stages):], tail), new(batch.Row), make([]int, len(stages))
	return func(b *batch.Block) (bool, error) {
		for i, stage := range stages {
			if !stage(b) {
				return false, nil
			}
			passed[i] = len(b.Rows)
		}
		if sums != nil && !sums.add(b) {
			return false, nil
		}
		for i := range outlets {
			*outlets[i].passed += int64(passed[i])
		}
		if sums != nil {
			return true, nil
		}
		return true, b.Each(r, rest)
	}
}

func (f filter) bindBlock(o outlet) func(*batch.Block) bool {
	test := f.test.BindTest(o.warn)
	return func(b *batch.Block) bool {
		truths := test(b)
		if truths != nil {
			b.Keep(truths)
		}
		return truths != nil
	}
}

func (c check) bindBlock(o outlet) func(*batch.Block) bool {
	tests := make([]func(*batch.Block) bool, len(c.exprs))
	for i, e := range c.exprs {
		tests[i] = filter{e}.bindBlock(o)
	}
	return func(b *batch.Block) bool {
		all := len(b.Rows)
		for _, test := range tests {
			if !test(b) || len(b.Rows) < all {
				return false
			}
		}
		return true
	}
}

func (s set) bindBlock(o outlet) func(*batch.Block) bool {
	vectors, places := make([]expr.Vector, len(s.exprs)), placements(s.names...)
	for i, e := range s.exprs {
		vectors[i] = e.BindVector(o.warn)
	}
	return func(b *batch.Block) bool {
		all, _ := places.Get(b.Shape)
		for i, vector := range vectors {
			column := vector(b)
			if column == nil {
				return false
			}
			b.Set(all[i].shape, all[i].slot, column)
		}
		return true
	}
}

// blockSums adds blocks to the groups of a [partial].
type blockSums struct {
	groups         *groups
	by, arguments  []expr.Vector
	keys, prepared [][]batch.Value
	room           [][]batch.Value // for prepared columns

	groupOf, like []int32
	key           []byte
	label         []batch.Value
}

func (a *aggregate) newBlockSums(o outlet, into *groups) *blockSums {
	n := len(a.measures)
	s := &blockSums{groups: into, keys: make([][]batch.Value, len(a.by)), prepared: make([][]batch.Value, n), room: make([][]batch.Value, n)}
	for _, name := range a.by {
		s.by = append(s.by, expr.ColumnVector(name))
	}
	for _, argument := range a.arguments {
		vector := expr.Constant(batch.OfBool(true))
		if argument != nil {
			vector = argument.BindVector(o.warn)
		}
		s.arguments = append(s.arguments, vector)
	}
	return s
}

// add changes nothing if it reports false.
func (s *blockSums) add(b *batch.Block) bool {
	for i := range s.arguments {
		if s.prepared[i] = s.prepare(b, i); s.prepared[i] == nil {
			return false
		}
	}
	for i, by := range s.by {
		if s.keys[i] = by(b); s.keys[i] == nil {
			return false
		}
	}
	s.findGroups(b)
	for argument := range s.prepared {
		s.accumulate(b, argument)
	}
	return true
}

func (s *blockSums) prepare(b *batch.Block, argument int) []batch.Value {
	m, in := s.groups.measures[argument], s.arguments[argument](b)
	if in == nil || !m.wantsNumbers() || allNumbers(in, b.Rows) {
		return in
	}
	out := b.Fit(s.room[argument])
	s.room[argument] = out
	for _, i := range b.Rows {
		var err error
		if out[i], err = m.prepare(in[i]); err != nil {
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
func (s *blockSums) accumulate(b *batch.Block, argument int) {
	m, values, groupOf, states, width := s.groups.measures[argument], s.prepared[argument], s.groupOf, s.groups.states, len(s.prepared)
	switch m {
	case countOf:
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
func (s *blockSums) findGroups(b *batch.Block) {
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
