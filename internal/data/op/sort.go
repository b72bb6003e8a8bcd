package op

import (
	"context"

	"github.com/millrace/millrace/codec"
	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/spill"
)

// A Sort orders rows stably, with nulls last.
type Sort struct {
	Order
	// Memory is its own limit in bytes, or 0.
	Memory int

	keep    int // how many of its rows a limit lets through, or 0
	gates   Gates
	records *spill.Sorter
	shapes  shapeList
}

// Plan implements [Stage].
func (s *Sort) Plan(p *Planner, in *batch.Shape) (*batch.Shape, error) { return in, s.plan(p, in) }

// Bind implements [Stage].
func (s *Sort) Bind(o Outlet) Emit {
	x := s.newSorting(o)
	return func(t *batch.Table) error {
		if err := x.pack(t); err != nil {
			return err
		}
		err := s.gates.InTurn(o.Worker, t.More, func() error { return s.records.Add(o.Worker.Context(), x.records) })
		if err != nil {
			return err
		}
		t.Rows = nil
		return o.Next(t)
	}
}

// A sorting makes records of tables on one goroutine.
type sorting struct {
	Outlet
	sort    *Sort
	orderer *orderer
	packer  *packer
	records []byte
}

func (s *Sort) newSorting(o Outlet) *sorting {
	return &sorting{Outlet: o, sort: s, orderer: s.newOrderer(), packer: s.shapes.newPacker()}
}

func (x *sorting) pack(t *batch.Table) error {
	if err := x.orderer.readFor(t, &x.Outlet); err != nil {
		return err
	}
	t.Rows = x.orderer.before(t, x.sort.records.Bound())
	x.records = x.packer.appendRecords(x.records[:0], t, x.orderer.keys)
	return nil
}

// MostMemory implements [Budgeted].
func (s *Sort) MostMemory() int { return s.Memory }

// Start implements [Stateful].
func (s *Sort) Start(store *spill.Store) { s.records = spill.NewSorter(store, store.Budget, s.keep) }

// Save implements [Stateful].
func (s *Sort) Save(e *codec.Encoder) error {
	s.shapes.save(e)
	return s.records.Save(e)
}

// Restore implements [Stateful].
func (s *Sort) Restore(d *codec.Decoder) error {
	s.shapes.restore(d)
	return s.records.Restore(d)
}

// Free implements [Stateful].
func (s *Sort) Free() { s.records.Free() }

// Finish implements [Blocking].
func (s *Sort) Finish(context.Context) error {
	s.records.Finish()
	return nil
}

// NewGiver implements [Blocking].
func (s *Sort) NewGiver(o Outlet) Giver {
	return &sortGiver{next: o.Next, records: s.records, unpack: s.shapes.newUnpacker().unpack}
}

type sortGiver struct {
	next    Emit
	records *spill.Sorter
	piece   spill.Piece
	unpack  func(packed string, into *batch.Builder)
	rows    batch.Builder
	scratch batch.Scratch
}

func (g *sortGiver) Take(most int) (int, error) {
	err := g.records.Take(&g.piece, most)
	return g.piece.Len(), err
}

func (g *sortGiver) Give() error {
	if err := g.unpackPiece(); err != nil {
		return err
	}
	return g.rows.Each(&g.scratch, false, g.next)
}

func (g *sortGiver) unpackPiece() (err error) {
	defer spill.CatchOverrun(&err)
	g.rows.Reset()
	for _, packed := range g.piece.Values() {
		g.unpack(packed, &g.rows)
	}
	return nil
}
