// Package journaltest is the suite that every [journal.Store] passes. Only tests import it.
package journaltest

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/internal/run/journal"
)

// A Connector opens one more store on the same journal.
type Connector func(context.Context) (journal.Store, error)

// Run runs the suite. Each test gets an empty journal from create.
func Run(t *testing.T, create func(*testing.T) Connector) {
	for _, group := range []map[string]func(*fixture){
		commitTests, ownershipTests, listTests, pruneTests, inboxTests, checkpointTests, stateTests, catalogTests,
		queueTests,
	} {
		for _, name := range slices.Sorted(maps.Keys(group)) {
			t.Run(name, func(t *testing.T) {
				f := &fixture{T: t, ctx: t.Context(), connector: create(t)}
				f.store = f.connect()
				group[name](f)
			})
		}
	}
}

// A fixture is one test with its journal, and a first store on that.
type fixture struct {
	*testing.T
	ctx       context.Context
	connector Connector
	store     journal.Store
}

func (f *fixture) connect() journal.Store {
	f.Helper()
	store, err := f.connector(f.ctx)
	f.ok(err)
	f.Cleanup(func() { f.ok(store.Close()) })
	return store
}

func planOf(workflow string) *journal.Plan {
	plan := &journal.Plan{Workflow: workflow, Version: "1", Shape: []byte("{}"), Source: []byte("name: " + workflow)}
	plan.Hash = plan.Sum()
	return plan
}

// creation returns the write that creates a run, whose first frame is "start".
func creation(id string) *journal.Write {
	header := &journal.Header{ID: id}
	if i := strings.LastIndex(id, core.ChildMark); i >= 0 {
		header.Parent = id[:i]
	}
	return &journal.Write{Header: header, Plan: planOf("orders"), Frame: []byte("start")}
}

// try commits a write that may be refused, and returns the refusal.
func (f *fixture) try(w *journal.Write) error {
	f.Helper()
	f.ok(f.store.Commit([]*journal.Write{w}))
	return w.Err
}

// commit returns the lease for the next write.
func (f *fixture) commit(w *journal.Write) journal.Lease {
	f.Helper()
	f.ok(f.try(w))
	return w.Lease
}

func (f *fixture) create(id string) journal.Lease {
	f.Helper()
	return f.commit(creation(id))
}

// end gives a run its last frame, and releases it.
func (f *fixture) end(lease journal.Lease, state core.State, at core.Time) journal.Lease {
	f.Helper()
	return f.commit(&journal.Write{
		Lease: lease, Frame: []byte("end"), State: state, Ended: at, Moved: true, Release: true,
	})
}

func (f *fixture) claim(store journal.Store, id string) journal.Lease {
	f.Helper()
	lease, err := store.Claim(f.ctx, id)
	f.ok(err)
	return lease
}

func (f *fixture) read(id string, after journal.Cursor) *journal.History {
	f.Helper()
	history, err := f.store.Read(f.ctx, id, after)
	f.ok(err)
	return history
}

// frames returns those of a run, with spaces between them.
func (f *fixture) frames(id string) string {
	f.Helper()
	return joined(f.read(id, 0).Frames)
}

func joined(frames [][]byte) string { return string(bytes.Join(frames, []byte(" "))) }

// list returns the ids that a query finds, with spaces between them.
func (f *fixture) list(q journal.Query) string {
	f.Helper()
	records, err := f.store.List(f.ctx, q)
	f.ok(err)
	var ids []string
	for _, record := range records {
		ids = append(ids, record.ID)
	}
	return strings.Join(ids, " ")
}

func (f *fixture) ok(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) refused(err, want error) {
	f.Helper()
	if !errors.Is(err, want) {
		f.Errorf("got the error %v, want %v", err, want)
	}
}

func equal[T any](f *fixture, got, want T) {
	f.Helper()
	if !reflect.DeepEqual(got, want) {
		f.Errorf("got %+v, want %+v", got, want)
	}
}
