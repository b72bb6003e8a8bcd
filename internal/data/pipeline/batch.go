package pipeline

import (
	"encoding/binary"
	"sync"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/format"
)

// trunk is the lane of the stages that all outputs share.
const trunk = 0

// batchBytes is when a stage that makes many rows at once hands a batch on.
const batchBytes = 256 << 10

// A Batch is a piece of the input on its way to the outputs.
type Batch struct {
	chunk *format.Chunk // until it is parsed
	lanes []lane
	// bad has the bad rows that have reached the end of their lane.
	bad []badRow

	read        int64
	passed      counts
	done, total int64  // progress through the input
	key         string // the idempotency key of the one row that a call stage gets
	stop        bool   // a limit needs no more input

	// holds lists the call stages' queues in which the batch has an entry.
	holds []chan struct{}

	// For a batch of the [epilogue]: whether no stage so far has rows left, and whom to tell.
	last    bool
	arrived chan<- bool
}

// A lane holds packed rows, partial sums, or at its end encoded rows.
type lane struct {
	data   []byte
	shapes []*batch.Shape
	rows   int64
	// bad has the bad rows among packed ones, where a limit can still cut them off.
	bad []badRow
	// columns are those of encoded rows.
	columns []string
}

type badRow struct {
	row           batch.Value // an object, or the text that could not be parsed
	file          string
	line          int64
	stage, reason string
	meter         *meter // the stage's, or nil for the source
	offset        int    // in the lane's data
}

var batches = sync.Pool{New: func() any { return new(Batch) }}

func newBatch() *Batch { return batches.Get().(*Batch) }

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
func (b *Batch) lane(i int) *lane {
	for len(b.lanes) <= i {
		b.lanes = append(b.lanes, lane{})
	}
	return &b.lanes[i]
}

func (l *lane) reset() { *l = lane{data: l.data[:0], shapes: l.shapes[:0]} }

func (l *lane) pack(r *batch.Row) error {
	if n := len(l.shapes); n == 0 || l.shapes[n-1] != r.Shape {
		l.shapes = append(l.shapes, r.Shape)
	}
	l.data = packRow(l.data, len(l.shapes)-1, r)
	l.rows++
	return nil
}

func (l *lane) keepBad(bad badRow) {
	bad.offset = len(l.data)
	l.bad = append(l.bad, bad)
}

// unpack passes on the rows and the bad rows in their order. It reads each row into r.
func (l *lane) unpack(r *batch.Row, next emit, onBad func(badRow)) error {
	bad := l.bad
	for rest := l.data; ; {
		for len(bad) > 0 && bad[0].offset <= len(l.data)-len(rest) {
			onBad(bad[0])
			bad = bad[1:]
		}
		if len(rest) == 0 {
			return nil
		}
		rest = unpackRow(rest, l.shapes, r)
		if err := next(r); err != nil {
			return err
		}
	}
}

func packRow(dst []byte, shape int, r *batch.Row) []byte {
	dst = binary.AppendUvarint(dst, uint64(shape))
	return batch.PackAll(binary.AppendUvarint(dst, uint64(r.Line)), r.Values)
}

func unpackRow(data []byte, shapes []*batch.Shape, r *batch.Row) (rest []byte) {
	shape, n := binary.Uvarint(data)
	line, m := binary.Uvarint(data[n:])
	r.Shape, r.Line, r.Values = shapes[shape], int64(line), r.Values[:0]
	packed := batch.View(data[n+m:])
	for range r.Shape.Names {
		var v batch.Value
		v, packed = batch.Unpack(packed)
		r.Values = append(r.Values, v)
	}
	return data[len(data)-len(packed):]
}

// decode parses the batch's chunk, if it has one, and otherwise unpacks a lane.
func (b *Batch) decode(d *format.Decoder, from int, r *batch.Row, next emit, onBad func(badRow)) error {
	if b.chunk == nil {
		return b.lane(from).unpack(r, next, onBad)
	}
	err := d.Decode(b.chunk, next, func(bad format.BadRecord) error {
		onBad(badRow{row: batch.OfText(bad.Text).Clone(), file: bad.File, line: bad.Line, stage: "read", reason: bad.Reason})
		return nil
	})
	b.chunk.Release()
	b.chunk, b.read = nil, d.Records()
	return err
}
