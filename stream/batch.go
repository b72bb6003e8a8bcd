package stream

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

// MaxWait makes [Batch] or [MapBatch] pass a batch on d after its first item,
// full or not.
func MaxWait(d time.Duration) Option {
	return Option{"MaxWait", optBatch, func(s *settings) error {
		s.maxWait = d
		return positive("MaxWait", d)
	}}
}

// MaxWeight keeps the total weight of a batch within limit. An item that is
// heavier than that goes in a batch of its own.
func MaxWeight[T any](limit int, weigh func(T) int) Option {
	return Option{"MaxWeight", optBatch, func(s *settings) error {
		s.maxWeight, s.weigh = limit, weigh
		if weigh == nil {
			return errors.New("the function given to MaxWeight is nil")
		}
		return positive("MaxWeight", limit)
	}}
}

// Batch streams the items in slices of up to size, which are never empty and
// are the receiver's to keep. It takes [MaxWait], [MaxWeight] and [Encoding].
func Batch[T any](s Stream[T], size int, opts ...Option) Stream[[]T] {
	n := newNode("batch", opts, optBatch|optEncoding, s.node)
	n.refuse(positive("a batch's size", size))
	if n.maxWait > 0 {
		n.boundary = timerBoundary
	}
	return streamOf[[]T](n, func(s *stage) {
		b := &batcher[T]{stage: s, size: size, room: min(size, minBatchRoom), emit: output[[]T](s)}
		b.weigh = typedOption[func(T) int](s, "MaxWeight", s.weigh)
		s.keepList(&b.items, &b.listChanges)
		s.holding = func() bool { return len(b.items) > 0 }
		s.flush = func() { b.pass() }
		s.release, s.restored = s.flush, b.reopen
		if s.maxWait > 0 {
			s.onAlarm = b.pass
			acceptWithTimer(s, b.adder)
		} else {
			accept(s, b.adder(s.input()))
		}
	})
}

const minBatchRoom = 128

// A batcher is the batch that a Batch stage is filling.
type batcher[T any] struct {
	savedList[T]
	stage  *stage
	size   int
	room   int // to allocate for the next batch; size may be far more than ever come
	weigh  func(T) int
	weight int
	emit   func([]T) bool
}

func (b *batcher[T]) adder(m *meter) func(T) bool {
	add := func(item T) bool {
		if len(b.items) == 0 {
			b.items = make([]T, 0, b.room)
			b.setAlarm()
		}
		b.items = append(b.items, item)
		return len(b.items) < b.size || b.pass()
	}
	if b.weigh == nil {
		return func(item T) bool {
			m.count()
			if n := len(b.items); n > 0 && n+1 < b.size {
				b.items = append(b.items, item)
				return true
			}
			return add(item)
		}
	}
	limit, sampled := b.stage.maxWeight, timed(m, b.weigh)
	return func(item T) bool {
		weigh := b.weigh
		if m.enter() {
			weigh = sampled
		}
		weight := weigh(item)
		if weight < 0 {
			return b.stage.fail(fmt.Errorf("the function given to MaxWeight returned %d; "+
				"a weight cannot be negative", weight))
		}
		if weight > limit-b.weight && !b.pass() {
			return false
		}
		b.weight += weight
		return add(item) && (b.weight < limit || b.pass())
	}
}

func (b *batcher[T]) setAlarm() {
	if wait := b.stage.maxWait; wait > 0 {
		b.stage.alarm = time.Now().Add(wait)
	}
}

// pass emits the batch, if there is one.
func (b *batcher[T]) pass() bool {
	if len(b.items) == 0 {
		return true
	}
	batch := b.items
	b.items, b.listChanges = nil, listChanges{emptied: true}
	b.weight, b.stage.alarm = 0, time.Time{}
	b.room = min(b.size, max(2*len(batch), minBatchRoom))
	return b.emit(slices.Clip(batch))
}

// reopen goes on with a batch that a checkpoint held.
func (b *batcher[T]) reopen() {
	if len(b.items) > 0 {
		b.setAlarm()
	}
	for _, item := range b.items {
		if b.weigh != nil {
			b.weight += b.weigh(item)
		}
	}
}

// Unbatch streams the items of each slice.
func Unbatch[T any](s Stream[[]T], opts ...Option) Stream[T] {
	return streamOf[T](newNode("unbatch", opts, 0, s.node), func(s *stage) {
		m, emit := s.input(), output[T](s)
		accept(s, func(batch []T) bool {
			m.count()
			return emitEach(s, m.lane, batch, emit)
		})
	})
}

func emitEach[T any](s *stage, l *lane, items []T, emit func(T) bool) bool {
	for i := range items {
		if !emit(items[i]) || l.attention.Load() != 0 && s.ctx.Err() != nil {
			return false
		}
	}
	return true
}

// MapBatch calls f with batches of up to size items, as for a bulk API, and
// streams the results one by one. It takes the options of [Batch] and of [Map],
// for which an item is a whole batch: a [DeadLetter] sink gets a Rejected[[]A].
func MapBatch[A, B any](s Stream[A], size int, f func(context.Context, []A) ([]B, error), opts ...Option) Stream[B] {
	var forBatch, forCall []Option
	for _, opt := range opts {
		if opt.kind&(optBatch|optEncoding) != 0 {
			forBatch = append(forBatch, opt)
		} else {
			forCall = append(forCall, opt)
		}
	}
	batches := Batch(s, size, forBatch...)
	n := newNode("mapbatch", forCall, optCall|optFallback, batches.node)
	n.require(f != nil, nilFunction)
	if n.name != "" {
		batches.node.name = n.name + "-batch"
	}
	return streamOf[B](n, func(s *stage) {
		f := guard(s, f)
		install(s, func(m *meter, emit func(B) bool, failed func([]A, error) bool) func([]A) bool {
			emitAll := func(results []B) bool { return emitEach(s, m.lane, results, emit) }
			return mapPusher(s.ctx, m, f, emitAll, failed)
		})
	})
}
