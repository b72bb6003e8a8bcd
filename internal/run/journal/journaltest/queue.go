package journaltest

import (
	"math"
	"strings"

	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/internal/run/journal"
)

// enqueue creates a run that waits without an owner.
func (f *fixture) enqueue(id, key string, turn journal.Turn) {
	f.Helper()
	w := creation(id)
	w.Header.Key = key
	w.Turn = turn
	w.Place = journal.InLine
	w.Release = true
	f.commit(w)
}

// line returns the ids of the ready runs, which it reads two at a time.
func (f *fixture) line() string {
	f.Helper()
	var ids []string
	for q := (journal.LineQuery{Workflow: "orders", Limit: 2}); ; {
		waiters, err := f.store.Line(f.ctx, q)
		f.ok(err)
		if len(waiters) == 0 {
			return strings.Join(ids, " ")
		}
		for _, w := range waiters {
			ids = append(ids, w.ID)
		}
		q.After = &waiters[len(waiters)-1]
	}
}

func (f *fixture) take(store journal.Store, bid journal.Bid) *journal.Bid {
	f.Helper()
	f.ok(store.Take(f.ctx, []*journal.Bid{&bid}))
	return &bid
}

var queueTests = map[string]func(*fixture){
	"a line is in order of priority and age, and has the runs whose time has come": func(f *fixture) {
		f.enqueue("least", "", journal.Turn{Priority: math.MinInt})
		f.enqueue("old", "", journal.Turn{})
		f.enqueue("later", "", journal.Turn{NotBefore: 200})
		f.enqueue("soon", "", journal.Turn{Priority: 1, NotBefore: 100})
		f.enqueue("most", "", journal.Turn{Priority: math.MaxInt})
		f.enqueue("new", "", journal.Turn{})
		other := creation("other")
		other.Plan, other.Place = planOf("bills"), journal.InLine
		f.commit(other)
		for _, c := range []struct {
			now, next core.Time
			line      string
		}{{99, 100, "most old new least"}, {100, 200, "most soon old new least"}, {300, 0, "most soon old later new least"}} {
			workflows, next, err := f.store.Lines(f.ctx, c.now)
			f.ok(err)
			equal(f, workflows, []string{"bills", "orders"})
			equal(f, next, c.next)
			equal(f, f.line(), c.line)
		}
		equal(f, f.read("soon", 0).Turn, journal.Turn{Priority: 1, NotBefore: 100})
	},

	"one store alone takes a waiting run": func(f *fixture) {
		f.enqueue("run", "", journal.Turn{})
		f.ok(f.store.Send(f.ctx, journal.Message{Run: "run", Kind: core.Signal}))
		equal(f, f.read("run", 0).Waiting, true)
		equal(f, f.list(journal.Query{NotWaiting: true}), "")
		bid := f.take(f.store, journal.Bid{ID: "run"})
		equal(f, joined(bid.History.Frames), "start")
		equal(f, len(bid.History.Inbox), 1)
		equal(f, f.take(f.connect(), journal.Bid{ID: "run"}).Taken, false)
		equal(f, f.list(journal.Query{NotWaiting: true}), "run")

		bound := planOf("orders")
		bound.Version = "2"
		bound.Hash = bound.Sum()
		f.commit(&journal.Write{Lease: bid.Lease, Plan: bound, Place: journal.InLine, Release: true})
		equal(f, f.read("run", 0).Version, "2")
		equal(f, f.line(), "run")
	},

	"a waiting run that has an owner is taken only with its lease": func(f *fixture) {
		w := creation("run")
		w.Place = journal.InLine
		stale := f.commit(w)
		lease := f.claim(f.store, "run")
		other := f.connect()
		for store, want := range map[journal.Store]int{f.store: 1, other: 0} {
			waiters, err := store.Line(f.ctx, journal.LineQuery{Workflow: "orders", OnlyMine: true, Limit: 9})
			f.ok(err)
			equal(f, len(waiters), want)
		}
		equal(f, f.take(other, journal.Bid{ID: "run"}).Taken, false)
		equal(f, f.take(f.store, journal.Bid{ID: "run", Lease: stale}).Taken, false)
		equal(f, f.take(f.store, journal.Bid{ID: "run", Lease: lease}).Taken, true)
		f.end(lease, core.Succeeded, 1)
	},

	"the runs of a full key leave the line, and come back one by one": func(f *fixture) {
		for _, id := range []string{"a1", "a2", "a3", "a4", "a5", "b1"} {
			f.enqueue(id, id[:1], journal.Turn{})
		}
		first := f.take(f.store, journal.Bid{ID: "a1", KeyLimit: 1})
		other := f.connect()
		for _, id := range []string{"a2", "a3", "a4", "a5"} {
			equal(f, f.take(other, journal.Bid{ID: id, KeyLimit: 1}).Taken, false)
		}
		equal(f, f.line(), "b1")
		f.end(first.Lease, core.Succeeded, 1)
		equal(f, f.line(), "a2 b1")
		f.end(f.claim(f.store, "a2"), core.Aborted, 1)
		equal(f, f.line(), "a3 b1")
		equal(f, f.take(other, journal.Bid{ID: "a3", KeyLimit: 2}).Taken, true)
		equal(f, f.line(), "a4 b1")
		equal(f, f.take(other, journal.Bid{ID: "a4", KeyLimit: 2}).Taken, true)
		equal(f, f.line(), "b1")
	},
}
