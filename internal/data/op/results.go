package op

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/spill"
)

// restOfGroups is what an aggregate has yet to give.
type restOfGroups struct {
	onDisk spill.Cursor // or nil
	// In memory: the next group of each partition, and its rank above the partition's number.
	places [partitions]spill.Place
	heads  [partitions]int64
	// most is how many groups of the usual size fit in a table.
	most int
}

const noHead = math.MaxInt64

// Finish implements [Blocking].
func (a *Aggregate) Finish(ctx context.Context) error {
	if hash := a.seed.Hash(""); len(a.by) == 0 && a.results.Len() == 0 { // totals are due even for no rows
		if g := a.parts[partitionOf(hash)].groups; g.table.Len() == 0 {
			g.create(hash, "", "", 0)
		}
	}
	isFull := slices.ContainsFunc(a.parts[:], func(p *partition) bool { return p.mostSize == full })
	if a.results.Len() == 0 && (isFull || a.keepsAll()) {
		if err := a.finishOnDisk(ctx); err != nil {
			return err
		}
	}
	if a.results.Len() > 0 {
		a.rest.onDisk = a.results.Cursor()
		return nil
	}
	count, size := 0, 1
	for p, part := range a.parts {
		a.moveHead(p, 0)
		count, size = count+part.groups.table.Len(), size+part.groups.size()
	}
	a.rest.most = max(int(2*tableBytes*float64(count)/float64(size)), 1)
	return nil
}

func (a *Aggregate) moveHead(p int, at spill.Place) {
	a.rest.places[p], a.rest.heads[p] = at, noHead
	if g := a.parts[p].groups; at < g.table.End() {
		a.rest.heads[p] = g.rank(at)*partitions + int64(p)
	}
}

// NewGiver implements [Blocking].
func (a *Aggregate) NewGiver(o Outlet) Giver { return &groupGiver{Aggregate: a, Outlet: o} }

type groupGiver struct {
	*Aggregate
	Outlet
	// Rows come from one of these.
	piece spill.Piece
	taken []takenGroup

	scratch batch.Scratch
	lines   []int64 // all 0
	columns []*batch.Cells
}

type takenGroup struct {
	groups *groups
	at     spill.Place
	cells  string // of its key
}

func (g *groupGiver) Take(most int) (int, error) {
	if g.rest.onDisk != nil {
		err := g.piece.Fill(g.rest.onDisk, most)
		return g.piece.Len(), err
	}
	g.taken = g.taken[:0]
	for range min(most, g.rest.most) {
		first := int64(noHead)
		for _, head := range &g.rest.heads {
			first = min(first, head)
		}
		if first == noHead {
			break
		}
		p := int(first % partitions)
		groups, at := g.parts[p].groups, g.rest.places[p]
		key, label, next := groups.table.At(at)
		g.taken = append(g.taken, takenGroup{groups, at, spelling(key, label)})
		g.moveHead(p, next)
	}
	return len(g.taken), nil
}

func (g *groupGiver) Give() error {
	g.scratch.Reset()
	g.lines = batch.Resize(g.lines, len(g.taken)+g.piece.Len())
	t := g.scratch.NewTable(g.shape, g.lines)
	fill := g.fillFromMemory
	if len(g.taken) == 0 {
		fill = g.fillFromDisk
	}
	if err := g.Reject(t, fill(t)); err != nil {
		return err
	}
	return g.Next(t)
}

// addColumns gives a table so many of cells.
func (g *groupGiver) addColumns(t *batch.Table, count int) {
	g.columns = g.columns[:0]
	for n := range count {
		g.columns = append(g.columns, t.NewCells())
		t.Columns = append(t.Columns, g.columns[n])
	}
}

func (g *groupGiver) fillFromMemory(t *batch.Table) (failures []batch.Failure) {
	g.addColumns(t, len(g.by))
	for i, group := range g.taken {
		batch.UnpackRow(group.cells, g.columns, int32(i))
	}
	for n := range g.measures {
		values := t.NewValues()
		for i, group := range g.taken {
			v, err := g.result(group.groups, group.at, n)
			if err != nil {
				failures = append(failures, batch.Failure{Row: int32(i), Err: err})
			}
			values.Items[i] = v
		}
		t.Columns = append(t.Columns, values)
	}
	return failures
}

func (g *groupGiver) fillFromDisk(t *batch.Table) (failures []batch.Failure) {
	width := len(g.shape.Names)
	g.addColumns(t, width+1)
	flaws := g.columns[width]
	for i, packed := range g.piece.Values() {
		batch.UnpackRow(packed, g.columns, int32(i))
		if flaws.Kinds[i] != batch.Null {
			failures = append(failures, batch.Failure{Row: int32(i), Err: errors.New(strings.Clone(flaws.Texts[i]))})
		}
	}
	t.Columns = t.Columns[:width]
	return failures
}
