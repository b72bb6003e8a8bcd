package pipeline

import (
	"sync"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/format"
	"github.com/millrace/millrace/internal/data/op"
)

// trunk is the lane of the stages that all outputs share.
const trunk = 0

// batchBytes is the usual size of a batch.
const batchBytes = 256 << 10

// A Batch is a piece of the input on its way to the outputs. One goroutine has it
// at a time. Batches reach the sink set in the order of the input, and it releases them.
type Batch struct {
	chunk *format.Chunk // until it is parsed
	lanes []*Lane
	// bad has the bad rows that have reached the end of their lane.
	bad []batch.BadRow

	read        int64
	passed      counts
	done, total int64 // progress through the input
	turn        int64 // its number in a segment that has state
	stop        bool  // a limit needs no more input

	// For the rows that a call stage gets: their idempotency key, and what to do for them.
	key   string
	order op.CallOrder

	// holds lists the call stages' queues in which the batch has an entry.
	holds []chan struct{}

	// For a batch after the end of input: whether no stage so far has rows left, and whom to tell.
	last    bool
	arrived chan<- bool
}

// A Lane is the part of a batch that is bound for one output, or for all.
type Lane struct {
	// Data has encoded rows, and Columns are theirs.
	Data    []byte
	Columns []string
	encoded int64

	// rows are on their way to a segment, with the bad ones that a limit can still cut off.
	rows batch.Builder
}

var batches = sync.Pool{New: func() any { return new(Batch) }}

// NewBatch returns an empty batch, for an [Input] to fill.
func NewBatch() *Batch { return batches.Get().(*Batch) }

// SetChunk gives the batch bytes to parse, and says how far into the input they end.
func (b *Batch) SetChunk(chunk *format.Chunk, done, total int64) {
	b.chunk, b.done, b.total = chunk, done, total
}

// Add copies a row into a batch that has no chunk.
func (b *Batch) Add(r *batch.Row) {
	b.read++
	b.lane(trunk).rows.Copy(r)
}

// AddPacked is Add for the packed cells of a row.
func (b *Batch) AddPacked(shape *batch.Shape, cells string) {
	b.read++
	rows := &b.lane(trunk).rows
	columns, row := rows.Next(shape, 0)
	batch.UnpackRow(rows.Space.Keep(cells), columns, row)
}

// AddBad is Add for a record that is no row.
func (b *Batch) AddBad(bad batch.BadRow) {
	b.read++
	b.lane(trunk).rows.AddBad(bad)
}

func (b *Batch) release() {
	for _, l := range b.lanes {
		l.Data, l.Columns, l.encoded = l.Data[:0], nil, 0
		l.rows.Reset()
	}
	for _, queue := range b.holds {
		<-queue
	}
	*b = Batch{lanes: b.lanes, passed: b.passed[:0]}
	batches.Put(b)
}

func (b *Batch) lane(i int) *Lane {
	for len(b.lanes) <= i {
		b.lanes = append(b.lanes, new(Lane))
	}
	return b.lanes[i]
}

// takeCounts moves those of the batch that b has been split from, so that no stage is seen to give more than it got.
func (b *Batch) takeCounts(from *Batch) {
	b.read, from.read = b.read+from.read, 0
	b.passed.take(from.passed)
}

// A tableReader makes tables of batches. It is for one goroutine.
type tableReader struct {
	decoder format.Decoder
	scratch batch.Scratch
}

// read parses the batch's chunk, if it has one, and otherwise passes on the rows of a lane.
func (r *tableReader) read(b *Batch, lane int, next op.Emit) error {
	chunk := b.chunk
	if chunk == nil {
		return b.lane(lane).rows.Each(&r.scratch, false, next)
	}
	b.chunk = nil
	defer chunk.Release()
	b.read += chunk.Dropped()
	return r.decoder.Tables(chunk, &r.scratch, func(t *batch.Table) error {
		b.read += int64(len(t.Rows) + len(t.Bad))
		return next(t)
	})
}
