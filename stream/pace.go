package stream

import (
	"time"

	"github.com/millrace/millrace/policy"
)

// RateLimit holds the items to the rate of a limiter, which stages and jobs may
// share. An item that comes too soon waits with [Block], and is dropped with
// [DropNewest].
func (s Stream[T]) RateLimit(limiter *policy.Limiter, overflow Overflow, opts ...Option) Stream[T] {
	n := newNode("ratelimit", opts, 0, s.node)
	n.require(limiter != nil, "its limiter is nil; make one with policy.NewLimiter")
	n.require(overflow == Block || overflow == DropNewest,
		"RateLimit takes Block or DropNewest; to drop the oldest items, put a Buffer before it")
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
		passedAt := new(int64)
		s.keepValue(passedAt)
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
		var latest T
		emit := output[T](s)
		waiting := s.debounce(quiet, &latest, func() bool {
			var item T
			item, latest = latest, item
			return emit(item)
		})
		acceptWithTimer(s, func(m *meter) func(T) bool {
			return func(item T) bool {
				m.count()
				if *waiting {
					s.dropped.Add(1)
				}
				latest, *waiting, s.alarm = item, true, time.Now().Add(quiet)
				return true
			}
		})
	})
}

// debounce makes s save the item that latest points to, and emit it at the
// alarm or the end. It returns the flag that says whether there is an item.
func (s *stage) debounce(quiet time.Duration, latest any, emitLatest func() bool) (waiting *bool) {
	waiting = new(bool)
	s.keepOptional(latest, waiting)
	s.onAlarm = func() bool {
		due := *waiting
		*waiting, s.alarm = false, time.Time{}
		return !due || emitLatest()
	}
	s.flush = func() { s.onAlarm() }
	s.release = s.flush
	s.holding = func() bool { return *waiting }
	s.restored = func() { s.alarm = time.Now().Add(quiet) }
	return waiting
}
