package engine

import (
	"context"
	"errors"
	"strings"

	"github.com/millrace/millrace/internal/base/fault"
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
	if err := backend.CheckNoHeir(ctx, h.engine, snapshot, ""); err != nil {
		return err
	}
	if how.Fresh {
		if err := h.engine.discard(ctx, h.id, h.def); err != nil {
			return err
		}
	}
	in := core.Input{Kind: core.Retry, Fresh: how.Fresh, Name: how.Skip, Revision: how.Revision}
	if snapshot.State == core.Succeeded {
		h.engine.plans.hasRerun.Store(true)
	}
	fits := false
	_, err = h.engine.adopt(ctx, h.id, adoption{offer: h.def, retry: func(r *core.Run) (core.Input, bool) {
		fits = r.State() != core.Succeeded
		if how.Revision != nil {
			fits = how.Revision.Seq == r.Seq()
		}
		return in, fits
	}})
	if err == nil && how.Revision != nil && !fits {
		return fault.Conflict.Mark(core.ErrMovedOn)
	}
	return err
}

// retry applies a retry, and drops the checkpoints of the steps that it removes or begins anew.
func (r *run) retry(in core.Input) {
	var begun []string
	if in.Revision != nil {
		for s := range r.state.All() {
			if s.Node.Kind == core.Task && s.Attempts() > 0 && s.Phase() != core.Completed {
				begun = append(begun, s.ID())
			}
		}
	}
	w := &r.transition().write
	w.Fresh, w.Moved = in.Fresh, true
	r.tryApply(in)
	for _, id := range begun {
		if s := r.state.Find(id); s == nil || s.Attempts() == 0 {
			w.Settled = append(w.Settled, id)
		}
	}
}

// lastSignOfLife returns when one of the run's streams last reported, or 0.
func (r *run) lastSignOfLife() (last core.Time) {
	if r.state.Idle() {
		return 0
	}
	reports, _ := r.engine.store.Reports(r.engine.values, r.id) // without them a step only seems quicker
	for _, report := range reports {
		if news := backend.ReadStreamReport(report); !news.Updated.IsZero() {
			last = max(last, core.TimeOf(news.Updated))
		}
	}
	return last
}

// discard asks the unfinished steps of a run and its descendants whether their checkpoints may go.
func (e *engine) discard(ctx context.Context, id string, offer *backend.Definition) error {
	history, err := e.store.Read(ctx, id, 0)
	if err != nil {
		return err
	}
	def, err := e.definition(ctx, history.Plan, offer, false)
	mismatch := err
	if errors.Is(err, backend.ErrMismatch) { // a retry may have brought another workflow
		def, err = e.definition(ctx, history.Plan, offer, true)
	}
	if err != nil {
		return err
	}
	r := &run{handle: handle{engine: e, id: id, def: def}, header: history.Header, ended: true}
	if err := restore(&r.state, def, history.Frames); err != nil {
		return err
	}
	if err := r.bindUpdate(mismatch); err != nil {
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
