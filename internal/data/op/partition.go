package op

import (
	"encoding/binary"

	"github.com/millrace/millrace/codec"
	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/spill"
)

// A partition is the groups of some keys. Once it is full it makes no more, and puts the rows of
// other keys aside for later. So a group is never in two places, and no two states have to be merged.
type partition struct {
	store    *spill.Store
	groups   *groups
	mostSize int
	// round says how often its rows have been put aside before.
	round int
	// aside has, under its key, each such row's rank, label and arguments. A hash chooses among the logs.
	aside  []*spill.Log
	record []byte

	// snapshot has the groups for checkpoints, and noted is by how many bytes it is known to be behind.
	snapshot *spill.Log
	noted    int
}

// full is the size of a partition that has put a row aside, whatever its budget is after a resume.
const full = -1

func (g *grouping) newPartition(mostSize, logs int) *partition {
	const leastSize = 1 << 10
	if g.keepsAll() {
		mostSize /= 2
	}
	p := &partition{
		store: g.store, groups: newGroups(g.values), snapshot: g.store.NewLog(),
		mostSize: min(max(mostSize, leastSize), spill.MostBytes),
	}
	p.groups.addBags(g.values, g.store, p.mostSize)
	for range logs {
		p.aside = append(p.aside, g.store.NewLog())
	}
	return p
}

func (p *partition) add(f *feed, rows []int32) error {
	if len(rows) == 0 { // as in the batches that pass while another core finishes the groups
		return nil
	}
	for _, i := range p.take(f, rows) {
		log := p.aside[spill.Part(f.Hashes[i], p.round, len(p.aside))]
		if err := log.Add(f.Keys[i], p.pack(f, i)); err != nil {
			return err
		}
	}
	return p.groups.bagError()
}

func (p *partition) addSubtotals(s *subtotals, keys *codedKeys, codes []int32) (added bool) {
	if len(codes) == 0 {
		return true
	}
	p.noteChange()
	return p.groups.addSubtotals(s, keys, codes)
}

// take returns the rows to put aside.
func (p *partition) take(f *feed, rows []int32) (missed []int32) {
	if len(rows) == 0 {
		return nil
	}
	missed = p.groups.add(f, rows, p.mostSize)
	p.noteChange()
	if len(missed) > 0 {
		p.mostSize = full
	}
	return missed
}

// pack returns the value of a row that is put aside, until the next call.
func (p *partition) pack(f *feed, row int32) string {
	p.record = batch.Pack(binary.AppendUvarint(p.record[:0], uint64(f.ranks[row])), batch.Text, f.label(row))
	for n := range f.arguments {
		p.record = f.arguments[n].pack(p.record, row)
	}
	return batch.View(p.record)
}

func (p *partition) noteChange() {
	if size := p.groups.size(); size != p.noted {
		p.store.NoteUnsaved(size - p.noted)
		p.noted = size
	}
}

func (p *partition) save(e *codec.Encoder) error {
	if p.noted > 0 {
		p.snapshot.Drop()
		if err := p.groups.export(p.snapshot.Add); err != nil {
			return err
		}
		p.noted = 0
	}
	if err := p.snapshot.Save(e); err != nil {
		return err
	}
	for _, b := range p.groups.someBags {
		if err := b.save(e); err != nil {
			return err
		}
	}
	return p.aside[0].Save(e)
}

func (p *partition) restore(d *codec.Decoder, seed spill.Seed) error {
	p.snapshot = p.store.RestoreLog(d)
	for _, b := range p.groups.someBags {
		b.restore(d)
	}
	p.aside[0] = p.store.RestoreLog(d)
	if p.aside[0].Size() > 0 {
		p.mostSize = full
	}
	return spill.Each(p.snapshot.Cursor(), func(key, state string) error { return p.groups.load(seed, key, state) })
}
