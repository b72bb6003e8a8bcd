package temporal

import (
	"context"
	"time"

	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/internal/run/journal"
)

// pollEvery is how often a wait looks at the descendants of a suspended run.
const pollEvery = 200 * time.Millisecond

// A handle reaches a run through its history, whether or not a worker is up.
type handle struct {
	d  *driver
	id string
	// closesAtEnd says that no timeout or stall can stop the run and leave its execution open.
	closesAtEnd bool
}

func (h *handle) ID() string { return h.id }

func (h *handle) Inspect(ctx context.Context) (*backend.Snapshot, error) {
	return during(ctx, h.d, func(ctx context.Context) (*backend.Snapshot, error) {
		r, err := h.d.read(ctx, h.id)
		if err != nil {
			return nil, err
		}
		return r.snapshot(), nil
	})
}

func (h *handle) Step(ctx context.Context, id string) (backend.Peer, error) {
	snapshot, err := h.Inspect(ctx)
	if err != nil {
		return backend.Peer{}, err
	}
	return backend.StepOf(snapshot.Run, id)
}

// Reports lays the heartbeats of the steps under way over the reports in the history.
func (h *handle) Reports(ctx context.Context) ([]journal.Report, error) {
	return during(ctx, h.d, func(ctx context.Context) ([]journal.Report, error) {
		r, err := h.d.read(ctx, h.id)
		if err != nil || r.closed {
			return r.reports.all, err
		}
		described, err := h.d.client.DescribeWorkflow(ctx, workflowID(h.d.queue, h.id), "")
		if err != nil {
			return nil, err
		}
		for _, pending := range described.RawResponse.GetPendingActivities() {
			details := pending.GetHeartbeatDetails().GetPayloads()
			latest, _ := unpack[[]journal.Report](h.d.converter, details...) // it may have none
			r.reports.add(latest...)
		}
		return r.reports.all, nil
	})
}

func (h *handle) Events(ctx context.Context, after int64, follow bool, yield func(backend.Event) bool) error {
	if follow {
		defer backend.Yield(ctx)()
	}
	return h.d.do(ctx, func(ctx context.Context) error {
		r, wanted := &reader{d: h.d, id: h.id}, true
		r.seen = func(e core.Event, s *core.Step) {
			if wanted && r.state.Seq() > after {
				wanted = yield(backend.NewEvent(h.id, r.launch.Plan.Workflow, &r.state, e, s))
			}
		}
		err := r.readAll(ctx, "")
		if err == nil && follow && wanted && !r.over() {
			length := r.folded
			err = r.follow(ctx, func() bool { return !wanted || r.folded > length && r.over() })
		}
		if !wanted {
			return nil
		}
		return err
	})
}

func (h *handle) Wait(ctx context.Context, orSuspended bool) (backend.Outcome, error) {
	defer backend.Yield(ctx)()
	return during(ctx, h.d, func(ctx context.Context) (backend.Outcome, error) {
		if h.closesAtEnd && !orSuspended {
			err := h.d.client.GetWorkflow(ctx, workflowID(h.d.queue, h.id), "").Get(ctx, nil)
			if err == nil {
				return backend.Outcome{State: core.Succeeded}, nil
			}
		}
		for {
			r, err := h.d.read(ctx, h.id)
			if err != nil || r.over() {
				return backend.OutcomeOf(&r.state), err
			}
			if r.stalled() {
				return backend.Outcome{}, backend.Mismatch(r.state.Stalled())
			}
			suspended := func() bool { return orSuspended && r.state.State() == core.Suspended }
			if !suspended() {
				length := r.folded
				rests := func() bool { return r.folded > length && (r.over() || r.stalled() || suspended()) }
				if err := r.follow(ctx, rests); err != nil {
					return backend.Outcome{}, err
				}
				continue // what it has seen may be over by now
			}
			if resting, err := backend.Resting(ctx, h.d, h.id); resting || err != nil {
				return backend.Outcome{State: core.Suspended}, err
			}
			select {
			case <-time.After(pollEvery):
			case <-ctx.Done():
				return backend.Outcome{}, ctx.Err()
			}
		}
	})
}

func closesAtEnd(def *backend.Definition) bool {
	return def.OnTimeout != core.ExpireSuspend && !def.Root.Undoes && !def.Strict
}
