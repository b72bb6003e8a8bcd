package pipeline

import (
	"sync"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/format"
	"github.com/millrace/millrace/internal/data/op"
)

// trunk is the lane of the stages that all outputs share.
const trunk = 0

// batchBytes is when a stage that makes many rows at once hands a batch on.
const batchBytes = 256 << 10

// A Batch is a piece of the input on its way to the outputs. One goroutine has it
// at a time. Batches reach the sink set in the order of the input, and it releases them.
type Batch struct {
	chunk *format.Chunk // until it is parsed
	lanes []Lane
	// bad has the bad rows that have reached the end of their lane.
	bad []BadRow

	read        int64
	passed      counts
	done, total int64  // progress through the input
	key         string // the idempotency key of the one row that a call stage gets
	stop        bool   // a limit needs no more input

	// holds lists the call stages' queues in which the batch has an entry.
	holds []chan struct{}

	// For a batch of the [flushSource]: whether no stage so far has rows left, and whom to tell.
	last    bool
	arrived chan<- bool
}

// A Lane is the part of a batch that is bound for one output, or for all. It holds
// packed rows, partial sums, or at its end encoded rows.
type Lane struct {
	Data   []byte
	shapes []*batch.Shape
	rows   int64
	// bad has the bad rows among packed ones, where a limit can still cut them off.
	bad []BadRow
	// Columns are those of encoded rows.
	Columns []string
}

// A BadRow is a row that could not be read, computed or written, with where it came from and why.
type BadRow struct {
	Row           batch.Value // an object, or the text that could not be parsed
	File          string
	Line          int64
	Stage, Reason string

	meter  *meter // the stage's, or nil for the source
	offset int    // in the lane's data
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
	_ = b.lane(trunk).pack(r) // it has an error only to be an op.Emit
}

// AddBad is Add for a record that is no row.
func (b *Batch) AddBad(bad BadRow) {
	b.read++
	b.lane(trunk).keepBad(bad)
}

func (b *Batch) release() {
	for i := range b.lanes {
		b.lanes[i].reset()
	}
	for _, queue := range b.holds {
		<-queue
	}
	*b = Batch{lanes: b.lanes, passed: b.passed[:0]}
	batches.Put(b)
}

// lane returns a lane, which is valid until the next call.
func (b *Batch) lane(i int) *Lane {
	for len(b.lanes) <= i {
		b.lanes = append(b.lanes, Lane{})
	}
	return &b.lanes[i]
}

func (l *Lane) reset() { *l = Lane{Data: l.Data[:0], shapes: l.shapes[:0]} }

func (l *Lane) pack(r *batch.Row) error {
	n := len(l.shapes)
	if n == 0 || l.shapes[n-1] != r.Shape {
		l.shapes = append(l.shapes, r.Shape)
	}
	l.Data = batch.PackRow(l.Data, len(l.shapes)-1, r)
	l.rows++
	return nil
}

func (l *Lane) keepBad(bad BadRow) {
	bad.offset = len(l.Data)
	l.bad = append(l.bad, bad)
}

// unpack passes on the rows and the bad rows in their order. It reads each row into r.
func (l *Lane) unpack(r *batch.Row, next op.Emit, onBad func(BadRow)) error {
	bad := l.bad
	rest := l.Data
	for {
		for len(bad) > 0 && bad[0].offset <= len(l.Data)-len(rest) {
			onBad(bad[0])
			bad = bad[1:]
		}
		if len(rest) == 0 {
			return nil
		}
		rest = batch.UnpackRow(rest, l.shapes, r)
		if err := next(r); err != nil {
			return err
		}
	}
}

// decode parses the batch's chunk, if it has one, and otherwise unpacks a lane.
func (b *Batch) decode(d *format.Decoder, from int, r *batch.Row, next op.Emit, onBad func(BadRow)) error {
	if b.chunk == nil {
		return b.lane(from).unpack(r, next, onBad)
	}
	err := d.Decode(b.chunk, next, func(bad format.BadRecord) error {
		text := batch.OfText(bad.Text).Clone()
		onBad(BadRow{Row: text, File: bad.File, Line: bad.Line, Stage: "read", Reason: bad.Reason})
		return nil
	})
	b.chunk.Release()
	b.chunk, b.read = nil, d.Records()
	return err
}
