package op

import (
	"encoding/binary"
	"errors"
	"math"
	"strings"

	"github.com/millrace/millrace/codec"
	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/spill"
)

// A rowLog keeps whole rows in their order, for a stage that adds to them once it has seen all.
type rowLog struct {
	shapes shapeList
	// log has blocks of rows, each after its length. So a block is added and read in turn, and its rows on any core.
	log   *spill.Log
	count int64

	blocks spill.Cursor
	block  string // what is left of the present one
	next   int64  // the number of its first row
}

func (l *rowLog) save(e *codec.Encoder) error {
	l.shapes.save(e)
	e.WriteVarint(l.count)
	return l.log.Save(e)
}

func (l *rowLog) restore(store *spill.Store, d *codec.Decoder) {
	l.shapes.restore(d)
	l.count, l.log = d.ReadVarint(), store.RestoreLog(d)
}

// A rowLogger packs rows on one goroutine.
type rowLogger struct {
	to     *rowLog
	packer *packer
	block  []byte
	count  int
}

func (l *rowLog) newLogger() *rowLogger { return &rowLogger{to: l, packer: l.shapes.newPacker()} }

func (l *rowLogger) pack(t *batch.Table) {
	l.block, l.count = l.block[:0], len(t.Rows)
	for _, packed := range l.packer.rows(t) {
		l.block = append(binary.AppendUvarint(l.block, uint64(len(packed))), packed...)
	}
}

// flush must be called in turn.
func (l *rowLogger) flush() error {
	if len(l.block) == 0 {
		return nil
	}
	l.to.count += int64(l.count)
	return l.to.log.Add("", batch.View(l.block))
}

// skipTo returns the row that has a number, which is not less than the last time. It is valid until the next call.
func (l *rowLog) skipTo(number int64) (packed string, _ error) {
	if l.blocks == nil {
		l.blocks = l.log.Cursor()
	}
	for ; ; l.next++ {
		if l.block == "" {
			var ok bool
			if _, l.block, ok = l.blocks.Next(); !ok {
				return "", errors.Join(errors.New("the rows that the stage has kept are not whole"), l.blocks.Err())
			}
		}
		size, rest := batch.Uvarint(l.block)
		if l.next == number {
			return rest[:size], nil
		}
		l.block = rest[size:]
	}
}

// noRow is the number of a result that belongs to no row of the log. It comes last.
const noRow = math.MaxInt64 >> (63 - 8*numberSize)

// An annexGiver gives each result as columns that are added to a row of a log. A result is the number of
// that row, the packed cells, and perhaps one more cell that says why it is a bad row.
type annexGiver struct {
	Outlet
	log     *rowLog
	results *spill.Sorter
	width   int
	// attach puts the added columns into a table, and passes it on.
	attach func(t *batch.Table, added []*batch.Cells) error
	// invent, if set, adds the row for a result that has none. It returns the rest of the cells.
	invent func(cells string, into *batch.Builder) string

	piece       spill.Piece
	rows, cells []string
	space       batch.Space
	unpacker    *unpacker
	builder     batch.Builder
	scratch     batch.Scratch
	added       []*batch.Cells
}

func (g *annexGiver) Take(most int) (int, error) {
	if g.log.count > 0 { // rows may be far longer than results
		most = min(most, int(2*tableBytes*g.log.count/g.log.log.Size()+1))
	}
	err := g.results.Take(&g.piece, most)
	g.rows, g.cells, g.space = g.rows[:0], g.cells[:0], g.space[:0]
	last, row := int64(-1), ""
	for _, result := range g.piece.Values() {
		number, cells := batch.Uvarint(result)
		switch {
		case number == noRow:
			row = ""
		case int64(number) != last && err == nil:
			row, err = g.log.skipTo(int64(number))
			row, last = g.space.Keep(row), int64(number)
		}
		g.rows, g.cells = append(g.rows, row), append(g.cells, cells)
	}
	return len(g.rows), err
}

func (g *annexGiver) Give() error {
	g.builder.Reset()
	if g.unpacker == nil {
		g.unpacker = g.log.shapes.newUnpacker()
	}
	for n, row := range g.rows {
		if row == "" {
			g.cells[n] = g.invent(g.cells[n], &g.builder)
		} else {
			g.unpacker.unpack(row, &g.builder)
		}
	}
	cells := g.cells
	return g.builder.Each(&g.scratch, false, func(t *batch.Table) error {
		g.added = g.added[:0]
		for range g.width + 1 {
			g.added = append(g.added, t.NewCells())
		}
		var failures []batch.Failure
		for i, flaws := int32(0), g.added[g.width]; int(i) < t.Len(); i++ {
			if batch.UnpackRow(cells[i], g.added, i); flaws.Kinds[i] != batch.Null {
				failures = append(failures, batch.Failure{Row: i, Err: errors.New(strings.Clone(flaws.Texts[i]))})
			}
		}
		cells = cells[t.Len():]
		if err := g.Reject(t, failures); err != nil {
			return err
		}
		return g.attach(t, g.added[:g.width])
	})
}
