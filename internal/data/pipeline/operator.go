package pipeline

import (
	"context"
	"errors"
	"io"
	"iter"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/op"
	"github.com/millrace/millrace/stream"
)

// sequential adds a segment that starts with a stateful stage.
func (s *segment) sequential(in stream.Stream[*Batch]) stream.Stream[*Batch] {
	head := s.steps[0]
	out := stream.Apply(in, func(_ context.Context, resume stream.Resume) (stream.Operator[*Batch, *Batch], error) {
		if sorter, ok := head.Stage.(*op.Sort); ok {
			sorter.Start(s.job.workingFile(sorter, resume), s.job.Env.Secrets)
		}
		return newOperator(s), nil
	}, s.name(head.Name))
	if head.IsLimit() && s.to == trunk {
		return out.TakeWhile(func(b *Batch) bool { return !b.stop }, stream.Name(s.job.nameFor("stop")))
	}
	return out
}

// An operator runs a sequential segment.
//
// A sort or an aggregate gives all its rows after the end of input. It gives a
// few for each batch of the [flushSource], so that checkpoints go on meanwhile. A
// resume flushes it again, and passes over the rows that were given before.
type operator struct {
	*worker
	state op.Stateful
	emit  func(*Batch) error

	advance func() (error, bool) // goes on with the flush; nil until it starts
	abandon func()
	pause   func() bool

	given, skip int64
	flushed     bool
}

func newOperator(s *segment) *operator {
	o := &operator{worker: s.newWorker(), state: s.steps[0].Stage.(op.Stateful)}
	write := o.tail()
	rest := o.outlet(s.steps[0], o.bindSteps(s.steps[1:], func(r *batch.Row) error {
		if err := write(r); err != nil || len(o.out.Data) < batchBytes {
			return err
		}
		return o.handOn()
	}))
	if givesRowsAtEnd(s.steps[0]) {
		rest = o.paced(rest)
	}
	o.first = o.state.Bind(rest)
	return o
}

func givesRowsAtEnd(s Step) bool {
	_, is := s.Stage.(op.Blocking)
	return is
}

// paced passes over the rows given before a resume, and pauses the flush after each batch of the others.
func (o *operator) paced(rest op.Outlet) op.Outlet {
	onward := func(r *batch.Row) error {
		if o.skip > 0 {
			o.skip--
			return o.ctx.Err()
		}
		if err := rest.Next(r); err != nil {
			return err
		}
		o.given++
		if o.given%o.job.pace == 0 && !o.pause() {
			return op.ErrEnough
		}
		return nil
	}
	reject := func(r *batch.Row, err error) error {
		if o.skip > 0 {
			return nil
		}
		return rest.Reject(r, err)
	}
	return op.Outlet{Onward: onward, Passed: new(int64), Reject: reject, Warn: rest.Warn, Worker: o.worker}
}

func (o *operator) Process(ctx context.Context, b *Batch, emit func(*Batch) error) error {
	o.ctx, o.emit = ctx, emit
	err := o.take(b)
	if err == nil && b.last {
		err = o.flushSome()
		b.last = o.flushed
	}
	enough := errors.Is(err, op.ErrEnough)
	if err != nil && !enough {
		return err
	}
	o.deliver(b)
	if err := emit(b); err != nil || !enough || o.to != trunk {
		return err
	}
	return emit(&Batch{stop: true})
}

func (o *operator) take(b *Batch) error {
	switch state := o.state.(type) {
	case *op.Aggregate:
		for _, bad := range b.lane(o.from).bad {
			o.out.keepBad(bad)
		}
		state.Merge(b.lane(o.from).Data)
		return nil
	case *op.Limit:
		if state.Left == 0 {
			return op.ErrEnough // bad rows past a limit do not count either
		}
	}
	return o.feed(b)
}

func (o *operator) flushSome() error {
	if o.flushed {
		return nil
	}
	if o.advance == nil {
		o.skip = o.given
		o.advance, o.abandon = iter.Pull(func(yield func(error) bool) {
			o.pause = func() bool { return yield(nil) }
			if err := o.state.Flush(); err != nil {
				yield(err)
			}
		})
	}
	err, more := o.advance()
	o.flushed = !more
	return err
}

func (o *operator) Flush(ctx context.Context, emit func(*Batch) error) error {
	o.ctx, o.emit = ctx, emit
	for !o.flushed {
		if err := o.flushSome(); err != nil {
			return err
		}
		if err := o.handOn(); err != nil {
			return err
		}
	}
	return nil
}

// handOn emits what has been made so far in a batch of its own.
func (o *operator) handOn() error {
	b := NewBatch()
	o.deliver(b)
	return o.emit(b)
}

func (o *operator) Save(full bool) (_ []byte, err error) {
	e := newState(o.steps[0].Checksum)
	e.WriteVarint(o.given)
	e.WriteBool(o.flushed)
	if o.keepsRows() {
		err = o.state.Save(e, full)
	}
	return o.job.seal(sealedState, e.Bytes()), errors.Join(err, e.Err())
}

// keepsRows reports whether the stage's own state is still needed.
func (o *operator) keepsRows() bool { return !o.flushed || !givesRowsAtEnd(o.steps[0]) }

func (o *operator) Restore(saved []byte) error {
	saved, err := o.job.unseal(sealedState, saved)
	if err != nil {
		return err
	}
	d, err := openState(saved, o.steps[0].Checksum, "the "+o.steps[0].Name+" stage")
	if err != nil {
		return err
	}
	o.given, o.flushed = d.ReadVarint(), d.ReadBool()
	if o.keepsRows() {
		if err := o.state.Restore(d); err != nil {
			return err
		}
	}
	return d.Finish()
}

func (o *operator) Close() error {
	if o.abandon != nil {
		o.abandon()
	}
	if closer, ok := o.state.(io.Closer); ok {
		return closer.Close()
	}
	return nil
}
