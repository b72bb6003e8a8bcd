package stream

import (
	"fmt"
	"slices"
)

// ChunkBy streams each run of consecutive items that have the same key, as a
// slice that is the receiver's to keep. A run comes when the next begins or the
// input ends. It takes [Encoding].
func ChunkBy[T any, K comparable](s Stream[T], key func(T) K, opts ...Option) Stream[[]T] {
	n := newNode("chunk", opts, optEncoding, s.node)
	n.require(key != nil, nilFunction)
	return streamOf[[]T](n, func(s *stage) {
		var chunk savedList[T]
		var chunkKey K
		m, emit := s.input(), output[[]T](s)
		pass := func() bool {
			items := chunk.items
			chunk.items, chunk.listChanges = nil, listChanges{emptied: true}
			return len(items) == 0 || emit(slices.Clip(items))
		}
		s.keepList(&chunk.items, &chunk.listChanges)
		s.holding = func() bool { return len(chunk.items) > 0 }
		s.flush = func() { pass() }
		s.restored = func() {
			if len(chunk.items) > 0 {
				chunkKey = key(chunk.items[0])
			}
		}
		sampled := timed(m, key)
		accept(s, func(item T) bool {
			key := key
			if m.enter() {
				key = sampled
			}
			itemKey := key(item)
			if itemKey != chunkKey && !pass() {
				return false
			}
			chunk.items, chunkKey = append(chunk.items, item), itemKey
			return true
		})
	})
}

// SlidingBatch streams windows of exactly size items, of which one starts at
// every step-th item. Each is a slice that is the receiver's to keep. Windows
// that the input's end leaves incomplete do not come; [Batch] gives windows that
// do not overlap, with the last. step is at most size. It takes [Encoding].
func SlidingBatch[T any](s Stream[T], size, step int, opts ...Option) Stream[[]T] {
	n := newNode("sliding", opts, optEncoding, s.node)
	n.refuse(positive("a batch's size", size))
	if step < 1 || step > size {
		n.refuse(fmt.Errorf("SlidingBatch needs a step from 1 to its size of %d, not %d", size, step))
	}
	return streamOf[[]T](n, func(s *stage) {
		var window savedList[T]
		m, emit := s.input(), output[[]T](s)
		s.keepList(&window.items, &window.listChanges)
		s.holding = func() bool { return len(window.items) > 0 }
		accept(s, func(item T) bool {
			m.count()
			window.items = append(window.items, item)
			for len(window.items) >= size { // more than once if the size was lowered before a resume
				full := window.items
				window.items = append(make([]T, 0, size), full[step:]...)
				window.listChanges = listChanges{emptied: true}
				if !emit(full[:size:size]) {
					return false
				}
			}
			return true
		})
	})
}
