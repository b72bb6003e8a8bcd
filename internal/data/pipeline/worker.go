package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/op"
	"github.com/millrace/millrace/policy"
)

// handOnBytes is when a stage that makes many rows of few has them go ahead in a batch of their own.
const handOnBytes = 4 * batchBytes

// A worker is a segment bound to one goroutine.
type worker struct {
	*segment
	reader tableReader
	first  op.Emit
	passed counts        // since the last batch left
	kept   batch.Builder // for a later segment
	enough bool          // a limit has been reached

	ctx   context.Context
	batch *Batch
	yield func(*Batch) bool
}

func (s *segment) newWorker() *worker {
	w := &worker{segment: s, passed: s.job.metrics.newCounts()}
	w.first = w.bindChain(s.root)
	return w
}

func (w *worker) Context() context.Context { return w.ctx }
func (w *worker) Turn() int64              { return w.batch.turn }
func (w *worker) IsLast() bool             { return w.batch.last }
func (w *worker) NeedNoMore()              { w.enough = true }
func (w *worker) IdempotencyKey() string   { return w.batch.key }
func (w *worker) Resumed() bool            { return w.job.resume.Reopened }

func (w *worker) process(ctx context.Context, b *Batch, yield func(*Batch) bool) error {
	w.ctx, w.batch, w.yield, w.enough = ctx, b, yield, false
	if err := w.reader.read(b, w.from, w.first); err != nil {
		return err
	}
	b.passed.take(w.passed)
	if w.root.end == nil && w.root.branches == nil {
		w.moveKept(b.lane(w.root.lane))
	}
	w.noteLeft(b)
	if yield(b) && w.enough && w.stops {
		yield(&Batch{stop: true})
	}
	return nil
}

func (w *worker) moveKept(to *Lane) {
	to.rows, w.kept = w.kept, to.rows
	w.kept.Reset()
}

// handOn yields a new batch, whose lane move fills.
func (w *worker) handOn(lane int, move func(to *Lane)) error {
	ahead := NewBatch()
	w.batch.passed.take(w.passed)
	ahead.takeCounts(w.batch)
	move(ahead.lane(lane))
	if !w.yield(ahead) {
		return errUnwanted
	}
	return nil
}

func (w *worker) bindChain(c chain) (next op.Emit) {
	switch {
	case c.end != nil:
		next = w.bindOutput(c.end)
	case c.branches != nil:
		next = w.bindFork(c.branches)
	default:
		next = w.bindLane(c)
	}
	for _, s := range slices.Backward(c.steps) {
		next = w.bindStep(s, next)
	}
	return next
}

func (w *worker) bindStep(s Step, next op.Emit) op.Emit {
	o := w.outlet(s, next)
	var take op.Emit
	if stage, ok := s.Stage.(op.Blocking); ok {
		take = s.keeper.bindBlocking(w, stage, o)
	} else {
		take = s.Stage.Bind(o)
	}
	take = s.keys.Before(take, o.Warn)
	take = s.watch.Before(take, o.Warn)
	return func(t *batch.Table) error {
		if len(t.Rows) == 0 && s.keeper == nil {
			return next(t)
		}
		return s.blame(take(t))
	}
}

// blame names the step in a mistake that is its own.
func (s *Step) blame(err error) error {
	if _, ok := err.(*batch.Mistake); ok { //nolint:errorlint // that of a later step is wrapped already
		return policy.Permanent(fmt.Errorf("%s: %w", s.Place, err))
	}
	return err
}

func (w *worker) outlet(s Step, next op.Emit) op.Outlet {
	o := op.Outlet{Next: next, Stage: s.Name, Worker: w, Warn: func(text string) { w.job.Say(s.Place+": "+text, true) }}
	o.NameAtSource = s.nameAtSource
	if s.meter != nil {
		o.Meter, o.Failed = s.meter.index, func() { s.meter.errors.Add(1) }
	}
	if s.meter != nil && !s.IsPart {
		o.Next = func(t *batch.Table) error {
			w.passed[s.meter.index] += int64(len(t.Rows))
			return next(t)
		}
	}
	return o
}

func (w *worker) bindOutput(r *route) op.Emit {
	step := Step{Name: "write", Place: "write", meter: r.meter}
	o := w.outlet(step, nil)
	var encoder Encoder
	return func(t *batch.Table) error {
		l := w.batch.lane(r.lane)
		l.Columns = r.columns()
		if len(t.Rows) > 0 {
			if encoder == nil { // the columns may be those of the first row
				encoder = r.sink.Encoder(w.job, l.Columns)
			}
			var failures []batch.Failure
			l.Data, failures = encoder.Append(l.Data, t)
			if err := o.Reject(t, failures); err != nil {
				return step.blame(err)
			}
			l.encoded += int64(len(t.Rows))
		}
		w.batch.bad = append(w.batch.bad, t.Bad...)
		if !t.More || len(l.Data) < handOnBytes {
			return nil
		}
		return w.handOn(r.lane, func(to *Lane) {
			to.Data, l.Data = l.Data, to.Data
			to.Columns, to.encoded, l.encoded = l.Columns, l.encoded, 0
		})
	}
}

func (w *worker) bindLane(c chain) op.Emit {
	return func(t *batch.Table) error {
		if c.forks {
			w.batch.bad, t.Bad = append(w.batch.bad, t.Bad...), nil
		}
		w.kept.CopyTable(t)
		if !t.More || len(w.kept.Space) < batchBytes && w.kept.Len() < batchBytes/UsualRow {
			return nil
		}
		return w.handOn(c.lane, w.moveKept)
	}
}

// bindFork orders bad rows by the row that they come from and then by branch, wherever a batch may end.
func (w *worker) bindFork(chains []chain) op.Emit {
	var branches []op.Emit
	for _, c := range chains {
		branches = append(branches, w.bindChain(c))
	}
	return func(t *batch.Table) error {
		b, first := w.batch, len(w.batch.bad)
		for _, bad := range t.Bad {
			bad.Rank = bad.At
			b.bad = append(b.bad, bad)
		}
		t.Bad, t.Ranks = nil, nil
		for _, branch := range branches {
			start := len(b.bad)
			if err := branch(t.Copy()); err != nil {
				return err
			}
			for i := start + 1; i < len(b.bad); i++ { // a stage that holds rows back gives them ranks of its own
				b.bad[i].Rank = max(b.bad[i].Rank, b.bad[i-1].Rank)
			}
		}
		slices.SortStableFunc(b.bad[first:], func(x, y batch.BadRow) int { return cmp.Compare(x.Rank, y.Rank) })
		return nil
	}
}
