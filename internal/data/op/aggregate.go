package op

import (
	"github.com/millrace/millrace/codec"
	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/spill"
)

// An Aggregate gives one row for each group, once its input has ended.
// Each group sees its rows in their order, so even a sum of floats is always the same.
type Aggregate struct {
	grouping

	// ranked is the rank of the next row. Ranks have gaps, and only tell the order.
	ranked    int64
	rankGates Gates
	distinct  []*seenSet // for each measure that counts distinct values, and otherwise nil
	parts     [partitions]*partition
	partGates Gates

	// results has the finished rows if they did not fit in memory, and then stands for all else.
	results spill.Runs
	rest    restOfGroups
}

// NewAggregate gives one row for each value of the columns by, in order of first sight.
func NewAggregate(by []string, values []Value) *Aggregate {
	return &Aggregate{grouping: newGrouping(nil, by, values)}
}

// Start implements [Stateful].
func (a *Aggregate) Start(store *spill.Store) {
	a.store, a.distinct = store, make([]*seenSet, len(a.measures))
	shares := 1
	for _, m := range a.measures {
		if m == distinctOf {
			shares++
		}
	}
	for n, m := range a.measures {
		if m == distinctOf {
			a.distinct[n] = newSeenSet(store, shares)
		}
	}
	for p := range a.parts {
		a.parts[p] = a.newPartition(store.Budget/shares/partitions, 1)
	}
}

// Bind implements [Stage].
func (a *Aggregate) Bind(o Outlet) Emit {
	w := &aggregator{Aggregate: a, reader: a.newReader(o), markers: make([]*marker, len(a.measures))}
	for n, seen := range a.distinct {
		if seen != nil {
			w.markers[n] = seen.newMarker(o, a.distinctNames(n))
		}
	}
	return func(t *batch.Table) error {
		if err := w.add(t); err != nil {
			return err
		}
		t.Rows = nil
		return o.Next(t)
	}
}

// An aggregator adds rows on one goroutine.
type aggregator struct {
	*Aggregate
	reader    *groupReader
	markers   []*marker
	subtotals subtotals
}

func (w *aggregator) add(t *batch.Table) error {
	f := &w.reader.feed
	if err := w.reader.read(t); err != nil {
		return err
	}
	if err := w.markDistinct(t); err != nil {
		return err
	}
	firstRank, err := w.reserveRanks(t)
	if err != nil {
		return err
	}
	hasSubtotals := w.subtotals.read(f, w.measures, t.Rows)
	isSplit := !hasSubtotals
	if isSplit { // before any gate is held
		f.rankAndSplit(t.Rows, firstRank)
	}
	return w.partGates.eachInTurn(w.reader.Worker, t.More, func(p int) error {
		if hasSubtotals && w.parts[p].addSubtotals(&w.subtotals, &f.coded, w.subtotals.codes[p]) {
			return nil
		}
		if !isSplit {
			f.rankAndSplit(t.Rows, firstRank)
			isSplit = true
		}
		return w.parts[p].add(f, f.parts[p])
	})
}

func (w *aggregator) markDistinct(t *batch.Table) error {
	for n, marker := range w.markers {
		if marker == nil {
			continue
		}
		key, rows := w.reader.distinctKey(t, n)
		if err := marker.mark(t, key, rows, w.reader.feed.arguments[n].counted); err != nil {
			return err
		}
	}
	return nil
}

// reserveRanks returns the rank of the table's first row.
func (w *aggregator) reserveRanks(t *batch.Table) (first int64, err error) {
	err = w.rankGates.InTurn(w.reader.Worker, t.More, func() error {
		first = w.ranked
		w.ranked += int64(t.Len())
		return nil
	})
	return first, err
}

func (f *feed) rankAndSplit(rows []int32, firstRank int64) {
	for i := range f.ranks {
		f.ranks[i] = firstRank + int64(i)
	}
	if f.coded.codes != nil {
		f.coded.split(&f.parts, rows)
	} else {
		f.split(rows)
	}
}

// Save implements [Stateful].
func (a *Aggregate) Save(e *codec.Encoder) error {
	if err := a.results.Save(e); err != nil || a.results.Len() > 0 {
		return err
	}
	e.WriteUint64(uint64(a.seed))
	e.WriteUint8(uint8(a.rule))
	e.WriteVarint(a.ranked)
	for _, part := range a.parts {
		if err := part.save(e); err != nil {
			return err
		}
	}
	return a.eachDistinct(func(seen *seenSet) error { return seen.save(e) })
}

// Restore implements [Stateful].
func (a *Aggregate) Restore(d *codec.Decoder) error {
	a.results = a.store.RestoreRuns(d)
	if a.results.Len() > 0 {
		return nil
	}
	a.seed, a.rule, a.ranked = spill.Seed(d.ReadUint64()), batch.KeyRule(d.ReadUint8()), d.ReadVarint()
	for _, part := range a.parts {
		if err := part.restore(d, a.seed); err != nil {
			return err
		}
	}
	return a.eachDistinct(func(seen *seenSet) error { return seen.restore(d) })
}

func (a *Aggregate) eachDistinct(visit func(*seenSet) error) error {
	for _, seen := range a.distinct {
		if seen == nil {
			continue
		}
		if err := visit(seen); err != nil {
			return err
		}
	}
	return nil
}

// Free implements [Stateful].
func (a *Aggregate) Free() {
	for _, part := range a.parts {
		part.groups.free()
	}
	for _, seen := range a.distinct {
		if seen != nil {
			seen.free()
		}
	}
}
