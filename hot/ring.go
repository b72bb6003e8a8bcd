package hot

import (
	"math/bits"
	"reflect"
	"runtime"
	"sync/atomic"

	"github.com/millrace/millrace/internal/base/pointers"
)

// linePad keeps its neighbours on different cache lines. It is 128 bytes since
// some arm64 lines are that long, and x86 fetches its 64-byte lines in pairs.
type linePad [128]byte

// Ring is a bounded queue from one producer to one consumer. At any moment at
// most one goroutine may push and at most one may pop; a build with -race
// catches a second. Only the methods whose names end in Wait block, and they
// mix freely with the others.
//
// A push or a pop takes effect in one sequentially consistent atomic store, so
// callers may build their own wake-ups on it.
type Ring[T any] struct {
	// Both sides read these on every call, and seldom write them.
	slots      []T // a power of two long, so that a mask finds a position's slot
	size       uint64
	spins      int
	pointers   bool // without any, popped slots stay as they are and their cache lines clean
	closed     atomic.Bool
	room, item signal

	// Positions only grow. Each side works from its own copies, and looks at the
	// other's position only when they say that there is no room or no item.
	_        linePad
	tail     atomic.Uint64
	_        linePad
	producer side
	_        linePad
	head     atomic.Uint64
	_        linePad
	consumer side
	_        linePad
}

// side is what only the producer, or only the consumer, touches.
type side struct {
	guard
	next  uint64 // its position
	limit uint64 // how far it may go, by the other's position when last seen

	lingered uint64 // limit, at the look before
}

// NewRing returns a ring that holds exactly size items. It panics if size is
// not positive.
func NewRing[T any](size int) *Ring[T] {
	mustBePositive("a ring's size", size)
	r := &Ring[T]{slots: make([]T, uint(1)<<bits.Len(uint(size-1))), size: uint64(size)}
	r.pointers = pointers.In(reflect.TypeFor[T]())
	r.room.wake, r.item.wake = make(chan struct{}, 1), make(chan struct{}, 1)
	if runtime.GOMAXPROCS(0) > 1 { // or the other side cannot run meanwhile
		r.spins = spinsBeforeParking
	}
	return r
}

// Push adds an item, and reports false if the ring is full or closed.
func (r *Ring[T]) Push(item T) bool {
	p := &r.producer
	if guarded {
		defer p.enter("push to").leave()
	}
	tail := p.next
	if tail == p.limit {
		if p.limit = r.head.Load() + r.size; tail == p.limit {
			return false
		}
	}
	if r.closed.Load() {
		return false
	}
	r.slots[tail&uint64(len(r.slots)-1)] = item
	p.next = tail + 1
	r.tail.Store(tail + 1)
	r.item.notify()
	return true
}

// Pop removes the oldest item, and reports false if the ring is empty. The
// ring keeps no reference to the item.
func (r *Ring[T]) Pop() (item T, ok bool) {
	c := &r.consumer
	if guarded {
		defer c.enter("pop from").leave()
	}
	head := c.next
	if head == c.limit {
		if c.limit = r.tail.Load(); head == c.limit {
			return item, false
		}
	}
	slot := &r.slots[head&uint64(len(r.slots)-1)]
	if r.pointers {
		item, *slot = *slot, item
	} else {
		item = *slot
	}
	c.next = head + 1
	r.head.Store(head + 1)
	r.room.notify()
	return item, true
}

// PushBatch adds as many of items as fit, in order, and returns how many. None
// fits in a closed ring.
func (r *Ring[T]) PushBatch(items []T) int {
	p := &r.producer
	if guarded {
		defer p.enter("push to").leave()
	}
	if p.limit-p.next < uint64(len(items)) {
		p.limit = r.head.Load() + r.size
	}
	n := min(len(items), int(p.limit-p.next))
	if n == 0 || r.closed.Load() {
		return 0
	}
	first, wrapped := r.span(p.next, n)
	copy(first, items)
	if len(wrapped) > 0 {
		copy(wrapped, items[len(first):])
	}
	p.next += uint64(n)
	r.tail.Store(p.next)
	r.item.notify()
	return n
}

// PopBatch moves the oldest items into buf, as many as are there and fit, and
// returns how many.
func (r *Ring[T]) PopBatch(buf []T) int {
	c := &r.consumer
	if guarded {
		defer c.enter("pop from").leave()
	}
	if c.limit-c.next < uint64(len(buf)) {
		c.limit = r.tail.Load()
	}
	n := min(len(buf), int(c.limit-c.next))
	if n == 0 {
		return 0
	}
	first, wrapped := r.span(c.next, n)
	copy(buf, first)
	if len(wrapped) > 0 {
		copy(buf[len(first):], wrapped)
	}
	if r.pointers {
		clear(first)
		clear(wrapped)
	}
	c.next += uint64(n)
	r.head.Store(c.next)
	r.room.notify()
	return n
}

// span returns the n slots from a position on, in two parts if they wrap.
func (r *Ring[T]) span(position uint64, n int) (first, wrapped []T) {
	first = r.slots[position&uint64(len(r.slots)-1):]
	if n <= len(first) {
		return first[:n], nil
	}
	return first, r.slots[:n-len(first)]
}

// Len returns the number of items in the ring. Any goroutine may call it; while
// both sides are at work, a third gets an estimate between 0 and Cap.
func (r *Ring[T]) Len() int {
	head := r.head.Load() // first, so that it cannot pass the tail read next
	return int(min(r.tail.Load()-head, r.size))
}

// Cap returns the size that the ring was made with.
func (r *Ring[T]) Cap() int { return int(r.size) }

// Close makes later pushes fail and ends the waits of both sides. Items already
// in the ring can still be popped. Any goroutine may call it, more than once.
//
// When the producer closes, the consumer gets every item before [ErrClosed].
// When another goroutine does, a push under way may land after that.
func (r *Ring[T]) Close() {
	r.closed.Store(true)
	r.item.notify()
	r.room.notify()
}

// Closed reports whether Close has been called. A consumer that polls has seen
// everything once a Pop fails after Closed has returned true.
func (r *Ring[T]) Closed() bool { return r.closed.Load() }
