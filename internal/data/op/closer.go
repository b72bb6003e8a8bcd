package op

import (
	"container/heap"
	"errors"
	"strings"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/spill"
)

// A closer emits the rows of windows on one goroutine.
type closer struct {
	*Windowed
	maker
	replayer *replayer
	rank     int32 // of the row that closes them
	row      batch.Row
	packed   []byte
}

func (w *Windowed) newCloser(o Outlet) *closer {
	return &closer{Windowed: w, maker: maker{Outlet: o}, replayer: w.newReplayer(), row: batch.Row{Shape: w.shape}}
}

func (c *closer) closeUpTo(at int64, rank int32) error {
	if at <= c.closed {
		return nil
	}
	c.closed, c.rank = at, rank
	if err := c.closeIn(c.older); err != nil {
		return err
	}
	return c.closeIn(c.newer)
}

// closeIn gives the groups of a window that are in memory first, since they were seen before any row was put aside.
func (c *closer) closeIn(g *generation) (err error) {
	for err == nil {
		waiting, hasWaiting := g.waiting.First()
		switch {
		case len(g.open) > 0 && g.open[0].start+c.size <= c.closed && (!hasWaiting || g.open[0].start <= waiting):
			err = c.giveGroup(g.part.groups, g.open[0].at)
			heap.Pop(&g.open)
		case hasWaiting && waiting+c.size <= c.closed:
			err = c.giveWaiting(g.waiting)
		default:
			return nil
		}
	}
	return err
}

func (c *closer) giveWaiting(waiting *spill.Queue) error {
	rows, err := waiting.TakeFirst()
	if err != nil {
		return err
	}
	budget := c.store.Budget / c.shares()
	p, err := c.replayer.regroup(rows, budget, 0)
	if err != nil {
		return err
	}
	defer p.groups.free()
	if p.mostSize == full {
		return c.giveOverflow(p, budget)
	}
	return p.groups.eachFinished(c.Worker.Context(), func(at spill.Place) error { return c.giveGroup(p.groups, at) })
}

func (c *closer) giveOverflow(p *partition, budget int) error {
	o := &overflow{grouping: &c.grouping, ctx: c.Worker.Context(), budget: budget, results: new(spill.Runs)}
	defer o.results.Drop()
	if err := o.writeResults(p); err != nil {
		return err
	}
	if err := o.finishAside(p, c.replayer); err != nil {
		return err
	}
	return spill.Each(o.results.Cursor(), func(_, result string) error { return c.give(result) })
}

func (c *closer) giveGroup(from *groups, at spill.Place) error {
	c.packed = c.appendResult(c.packed[:0], from, at)
	return c.give(batch.View(c.packed))
}

// give takes what appendResult has made.
func (c *closer) give(result string) error {
	start, result := cutStart(result)
	r := &c.row
	r.Values = append(r.Values[:0], instant(start), instant(start+c.size))
	for len(r.Values) < len(r.Shape.Names) {
		var v batch.Value
		v, result = batch.UnpackValue(result)
		r.Values = append(r.Values, v)
	}
	if kind, flaw, _ := batch.Unpack(result); kind != batch.Null {
		return c.reject(r, c.rank, errors.New(strings.Clone(flaw)))
	}
	return c.add(r, c.rank)
}
