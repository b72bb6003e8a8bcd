package server

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"

	"github.com/millrace/millrace/internal/run/engine"
	"github.com/millrace/millrace/internal/run/journal"
	"github.com/millrace/millrace/internal/run/journal/memory"
	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/workflow"
	"github.com/millrace/millrace/workflow/spec"
)

// A remoteStore fails with errors of no known kind while it is down.
type remoteStore struct {
	journal.Store
	down     atomic.Bool
	readOnly atomic.Bool
}

func unlessDown[T any](s *remoteStore, value T, err error) (T, error) {
	if s.down.Load() {
		return *new(T), errors.New("connection refused")
	}
	return value, err
}

func (s *remoteStore) List(ctx context.Context, q journal.Query) ([]journal.Record, error) {
	records, err := s.Store.List(ctx, q)
	return unlessDown(s, records, err)
}

func (s *remoteStore) Read(ctx context.Context, id string, after journal.Cursor) (*journal.History, error) {
	history, err := s.Store.Read(ctx, id, after)
	return unlessDown(s, history, err)
}

func (s *remoteStore) Definitions(ctx context.Context, name string) ([]journal.Stored, error) {
	stored, err := s.Store.Definitions(ctx, name)
	return unlessDown(s, stored, err)
}

func (s *remoteStore) Define(ctx context.Context, d journal.Stored) (int, error) {
	if s.readOnly.Load() {
		return 0, errors.New("this replica takes no writes")
	}
	return s.Store.Define(ctx, d)
}

func TestAFaultOfTheBackEndIsNotBlamedOnTheClient(t *testing.T) {
	store := &remoteStore{Store: memory.New().Connect()}
	backend := engine.Backend(func(context.Context) (journal.Store, error) { return store, nil })
	r := &rig{T: t, dir: t.TempDir(), backend: (*workflow.Backend)(backend), loader: check.Must(spec.NewLoader())}
	r.engine = r.openEngine()
	r.serve()
	r.define(quick)

	store.readOnly.Store(true)
	r.do(500, "POST workflows", `{"name": "a", "definition": "steps: [{id: a, action: crypto.uuid}]"}`).has("takes no writes")

	store.down.Store(true)
	r.do(400, "POST workflows", `{"name": "a/b"}`).has("cannot be a workflow's name")
	for line, body := range map[string]string{"GET runs": "", "GET workflows": "", "POST runs": `{"workflow": "quick"}`, "POST runs/a/cancel": ""} {
		r.do(500, line, body).has("connection refused")
	}
	r.do(503, "GET /health", "").lacks("connection refused")
	r.do(400, "GET runs?limit=0", "")
	r.do(400, "POST runs", `{}`)
}
