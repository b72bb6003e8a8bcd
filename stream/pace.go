package stream

import (
	"time"

	"github.com/millrace/millrace/fp"
	"github.com/millrace/millrace/policy"
)

// RateLimit holds the items to the rate of a limiter, which stages and jobs may
// share. An item that comes too soon waits with [Block], and is dropped with
// [DropNewest].
func (s Stream[T]) RateLimit(limiter *policy.Limiter, overflow Overflow, opts ...Option) Stream[T] {
	n := newNode("ratelimit", opts, 0, s.node)
	n.require(limiter != nil, "its limiter is nil; make one with policy.NewLimiter")
	n.require(overflow == Block || overflow == DropNewest, "RateLimit takes Block or DropNewest; to drop the oldest items, put a Buffer before it")
	return streamOf[T](n, func(s *stage) {
		m, emit := s.input(), output[T](s)
		accept(s, func(item T) bool {
			m.count()
			if limiter.Allow() {
				return emit(item)
			}
			if overflow == DropNewest {
				s.dropped.Add(1)
				return true
			}
			if err := limiter.Wait(s.ctx); err != nil {
				return s.fail(err)
			}
			return emit(item)
		})
	})
}

// Throttle passes an item on, and drops those that come within interval after it.
func (s Stream[T]) Throttle(interval time.Duration, opts ...Option) Stream[T] {
	n := newNode("throttle", opts, 0, s.node)
	n.refuse(positive("Throttle", interval))
	return streamOf[T](n, func(s *stage) {
		m, emit := s.input(), output[T](s)
		passedAt := keepValue(s, int64(0))
		accept(s, func(item T) bool {
			m.count()
			now := s.run.wall()
			if *passedAt != 0 && now-*passedAt < int64(interval) {
				s.dropped.Add(1)
				return true
			}
			*passedAt = now
			return emit(item)
		})
	})
}

// Debounce passes an item on once no other has come for the time quiet, or the
// input has ended. An item that is followed sooner is dropped. It takes [Encoding].
func (s Stream[T]) Debounce(quiet time.Duration, opts ...Option) Stream[T] {
	n := newNode("debounce", opts, optEncoding, s.node)
	n.refuse(positive("Debounce", quiet))
	n.boundary = timerBoundary
	return streamOf[T](n, func(s *stage) {
		emit, waiting := output[T](s), keepLatest[T](s)
		s.onAlarm = func() bool {
			item, ok := waiting.Get()
			*waiting, s.alarm = fp.None[T](), time.Time{}
			return !ok || emit(item)
		}
		s.flush = func() { s.onAlarm() }
		s.release, s.holding = s.flush, func() bool { return waiting.IsSome() }
		s.restored = func() { s.alarm = time.Now().Add(quiet) }
		acceptWithTimer(s, func(m *meter) func(T) bool {
			return func(item T) bool {
				if m.count(); waiting.IsSome() {
					s.dropped.Add(1)
				}
				*waiting, s.alarm = fp.Some(item), time.Now().Add(quiet)
				return true
			}
		})
	})
}
