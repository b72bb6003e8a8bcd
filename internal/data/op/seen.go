package op

import (
	"github.com/millrace/millrace/codec"
	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/spill"
)

// A seenSet tells the first row of each key from the others.
type seenSet struct {
	store  *spill.Store
	shares int // it gets one of so many of the budget
	seed   spill.Seed
	rule   batch.KeyRule
	gates  Gates
	maps   [partitions]*spill.Map // of keys to their labels
}

func newSeenSet(store *spill.Store, shares int) *seenSet {
	s := &seenSet{store: store, shares: shares}
	s.begin(spill.NewSeed())
	return s
}

func (s *seenSet) begin(seed spill.Seed) {
	s.seed = seed
	for p := range s.maps {
		s.maps[p] = spill.NewMap(s.store, seed, s.shares*partitions)
	}
}

// A marker finds the first rows on one goroutine.
type marker struct {
	set    *seenSet
	worker Worker
	keyer  keyer
	buf    []byte
}

func (s *seenSet) newMarker(o Outlet, names []string) *marker {
	k := keyer{names: names, rule: s.rule, seed: s.seed, labelled: batch.Respelt, warn: o.Warn}
	return &marker{set: s, worker: o.Worker, keyer: k}
}

// mark makes isFirst true or false at some rows, by the key that vectors give them.
func (m *marker) mark(t *batch.Table, vectors []batch.Vector, rows []int32, isFirst *batch.Bools) error {
	m.keyer.read(t, vectors, rows)
	m.keyer.split(rows)
	return m.set.gates.eachInTurn(m.worker, t.More, func(p int) error {
		return markFirst(m.set.maps[p], &m.keyer, m.keyer.parts[p], isFirst, &m.buf)
	})
}

// markFirst adds the keys that have not been seen. It uses up rows, and may use buf.
func markFirst(seen *spill.Map, k *keyer, rows []int32, isFirst *batch.Bools, buf *[]byte) error {
	if len(rows) == 0 {
		return nil
	}
	seen.FindAll(&k.Search, rows)
	others := rows[:0]
	for _, i := range rows {
		if at := k.Places[i]; at == spill.Nowhere {
			others = append(others, i)
		} else {
			k.compareSpellings(i, seen.ValueAt(at))
			isFirst.Truths[i] = batch.False
		}
	}
	for _, i := range others {
		label, found, err := seen.Find(k.Hashes[i], k.Keys[i], buf)
		if found {
			k.compareSpellings(i, label)
		} else if err == nil {
			err = seen.Add(k.Hashes[i], k.Keys[i], k.label(i))
		}
		if err != nil {
			return err
		}
		isFirst.Truths[i] = batch.TruthOf(!found)
	}
	return nil
}

func (s *seenSet) save(e *codec.Encoder) error {
	e.WriteUint64(uint64(s.seed))
	e.WriteUint8(uint8(s.rule))
	for _, seen := range s.maps {
		if err := seen.Save(e); err != nil {
			return err
		}
	}
	return nil
}

func (s *seenSet) restore(d *codec.Decoder) error {
	s.begin(spill.Seed(d.ReadUint64()))
	s.rule = batch.KeyRule(d.ReadUint8())
	for _, seen := range s.maps {
		if err := seen.Restore(d); err != nil {
			return err
		}
	}
	return nil
}

func (s *seenSet) free() {
	for _, seen := range s.maps {
		seen.Free()
	}
}

func (s *seenSet) drop() {
	for _, seen := range s.maps {
		seen.Drop()
	}
}
