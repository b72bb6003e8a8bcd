package pipeline

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/millrace/millrace/codec"
	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/stream"
)

// errEnough is how a limit, or the end of the job, stops the rows that are still to come.
var errEnough = errors.New("no more rows are needed")

// sequential adds a segment that starts with a stateful stage.
func (s *segment) sequential(in stream.Stream[*Batch]) stream.Stream[*Batch] {
	head := s.steps[0]
	out := stream.Apply(in, func(_ context.Context, resume stream.Resume) (stream.Operator[*Batch, *Batch], error) {
		if sorter, ok := head.stage.(*sorter); ok {
			sorter.start(resume)
		}
		return newOperator(s), nil
	}, s.name(head.name))
	if _, ok := head.stage.(*limit); ok && s.to == trunk {
		return out.TakeWhile(func(b *Batch) bool { return !b.stop }, stream.Name(s.job.nameFor("stop")))
	}
	return out
}

// An operator runs a sequential segment.
//
// A sort or an aggregate gives all its rows after the end of input. It gives a
// few for each batch of the [epilogue], so that checkpoints go on meanwhile. A
// resume flushes it again, and passes over the rows that were given before.
type operator struct {
	*worker
	state stateful
	emit  func(*Batch) error

	advance func() (error, bool) // goes on with the flush; nil until it starts
	abandon func()
	pause   func() bool

	given, skip int64
	flushed     bool
}

func newOperator(s *segment) *operator {
	o := &operator{worker: s.newWorker(), state: s.steps[0].stage.(stateful)}
	write := o.tail()
	rest := o.outlet(s.steps[0], o.bindSteps(s.steps[1:], func(r *batch.Row) error {
		if err := write(r); err != nil || len(o.out.data) < batchBytes {
			return err
		}
		return o.handOn()
	}))
	if givesRowsAtEnd(s.steps[0]) {
		rest = o.paced(rest)
	}
	o.first = o.state.bind(rest)
	return o
}

func givesRowsAtEnd(s step) bool {
	switch s.stage.(type) {
	case *sorter, *aggregate:
		return true
	}
	return false
}

func (o *operator) paced(rest outlet) outlet {
	return outlet{worker: o.worker, warn: rest.warn, passed: new(int64), onward: func(r *batch.Row) error {
		if o.skip > 0 {
			o.skip--
			return o.ctx.Err()
		}
		if err := rest.next(r); err != nil {
			return err
		}
		if o.given++; o.given%o.job.pace == 0 && !o.pause() {
			return errEnough
		}
		return nil
	}, reject: func(r *batch.Row, err error) error {
		if o.skip > 0 {
			return nil
		}
		return rest.reject(r, err)
	}}
}

func (o *operator) Process(ctx context.Context, b *Batch, emit func(*Batch) error) error {
	o.ctx, o.emit = ctx, emit
	err := o.take(b)
	if err == nil && b.last {
		err = o.flushSome()
		b.last = o.flushed
	}
	enough := errors.Is(err, errEnough)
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
	case *aggregate:
		for _, bad := range b.lane(o.from).bad {
			o.out.keepBad(bad)
		}
		state.merge(b.lane(o.from).data)
		return nil
	case *limit:
		if state.left == 0 {
			return errEnough // bad rows past a limit do not count either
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
			if err := o.state.flush(); err != nil {
				yield(err)
			}
		})
	}
	err, more := o.advance()
	o.flushed = !more
	return err
}

func (o *operator) Flush(ctx context.Context, emit func(*Batch) error) error {
	for o.ctx, o.emit = ctx, emit; !o.flushed; {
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
	b := newBatch()
	o.deliver(b)
	return o.emit(b)
}

func (o *operator) Save(full bool) (_ []byte, err error) {
	e := newState(o.steps[0].checksum)
	e.WriteVarint(o.given)
	if e.WriteBool(o.flushed); o.keepsRows() {
		err = o.state.save(e, full)
	}
	return o.job.secrets.seal(e.Bytes()), errors.Join(err, e.Err())
}

// keepsRows reports whether the stage's own state is still needed.
func (o *operator) keepsRows() bool { return !o.flushed || !givesRowsAtEnd(o.steps[0]) }

func (o *operator) Restore(saved []byte) error {
	saved, err := o.job.secrets.open(saved)
	if err != nil {
		return err
	}
	d, err := openState(saved, o.steps[0].checksum, "the "+o.steps[0].name+" stage")
	if err != nil {
		return err
	}
	if o.given, o.flushed = d.ReadVarint(), d.ReadBool(); o.keepsRows() {
		if err := o.state.restore(d); err != nil {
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
		return nil, newerFormat(version, stateVersion)
	}
	if d.ReadUint32() != checksum {
		return nil, changed(what)
	}
	return d, nil
}

func newerFormat(stored, known uint8) error {
	return fmt.Errorf("the step's checkpoint has format %d, and this version of Millrace reads up to %d; upgrade it, or start afresh", stored, known)
}
