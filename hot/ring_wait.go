package hot

import (
	"context"
	"sync/atomic"
)

// Before it parks, a side looks again a few times, for some microseconds in all.
// The gap between looks lets the other side get through a run of items without
// losing its cache line after each.
const (
	spinsBeforeParking = 8
	pausesPerSpin      = 24
)

// signal parks one goroutine. No wake-up is lost, because the waiter sets
// parked and then looks at the ring, while the other side changes the ring and
// then looks at parked: at least one sees what the other did.
type signal struct {
	parked atomic.Bool
	wake   chan struct{} // holds one token; a stale one costs a look at the ring
}

func (s *signal) notify() {
	if s.parked.Load() {
		s.unpark()
	}
}

//go:noinline
func (s *signal) unpark() {
	s.parked.Store(false)
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// await returns nil once ready is true, or the context's error.
func (s *signal) await(ctx context.Context, spins int, ready func() bool) error {
	for range spins {
		if pause(pausesPerSpin); ready() {
			return nil
		}
	}
	defer s.parked.Store(false)
	for {
		if s.parked.Store(true); ready() {
			return nil
		}
		select {
		case <-s.wake:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// PushWait adds an item, and parks while the ring is full. If it returns
// [ErrClosed] or the context's error, the item was not added. Like all the Wait
// methods, it looks at ctx only when it has to wait.
func (r *Ring[T]) PushWait(ctx context.Context, item T) error {
	if p := &r.producer; p.next == p.limit {
		r.linger(p)
	}
	for !r.Push(item) {
		if err := r.awaitRoom(ctx); err != nil {
			return err
		}
	}
	return nil
}

// PopWait removes the oldest item, and parks while the ring is empty. It returns
// [ErrClosed] once the ring is both closed and empty, or the context's error.
func (r *Ring[T]) PopWait(ctx context.Context) (T, error) {
	if c := &r.consumer; c.next == c.limit {
		r.linger(c)
	}
	for {
		item, ok := r.Pop()
		if ok {
			return item, nil
		}
		if err := r.awaitItem(ctx); err != nil {
			return item, err
		}
	}
}

// PushBatchWait adds all of items, and parks while the ring is full. It returns
// how many it added, which is fewer only with an error as from PushWait.
func (r *Ring[T]) PushBatchWait(ctx context.Context, items []T) (int, error) {
	n := r.PushBatch(items)
	for n < len(items) {
		if err := r.awaitRoom(ctx); err != nil {
			return n, err
		}
		n += r.PushBatch(items[n:])
	}
	return n, nil
}

// PopBatchWait is PopBatch that parks until there is at least one item, unless
// buf is empty. It returns either items or an error as from PopWait.
func (r *Ring[T]) PopBatchWait(ctx context.Context, buf []T) (int, error) {
	for {
		if n := r.PopBatch(buf); n > 0 || len(buf) == 0 {
			return n, nil
		}
		if err := r.awaitItem(ctx); err != nil {
			return 0, err
		}
	}
}

func (r *Ring[T]) awaitRoom(ctx context.Context) error {
	if guarded {
		defer r.producer.enter("push to").leave()
	}
	full := r.producer.next - r.size
	err := r.room.await(ctx, r.spins, func() bool { return r.head.Load() != full || r.Closed() })
	if r.Closed() {
		return ErrClosed
	}
	return err
}

func (r *Ring[T]) awaitItem(ctx context.Context) error {
	if guarded {
		defer r.consumer.enter("pop from").leave()
	}
	empty := r.consumer.next
	err := r.item.await(ctx, r.spins, func() bool { return r.tail.Load() != empty || r.Closed() })
	if r.Closed() && r.tail.Load() == empty { // in this order: the last push precedes Close
		return ErrClosed
	}
	return err
}

// linger pauses a side that is about to look at the other's position, if its
// last look gained little. On the other's heels, it would take a cache line
// from it for every few items.
func (r *Ring[T]) linger(s *side) {
	if s.limit-s.lingered < r.size/8 && r.spins > 0 {
		pause(pausesPerSpin)
	}
	s.lingered = s.limit
}
