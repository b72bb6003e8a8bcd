package engine

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/internal/run/journal"
)

// A plan is what runs keep of their workflow, decoded.
type plan struct {
	*journal.Plan
	// outline has the shape and no code. It is good for reading and cancelling.
	outline *backend.Definition
	load    func() (*backend.Definition, error)
}

type planCache struct {
	mu    sync.Mutex
	plans map[journal.Hash]*plan
	// hasRerun says that a completed run was set going again, so no handle may trust the result that it holds.
	hasRerun atomic.Bool
}

func (e *engine) plan(ctx context.Context, hash journal.Hash) (*plan, error) {
	const most = 256
	cache := &e.plans
	cache.mu.Lock()
	p := cache.plans[hash]
	cache.mu.Unlock()
	if p != nil {
		return p, nil
	}
	stored, err := e.store.Plan(ctx, hash)
	if err != nil {
		return nil, err
	}
	graph, err := core.ParseShape(stored.Shape)
	if err != nil {
		return nil, err
	}
	p = &plan{Plan: stored, outline: backend.Outline(stored, graph)}
	p.load = sync.OnceValues(func() (*backend.Definition, error) { return e.config.Rebuild(stored) })
	cache.mu.Lock()
	defer cache.mu.Unlock()
	if cache.plans == nil || len(cache.plans) >= most {
		cache.plans = map[journal.Hash]*plan{}
	}
	cache.plans[hash] = p
	return p, nil
}

// definition finds the code for a stored run. Failing that, it settles for an outline if it may.
func (e *engine) definition(
	ctx context.Context, hash journal.Hash, offer *backend.Definition, outline bool,
) (*backend.Definition, error) {
	if def := e.config.Known(hash, offer); def != nil {
		return def, nil
	}
	p, err := e.plan(ctx, hash)
	if err != nil {
		return nil, err
	}
	var def *backend.Definition
	if p.Source != nil {
		def, err = p.load()
	} else if def = backend.FitAny(p.Plan, append([]*backend.Definition{offer}, e.config.Workflows...)); def == nil {
		err = e.config.Missing(p.Plan, offer != nil)
	}
	if err != nil && outline {
		return p.outline, nil
	}
	return def, err
}

// replay folds frames into state.
func replay(state *core.Run, frames [][]byte, seen func(core.Event, *core.Step)) error {
	for _, frame := range frames {
		if err := state.Replay(frame, seen); err != nil {
			return err
		}
	}
	if state.Seq() == 0 {
		return fmt.Errorf("%w: the run has no events", core.ErrDamaged)
	}
	return nil
}

// restore returns the state of a run of def after frames.
func restore(state *core.Run, def *backend.Definition, frames [][]byte) error {
	graph, _ := def.Graph() // the engine takes only definitions that have passed
	state.Init(graph)
	return replay(state, frames, nil)
}

// bindUpdate gives a run the code of the workflow that a retry has brought, if there is one. After
// an error it has an outline. Without such a workflow it returns mismatch, that of the first.
func (r *run) bindUpdate(mismatch error) error {
	updated := backend.UpdatedPlan(&r.state)
	if updated == nil {
		return mismatch
	}
	def, err := r.engine.config.Rebuild(updated)
	if err != nil {
		def = backend.Outline(updated, r.state.Graph())
	}
	graph, _ := def.Graph() // Rebuild has checked it
	r.def = def
	r.state.Bind(graph)
	return err
}

// inspect reads a run without owning it.
func (e *engine) inspect(ctx context.Context, id string) (*backend.Snapshot, error) {
	if err := e.usable(ctx); err != nil {
		return nil, err
	}
	history, err := e.store.Read(ctx, id, 0)
	if err != nil {
		return nil, err
	}
	p, err := e.plan(ctx, history.Plan)
	if err != nil {
		return nil, err
	}
	snapshot := &backend.Snapshot{Record: history.Record, Source: p.Source, Run: new(core.Run), Inbox: history.Inbox}
	if err := restore(snapshot.Run, p.outline, history.Frames); err != nil {
		return nil, err
	}
	if updated := backend.UpdatedPlan(snapshot.Run); updated != nil {
		snapshot.Plan, snapshot.Source = updated.Hash, updated.Source
	}
	if history.Ended != 0 && !snapshot.Run.Ended() {
		return nil, fmt.Errorf("%w: the run has ended, but its last events are missing", core.ErrDamaged)
	}
	return snapshot, nil
}
