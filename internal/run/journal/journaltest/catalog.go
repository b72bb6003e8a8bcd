package journaltest

import (
	"github.com/millrace/millrace/internal/run/journal"
)

func (f *fixture) schedules() []journal.Schedule {
	f.Helper()
	schedules, err := f.store.Schedules(f.ctx)
	f.ok(err)
	return schedules
}

// saveSchedule returns the schedule as it is now stored.
func (f *fixture) saveSchedule(name string, revision int64, data string) journal.Schedule {
	f.Helper()
	saved, err := f.store.SaveSchedule(f.ctx, journal.Schedule{Name: name, Revision: revision, Data: []byte(data)})
	f.ok(err)
	return journal.Schedule{Name: name, Revision: saved, Data: []byte(data)}
}

var catalogTests = map[string]func(*fixture){
	"a definition gets a new version only if its source differs from the latest": func(f *fixture) {
		first := journal.Stored{Name: "orders", Version: 1, Source: []byte("x"), At: 1, By: "ann"}
		same := journal.Stored{Name: "orders", Version: 1, Source: []byte("x"), At: 2, By: "bob"}
		second := journal.Stored{Name: "orders", Version: 2, Source: []byte("y"), At: 3}
		back := journal.Stored{Name: "orders", Version: 3, Source: []byte("x"), At: 4}
		mail := journal.Stored{Name: "mail", Version: 1, Source: []byte("x"), At: 5}
		for _, d := range []journal.Stored{first, same, second, back, mail} {
			want := d.Version
			d.Version = 0
			version, err := f.store.Define(f.ctx, d)
			f.ok(err)
			equal(f, version, want)
		}
		for name, want := range map[string][]journal.Stored{"orders": {first, second, back}, "": {mail, back}, "other": nil} {
			got, err := f.store.Definitions(f.ctx, name)
			f.ok(err)
			equal(f, got, want)
		}
	},
	"a schedule changes only from its present revision": func(f *fixture) {
		weekly, old := f.saveSchedule("weekly", 0, "w"), f.saveSchedule("daily", 0, "old")
		daily := f.saveSchedule("daily", old.Revision, "new")
		for _, stale := range []journal.Schedule{
			old, {Name: "daily", Data: []byte("taken")}, {Name: "other", Revision: daily.Revision, Data: []byte("free")},
		} {
			_, err := f.store.SaveSchedule(f.ctx, stale)
			f.refused(err, journal.ErrChanged)
		}
		equal(f, f.schedules(), []journal.Schedule{daily, weekly})
	},
	"a removed schedule's revision does not come again": func(f *fixture) {
		old := f.saveSchedule("daily", 0, "old")
		f.ok(f.store.RemoveSchedule(f.ctx, "daily"))
		f.refused(f.store.RemoveSchedule(f.ctx, "daily"), journal.ErrNotFound)
		equal(f, len(f.schedules()), 0)
		f.saveSchedule("daily", 0, "new")
		_, err := f.store.SaveSchedule(f.ctx, old)
		f.refused(err, journal.ErrChanged)
	},
	"a run and its schedule are stored both or neither": func(f *fixture) {
		start := func(id string, revision int64) error {
			w := creation(id)
			w.Schedule = &journal.Schedule{Name: "daily", Revision: revision, Data: []byte("fired " + id)}
			return f.try(w)
		}
		old := f.saveSchedule("daily", 0, "idle")
		f.ok(start("a", old.Revision))
		fired := f.schedules()[0]
		equal(f, string(fired.Data), "fired a")

		f.refused(start("b", old.Revision), journal.ErrChanged)
		f.refused(start("a", fired.Revision), journal.ErrExists)
		equal(f, f.list(journal.Query{}), "a")
		equal(f, f.schedules(), []journal.Schedule{fired})
	},
}
