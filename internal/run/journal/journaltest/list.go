package journaltest

import (
	"slices"
	"strconv"
	"strings"

	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/internal/run/journal"
)

var listTests = map[string]func(*fixture){
	"each field of a query narrows the list": func(f *fixture) {
		for _, r := range []struct {
			header   journal.Header
			workflow string
			state    core.State
		}{
			{journal.Header{ID: "a", Created: 10, Key: "k"}, "orders", core.Succeeded},
			{journal.Header{ID: "b", Created: 20, Labels: map[string]string{"team": "ops"}}, "orders", core.Broken},
			{journal.Header{ID: "c", Created: 30, Labels: map[string]string{"team": "ops", "tier": ""}}, "mail", core.Active},
			{journal.Header{ID: "child", Created: 40, Parent: "c"}, "orders", core.Active},
			{journal.Header{ID: "d", Created: 50, Key: "k"}, "mail", core.Suspended},
		} {
			w := creation(r.header.ID)
			w.Header = &r.header
			w.Plan = planOf(r.workflow)
			f.commit(&journal.Write{Lease: f.commit(w), State: r.state, Moved: true})
		}
		for _, c := range []struct {
			query journal.Query
			want  string
		}{
			{journal.Query{}, "d c b a"},
			{journal.Query{Children: true}, "d child c b a"},
			{journal.Query{Workflow: "orders"}, "b a"},
			{journal.Query{Workflow: "other"}, ""},
			{journal.Query{Key: "k"}, "d a"},
			{journal.Query{States: []core.State{core.Active, core.Suspended}}, "d c"},
			{journal.Query{States: []core.State{core.Succeeded, core.Broken}}, "b a"},
			{journal.Query{Labels: map[string]string{"team": "ops"}}, "c b"},
			{journal.Query{Labels: map[string]string{"team": "ops", "tier": ""}}, "c"},
			{journal.Query{Labels: map[string]string{"team": "dev"}}, ""},
			{journal.Query{Since: 30}, "d c"},
			{journal.Query{Limit: 2}, "d c"},
			{journal.Query{Before: "c", Limit: 1}, "b"},
			{journal.Query{Before: "gone"}, ""},
			{journal.Query{Workflow: "mail", Key: "k", States: []core.State{core.Suspended}}, "d"},
		} {
			if got := f.list(c.query); got != c.want {
				f.Errorf("%+v: got %q, want %q", c.query, got, c.want)
			}
		}
	},
	"a retried run is listed as unfinished again": func(f *fixture) {
		active := journal.Query{States: []core.State{core.Active}}
		f.end(f.create("a"), core.Broken, 5)
		equal(f, f.list(active), "")
		f.commit(&journal.Write{Lease: f.claim(f.store, "a"), State: core.Active, Moved: true})
		equal(f, f.list(active), "a")
	},
}

func (f *fixture) prune(before core.Time) string {
	f.Helper()
	ids, err := f.store.Prune(f.ctx, before)
	f.ok(err)
	slices.Sort(ids)
	return strings.Join(ids, " ")
}

var pruneTests = map[string]func(*fixture){
	"only runs that finished before the time are pruned": func(f *fixture) {
		f.end(f.create("succeeded"), core.Succeeded, 10)
		f.end(f.create("failed"), core.Broken, 10)
		f.end(f.create("cancelled"), core.Aborted, 19)
		f.end(f.create("recent"), core.Succeeded, 20)
		f.end(f.create("suspended"), core.Suspended, 10)
		f.create("active")
		f.end(f.create("retried"), core.Broken, 10)
		f.claim(f.connect(), "retried")

		equal(f, f.prune(20), "cancelled failed succeeded")
		equal(f, f.list(journal.Query{}), "retried active suspended recent")
		equal(f, f.frames("recent"), "start end")
		equal(f, f.prune(20), "")
	},
	"descendants go with their top run, and not before": func(f *fixture) {
		const mark = core.ChildMark
		f.end(f.create("a"), core.Succeeded, 10)
		f.end(f.create("a"+mark+"x"), core.Succeeded, 99)
		grandchild := f.create("a" + mark + "x" + mark + "y")
		f.create("ab")
		f.end(f.create("ab"+mark+"x"), core.Succeeded, 10)

		equal(f, f.prune(20), "a")
		equal(f, f.list(journal.Query{Children: true}), "ab"+mark+"x ab")
		f.refused(f.try(&journal.Write{Lease: grandchild, Frame: []byte("late")}), journal.ErrFenced)
	},
	"a pruned run leaves nothing to the next of its id": func(f *fixture) {
		old := creation("a")
		old.Plan = planOf("old")
		lease := f.commit(old)
		f.ok(f.store.SaveCheckpoint(f.ctx, lease, checkpoint("load", 1, "one")))
		f.ok(f.store.SaveReport(f.ctx, lease, report("load", "rows", "1")))
		f.send("a", core.Signal, "go")
		void := f.end(lease, core.Broken, 10)
		equal(f, f.prune(20), "a")
		_, err := f.store.Plan(f.ctx, planOf("old").Hash)
		f.refused(err, journal.ErrNotFound)

		f.create("a")
		f.refused(f.try(&journal.Write{Lease: void, Frame: []byte("late")}), journal.ErrFenced)
		equal(f, []string{f.frames("a"), f.inbox("a"), f.checkpoints("a", "load")}, []string{"start", "", ""})
		equal(f, len(f.reports("a")), 0)
	},
	"more runs than fit in one transaction are pruned": func(f *fixture) {
		const runs = 450
		var writes []*journal.Write
		for i := range runs {
			w := creation(strconv.Itoa(i))
			w.State, w.Ended = core.Succeeded, 10
			w.Moved, w.Release = true, true
			writes = append(writes, w)
		}
		f.ok(f.store.Commit(writes))
		equal(f, len(strings.Fields(f.prune(20))), runs)
		equal(f, f.list(journal.Query{}), "")
	},
}
