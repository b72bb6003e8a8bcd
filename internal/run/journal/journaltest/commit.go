package journaltest

import (
	"slices"
	"sync"

	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/internal/run/journal"
)

var commitTests = map[string]func(*fixture){
	"a new run reads back whole": func(f *fixture) {
		w := creation("a")
		w.Header = &journal.Header{ID: "a", Key: "k", Parent: "p", Labels: map[string]string{"team": "ops"}, Created: 7}
		f.commit(w)
		history := f.read("a", 0)
		equal(f, history.Record, journal.Record{
			Header:   journal.Header{ID: "a", Key: "k", Parent: "p", Labels: map[string]string{"team": "ops"}, Created: 7},
			Workflow: "orders", Version: "1", Plan: planOf("orders").Hash, State: core.Active, Live: true,
		})
		equal(f, joined(history.Frames), "start")

		plan, err := f.connect().Plan(f.ctx, history.Plan)
		f.ok(err)
		equal(f, plan, planOf("orders"))
	},
	"what is not there is not found": func(f *fixture) {
		f.create("a")
		_, err := f.store.Read(f.ctx, "b", 0)
		f.refused(err, journal.ErrNotFound)
		_, err = f.store.Claim(f.ctx, "b")
		f.refused(err, journal.ErrNotFound)
		_, err = f.store.Reports(f.ctx, "b")
		f.refused(err, journal.ErrNotFound)
		_, err = f.store.Plan(f.ctx, planOf("other").Hash)
		f.refused(err, journal.ErrNotFound)
		f.refused(f.store.Send(f.ctx, journal.Message{Run: "b", Kind: core.Signal}), journal.ErrNotFound)
	},
	"a cursor gives the frames that came since": func(f *fixture) {
		lease, other := f.create("a"), f.create("b")
		first := f.read("a", 0).Next
		lease = f.commit(&journal.Write{Lease: lease, Frame: []byte("one")})
		f.commit(&journal.Write{Lease: other, Frame: []byte("foreign")})
		lease = f.commit(&journal.Write{Lease: lease}) // an empty frame is none
		f.commit(&journal.Write{Lease: lease, Frame: []byte("two")})

		equal(f, f.frames("a"), "start one two")
		since := f.read("a", first)
		equal(f, joined(since.Frames), "one two")
		equal(f, len(f.read("a", since.Next).Frames), 0)
		last := f.read("a", journal.End)
		equal(f, len(last.Frames), 0)
		equal(f, last.Next, since.Next)
	},
	"the caller may use a frame's memory again": func(f *fixture) {
		buffer := []byte("one")
		f.commit(&journal.Write{Lease: f.create("a"), Frame: buffer})
		copy(buffer, "two")
		equal(f, f.frames("a"), "start one")
	},
	"a refused write leaves the others of its commit alone": func(f *fixture) {
		void := f.create("a")
		lease := f.claim(f.store, "a")
		taken := creation("a")
		taken.Frame = []byte("again")
		writes := []*journal.Write{
			taken, {Lease: void, Frame: []byte("late")}, creation("b"), {Lease: lease, Frame: []byte("one")},
		}
		f.ok(f.store.Commit(writes))
		for i, want := range []error{journal.ErrExists, journal.ErrFenced, nil, nil} {
			f.refused(writes[i].Err, want)
		}
		equal(f, f.frames("a"), "start one")
		equal(f, f.frames("b"), "start")
		f.ok(f.store.Commit(nil))
	},
	"the index moves only when the write says so": func(f *fixture) {
		lease := f.commit(&journal.Write{Lease: f.create("a"), State: core.Broken, Ended: 5})
		equal(f, f.read("a", 0).State, core.Active)
		lease = f.commit(&journal.Write{Lease: lease, State: core.Suspended, Moved: true})
		equal(f, f.read("a", 0).State, core.Suspended)
		equal(f, f.read("a", 0).Live, true)
		f.end(lease, core.Broken, 9)
		ended := f.read("a", 0)
		equal(f, []any{ended.State, ended.Ended, ended.Live}, []any{core.Broken, core.Time(9), false})
	},
}

var ownershipTests = map[string]func(*fixture){
	"a live owner keeps its run": func(f *fixture) {
		lease := f.create("a")
		_, err := f.connect().Claim(f.ctx, "a")
		f.refused(err, journal.ErrOwned)
		f.commit(&journal.Write{Lease: lease, Frame: []byte("one")})
		equal(f, f.frames("a"), "start one")
	},
	"a run is free once its owner is closed": func(f *fixture) {
		owner := f.connect()
		f.ok(owner.Commit([]*journal.Write{creation("a")}))
		equal(f, f.read("a", 0).Live, true)
		f.ok(owner.Close())
		history := f.read("a", 0)
		equal(f, history.Live, false)
		equal(f, history.OwnerDied, false)

		f.commit(&journal.Write{Lease: f.claim(f.store, "a"), Frame: []byte("one")})
		equal(f, f.frames("a"), "start one")
		equal(f, f.read("a", 0).Live, true)
	},
	"a claim fences every write of the last owner": func(f *fixture) {
		void := f.commit(&journal.Write{Lease: f.create("a"), Release: true})
		equal(f, f.read("a", 0).Live, false)
		f.claim(f.connect(), "a")

		f.refused(f.try(&journal.Write{Lease: void, Frame: []byte("late")}), journal.ErrFenced)
		f.refused(f.try(&journal.Write{Lease: void, State: core.Broken, Moved: true, Release: true}), journal.ErrFenced)
		f.refused(f.store.SaveCheckpoint(f.ctx, void, checkpoint("load", 1, "late")), journal.ErrFenced)
		f.refused(f.store.SaveReport(f.ctx, void, report("load", "rows", "late")), journal.ErrFenced)

		history := f.read("a", 0)
		equal(f, []any{joined(history.Frames), history.State, history.Live}, []any{"start", core.Active, true})
		equal(f, f.checkpoints("a", "load"), "")
		equal(f, len(f.reports("a")), 0)
	},
	"a lease that was never given is fenced": func(f *fixture) {
		f.create("a")
		f.refused(f.try(&journal.Write{Frame: []byte("one")}), journal.ErrFenced)
	},
	"of stores that claim at once, one wins": func(f *fixture) {
		f.commit(&journal.Write{Lease: f.create("a"), Release: true})
		errs := make([]error, 4)
		var claims sync.WaitGroup
		for i := range errs {
			store := f.connect()
			claims.Go(func() { _, errs[i] = store.Claim(f.ctx, "a") })
		}
		claims.Wait()
		losers := slices.DeleteFunc(errs, func(err error) bool { return err == nil })
		equal(f, len(losers), 3)
		for _, err := range losers {
			f.refused(err, journal.ErrOwned)
		}
	},
}
