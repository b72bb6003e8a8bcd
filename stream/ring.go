package stream

import (
	"math/bits"
	"sync/atomic"
)

// A ring is a bounded queue between one producer and one consumer, without
// locks. Unlike hot.Ring it is not generic (see slots): the producer checks that
// it is not full, stores its item at nextSlot itself, and calls publish.
//
// Positions only grow, and head <= tail <= head+size. Each changes in one atomic
// store, on which callers build their wake-ups.
type ring struct {
	slots      slots // a power of two long, so that mask finds a position's slot
	size, mask int64

	_    ringPad
	tail atomic.Int64 // the number of items published
	_    ringPad
	// The producer's copy of tail, and how far it may go by head when last seen.
	next, limit int64
	_           ringPad
	head        atomic.Int64 // the number of items taken
	_           ringPad
}

// ringPad is two cache lines, since x86 fetches them in pairs.
type ringPad [2]cacheLinePad

func (r *ring) init(itemType slots, size int) {
	length := 1 << bits.Len(uint(size-1))
	r.slots = itemType.another(length)
	r.size, r.mask, r.limit = int64(size), int64(length-1), int64(size)
}

// len may be called by any goroutine. A third one gets an estimate.
func (r *ring) len() int {
	head := r.head.Load() // first, so that it cannot pass the tail read next
	return int(min(r.tail.Load()-head, r.size))
}

func (r *ring) hasRoom() bool { return r.len() < int(r.size) }

// full is for the producer, and reads the consumer's position only when it must.
func (r *ring) full() bool {
	if r.next != r.limit {
		return false
	}
	r.limit = r.head.Load() + r.size
	return r.next == r.limit
}

func (r *ring) nextSlot() int64 { return r.next & r.mask }

func (r *ring) publish() {
	r.next++
	r.tail.Store(r.next)
}

// take moves the n oldest items to the start of buf. The consumer must have seen that they are there.
func (r *ring) take(buf slots, n int) {
	head := r.head.Load()
	first := head & r.mask
	beforeWrap := min(n, int(r.mask+1-first))
	r.slots.moveTo(buf, 0, int(first), beforeWrap)
	if beforeWrap < n {
		r.slots.moveTo(buf, beforeWrap, 0, n-beforeWrap)
	}
	r.head.Store(head + int64(n))
}
