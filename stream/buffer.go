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
	n := newNode("buffer", opts, 0, s.node)
	n.refuse(positive("a buffer's size", size))
	n.require(size <= maxBuffer, fmt.Sprintf("a buffer holds at most %d items", maxBuffer))
	n.require(overflow <= DropOldest, "Buffer takes Block, DropNewest or DropOldest")
	n.boundary = fmt.Sprintf("buffer of %d", size)
	return streamOf[T](n, func(s *stage) {
		if overflow == Block {
			pump(s, pipeInput[T](s, 0, size), min(size, pipeSize), output[T](s))
			return
		}
		b := &lossyBuffer[T]{stage: s, size: size, overflow: overflow, ahead: noMark}
		b.hasInput = func() bool {
			b.mu.Lock()
			defer b.mu.Unlock()
			return b.items.len() > 0 || b.ahead != noMark || b.closed
		}
		s.backlog = b.backlog
		s.droppedAtBarrier = &b.droppedAtBarrier
		s.inputs[0].gate = b
		accept(s, b.push)
		pump(s, b, 1, output[T](s)) // one at a time, or stale items would be out of a drop's reach
	})
}

const maxBuffer = 1 << 30

// A lossyBuffer has a lock, since its producer may take items out too.
type lossyBuffer[T any] struct {
	stage    *stage
	size     int
	overflow Overflow
	hasInput func() bool

	mu     sync.Mutex
	items  queue[T]
	ahead  int // the number of items before the barrier, or noMark
	closed bool
	// Items behind a barrier come again after a crash, so its checkpoint must not count them.
	droppedBehind, droppedAtBarrier int64
}

func (b *lossyBuffer[T]) push(item T) bool {
	s := b.stage
	s.input().count()
	b.mu.Lock()
	if b.items.len() < b.size {
		b.items.push(item)
	} else {
		b.drop(item)
	}
	b.mu.Unlock()
	s.lane.unpark(forInput)
	return true
}

func (b *lossyBuffer[T]) drop(newest T) {
	b.stage.dropped.Add(1)
	if b.overflow == DropOldest {
		b.items.pop()
		b.items.push(newest)
		if b.ahead > 0 {
			b.ahead--
			return
		}
	}
	if b.ahead != noMark {
		b.droppedBehind++
	}
}

func (b *lossyBuffer[T]) poll(buf []T) (int, flow) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case b.ahead == 0:
		return 0, atBarrier
	case b.items.len() > 0:
		if buf[0] = b.items.pop(); b.ahead > 0 {
			b.ahead--
		}
		return 1, flowing
	case b.closed:
		return 0, ended
	}
	return 0, dry
}

func (b *lossyBuffer[T]) await() { b.stage.lane.park(forInput, b.hasInput) }

func (b *lossyBuffer[T]) passBarrier() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.droppedAtBarrier = b.stage.dropped.Load() - b.droppedBehind
	b.ahead, b.droppedBehind = noMark, 0
}

func (b *lossyBuffer[T]) markBarrier() {
	b.mu.Lock()
	b.ahead = b.items.len()
	b.mu.Unlock()
	b.stage.lane.unpark(forInput)
}

func (b *lossyBuffer[T]) markEnd() {
	b.mu.Lock()
	b.closed = true
	b.mu.Unlock()
	b.stage.lane.unpark(forInput)
}

func (b *lossyBuffer[T]) backlog() (items, capacity int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.items.len(), b.size
}
