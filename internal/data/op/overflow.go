package op

import (
	"context"
	"encoding/binary"
	"runtime"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/spill"
)

// An overflow finishes an aggregate whose groups did not fit in memory. It makes a run of the
// results of each partition, and then new partitions of the rows that were put aside, until none is left.
type overflow struct {
	*grouping
	ctx    context.Context
	budget int // of each new partition

	mu      sync.Mutex
	results *spill.Runs
}

func (a *Aggregate) finishOnDisk(ctx context.Context) error {
	workers := min(runtime.GOMAXPROCS(0), partitions)
	inParallel := func(work func(*partition) error) error {
		var group errgroup.Group
		group.SetLimit(workers)
		for _, p := range a.parts {
			group.Go(func() error { return work(p) })
		}
		return group.Wait()
	}
	for _, seen := range a.distinct {
		if seen != nil {
			seen.drop()
		}
	}
	o := &overflow{grouping: &a.grouping, ctx: ctx, budget: a.store.Budget / workers, results: &a.results}
	if err := inParallel(o.writeResults); err != nil {
		return err
	}
	return inParallel(func(p *partition) error { return o.finishAside(p, a.newReplayer()) })
}

func (o *overflow) finishAside(p *partition, r *replayer) error {
	for _, rows := range p.aside {
		if rows.Size() == 0 {
			continue
		}
		next, err := r.regroup(rows, o.budget, p.round+1)
		if err != nil {
			return err
		}
		if err := o.writeResults(next); err != nil {
			return err
		}
		if err := o.finishAside(next, r); err != nil {
			return err
		}
	}
	return nil
}

// writeResults empties a partition into a run. There each result has its group's rank as its key.
func (o *overflow) writeResults(p *partition) error {
	defer p.groups.free()
	p.snapshot.Drop()
	if err := o.ctx.Err(); err != nil {
		return err
	}
	run, g := o.store.NewLog(), p.groups
	var record []byte
	err := g.eachFinished(o.ctx, func(at spill.Place) error {
		record = o.appendResult(binary.BigEndian.AppendUint64(record[:0], uint64(g.rank(at))), g, at)
		return run.Add(batch.View(record[:8]), batch.View(record[8:]))
	})
	if err != nil {
		return err
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.results.Add(o.ctx, run)
}

// appendResult appends the packed cells of a group's row, and last why that is a bad row, or null.
func (g *grouping) appendResult(dst []byte, from *groups, at spill.Place) []byte {
	key, label, _ := from.table.At(at)
	dst = append(dst, spelling(key, label)...)
	var flaw batch.Value
	for n := range g.measures {
		v, err := g.result(from, at, n)
		if err != nil {
			flaw = batch.OfText(err.Error())
		}
		dst = v.Pack(dst)
	}
	return flaw.Pack(dst)
}
