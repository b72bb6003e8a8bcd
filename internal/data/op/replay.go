package op

import (
	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/spill"
)

// A replayer adds the rows that have been put aside. It is for one goroutine.
type replayer struct {
	*grouping
	feed    feed
	scratch batch.Scratch
	lines   []int64
	columns []*batch.Cells
}

func (g *grouping) newReplayer() *replayer { return &replayer{grouping: g, feed: g.newFeed()} }

// regroup empties a log into a new partition, which has a budget.
func (r *replayer) regroup(rows *spill.Log, budget, round int) (*partition, error) {
	defer rows.Drop()
	// At worst each row has a group of its own, which takes a few times its room.
	const growth = 4
	p := r.newPartition(budget, int(min(growth*rows.Size()/int64(budget+1)+1, partitions)))
	p.round = round
	if err := r.replay(rows.Cursor(), p); err != nil {
		p.groups.free()
		return nil, err
	}
	return p, nil
}

func (r *replayer) replay(rows spill.Cursor, into *partition) error {
	for {
		t := r.read(rows)
		if len(t.Rows) == 0 {
			return rows.Err()
		}
		for n, m := range r.measures {
			r.feed.arguments[n], _ = m.prepare(t, r.columns[n], nil) // none has failed before
		}
		if err := into.add(&r.feed, t.Rows); err != nil {
			return err
		}
	}
}

// read fills in the keys and ranks of the feed, and a column for each measure.
func (r *replayer) read(rows spill.Cursor) *batch.Table {
	r.scratch.Reset()
	r.lines, r.columns = batch.Resize(r.lines, tableRows), r.columns[:0]
	f, space := &r.feed, &r.scratch.Space
	for range r.measures {
		r.columns = append(r.columns, r.scratch.NewCells(tableRows))
	}
	f.Keys, f.Hashes, f.labels, f.ranks = f.Keys[:0], f.Hashes[:0], f.labels[:0], f.ranks[:0]
	for len(f.Keys) < tableRows && len(*space) < tableBytes {
		key, record, ok := rows.Next()
		if !ok {
			break
		}
		rank, record := batch.Uvarint(space.Keep(record))
		_, label, record := batch.Unpack(record)
		batch.UnpackRow(record, r.columns, int32(len(f.Keys)))
		f.Keys, f.Hashes = append(f.Keys, space.Keep(key)), append(f.Hashes, r.seed.Hash(key))
		f.labels, f.ranks = append(f.labels, label), append(f.ranks, int64(rank))
	}
	return r.scratch.NewTable(r.shape, r.lines[:len(f.Keys)])
}
