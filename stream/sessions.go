package stream

import (
	"container/heap"
	"slices"

	"github.com/millrace/millrace/codec"
)

// sessions folds items in order of time, and so keeps each until the stream's
// time has reached it. Out of order, an item could join two sessions whose
// folds cannot be joined.
type sessions[A any, K comparable, S any] struct {
	*folding[A, K, S]
	gap   int64
	byKey map[K]*session[K, S]
	ring  session[K, S] // heads a list in order of last items, and so of ends
	spare *session[K, S]

	items              encoding[A]
	waiting            arrivals[A]
	arrived, savedUpTo uint64
}

type session[K comparable, S any] struct {
	key         K
	value       S
	start, last int64
	dirty       bool
	prev, next  *session[K, S]
}

func newSessions[A any, K comparable, S any](f *folding[A, K, S], gap int64) *sessions[A, K, S] {
	s := &sessions[A, K, S]{folding: f, gap: gap, byKey: map[K]*session[K, S]{}}
	s.ring.prev, s.ring.next = &s.ring, &s.ring
	if f.stage.eventTime != nil && f.stage.lateness > 0 {
		s.items = encodingFor[A](f.stage)
	}
	return s
}

func (s *sessions[A, K, S]) tooLate(at int64) bool { return at < s.now }

func (s *sessions[A, K, S]) add(at int64, item A) {
	if at <= s.now && len(s.waiting) == 0 && !s.dueBy(at) {
		s.extend(at, item)
		return
	}
	s.arrived++
	s.waiting.add(arrival[A]{at, s.arrived, item})
}

func (s *sessions[A, K, S]) extend(at int64, item A) {
	w, isNew := s.moveToBack(s.key(item))
	if isNew {
		w.start = at
	}
	w.last, w.value, w.dirty = at, s.fold(w.value, item), true
}

func (s *sessions[A, K, S]) moveToBack(key K) (w *session[K, S], isNew bool) {
	w = s.byKey[key]
	if w != nil {
		w.unlink()
	} else {
		w, isNew = s.spare, true
		s.spare = nil
		if w == nil {
			w = new(session[K, S])
		}
		w.key, s.byKey[key] = key, w
	}
	w.prev, w.next = s.ring.prev, &s.ring
	w.prev.next, s.ring.prev = w, w
	return w, isNew
}

func (w *session[K, S]) unlink() { w.prev.next, w.next.prev = w.next, w.prev }

func (s *sessions[A, K, S]) dueBy(at int64) bool {
	return s.ring.next != &s.ring && s.ring.next.last+s.gap <= at
}

func (s *sessions[A, K, S]) nextEnd() int64 {
	switch {
	case s.ring.next != &s.ring:
		return s.ring.next.last + s.gap
	case len(s.waiting) > 0:
		return s.waiting[0].at
	}
	return afterAll
}

func (s *sessions[A, K, S]) closeDue() bool {
	for len(s.waiting) > 0 && s.waiting[0].at <= s.now {
		next := s.waiting.takeFirst()
		if !s.closeBy(next.at) {
			return false
		}
		s.extend(next.at, next.item)
	}
	return s.closeBy(s.now)
}

func (s *sessions[A, K, S]) closeBy(at int64) bool {
	for s.dueBy(at) {
		w := s.takeFirst()
		if !s.close(w.key, w.start, w.last+s.gap, w.value) {
			return false
		}
	}
	return true
}

func (s *sessions[A, K, S]) takeFirst() (first session[K, S]) {
	w := s.ring.next
	w.unlink()
	delete(s.byKey, w.key)
	first, *w, s.spare = *w, first, w
	return first
}

// save writes the sessions that have changed, which are the last in the list, and the new items that wait.
func (s *sessions[A, K, S]) save(e *codec.Encoder, full bool) {
	first, n := &s.ring, 0
	for first.prev != &s.ring && (full || first.prev.dirty) {
		first, n = first.prev, n+1
	}
	e.WriteLen(n)
	for w := first; w != &s.ring; w = w.next {
		s.keys.write(e, w.key)
		s.values.write(e, w.value)
		e.WriteVarint(w.start)
		e.WriteVarint(w.last)
		w.dirty = false
	}
	for _, a := range s.waiting {
		if full || a.number > s.savedUpTo {
			e.WriteVarint(a.at)
			e.WriteUvarint(a.number)
			s.items.write(e, a.item)
		}
	}
	s.savedUpTo = s.arrived
}

func (s *sessions[A, K, S]) restore(d *codec.Decoder) {
	for s.dueBy(s.now) {
		s.takeFirst()
	}
	for range d.ReadLen(4) {
		w, _ := s.moveToBack(s.keys.read(d))
		w.value, w.start, w.last = s.values.read(d), d.ReadVarint(), d.ReadVarint()
	}
	s.waiting = slices.DeleteFunc(s.waiting, func(a arrival[A]) bool { return a.at <= s.now })
	for d.Remaining() > 0 && d.Err() == nil && s.items.read != nil {
		a := arrival[A]{d.ReadVarint(), d.ReadUvarint(), s.items.read(d)}
		s.waiting, s.arrived = append(s.waiting, a), max(s.arrived, a.number)
	}
	heap.Init(&s.waiting)
	s.savedUpTo = s.arrived
}

type arrival[A any] struct {
	at     int64
	number uint64 // breaks ties
	item   A
}

// arrivals is a heap by time. It changes its own length and calls heap.Fix,
// since heap.Push and heap.Pop would box each item.
type arrivals[A any] []arrival[A]

func (h *arrivals[A]) add(a arrival[A]) {
	*h = append(*h, a)
	heap.Fix(h, len(*h)-1)
}

func (h *arrivals[A]) takeFirst() arrival[A] {
	all, last := *h, len(*h)-1
	first := all[0]
	all[0], all[last] = all[last], arrival[A]{}
	*h = all[:last]
	if last > 0 {
		heap.Fix(h, 0)
	}
	return first
}

func (h *arrivals[A]) Len() int      { return len(*h) }
func (h *arrivals[A]) Swap(i, j int) { (*h)[i], (*h)[j] = (*h)[j], (*h)[i] }
func (h *arrivals[A]) Push(any)      { panic("stream: use arrivals.add") }
func (h *arrivals[A]) Pop() any      { panic("stream: use arrivals.takeFirst") }

func (h *arrivals[A]) Less(i, j int) bool {
	a, b := &(*h)[i], &(*h)[j]
	return a.at < b.at || a.at == b.at && a.number < b.number
}
