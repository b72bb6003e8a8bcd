package pipeline

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/format"
	"github.com/millrace/millrace/internal/data/op"
	"github.com/millrace/millrace/policy"
	"github.com/millrace/millrace/stream"
)

// A segment is stages that call each other directly, and one stage of the stream.
// Only the first may keep state; without state, several workers run it at once.
type segment struct {
	job      *Job
	steps    []Step
	from, to int // lanes
	// At most one of these is set. With none, rows are packed for the next segment.
	sums *Step  // an aggregate, for which the rows are summed batch by batch
	end  *route // an output, for which they are encoded
	fork bool   // several outputs, which each unpack them
}

// A worker is a segment bound to one goroutine.
type worker struct {
	*segment
	ctx     context.Context
	batch   *Batch
	first   op.Emit
	out     Lane
	finish  func()      // if set, completes out
	partial *op.Partial // for sums
	decoder format.Decoder
	scratch batch.Row
	passed  counts // since the last delivery
}

func (s *segment) newWorker() *worker {
	return &worker{segment: s, passed: s.job.metrics.newCounts()}
}

// name names the segment in the stream, and has its buffer shown on its first stage.
func (s *segment) name(kind string) stream.Option {
	name, first := s.job.nameFor(kind), s.job.metrics.source()
	switch {
	case len(s.steps) > 0 && s.steps[0].meter != nil:
		first = s.steps[0].meter
	case s.sums != nil:
		first = s.sums.meter
	case s.end != nil:
		first = s.end.meter
	}
	s.job.metrics.shownOn[name] = first
	return stream.Name(name)
}

// bindSteps returns the function that takes rows through steps and then to next.
func (w *worker) bindSteps(steps []Step, next op.Emit) op.Emit {
	for _, s := range slices.Backward(steps) {
		next = s.Stage.Bind(w.outlet(s, next))
	}
	return next
}

// bind makes the worker take rows through all steps of its segment, and blocks as far as they can go.
func (w *worker) bind() {
	tail := w.tail()
	w.first = w.bindSteps(w.steps, tail)
	if !w.job.Env.RowByRow {
		w.decoder.Take = w.bindBlocks(tail)
	}
}

func keepsState(s op.Stage) bool {
	_, ok := s.(op.Stateful)
	return ok
}

func (w *worker) tail() op.Emit {
	switch {
	case w.sums != nil:
		w.partial = w.sums.Stage.(*op.Aggregate).NewPartial(w.outlet(*w.sums, nil))
		w.finish = func() { w.out.Data = w.partial.Drain(w.out.Data) }
		return w.partial.Add
	case w.end != nil:
		return w.encode()
	}
	return w.out.pack
}

func (w *worker) encode() op.Emit {
	var e Encoder
	reject := w.outlet(Step{Name: "write", Place: "write", meter: w.end.meter}, nil).Reject
	w.finish = func() { w.out.Columns = w.end.columns() }
	return func(r *batch.Row) (err error) {
		if e == nil { // the columns may be those of the first row
			e = w.end.sink.Encoder(w.job, w.end.columns())
		}
		w.out.Data, err = e.Append(w.out.Data, r)
		if err != nil {
			return reject(r, err)
		}
		w.out.rows++
		return nil
	}
}

func (w *worker) outlet(s Step, next op.Emit) op.Outlet {
	warn := func(text string) { w.job.Say(s.Place+": "+text, true) }
	passed := new(int64)
	if s.meter != nil {
		passed = &w.passed[s.meter.index]
	}
	reject := func(r *batch.Row, err error) error {
		if _, ok := errors.AsType[*batch.Mistake](err); ok {
			return policy.Permanent(fmt.Errorf("%s: %w", s.Place, err))
		}
		object := batch.Value{S: batch.View(r.AppendJSON(nil)), Kind: batch.Nested}
		w.out.keepBad(BadRow{
			Row: object, File: r.Shape.File, Line: r.Line, Stage: s.Name, meter: s.meter, Reason: r.Explain(err),
		})
		return nil
	}
	failed := func() { s.meter.errors.Add(1) }
	return op.Outlet{Onward: next, Passed: passed, Reject: reject, Warn: warn, Failed: failed, Worker: w}
}

func (w *worker) Context() context.Context { return w.ctx }
func (w *worker) Resumed() bool            { return w.job.resume.Reopened }
func (w *worker) IdempotencyKey() string   { return w.batch.key }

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
