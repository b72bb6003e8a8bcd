package engine

import (
	"cmp"
	"context"
	"errors"

	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/internal/run/journal"
)

func (h *handle) Send(ctx context.Context, kind core.InputKind, name string, data []byte) error {
	if err := errors.Join(h.engine.usable(ctx), backend.CheckSize("the payload", data)); err != nil {
		return err
	}
	in := core.Input{Kind: kind, Name: name, Data: data}
	r := h.lockOwned()
	if r != nil {
		if r.active() && !r.state.Ended() {
			err := r.steer(ctx, in)
			r.mu.Unlock()
			err = cmp.Or(err, r.updateAncestors(ctx))
			if !errors.Is(err, journal.ErrFenced) {
				return err
			}
		} else {
			r.mu.Unlock()
		}
	}
	return h.post(ctx, in)
}

func (r *run) steer(ctx context.Context, in core.Input) error {
	err := backend.Accept(r.def, in)
	if err == nil {
		err = r.apply(in)
	}
	if err != nil {
		r.flush()
		return err
	}
	return r.sync(ctx)
}

// updateAncestors has them learn what became of the run before its caller does,
// so that none still seems suspended. It needs no lock to be held.
func (r *run) updateAncestors(ctx context.Context) error {
	for child := r; child.parent != nil; child = child.parent.Run {
		inv := child.parent
		inv.Run.mu.Lock()
		inv.syncWithChild(child)
		err := inv.Run.sync(ctx)
		inv.Run.mu.Unlock()
		if err != nil {
			return err
		}
	}
	return nil
}

// post checks an input against the journal and leaves it in the run's inbox.
func (h *handle) post(ctx context.Context, in core.Input) error {
	e := h.engine
	snapshot, err := h.Inspect(ctx)
	if err != nil {
		return err
	}
	if err := backend.Accept(e.config.Known(snapshot.Plan, h.def), in); err != nil {
		return err
	}
	in.At = now()
	if err := snapshot.Run.Apply(&in, new(core.Effects)); err != nil { // on a copy, only to be refused
		return err
	}
	if in.Kind == core.Cancel { // it needs no code, so it need not wait for an owner
		if err := h.cancelHere(ctx, snapshot.Live, in.Name); !errors.Is(err, journal.ErrOwned) {
			if errors.Is(err, backend.ErrMismatch) { // it is recorded, and the undos wait for their code
				return nil
			}
			return err
		}
	}
	message := journal.Message{Run: h.id, Kind: in.Kind, Name: in.Name, Data: in.Data, Sent: in.At}
	if err := e.store.Send(ctx, message); err != nil {
		return err
	}
	if h.orphaned(&snapshot.Record) {
		if _, err := e.adopt(ctx, h.id, adoption{offer: h.def}); err != nil && !errors.Is(err, journal.ErrOwned) {
			e.config.Logger.Warn("a run has a message but cannot be resumed", "run", h.id, "error", err)
		}
	}
	return nil
}

func (h *handle) cancelHere(ctx context.Context, live bool, name string) error {
	if live && h.engine.lookup(h.id) == nil {
		return journal.ErrOwned
	}
	r, err := h.engine.adopt(ctx, h.id, adoption{offer: h.def, cancel: true, cancelAs: name})
	if err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if _, over, err := r.wait(ctx, false); over || err != nil {
		return err
	}
	return r.abandoned
}
