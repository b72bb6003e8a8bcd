package op

import (
	"container/heap"
	"slices"
	"strconv"

	"github.com/millrace/millrace/codec"
	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/spill"
)

// A generation is the state of some windows. Its rows that are put aside wait in a queue until their window closes.
type generation struct {
	of       *Windowed
	part     *partition
	open     openGroups
	waiting  *spill.Queue
	distinct *spill.Map // of the keys and values that have been counted
}

// shares returns into how many parts the budget goes: those of each generation, and one for a window that is closing.
func (w *Windowed) shares() int {
	if slices.Contains(w.measures, distinctOf) {
		return 5
	}
	return 3
}

func (w *Windowed) newGeneration() *generation {
	g := &generation{
		of: w, part: w.newPartition(w.store.Budget/w.shares(), 1),
		waiting: spill.NewQueue(w.store), distinct: spill.NewMap(w.store, w.seed, w.shares()),
	}
	if w.keepsAll() { // a bag gives the results of all its groups at once, so each window needs its own
		g.part.mostSize = full
	}
	return g
}

func (g *generation) add(f *feed, rows []int32, starts []int64) error {
	end := g.part.groups.table.End()
	missed := g.part.take(f, rows)
	g.openFrom(end)
	for _, i := range missed {
		if err := g.waiting.Add(starts[i], f.Keys[i], g.part.pack(f, i)); err != nil {
			return err
		}
	}
	return nil
}

// cutStart takes the packed cells of a key.
func cutStart(cells string) (start int64, rest string) {
	_, digits, rest := batch.Unpack(cells)
	start, _ = strconv.ParseInt(digits, 10, 64)
	return start, rest
}

// openFrom notes the groups from a place on, unless their windows are closed.
func (g *generation) openFrom(at spill.Place) {
	for table := &g.part.groups.table; at < table.End(); {
		key, _, next := table.At(at)
		if start, _ := cutStart(key); start+g.of.size > g.of.closed {
			g.open = append(g.open, openGroup{start, at})
			heap.Fix(&g.open, len(g.open)-1)
		}
		at = next
	}
}

func (g *generation) save(e *codec.Encoder) error {
	if err := g.part.save(e); err != nil {
		return err
	}
	if err := g.waiting.Save(e); err != nil {
		return err
	}
	return g.distinct.Save(e)
}

func (g *generation) restore(d *codec.Decoder) error {
	if err := g.part.restore(d, g.of.seed); err != nil {
		return err
	}
	g.openFrom(0)
	g.waiting.Restore(d)
	if _, hasRows := g.waiting.First(); hasRows {
		g.part.mostSize = full
	}
	return g.distinct.Restore(d)
}

func (g *generation) free() {
	g.part.groups.free()
	g.distinct.Free()
}

// drop is for a generation whose windows are all closed.
func (g *generation) drop() {
	g.free()
	g.part.snapshot.Drop()
	g.distinct.Drop()
}

type openGroup struct {
	start int64
	at    spill.Place
}

// openGroups is a heap, by window and then in order of first sight.
type openGroups []openGroup

func (h openGroups) Len() int      { return len(h) }
func (h openGroups) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *openGroups) Push(x any)   { *h = append(*h, x.(openGroup)) }

func (h openGroups) Less(i, j int) bool {
	return h[i].start < h[j].start || h[i].start == h[j].start && h[i].at < h[j].at
}

// Pop returns nothing, which spares an allocation.
func (h *openGroups) Pop() any {
	*h = (*h)[:len(*h)-1]
	return nil
}
