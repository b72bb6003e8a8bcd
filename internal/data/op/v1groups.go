package op

import (
	"maps"
	"math"
	"math/big"
	"slices"

	"github.com/millrace/millrace/codec"
	"github.com/millrace/millrace/internal/data/batch"
)

// groupsV1 are the groups of the first release, in order of first sight.
type groupsV1 struct {
	numbers map[string]int // by key
	all     []groupV1
	// distinct has logs of keys. Each is the index of a state among all, and a value's key.
	distinct []string
}

type groupV1 struct {
	key, label string
	states     []stateV1
}

type stateV1 struct {
	count       int64
	high, low   int64 // of a sum's millionths
	fractional  bool
	rest, carry float64
	kept        string
}

// read applies the changes of one checkpoint.
func (g *groupsV1) read(d *codec.Decoder, measures []Measure) {
	for range d.ReadLen(1) {
		group := groupV1{key: batch.View(d.BorrowBytes()), label: batch.View(d.BorrowBytes())}
		for _, m := range measures {
			group.states = append(group.states, readStateV1(d, m))
		}
		if number, known := g.numbers[group.key]; known {
			g.all[number] = group
		} else {
			g.numbers[group.key], g.all = len(g.all), append(g.all, group)
		}
	}
	g.distinct = append(g.distinct, batch.View(d.BorrowBytes()))
}

func readStateV1(d *codec.Decoder, m Measure) stateV1 {
	s := stateV1{count: d.ReadVarint()}
	switch {
	case m.adds():
		s.high, s.low, s.fractional = d.ReadVarint(), d.ReadVarint(), d.ReadBool()
		s.rest, s.carry = math.Float64frombits(d.ReadUint64()), math.Float64frombits(d.ReadUint64())
	case !m.counts():
		s.kept = batch.View(d.BorrowBytes())
	}
	return s
}

func (s *stateV1) exactSum() *big.Rat {
	millionths := big.NewInt(s.high)
	millionths.Lsh(millionths, 64).Add(millionths, new(big.Int).SetUint64(uint64(s.low)))
	return new(big.Rat).SetFrac(millionths, big.NewInt(1e6))
}

// wasBad reports whether the group would have been a bad row for a sum that was too large.
func (g *groupV1) wasBad(measures []Measure) bool {
	for n, s := range g.states {
		if measures[n] == sumOf && !s.fractional && !s.exactSum().Num().IsInt64() || s.rest-s.rest != 0 {
			return true
		}
	}
	return false
}

// convert returns the key and the label, each after a prefix.
func (g *groupV1) convert(prefix []byte) (key, label string) {
	keyCells, labelCells := slices.Clone(prefix), slices.Clone(prefix)
	for packed := g.label; packed != ""; {
		var v batch.Value
		v, packed = unpackV1(packed)
		keyCells, labelCells = v.AppendKey(keyCells, batch.SameFloat), v.Pack(labelCells)
	}
	if slices.Equal(keyCells, labelCells) {
		return string(keyCells), ""
	}
	return string(keyCells), string(labelCells)
}

// addV1 makes a group whatever the budget, since it cannot be put aside as rows.
func (p *partition) addV1(hash uint64, key, label string, rank int64, states []stateV1) {
	g := p.groups
	at := g.create(hash, key, label, rank)
	for n, old := range states {
		switch m, state := g.measures[n], g.state(at, n); {
		case m.counts():
			state[0] = uint64(old.count)
		case m.adds():
			g.sums.addV1((*sum)(state), &old)
		case old.count > 0:
			v, _ := unpackV1(old.kept)
			v, _ = m.convert(v) // it was converted before
			g.choices.keep((*choice)(state), v)
		}
	}
	p.noteChange()
}

func (all *sums) addV1(s *sum, old *stateV1) {
	decimals := 0
	if old.fractional {
		decimals = 6
	}
	exact, _ := batch.OfText(old.exactSum().FloatString(decimals)).Number()
	all.addValue(s, exact)
	s[1] += uint64(old.count) * oneTerm
	if old.rest != 0 || old.carry != 0 {
		s[1] |= hadFloat
		long := all.lengthen(s)
		long.rest, long.carry = old.rest, old.carry
	}
}

// eachDistinct visits the values that have been counted, each after a prefix and the key of its group.
func (g *groupsV1) eachDistinct(measures int, prefix []byte, visit func(measure int, key []byte) error) error {
	for _, log := range g.distinct {
		err := eachKeyV1(log, func(entry string) error {
			index, value := batch.Uvarint(entry)
			key := appendKeyV1(slices.Clone(prefix), g.all[int(index)/measures].key+value)
			return visit(int(index)%measures, key)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// RestoreV1 implements [Stateful].
func (a *Aggregate) RestoreV1(old *StateV1) error {
	groups := groupsV1{numbers: map[string]int{}}
	err := old.each(func(d *codec.Decoder) error {
		groups.read(d, a.measures)
		return nil
	})
	if err != nil {
		return err
	}
	a.rule = batch.SameFloat
	for _, group := range groups.all {
		key, label := group.convert(nil)
		hash := a.seed.Hash(key)
		a.parts[partitionOf(hash)].addV1(hash, key, label, a.ranked, group.states)
		if a.ranked < old.Given && group.wasBad(a.measures) { // those were not counted
			old.Given++
		}
		a.ranked++
	}
	return groups.eachDistinct(len(a.measures), nil, func(n int, key []byte) error { return a.distinct[n].addV1(key) })
}

// RestoreV1 implements [Stateful].
func (w *Windowed) RestoreV1(old *StateV1) error {
	windows := map[int64]*groupsV1{}
	err := old.each(func(d *codec.Decoder) error {
		w.closed = d.ReadVarint()
		open := map[int64]*groupsV1{}
		for range d.ReadLen(1) {
			start := d.ReadVarint()
			open[start] = windows[start]
			if open[start] == nil {
				open[start] = &groupsV1{numbers: map[string]int{}}
			}
			open[start].read(d, w.measures)
		}
		windows = open
		return nil
	})
	if err != nil {
		return err
	}
	w.rule = batch.SameFloat
	for _, start := range slices.Sorted(maps.Keys(windows)) {
		if err := w.addWindowV1(start, windows[start]); err != nil {
			return err
		}
	}
	w.newer.openFrom(0)
	return nil
}

func (w *Windowed) addWindowV1(start int64, groups *groupsV1) error {
	w.latest = start
	prefix := batch.OfInt(start).AppendKey(nil, batch.SameValue)
	for _, group := range groups.all {
		key, label := group.convert(prefix)
		w.newer.part.addV1(w.seed.Hash(key), key, label, 0, group.states)
	}
	return groups.eachDistinct(len(w.measures), prefix, func(measure int, key []byte) error {
		key = batch.OfInt(int64(measure)).AppendKey(key, batch.SameValue)
		return w.newer.distinct.Add(w.seed.Hash(batch.View(key)), batch.View(key), unknownSpelling)
	})
}
