package engine

import (
	"context"
	"errors"

	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/internal/run/journal"
)

// A handle reaches a run by its id: directly if this engine owns it, and
// otherwise through the store.
type handle struct {
	engine *engine
	id     string
	def    *backend.Definition // if known
	local  *run                // the one that it is part of, if any
}

func (h *handle) ID() string { return h.id }

// lockOwned returns the run, locked, if the engine has it or it is known to have
// succeeded, after which only a rerun changes it.
func (h *handle) lockOwned() *run {
	if r := h.local; r != nil {
		r.mu.Lock()
		if !r.gone || r.ended && r.stored == core.Succeeded && !h.engine.plans.hasRerun.Load() {
			return r
		}
		r.mu.Unlock()
	}
	for {
		r := h.engine.lookup(h.id)
		if r == nil {
			return nil
		}
		r.mu.Lock()
		tentative := r.tentative()
		if !r.gone && !tentative {
			return r
		}
		r.mu.Unlock()
		if tentative {
			return nil
		}
	}
}

func (h *handle) Inspect(ctx context.Context) (*backend.Snapshot, error) {
	return h.engine.inspect(ctx, h.id)
}

func (h *handle) Reports(ctx context.Context) ([]journal.Report, error) {
	if err := h.engine.usable(ctx); err != nil {
		return nil, err
	}
	return h.engine.store.Reports(ctx, h.id)
}

func (h *handle) Step(ctx context.Context, id string) (backend.Peer, error) {
	r := h.lockOwned()
	if r != nil {
		if r.ended {
			defer r.mu.Unlock()
			return backend.StepOf(&r.state, id)
		}
		r.mu.Unlock()
	}
	snapshot, err := h.Inspect(ctx)
	if err != nil {
		return backend.Peer{}, err
	}
	return backend.StepOf(snapshot.Run, id)
}

func (h *handle) Events(ctx context.Context, after int64, follow bool, yield func(backend.Event) bool) error {
	e, wanted := h.engine, true
	var state core.Run
	var plan journal.Hash
	cursor := journal.Cursor(0)
	remote := follower{handle: h}
	defer remote.stop()
	for {
		var wrote <-chan struct{} // taken before reading, so that no commit is missed
		r := h.lockOwned()
		if r != nil {
			if follow && r.active() {
				wrote = listen(&r.wrote)
			}
			r.mu.Unlock()
		}
		if err := e.usable(ctx); err != nil {
			return err
		}
		history, err := e.store.Read(ctx, h.id, cursor)
		if err != nil {
			return err
		}
		if cursor != 0 && history.Plan != plan { // it was enqueued by name, and now has its steps
			after = max(after, state.Seq())
			cursor = 0
			continue
		}
		if cursor == 0 {
			plan = history.Plan
			p, err := e.plan(ctx, history.Plan)
			if err != nil {
				return err
			}
			graph, _ := p.outline.Graph()
			state.Init(graph)
		}
		cursor = history.Next
		err = replay(&state, history.Frames, func(event core.Event, s *core.Step) {
			if wanted && state.Seq() > after {
				wanted = yield(backend.NewEvent(h.id, history.Workflow, &state, event, s))
			}
		})
		if !wanted {
			return nil
		}
		if err != nil || !follow || state.Ended() {
			return err
		}
		comeBack := backend.Yield(ctx)
		if wrote != nil {
			err = e.pause(ctx, wrote)
		} else {
			err = remote.pause(ctx)
		}
		comeBack()
		if err != nil {
			return err
		}
	}
}

func (h *handle) Wait(ctx context.Context, orSuspended bool) (backend.Outcome, error) {
	defer backend.Yield(ctx)()
	remote := follower{handle: h}
	defer remote.stop()
	for {
		var interrupted error
		r := h.lockOwned()
		if r != nil {
			outcome, over, err := r.wait(ctx, orSuspended)
			if r.interrupted() {
				interrupted = r.abandoned
			}
			r.mu.Unlock()
			if over || err != nil {
				return outcome, err
			}
		}
		if outcome, over, err := remote.poll(ctx, orSuspended, interrupted); over || err != nil {
			return outcome, err
		}
	}
}

// wait returns with over unset if the run has left this engine's hands.
func (r *run) wait(ctx context.Context, orSuspended bool) (_ backend.Outcome, over bool, _ error) {
	for {
		switch {
		case r.ended:
			return backend.OutcomeOf(&r.state), true, nil
		case r.abandoned != nil:
			return backend.Outcome{}, false, nil
		case orSuspended && r.stored == core.Suspended:
			return backend.Outcome{State: core.Suspended}, true, nil
		}
		if err := r.await(ctx, &r.moved); err != nil {
			return backend.Outcome{}, false, err
		}
	}
}

// poll looks once at a run that this engine does not own, and takes over if it should.
func (f *follower) poll(ctx context.Context, orSuspended bool, interrupted error) (_ backend.Outcome, over bool, _ error) {
	h := f.handle
	e := h.engine
	if err := e.usable(ctx); err != nil {
		return backend.Outcome{}, false, err
	}
	history, err := e.store.Read(ctx, h.id, journal.End)
	switch {
	case interrupted != nil && (err != nil || history.Ended == 0):
		return backend.Outcome{}, false, interrupted
	case err != nil:
		return backend.Outcome{}, false, err
	case history.Ended != 0:
		snapshot, err := h.Inspect(ctx)
		if err != nil {
			return backend.Outcome{}, false, err
		}
		return backend.OutcomeOf(snapshot.Run), snapshot.Run.Ended(), nil
	case h.orphaned(&history.Record):
		if _, err := e.adopt(ctx, h.id, adoption{offer: h.def}); !errors.Is(err, journal.ErrOwned) {
			return backend.Outcome{}, false, err
		}
	case orSuspended && history.State == core.Suspended:
		if resting, err := backend.Resting(ctx, e, h.id); resting || err != nil {
			return backend.Outcome{State: core.Suspended}, resting, err
		}
	}
	return backend.Outcome{}, false, f.pause(ctx)
}

// orphaned reports whether the run has no owner and is this engine's to resume unasked.
func (h *handle) orphaned(r *journal.Record) bool {
	e := h.engine
	return !r.Live && r.Ended == 0 && r.Parent == "" && (h.def != nil || e.config.Registered(r.Workflow)) &&
		!e.leavesToUsher(r)
}

// leavesToUsher reports whether the run is to stay in line until one of the engines that share has room.
func (e *engine) leavesToUsher(r *journal.Record) bool {
	return e.config.Share && r.Waiting && e.config.Registered(r.Workflow)
}
