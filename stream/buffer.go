package stream

import (
	"fmt"
	"sync"
)

// Overflow says what becomes of an item for which there is no room.
type Overflow uint8

// Dropped items are counted in [Report.Dropped].
const (
	Block      Overflow = iota // it waits, and the stages before it with it
	DropNewest                 // it is dropped
	DropOldest                 // the item that has waited longest is dropped
)

// Buffer lets the stages before it run ahead of those after it, on another
// goroutine, by size items. With [Block] it may be up to twice that, since the
// far side takes all that wait at once.
func (s Stream[T]) Buffer(size int, overflow Overflow, opts ...Option) Stream[T] {
	return streamOf[T](bufferNode(s.node, size, overflow, opts), func(s *stage) {
		if overflow == Block {
			s.pump(pipeInput[T](s, 0, size), newSlots[T](min(size, pipeSize)), output[T](s))
			return
		}
		store := newSlots[T](min(size, minLossyRoom))
		b, m := s.newLossyBuffer(store, size, overflow), s.input()
		accept(s, func(item T) bool {
			m.count()
			b.mu.Lock()
			if b.count == b.room && !b.makeRoom() {
				b.mu.Unlock()
				return true
			}
			itemsIn[T](b.slots)[b.slot(b.count)] = item
			b.count++
			b.mu.Unlock()
			s.lane.unpark(forInput)
			return true
		})
		s.pump(b, newSlots[T](1), output[T](s)) // one at a time, or stale items would be out of a drop's reach
	})
}

const (
	maxBuffer    = 1 << 30
	minLossyRoom = 8
)

func bufferNode(input *node, size int, overflow Overflow, opts []Option) *node {
	n := newNode("buffer", opts, 0, input)
	n.refuse(positive("a buffer's size", size))
	if size > maxBuffer {
		n.refuse(fmt.Errorf("a buffer holds at most %d items", maxBuffer))
	}
	n.require(overflow <= DropOldest, "Buffer takes Block, DropNewest or DropOldest")
	n.boundary = fmt.Sprintf("buffer of %d", size)
	return n
}

// A lossyBuffer is the queue of a Buffer that drops items rather than wait. It
// has a lock, since its producer may take items out too. Its slots are used in
// a circle and grow as needed: count <= room <= size.
type lossyBuffer struct {
	stage    *stage
	size     int
	overflow Overflow
	hasInput func() bool

	mu           sync.Mutex
	slots        slots
	room         int // the number of slots
	first, count int // the slot of the oldest item, and the number of items
	ahead        int // the number of items before the barrier, or noMark
	closed       bool
	// Items behind a barrier come again after a crash, so its checkpoint must not count them.
	droppedBehind, droppedAtBarrier int64
}

func (s *stage) newLossyBuffer(store slots, size int, overflow Overflow) *lossyBuffer {
	b := &lossyBuffer{stage: s, size: size, overflow: overflow, slots: store, room: store.len(), ahead: noMark}
	b.hasInput = func() bool {
		b.mu.Lock()
		defer b.mu.Unlock()
		return b.count > 0 || b.ahead != noMark || b.closed
	}
	s.backlog = b.backlog
	s.droppedAtBarrier = &b.droppedAtBarrier
	s.inputs[0].gate = b
	return b
}

// slot returns where the i-th oldest item lies.
func (b *lossyBuffer) slot(i int) int {
	if i >= b.room-b.first {
		return i - (b.room - b.first)
	}
	return b.first + i
}

// makeRoom frees a slot for a new item, or reports false if it is that item that is dropped.
func (b *lossyBuffer) makeRoom() bool {
	if b.room < b.size {
		b.grow()
		return true
	}
	b.stage.dropped.Add(1)
	dropOldest := b.overflow == DropOldest
	if dropOldest {
		b.first = b.slot(1)
		b.count--
	}
	if dropOldest && b.ahead > 0 {
		b.ahead--
	} else if b.ahead != noMark {
		b.droppedBehind++
	}
	return dropOldest
}

func (b *lossyBuffer) grow() {
	room := min(2*b.room, b.size)
	larger, beforeWrap := b.slots.another(room), b.room-b.first
	b.slots.moveTo(larger, 0, b.first, beforeWrap)
	b.slots.moveTo(larger, beforeWrap, 0, b.first)
	b.slots, b.room, b.first = larger, room, 0
}

func (b *lossyBuffer) poll(buf slots) (int, flow) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case b.ahead == 0:
		return 0, atBarrier
	case b.count > 0:
		b.slots.moveTo(buf, 0, b.first, 1)
		b.first = b.slot(1)
		b.count--
		if b.ahead > 0 {
			b.ahead--
		}
		return 1, flowing
	case b.closed:
		return 0, ended
	}
	return 0, dry
}

func (b *lossyBuffer) await() { b.stage.lane.park(forInput, b.hasInput) }

func (b *lossyBuffer) passBarrier() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.droppedAtBarrier = b.stage.dropped.Load() - b.droppedBehind
	b.ahead, b.droppedBehind = noMark, 0
}

func (b *lossyBuffer) markBarrier() {
	b.mu.Lock()
	b.ahead = b.count
	b.mu.Unlock()
	b.stage.lane.unpark(forInput)
}

func (b *lossyBuffer) markEnd() {
	b.mu.Lock()
	b.closed = true
	b.mu.Unlock()
	b.stage.lane.unpark(forInput)
}

func (b *lossyBuffer) backlog() (items, capacity int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.count, b.size
}
