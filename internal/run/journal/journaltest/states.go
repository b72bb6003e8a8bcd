package journaltest

import (
	"context"
	"strings"

	"github.com/millrace/millrace/internal/base/jobstate"
	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/internal/run/journal"
)

// withState holds a state while use runs.
func (f *fixture) withState(store journal.Store, key string, use func(jobstate.Log)) {
	f.Helper()
	log, err := store.OpenState(f.ctx, key, "holder")
	f.ok(err)
	defer func() { f.ok(log.Close()) }()
	use(log)
}

func (f *fixture) saveState(key string, seq uint64, frame string, full bool) {
	f.Helper()
	f.withState(f.store, key, func(log jobstate.Log) {
		data := []byte(frame)
		f.ok(log.Append(f.ctx, seq, data, full))
		clear(data) // the caller may use its memory again
	})
}

// state returns the frames of one, with spaces between them.
func (f *fixture) state(store journal.Store, key string) string {
	f.Helper()
	var frames [][]byte
	f.withState(store, key, func(log jobstate.Log) {
		for frame, err := range log.Frames(f.ctx) {
			f.ok(err)
			frames = append(frames, frame)
		}
	})
	return joined(frames)
}

// states returns the frames of each, with commas between the states.
func (f *fixture) states(store journal.Store) string {
	f.Helper()
	logs, err := store.ReadStates(f.ctx)
	f.ok(err)
	var all []string
	for _, frames := range logs {
		all = append(all, joined(frames))
	}
	return strings.Join(all, ", ")
}

var stateTests = map[string]func(*fixture){
	"a state outlasts the store that wrote it": func(f *fixture) {
		first, err := f.connector(f.ctx)
		f.ok(err)
		f.withState(first, "state-a", func(log jobstate.Log) {
			f.ok(log.Append(f.ctx, 1, []byte("one"), true))
			f.ok(log.Append(f.ctx, 2, []byte("two"), false))
		})
		f.ok(first.Close())
		later := f.connect()
		equal(f, f.state(later, "state-a"), "one two")
		equal(f, f.state(later, "state-unknown"), "")
		equal(f, f.states(later), "one two")
	},
	"a full frame replaces its own state only, and so does forgetting": func(f *fixture) {
		f.saveState("state-b", 1, "other", true)
		f.saveState("state-a", 1, "one", true)
		f.saveState("state-a", 2, "full", true)
		f.saveState("state-a", 3, "three", false)
		equal(f, f.states(f.store), "full three, other")
		f.withState(f.store, "state-a", func(log jobstate.Log) {
			f.ok(log.(interface{ Forget(context.Context) error }).Forget(f.ctx)) //nolint:forcetypeassert // as a Store promises
		})
		equal(f, f.states(f.store), "other")
		f.saveState("state-a", 1, "anew", true)
		equal(f, f.states(f.store), "anew, other")
	},
	"a state has one holder at a time, and anyone may read it": func(f *fixture) {
		other := f.connect()
		f.withState(f.store, "state-a", func(log jobstate.Log) {
			f.ok(log.Append(f.ctx, 1, []byte("one"), true))
			for _, store := range []journal.Store{f.store, other} {
				_, err := store.OpenState(f.ctx, "state-a", "second")
				f.refused(err, jobstate.ErrHeld)
			}
			equal(f, f.state(other, "state-b"), "")
			equal(f, f.states(other), "one")
		})
		equal(f, f.state(other, "state-a"), "one")
	},
	"a fresh retry and pruning leave a state alone": func(f *fixture) {
		f.saveState("state-a", 1, "one", true)
		lease := f.create("a")
		f.save(lease, checkpoint("load", 1, "of the run"))
		equal(f, f.states(f.store), "one")
		f.end(f.commit(&journal.Write{Lease: lease, Fresh: true}), core.Succeeded, 10)
		equal(f, f.prune(20), "a")
		equal(f, f.state(f.store, "state-a"), "one")
	},
}
