package hot

import (
	"fmt"
	"math/bits"
	"sync/atomic"
)

// linePad keeps its neighbours on different cache lines. It is 128 bytes since
// some arm64 lines are that long, and x86 fetches its 64-byte lines in pairs.
type linePad [128]byte

// Ring is a bounded queue from one producer to one consumer. At any moment at
// most one goroutine may push and at most one may pop. No method blocks.
type Ring[T any] struct {
	slots []T // a power of two long, so that a mask finds a position's slot
	size  uint64

	// Positions only grow. Each side keeps the last position that it saw of the
	// other, and looks again only when that one says there is no room or no item.
	_        linePad
	tail     atomic.Uint64
	_        linePad
	seenHead uint64 // the producer's
	_        linePad
	head     atomic.Uint64
	_        linePad
	seenTail uint64 // the consumer's
	_        linePad
}

// NewRing returns a ring that holds exactly size items. It panics if size is
// not positive.
func NewRing[T any](size int) *Ring[T] {
	if size <= 0 {
		panic(fmt.Sprintf("hot: a ring's size must be positive, not %d", size))
	}
	return &Ring[T]{slots: make([]T, uint(1)<<bits.Len(uint(size-1))), size: uint64(size)}
}

// Push adds an item, and reports false if the ring is full.
func (r *Ring[T]) Push(item T) bool {
	tail := r.tail.Load()
	if tail-r.seenHead == r.size {
		if r.seenHead = r.head.Load(); tail-r.seenHead == r.size {
			return false
		}
	}
	r.slots[tail&uint64(len(r.slots)-1)] = item
	r.tail.Store(tail + 1)
	return true
}

// Pop removes the oldest item, and reports false if the ring is empty. The
// ring keeps no reference to the item.
func (r *Ring[T]) Pop() (item T, ok bool) {
	head := r.head.Load()
	if head == r.seenTail {
		if r.seenTail = r.tail.Load(); head == r.seenTail {
			return item, false
		}
	}
	slot := &r.slots[head&uint64(len(r.slots)-1)]
	item, *slot = *slot, item
	r.head.Store(head + 1)
	return item, true
}

// PushBatch adds as many of items as fit, in order, and returns how many.
func (r *Ring[T]) PushBatch(items []T) int {
	tail := r.tail.Load()
	if r.size-(tail-r.seenHead) < uint64(len(items)) {
		r.seenHead = r.head.Load()
	}
	n := min(len(items), int(r.size-(tail-r.seenHead)))
	if n == 0 {
		return 0
	}
	first, wrapped := r.span(tail, n)
	copy(first, items)
	copy(wrapped, items[len(first):])
	r.tail.Store(tail + uint64(n))
	return n
}

// PopBatch moves the oldest items into buf, as many as are there and fit, and
// returns how many.
func (r *Ring[T]) PopBatch(buf []T) int {
	head := r.head.Load()
	if r.seenTail-head < uint64(len(buf)) {
		r.seenTail = r.tail.Load()
	}
	n := min(len(buf), int(r.seenTail-head))
	if n == 0 {
		return 0
	}
	first, wrapped := r.span(head, n)
	copy(buf, first)
	copy(buf[len(first):], wrapped)
	clear(first)
	clear(wrapped)
	r.head.Store(head + uint64(n))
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
