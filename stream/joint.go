package stream

import (
	"context"
	"sync/atomic"
)

// A joint has the callbacks of a Filter, a ForEach, or the one and then the other, so that the loop
// of a Map before them can call them itself. The calls keep their order, so no callback can tell.
type joint[T any] struct {
	filter *meter // nil if there is none
	keep   func(T) bool

	sink   *meter // likewise
	ctx    context.Context
	effect func(context.Context, T) error
	failed func(T, error) bool

	rest func(T) bool // the usual way on from the filter
}

// jointAfter returns what s can join, which may be nothing. emit is the output of s.
//
//go:noinline
func jointAfter[T any](s *stage, emit func(T) bool) joint[T] {
	if j, ok := s.soleOutput().joint.(*joint[T]); ok {
		return *j
	}
	return joint[T]{rest: emit}
}

// A joinedLoop takes the items of a source through a Map and its joint. Between two samples it does
// without the meters, which cost as much as a small callback, and settles with them afterwards.
type joinedLoop[A, B any] struct {
	tally
	f      call[A, B]
	mapCtx context.Context
	failed func(A, error) bool
	push   func(A) bool // the usual way into the Map
	next   joint[B]
}

// A tally is what a joined loop has done since it last settled.
type tally struct {
	meters    [3]*meter // by position; nil for a stage that is not joined
	attention *atomic.Uint32
	sink      *meter // which joins only for the stretches in which it has no sample due

	position     int // of the stage that has the item
	item, passed int // the item's index, and how many have gone past the filter
}

const (
	atMap = iota
	atFilter
	atSink
)

//go:noinline
func joinMap[A, B any](s *stage, f call[A, B], push func(A) bool, emit func(B) bool, failed func(A, error) bool) {
	l := &joinedLoop[A, B]{f: f, mapCtx: s.ctx, failed: failed, push: push, next: jointAfter(s, emit)}
	l.tally = tally{meters: [3]*meter{s.input(), l.next.filter}, sink: l.next.sink, attention: &s.lane.attention}
	s.inputs[0].pushMany = l.pushMany
}

// pushMany does as [pushUntilAsked] would.
func (l *joinedLoop[A, B]) pushMany(items []A) (n int, wanted bool) {
	for wanted = true; wanted && n < len(items) && (n == 0 || l.attention.Load() == 0); n++ {
		stretch := l.begin(len(items) - n)
		if stretch == 0 {
			wanted = l.push(items[n])
			continue
		}
		result, more, err := l.run(items[n : n+stretch])
		n += l.item
		switch {
		case err == nil:
			wanted = more
		case l.position == atMap:
			wanted = l.failed(items[n], err)
		default:
			wanted = l.next.failed(result, err)
		}
	}
	return n, wanted
}

// run stops early at an error, with the item that the sink was given, or if the lane has something to attend to.
func (l *joinedLoop[A, B]) run(items []A) (result B, wanted bool, err error) {
	defer l.settle() // also on a panic, which is then put down to the right stage
	for i := range items {
		l.item, l.position = i, atMap
		mapped, err := l.f(l.mapCtx, items[i])
		if err != nil {
			return result, true, err
		}
		if l.position = atFilter; l.next.keep == nil || l.next.keep(mapped) {
			l.position = atSink
			l.passed++
			if l.meters[atSink] == nil {
				if !l.next.rest(mapped) {
					return result, false, nil
				}
			} else if err := l.next.effect(l.next.ctx, mapped); err != nil {
				return mapped, true, err
			}
		}
		if l.attention.Load() != 0 {
			break
		}
	}
	return result, true, nil
}

// begin returns how many items, up to most, can go before a sample is due.
//
//go:noinline
func (t *tally) begin(most int) int {
	const shortest = 16 // a sink that gets few items is sampled often, and must not hold up the others
	t.meters[atSink], t.passed = nil, 0
	if t.sink != nil && t.sink.left > shortest {
		t.meters[atSink] = t.sink
	}
	for _, m := range t.meters {
		if m != nil {
			most = min(most, int(m.left)-1)
		}
	}
	return most
}

//go:noinline
func (t *tally) settle() {
	counts := [3]int{t.item + 1, t.item + 1, t.passed}
	if t.position == atMap {
		counts[atFilter]--
	}
	for position, m := range t.meters {
		if m == nil {
			continue
		}
		m.left -= int64(counts[position])
		if position == t.position {
			*m.current = m.id
		}
	}
}
