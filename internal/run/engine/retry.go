package engine

import (
	"context"
	"errors"
	"strings"

	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/internal/run/journal"
)

func (h *handle) Resume(ctx context.Context) error {
	top, _, isChild := strings.Cut(h.id, core.ChildMark)
	if isChild {
		return h.engine.Run(top).Resume(ctx)
	}
	_, err := h.engine.adopt(ctx, h.id, adoption{offer: h.def, retry: func(r *core.Run) (core.Input, bool) {
		return core.Input{Kind: core.Retry}, r.State() == core.Suspended
	}})
	return err
}

func (h *handle) Retry(ctx context.Context, how backend.Retry) error {
	snapshot, err := h.Inspect(ctx)
	if err != nil {
		return err
	}
	if err := how.Check(snapshot); err != nil {
		return err
	}
	if how.Fresh {
		if err := h.engine.discard(ctx, h.id, h.def); err != nil {
			return err
		}
	}
	_, err = h.engine.adopt(ctx, h.id, adoption{offer: h.def, retry: func(r *core.Run) (core.Input, bool) {
		return core.Input{Kind: core.Retry, Fresh: how.Fresh, Name: how.Skip}, r.State() != core.Succeeded
	}})
	return err
}

// discard asks the unfinished steps of a run and its descendants whether their checkpoints may go.
func (e *engine) discard(ctx context.Context, id string, offer *backend.Definition) error {
	history, err := e.store.Read(ctx, id, 0)
	if err != nil {
		return err
	}
	def, err := e.definition(ctx, history.Plan, offer, false)
	if err != nil {
		return err
	}
	r := &run{handle: handle{engine: e, id: id, def: def}, header: history.Header, ended: true}
	if err := restore(&r.state, def, history.Frames); err != nil {
		return err
	}
	life := newLifetime(ctx)
	defer life.cancel()
	inChild := func(id string, s *core.Step) error {
		err := e.discard(ctx, id, backend.CodeOf(s.Node).Workflow)
		if errors.Is(err, journal.ErrNotFound) {
			return nil
		}
		return err
	}
	return backend.Discard(r.View(), inChild, func(s *core.Step) backend.Env {
		inv := &invocation{StepView: backend.StepView[*run]{Run: r, StepState: s}, attempt: int32(s.Attempts())}
		inv.begin(life)
		return inv
	})
}
