package engine

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/millrace/millrace/internal/core"
	"github.com/millrace/millrace/internal/flow"
	"github.com/millrace/millrace/internal/journal"
)

// A plan is what runs keep of their workflow, decoded.
type plan struct {
	*journal.Plan
	// outline has the shape and no code. It is good for reading and cancelling.
	outline *flow.Definition
	load    func() (*flow.Definition, error)
}

type planCache struct {
	mu    sync.Mutex
	plans map[journal.Hash]*plan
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
	p = &plan{Plan: stored, outline: flow.Outline(stored, graph)}
	p.load = sync.OnceValues(func() (*flow.Definition, error) { return e.load(stored) })
	cache.mu.Lock()
	defer cache.mu.Unlock()
	if cache.plans == nil || len(cache.plans) >= most {
		cache.plans = map[journal.Hash]*plan{}
	}
	cache.plans[hash] = p
	return p, nil
}

func (e *engine) load(p *journal.Plan) (*flow.Definition, error) {
	if e.config.Load == nil {
		return nil, fmt.Errorf("%w: %q is a file, and the engine was opened without the option that loads files", flow.ErrMismatch, p.Workflow)
	}
	def, err := e.config.Load(p.Source)
	if err == nil {
		_, err = def.Graph()
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("%w: its file no longer loads: %w", flow.ErrMismatch, err)
	case !bytes.Equal(def.Plan().Shape, p.Shape):
		return nil, fmt.Errorf("%w: its file now gives other steps; finish the run with the version of the program that began it, or cancel it", flow.ErrMismatch)
	}
	return def, nil
}

func (e *engine) registered(name string) bool {
	return slices.ContainsFunc(e.config.Workflows, func(d *flow.Definition) bool { return d.Name == name })
}

// known returns the definition of a plan if it is the one offered or a registered one.
func (e *engine) known(hash journal.Hash, offer *flow.Definition) *flow.Definition {
	if offer != nil {
		if _, err := offer.Graph(); err == nil && offer.Plan().Hash == hash {
			return offer
		}
	}
	for _, def := range e.config.Workflows {
		if def.Plan().Hash == hash {
			return def
		}
	}
	return nil
}

// definition finds the code for a stored run. Failing that, it settles for an outline if it may.
func (e *engine) definition(ctx context.Context, hash journal.Hash, offer *flow.Definition, outline bool) (*flow.Definition, error) {
	if def := e.known(hash, offer); def != nil {
		return def, nil
	}
	p, err := e.plan(ctx, hash)
	if err != nil {
		return nil, err
	}
	var def *flow.Definition
	switch {
	case p.Source != nil:
		def, err = p.load()
	case offer != nil || e.registered(p.Workflow):
		err = fmt.Errorf("%w: the version or the steps of %q have changed; register the old workflow too (version %q), or cancel the run",
			flow.ErrMismatch, p.Workflow, p.Version)
	default:
		err = fmt.Errorf("%w: %q is written in Go, and only a program that registers it can run it", flow.ErrMismatch, p.Workflow)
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
func restore(state *core.Run, def *flow.Definition, frames [][]byte) error {
	graph, _ := def.Graph() // the engine takes only definitions that have passed
	state.Init(graph)
	return replay(state, frames, nil)
}

// inspect reads a run without owning it.
func (e *engine) inspect(ctx context.Context, id string) (*flow.Snapshot, error) {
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
	snapshot := &flow.Snapshot{Record: history.Record, Source: p.Source, Run: new(core.Run), Inbox: history.Inbox}
	if err := restore(snapshot.Run, p.outline, history.Frames); err != nil {
		return nil, err
	}
	if history.Ended != 0 && !snapshot.Run.Ended() {
		return nil, fmt.Errorf("%w: the run has ended, but its last events are missing", core.ErrDamaged)
	}
	return snapshot, nil
}
