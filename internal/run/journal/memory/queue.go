package memory

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/internal/run/journal"
)

// A stage is where a run stands in the [journal.Queue].
type stage uint8

const (
	outside stage = iota
	delayed
	ready
	parked
	seated
)

// A queue is under the journal's lock. Its lists are sorted, and none is empty.
type queue struct {
	delayed []*run
	ready   map[string][]*run // by workflow
	parked  map[seatKey][]*run
	seats   map[seatKey]int
}

type seatKey struct{ workflow, key string }

func newQueue() queue {
	return queue{ready: map[string][]*run{}, parked: map[seatKey][]*run{}, seats: map[seatKey]int{}}
}

func (r *run) seatKey() seatKey { return seatKey{r.plan.Workflow, r.Key} }

func (r *run) waiting() bool { return r.stage != outside && r.stage != seated }

func byTurn(a, b *run) int {
	return cmp.Or(cmp.Compare(b.turn.Priority, a.turn.Priority), cmp.Compare(a.number, b.number))
}

func byTime(a, b *run) int {
	return cmp.Or(cmp.Compare(a.turn.NotBefore, b.turn.NotBefore), cmp.Compare(a.number, b.number))
}

// toggled returns a sorted list with r if it lacked that, and otherwise without.
func toggled(list []*run, r *run, order func(a, b *run) int) []*run {
	i, found := slices.BinarySearchFunc(list, r, order)
	switch {
	case !found:
		return slices.Insert(list, i, r)
	case i == 0: // the usual case, which must not move the rest
		list[0] = nil
		return list[1:]
	}
	return slices.Delete(list, i, i+1)
}

func toggleIn[K comparable](lists map[K][]*run, key K, r *run) {
	lists[key] = toggled(lists[key], r, byTurn)
	if len(lists[key]) == 0 {
		delete(lists, key)
	}
}

func (q *queue) move(r *run, to stage) {
	q.toggle(r, -1)
	r.stage = to
	q.toggle(r, +1)
}

// toggle enters a run at its stage, or with -1 takes it out.
func (q *queue) toggle(r *run, by int) {
	switch key := r.seatKey(); r.stage {
	case delayed:
		q.delayed = toggled(q.delayed, r, byTime)
	case ready:
		toggleIn(q.ready, key.workflow, r)
	case parked:
		toggleIn(q.parked, key, r)
	case seated:
		q.seats[key] += by
		if q.seats[key] == 0 {
			delete(q.seats, key)
		}
	}
}

func (q *queue) unpark(key seatKey) {
	if list := q.parked[key]; len(list) > 0 {
		q.move(list[0], ready)
	}
}

// affectsQueue reports whether a write to r needs [queue.apply].
func (r *run) affectsQueue(w *journal.Write) bool {
	return w.Place != 0 || w.Ended != 0 && r.stage != outside
}

func (q *queue) apply(r *run, w *journal.Write) {
	switch {
	case w.Ended != 0:
		makesRoom := r.stage == ready || r.stage == seated
		q.move(r, outside)
		if makesRoom {
			q.unpark(r.seatKey())
		}
	case w.Place == journal.Seated:
		q.move(r, seated)
	case r.waiting():
	case r.turn.NotBefore != 0:
		q.move(r, delayed)
	default:
		q.move(r, ready)
	}
}

func (s *store) Lines(_ context.Context, now core.Time) (workflows []string, next core.Time, _ error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	q := &s.queue
	for len(q.delayed) > 0 && q.delayed[0].turn.NotBefore <= now {
		q.move(q.delayed[0], ready)
		s.bell.Ring()
	}
	if len(q.delayed) > 0 {
		next = q.delayed[0].turn.NotBefore
	}
	return slices.Sorted(maps.Keys(q.ready)), next, nil
}

func (s *store) Line(_ context.Context, q journal.LineQuery) (found []journal.Waiter, _ error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	line := s.queue.ready[q.Workflow]
	if q.After != nil {
		next := &run{turn: journal.Turn{Priority: q.After.Priority}, number: q.After.Number + 1}
		i, _ := slices.BinarySearchFunc(line, next, byTurn)
		line = line[i:]
	}
	for _, r := range line {
		if len(found) == q.Limit {
			break
		}
		if r.owner == s || !q.OnlyMine {
			found = append(found, journal.Waiter{
				ID: r.ID, Plan: r.plan.Hash, Priority: r.turn.Priority, Number: r.number,
				Mine: r.owner == s, Free: !r.live() && r.Parent == "",
			})
		}
	}
	return found, nil
}

func (s *store) Take(_ context.Context, bids []*journal.Bid) error {
	defer s.bell.Ring()
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, bid := range bids {
		if r := s.byID[bid.ID]; r != nil && r.stage == ready {
			s.take(r, bid)
		}
	}
	return nil
}

func (s *store) take(r *run, bid *journal.Bid) {
	owned := bid.Lease != journal.Lease{}
	if owned && leased(bid.Lease) != r || !owned && r.live() {
		return
	}
	q, key := &s.queue, r.seatKey()
	hasRoom := func() bool { return bid.KeyLimit == 0 || r.Key == "" || q.seats[key] < bid.KeyLimit }
	if !hasRoom() {
		q.move(r, parked)
		return
	}
	q.move(r, seated)
	if hasRoom() { // the limit may have been raised
		q.unpark(key)
	}
	bid.Taken = true
	if !owned {
		bid.History = r.history(0)
		bid.Lease = s.claim(r)
	}
}
