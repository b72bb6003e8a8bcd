package stream

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/millrace/millrace/codec"
)

// FromSlice streams the items of a slice, which must not change while a job
// runs. It resumes by index, and refuses to if the length has changed.
func FromSlice[T any](items []T, opts ...Option) Stream[T] {
	return streamOf[T](newNode("slice", opts, 0), func(s *stage) {
		push := outputMany[T](s)
		s.readSlice(len(items), func(next int) (int, bool) { return push(items[next:]) })
	})
}

// readSlice makes s the source of a slice. PushFrom is outputMany's function for the items from next on.
func (s *stage) readSlice(length int, pushFrom func(next int) (n int, wanted bool)) {
	l := s.lane
	next := 0 // up to date only while the lane attends
	s.keepWhole(func(e *codec.Encoder) {
		e.WriteUvarint(uint64(length))
		e.WriteUvarint(uint64(next))
	}, func(d *codec.Decoder) {
		was := d.ReadUvarint()
		if was != uint64(length) {
			d.Fail(fmt.Errorf("the slice had %d items and now has %d; "+
				"give the same items, or remove the checkpoint to start again", was, length))
		}
		next = int(min(d.ReadUvarint(), uint64(length)))
	})
	l.main = func() {
		for next < length {
			if !l.attend() {
				return
			}
			if l.draining() {
				break
			}
			n, wanted := pushFrom(next)
			next += n
			if !wanted {
				return
			}
		}
		s.endSource()
	}
}

// outputMany returns a source's hot loop. It pushes at least one item, and goes
// on until the lane has something to attend to.
func outputMany[T any](s *stage) func([]T) (n int, wanted bool) {
	if pushMany := s.soleOutput().pushMany; pushMany != nil {
		return pushMany.(func([]T) (int, bool))
	}
	l, push := s.lane, output[T](s)
	return func(items []T) (int, bool) { return pushUntilAsked(l, items, push) }
}

func pushUntilAsked[T any](l *lane, items []T, push func(T) bool) (n int, wanted bool) {
	for i := range items {
		if !push(items[i]) {
			return i + 1, false
		}
		if l.attention.Load() != 0 {
			return i + 1, true
		}
	}
	return len(items), true
}

// signalHold tells a source, and the goroutine that generates for it, that it may have to wait or go on.
func (s *stage) signalHold() {
	s.lane.signal(attendHold)
	for _, helper := range s.helpers {
		helper.signal(attendHold)
	}
}

// endSource waits out any hold first: an end, too, can make a stage emit.
func (s *stage) endSource() {
	if s.lane.attend() {
		s.end()
	}
}

// FromSeq streams the items of an iterator. It cannot resume.
func FromSeq[T any](seq iter.Seq[T], opts ...Option) Stream[T] {
	n := newNode("seq", opts, 0)
	n.require(seq != nil, nilFunction)
	return generator(n, func(_ context.Context, yield func(T) bool) error {
		seq(yield)
		return nil
	})
}

// FromSeq2 streams the items of an iterator, and fails with its first error.
// It cannot resume.
func FromSeq2[T any](seq iter.Seq2[T, error], opts ...Option) Stream[T] {
	n := newNode("seq", opts, 0)
	n.require(seq != nil, nilFunction)
	return generator(n, func(_ context.Context, yield func(T) bool) error {
		for item, err := range seq {
			if err != nil || !yield(item) {
				return err
			}
		}
		return nil
	})
}

// Generate streams what produce yields. Produce must return once yield returns
// false or its context ends, and must not call yield from two goroutines at
// once. It cannot resume; [From] can. With [Restart], it is called again after
// an error.
func Generate[T any](produce func(ctx context.Context, yield func(T) bool) error, opts ...Option) Stream[T] {
	n := newNode("generate", opts, optRestart)
	n.require(produce != nil, nilFunction)
	return generator(n, produce)
}

// Ticker streams the time at every interval, without end. Ticks that come
// while the stream is busy are skipped. It cannot resume.
func Ticker(interval time.Duration, opts ...Option) Stream[time.Time] {
	n := newNode("ticker", opts, 0)
	n.refuse(positive("Ticker", interval))
	return streamOf[time.Time](n, func(s *stage) {
		s.refuseCheckpoints()
		push := output[time.Time](s)
		s.lane.main = func() {
			ticker := time.NewTicker(interval)
			defer ticker.Stop()
			receive(s, ticker.C, push)
		}
	})
}

func (s *stage) refuseCheckpoints() {
	if s.run.durable() {
		s.refuse(ErrCannotRewind)
	}
}

func generator[T any](n *node, produce func(context.Context, func(T) bool) error) Stream[T] {
	return streamOf[T](n, func(s *stage) {
		s.refuseCheckpoints()
		push, feeder := output[T](s), s.newHelper()
		// Whether there are barriers is known only when every stage is built.
		s.open = func(Resume) error {
			if !s.run.hasBarriers() {
				s.lane.main = func() {
					if generate(s, s.lane, produce, push) {
						s.endSource()
					}
				}
				return nil
			}
			// A generator that blocks would hold barriers up, so it gets a goroutine of its own.
			p := newPipe(slotType[T](), pipeSize, s.newMeter(feeder), s.lane, &s.stopped)
			feeder.main = func() {
				if generate(s, feeder, produce, pipePusher[T](p)) {
					p.markEnd()
				}
			}
			s.pump(p, newSlots[T](pipeSize), push)
			return nil
		}
	})
}

// generate runs produce on l, and reports whether it reached the end of input.
func generate[T any](s *stage, l *lane, produce func(context.Context, func(T) bool) error, push func(T) bool) bool {
	wanted, more, yielded := l.attend(), !l.draining(), false
	yield := func(item T) bool {
		if !wanted || !more {
			return false
		}
		wanted = push(item)
		if wanted && l.attention.Load() != 0 {
			wanted, more = l.respond(true), !l.draining()
		}
		l.current, yielded = s.id, true
		return wanted && more
	}
	for failures := 1; wanted && more; failures++ {
		l.current, yielded = s.id, false
		err := produce(s.intake, yield)
		if yielded {
			failures = 1
		}
		if err == nil || l.draining() && errors.Is(err, context.Canceled) {
			break
		}
		if _, allowed := s.restart.Next(failures, err, 0); !allowed {
			return wanted && s.keepFailure(err) || s.fail(err) // one that is caught follows the items, as an end
		}
		again := s.backOff(s.intake, s.restart, failures, err)
		if !again {
			return wanted && l.draining() // otherwise the stage is stopped or the run has failed
		}
	}
	return wanted
}
