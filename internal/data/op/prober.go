package op

import (
	"slices"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/spill"
)

// A prober takes the rows of a join's first input on one goroutine.
type prober struct {
	*Join
	Outlet
	columns  *columnList
	writer   groupWriter
	logger   *rowLogger
	attacher func(*batch.Table, []*batch.Cells) error

	// For each row that is yet to be emitted, the one that it comes from and the cells that are added.
	sources []int32
	cells   []string
	size    int
	space   batch.Space
	taker   batch.Taker
	added   []*batch.Cells
}

func (x *prober) take(t *batch.Table) error {
	key, err := x.columns.in(t)
	if err != nil {
		return err
	}
	if err := x.noteFirst(x.Worker, t); err != nil {
		return err
	}
	x.writer.read(t, withInstants(t, key, x.second.hasDates, true), t.Rows)
	if x.second.isSorted {
		return x.keep(t)
	}
	x.second.table.FindAll(&x.writer.Search, t.Rows, false)
	return x.match(t)
}

// keep is for a second input that is sorted.
func (x *prober) keep(t *batch.Table) error {
	x.logger.pack(t)
	first, err := x.number(x.Worker, t, x.logger.flush)
	if err != nil {
		return err
	}
	for n, i := range t.Rows {
		x.writer.add(i, "", first+int64(n), "")
	}
	if err := x.add(x.Worker, t, &x.writer); err != nil {
		return err
	}
	t.Rows = nil
	return x.Next(t)
}

func (x *prober) match(t *batch.Table) error {
	second, k := &x.second, x.writer.keyer
	keepsFirst, keepsSecond, keepsMatches := x.How.keepsFirst(), x.How.keepsSecond(), x.How != Anti
	x.sources, x.cells, x.space, x.size = x.sources[:0], x.cells[:0], x.space[:0], 0
	if !x.hasMatch.Load() && slices.ContainsFunc(t.Rows, func(i int32) bool { return k.Places[i] != spill.Nowhere }) {
		x.hasMatch.Store(true)
	}
	for _, i := range t.Rows {
		at := k.Places[i]
		if at == spill.Nowhere {
			if keepsFirst {
				x.sources, x.cells = append(x.sources, i), append(x.cells, "")
			}
			continue
		}
		if keepsSecond {
			second.mark(at)
		}
		for entry := range second.entriesAt(at) {
			_, label, cells := cutEntry(entry)
			k.compareSpellings(i, label)
			if keepsSecond {
				cells = second.cellsOf(cells)
			}
			if keepsMatches {
				x.sources, x.cells = append(x.sources, i), append(x.cells, keepNear(&x.space, cells))
				x.size += len(cells)
			}
			if second.hasRepeats && (len(x.sources) >= tableRows || x.size >= tableBytes) {
				if err := x.emit(t, i+1); err != nil {
					return err
				}
			}
		}
	}
	if second.hasRepeats {
		return x.emit(t, batch.TheEnd)
	}
	// No row is repeated, so the table itself can go on.
	t.Rows = append(t.Scratch.NewRows(len(x.sources)), x.sources...)
	return x.attach(t)
}

func (x *prober) emit(t *batch.Table, until int32) error {
	err := x.attach(x.taker.Take(t, x.sources, until))
	x.sources, x.cells, x.space, x.size = x.sources[:0], x.cells[:0], x.space[:0], 0
	return err
}

// attach takes a table that has a selected row for each of cells.
func (x *prober) attach(t *batch.Table) error {
	x.added = x.added[:0]
	for range x.second.names {
		x.added = append(x.added, t.NewCells())
	}
	for n, i := range t.Rows {
		batch.UnpackRow(x.cells[n], x.added, i)
	}
	return x.attacher(t, x.added)
}

// keepNear copies matched cells side by side, since those in a large table would leave the cache.
// Long ones stay where they are: a copy for each row that matches them could outgrow any budget.
func keepNear(space *batch.Space, cells string) string {
	const mostCopied = 128
	if len(cells) > mostCopied {
		return cells
	}
	return space.Keep(cells)
}
