package table

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/millrace/millrace/codec"
	"github.com/millrace/millrace/internal/row"
	"github.com/millrace/millrace/internal/rowfile"
	"github.com/millrace/millrace/policy"
	"github.com/millrace/millrace/stream"
)

// A segment is stages that call each other directly. Only the first may keep state.
type segment struct {
	job      *job
	steps    []step
	from, to int // lanes
	// At most one of these is set. With none, rows are packed for the next segment.
	sums *step  // an aggregate, for which the rows are summed batch by batch
	end  *route // an output, for which they are encoded
	fork bool   // several outputs, which each unpack them
}

// A worker is a segment bound to one goroutine.
type worker struct {
	*segment
	ctx     context.Context
	batch   *batch
	first   emit
	out     lane
	finish  func() // completes out
	decoder rowfile.Decoder
	scratch row.Row
	// spill, if set, hands on a full lane in a batch of its own.
	spill func() error
}

func (s *segment) newWorker() *worker {
	w := &worker{segment: s, finish: func() {}}
	next := w.tail()
	if len(s.steps) > 0 && keepsState(s.steps[0].stage) && s.sums == nil {
		write := next
		next = func(r *row.Row) error {
			if err := write(r); err != nil || len(w.out.data) < batchBytes {
				return err
			}
			return w.spill()
		}
	}
	for i := len(s.steps) - 1; i >= 0; i-- {
		next = s.steps[i].bind(w.outlet(s.steps[i], next))
	}
	w.first = next
	return w
}

func keepsState(s stage) bool {
	_, ok := s.(stateful)
	return ok
}

func (w *worker) tail() emit {
	switch {
	case w.sums != nil:
		partial := w.sums.stage.(*aggregate).newPartial(w.outlet(*w.sums, nil))
		w.finish = func() { w.out.data = partial.drain(w.out.data) }
		return partial.add
	case w.end != nil:
		return w.encode()
	}
	return w.out.pack
}

func (w *worker) encode() emit {
	var e encoder
	reject := w.outlet(step{name: "write"}, nil).reject
	w.finish = func() { w.out.columns = w.end.columns() }
	return func(r *row.Row) (err error) {
		if e == nil { // the columns may be those of the first row
			e = w.end.sink.encoder(w.job, w.end.columns())
		}
		if w.out.data, err = e.Append(w.out.data, r); err != nil {
			return reject(r, err)
		}
		w.out.rows++
		return nil
	}
}

func (w *worker) outlet(s step, next emit) outlet {
	return outlet{next: next, worker: w, reject: func(r *row.Row, err error) error {
		if _, ok := errors.AsType[*row.Mistake](err); ok {
			return policy.Permanent(fmt.Errorf("%s: %w", s.place(), err))
		}
		object := row.Value{S: row.View(r.AppendJSON(nil)), Kind: row.Nested}
		w.out.keepBad(badRow{row: object, file: r.Shape.File, line: r.Line, stage: s.name, reason: r.Explain(err)})
		return nil
	}}
}

// errEnough is how a limit stops the rest of a batch.
var errEnough = errors.New("the limit is reached")

// process takes a batch through the segment.
func (w *worker) process(ctx context.Context, b *batch) (err error) {
	w.ctx, w.batch = ctx, b
	if sums, ok := w.head().(*aggregate); ok {
		for _, bad := range b.lane(w.from).bad {
			w.out.keepBad(bad)
		}
		sums.merge(b.lane(w.from).data)
	} else if l, ok := w.head().(*limit); ok && l.left == 0 {
		err = errEnough // bad rows past a limit do not count either
	} else {
		err = b.decode(&w.decoder, w.from, &w.scratch, w.first, w.out.keepBad)
	}
	w.deliver(b)
	return err
}

func (w *worker) head() stage {
	if len(w.steps) == 0 {
		return nil
	}
	return w.steps[0].stage
}

// deliver swaps what the worker has made into b.
func (w *worker) deliver(b *batch) {
	w.finish()
	if w.end != nil || w.fork {
		b.bad, w.out.bad = append(b.bad, w.out.bad...), nil
	}
	to := b.lane(w.to)
	*to, w.out = w.out, *to
	w.out.reset()
}

// parallel adds a segment without state to a stream.
func (s *segment) parallel(in stream.Stream[*batch], workers int) stream.Stream[*batch] {
	idle := make(chan *worker, workers)
	return stream.Map(in, func(ctx context.Context, b *batch) (*batch, error) {
		var w *worker
		select {
		case w = <-idle:
		default:
			w = s.newWorker()
		}
		err := w.process(ctx, b)
		idle <- w
		return b, err
	}, stream.Workers(workers))
}

// sequential adds a segment that starts with a stateful stage.
func (s *segment) sequential(in stream.Stream[*batch]) stream.Stream[*batch] {
	head := s.steps[0]
	out := stream.Apply(in, func(_ context.Context, resume stream.Resume) (stream.Operator[*batch, *batch], error) {
		op := &operator{worker: s.newWorker(), state: head.stage.(stateful)}
		op.spill = op.handOn
		if sorter, ok := op.state.(*sorter); ok {
			sorter.start(resume)
		}
		return op, nil
	}, stream.Name(s.job.nameFor(head.name)))
	if _, ok := head.stage.(*limit); ok && s.to == trunk {
		return out.TakeWhile(func(b *batch) bool { return !b.stop }, stream.Name(s.job.nameFor("stop")))
	}
	return out
}

// An operator runs a sequential segment.
type operator struct {
	*worker
	state stateful
	emit  func(*batch) error
}

func (o *operator) Process(ctx context.Context, b *batch, emit func(*batch) error) error {
	o.emit = emit
	err := o.process(ctx, b)
	enough := errors.Is(err, errEnough)
	if err != nil && !enough {
		return err
	}
	if err := emit(b); err != nil || !enough || o.to != trunk {
		return err
	}
	return emit(&batch{stop: true})
}

func (o *operator) Flush(ctx context.Context, emit func(*batch) error) error {
	o.ctx, o.emit = ctx, emit
	if err := o.state.flush(); err != nil {
		return err
	}
	return o.handOn()
}

func (o *operator) handOn() error {
	b := newBatch()
	o.deliver(b)
	return o.emit(b)
}

func (o *operator) Save(full bool) ([]byte, error) {
	e := newState(o.steps[0].checksum)
	err := o.state.save(e, full)
	return e.Bytes(), errors.Join(err, e.Err())
}

func (o *operator) Restore(saved []byte) error {
	d, err := openState(saved, o.steps[0].checksum, "the "+o.steps[0].name+" stage")
	if err != nil {
		return err
	}
	if err := o.state.restore(d); err != nil {
		return err
	}
	return d.Finish()
}

func (o *operator) Close() error {
	if closer, ok := o.state.(io.Closer); ok {
		return closer.Close()
	}
	return nil
}

const stateVersion = 1

func newState(checksum uint32) *codec.Encoder {
	e := codec.NewEncoder(codec.Borsh, nil)
	e.WriteUint8(stateVersion)
	e.WriteUint32(checksum)
	return e
}

// openState refuses state of another version, or that was made from something other than what.
func openState(saved []byte, checksum uint32, what string) (*codec.Decoder, error) {
	d := codec.NewDecoder(codec.Borsh, saved)
	if version := d.ReadUint8(); version != stateVersion {
		return nil, fmt.Errorf("the step's checkpoint has format %d, and this version of Millrace reads %d; upgrade it, or start afresh", version, stateVersion)
	}
	if d.ReadUint32() != checksum {
		return nil, rowfile.Changed(what)
	}
	return d, nil
}
