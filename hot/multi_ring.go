package hot

import (
	"context"
	"math"
	"runtime"
	"sync/atomic"
)

// noMoreClaims is the claim of a closed ring, which no tail ever reaches.
const noMoreClaims = math.MaxUint64

// MultiRing is a bounded queue from any number of producers to one consumer, with
// the methods of a [Ring]. Each producer's items arrive in its order, and an item
// can be popped as soon as its push has returned.
//
// Producers take turns, for as long as it takes to copy their items in. If one is
// descheduled in its turn, the others yield their processors until it is back, so
// a push never fails for that reason. The consumer is not held up.
type MultiRing[T any] struct {
	ring *Ring[T]
	// waiting holds a token while a producer waits for room. The others queue
	// behind it, since the ring's signal parks one goroutine.
	waiting chan struct{}

	// A producer begins its turn by moving claimed ahead of the ring's tail, and
	// ends it by moving the tail up, so one store both publishes and unlocks.
	_       linePad
	claimed atomic.Uint64
	limit   atomic.Uint64 // how far the tail may go, by a head that some producer saw
	_       linePad
}

// NewQueue returns a ring for many producers that holds exactly size items. It
// panics if size is not positive.
func NewQueue[T any](size int) *MultiRing[T] {
	return &MultiRing[T]{ring: NewRing[T](size), waiting: make(chan struct{}, 1)}
}

// Push adds an item, and reports false if the ring is full or closed.
func (m *MultiRing[T]) Push(item T) bool {
	r := m.ring
	tail := r.tail.Load()
	if tail >= m.limit.Load() || !m.claimed.CompareAndSwap(tail, tail+1) {
		var n int
		if tail, n = m.claim(1); n == 0 {
			return false
		}
	}
	r.slots[tail&uint64(len(r.slots)-1)] = item
	r.tail.Store(tail + 1)
	r.item.notify()
	return true
}

// PushBatch adds as many of items as fit, with no other producer's between them,
// and returns how many. None fits in a closed ring.
func (m *MultiRing[T]) PushBatch(items []T) int {
	tail, n := m.claim(uint64(len(items)))
	if n == 0 {
		return 0
	}
	r := m.ring
	first, wrapped := r.span(tail, n)
	copy(first, items)
	copy(wrapped, items[len(first):])
	r.tail.Store(tail + uint64(n))
	r.item.notify()
	return n
}

// claim begins a turn that fills n slots from tail on, unless n is 0.
func (m *MultiRing[T]) claim(want uint64) (tail uint64, n int) {
	for attempt := 0; !m.Closed(); attempt++ {
		tail = m.ring.tail.Load()
		limit := m.limit.Load()
		if limit < tail+want {
			limit = m.ring.head.Load() + m.ring.size
			m.limit.Store(limit)
		}
		end := min(tail+want, limit)
		if end <= tail {
			break
		}
		if m.claimed.CompareAndSwap(tail, end) {
			return tail, int(end - tail)
		}
		m.giveWay(attempt)
	}
	return 0, 0
}

// giveWay lets the producer whose turn it is get through a run of items with the
// cache lines to itself. If the turn lasts, that producer may need this processor.
func (m *MultiRing[T]) giveWay(attempt int) {
	if attempt < m.ring.spins {
		pause(pausesPerSpin)
	} else {
		runtime.Gosched()
	}
}

// PushWait is [Ring.PushWait]. Producers that wait are served in no fixed order.
func (m *MultiRing[T]) PushWait(ctx context.Context, item T) error {
	for !m.Push(item) {
		if err := m.awaitRoom(ctx); err != nil {
			return err
		}
	}
	return nil
}

// PushBatchWait is [Ring.PushBatchWait]. Where it has to wait, other producers'
// items may come between its own.
func (m *MultiRing[T]) PushBatchWait(ctx context.Context, items []T) (int, error) {
	n := m.PushBatch(items)
	for n < len(items) {
		if err := m.awaitRoom(ctx); err != nil {
			return n, err
		}
		n += m.PushBatch(items[n:])
	}
	return n, nil
}

func (m *MultiRing[T]) awaitRoom(ctx context.Context) (err error) {
	select {
	case m.waiting <- struct{}{}:
		err = m.ring.room.await(ctx, m.ring.spins, func() bool { return m.Len() < m.Cap() || m.Closed() })
		<-m.waiting
	case <-ctx.Done():
		err = ctx.Err()
	}
	if m.Closed() {
		return ErrClosed
	}
	return err
}

// Pop is [Ring.Pop].
func (m *MultiRing[T]) Pop() (T, bool) { return m.ring.Pop() }

// PopBatch is [Ring.PopBatch].
func (m *MultiRing[T]) PopBatch(buf []T) int { return m.ring.PopBatch(buf) }

// PopWait is [Ring.PopWait].
func (m *MultiRing[T]) PopWait(ctx context.Context) (T, error) { return m.ring.PopWait(ctx) }

// PopBatchWait is [Ring.PopBatchWait].
func (m *MultiRing[T]) PopBatchWait(ctx context.Context, buf []T) (int, error) {
	return m.ring.PopBatchWait(ctx, buf)
}

// Len is [Ring.Len].
func (m *MultiRing[T]) Len() int { return m.ring.Len() }

// Cap returns the size that the ring was made with.
func (m *MultiRing[T]) Cap() int { return m.ring.Cap() }

// Close makes later pushes fail and ends all waits. Any goroutine may call it,
// more than once. It takes a turn as a producer does, so the consumer gets every
// item whose push succeeded before it gets [ErrClosed].
func (m *MultiRing[T]) Close() {
	for attempt := 0; !m.Closed() && !m.claimed.CompareAndSwap(m.ring.tail.Load(), noMoreClaims); attempt++ {
		m.giveWay(attempt)
	}
	m.ring.Close()
}

// Closed reports whether Close has been called. A consumer that polls has seen
// everything once a Pop fails after Closed has returned true.
func (m *MultiRing[T]) Closed() bool { return m.claimed.Load() == noMoreClaims }
