package stream

import (
	"context"
	"io"

	"github.com/millrace/millrace/codec"
)

// An Operator is a stage with state of its own that takes part in
// checkpoints; see [Apply]. Its methods never overlap. If it is an
// [io.Closer], it is closed when the run ends.
type Operator[A, B any] interface {
	// Process handles one item. It must return an error that emit returns.
	Process(ctx context.Context, item A, emit func(B) error) error
	// Flush emits what is left at the end of input. It is not called after a failure.
	Flush(ctx context.Context, emit func(B) error) error
	// Save returns the whole state if full is true, and otherwise what has
	// changed since the last Save or Restore: nothing, if nothing has. It is
	// called only if Resume.Durable is true.
	Save(full bool) ([]byte, error)
	// Restore is called before any item with each saved value in turn, oldest first.
	Restore(saved []byte) error
}

// Apply streams what an operator makes of the items. Start is called once for
// each run, and may make [Resume.RequestCheckpoint] known to the operator. A
// checkpoint's state comes through Restore, so Resume.Saved is nil.
//
// An operator that had finished before a crash is not started again.
func Apply[A, B any](s Stream[A], start func(context.Context, Resume) (Operator[A, B], error), opts ...Option) Stream[B] {
	n := newNode("apply", opts, 0, s.node)
	n.require(start != nil, nilFunction)
	return streamOf[B](n, func(s *stage) {
		var op Operator[A, B]
		s.open = func(resume Resume) (err error) {
			op, err = start(s.ctx, resume)
			if err != nil {
				return err
			}
			if closer, ok := op.(io.Closer); ok {
				s.close = closer.Close
			}
			return nil
		}
		s.save = func(e *codec.Encoder, full bool) {
			if op == nil { // stopped before a resume, and never started
				return
			}
			state, err := op.Save(full)
			if err != nil {
				s.run.fail(s.wrap(err))
			}
			e.WriteRaw(state)
		}
		s.restore = func(d *codec.Decoder) { d.Fail(op.Restore(d.BorrowRaw(d.Remaining()))) }
		s.holding = func() bool { return true }

		m, l, push, wanted := s.input(), s.lane, output[B](s), true
		emit := func(result B) error {
			wanted = wanted && push(result) && (l.attention.Load() == 0 || s.ctx.Err() == nil)
			l.current = s.id
			if !wanted {
				return errStopped
			}
			return nil
		}
		settle := func(err error) bool { return wanted && (err == nil || s.fail(err)) }
		s.flush = func() { settle(op.Flush(s.ctx, emit)) }
		process := func(item A) bool { return settle(op.Process(s.ctx, item, emit)) }
		sampled := timed(m, process)
		accept(s, func(item A) bool {
			if m.enter() {
				return sampled(item)
			}
			return process(item)
		})
	})
}
