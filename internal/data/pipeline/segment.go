package pipeline

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/format"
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
	batch   *Batch
	first   emit
	out     lane
	finish  func()   // if set, completes out
	partial *partial // for sums
	decoder format.Decoder
	scratch batch.Row
	passed  counts // since the last delivery
}

func (s *segment) newWorker() *worker { return &worker{segment: s, passed: s.job.board.newCounts()} }

// name names the segment in the stream, and has its buffer shown on its first stage.
func (s *segment) name(kind string) stream.Option {
	name, first := s.job.nameFor(kind), s.job.board.source()
	switch {
	case len(s.steps) > 0 && s.steps[0].meter != nil:
		first = s.steps[0].meter
	case s.sums != nil:
		first = s.sums.meter
	case s.end != nil:
		first = s.end.meter
	}
	s.job.board.shownOn[name] = first
	return stream.Name(name)
}

// bindSteps returns the function that takes rows through steps and then to next.
func (w *worker) bindSteps(steps []step, next emit) emit {
	for _, s := range slices.Backward(steps) {
		next = s.bind(w.outlet(s, next))
	}
	return next
}

// bind makes the worker take rows through all steps of its segment, and blocks as far as they can go.
func (w *worker) bind() {
	tail := w.tail()
	w.first = w.bindSteps(w.steps, tail)
	if !w.job.rowByRow {
		w.decoder.Take = w.bindBlocks(tail)
	}
}

func keepsState(s stage) bool {
	_, ok := s.(stateful)
	return ok
}

func (w *worker) tail() emit {
	switch {
	case w.sums != nil:
		w.partial = w.sums.stage.(*aggregate).newPartial(w.outlet(*w.sums, nil))
		w.finish = func() { w.out.data = w.partial.drain(w.out.data) }
		return w.partial.add
	case w.end != nil:
		return w.encode()
	}
	return w.out.pack
}

func (w *worker) encode() emit {
	var e encoder
	reject := w.outlet(step{name: "write", meter: w.end.meter}, nil).reject
	w.finish = func() { w.out.columns = w.end.columns() }
	return func(r *batch.Row) (err error) {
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
	warn := func(text string) { w.job.say(s.place()+": "+text, true) }
	passed := new(int64)
	if s.meter != nil {
		passed = &w.passed[s.meter.index]
	}
	return outlet{onward: next, passed: passed, meter: s.meter, warn: warn, worker: w, reject: func(r *batch.Row, err error) error {
		if _, ok := errors.AsType[*batch.Mistake](err); ok {
			return policy.Permanent(fmt.Errorf("%s: %w", s.place(), err))
		}
		object := batch.Value{S: batch.View(r.AppendJSON(nil)), Kind: batch.Nested}
		w.out.keepBad(badRow{row: object, file: r.Shape.File, line: r.Line, stage: s.name, meter: s.meter, reason: r.Explain(err)})
		return nil
	}}
}

// feed takes the rows of a batch through the segment.
func (w *worker) feed(b *Batch) error {
	return b.decode(&w.decoder, w.from, &w.scratch, w.first, w.out.keepBad)
}

// deliver swaps what the worker has made into b.
func (w *worker) deliver(b *Batch) {
	if w.finish != nil {
		w.finish()
	}
	if w.end != nil || w.fork {
		b.bad, w.out.bad = append(b.bad, w.out.bad...), nil
	}
	b.passed.take(w.passed)
	to := b.lane(w.to)
	*to, w.out = w.out, *to
	w.out.reset()
}

// parallel adds a segment without state to a stream.
func (s *segment) parallel(in stream.Stream[*Batch], workers int) stream.Stream[*Batch] {
	idle := make(chan *worker, workers)
	return stream.Map(in, func(ctx context.Context, b *Batch) (*Batch, error) {
		var w *worker
		select {
		case w = <-idle:
		default:
			w = s.newWorker()
			w.bind()
		}
		w.ctx, w.batch = ctx, b
		err := w.feed(b)
		w.deliver(b)
		idle <- w
		return b, err
	}, stream.Workers(workers), s.name("segment"))
}
