package temporal

import (
	"context"
	"slices"
	"time"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/workflow"

	"github.com/millrace/millrace/internal/run/core"
)

// The runs of a workflow with MaxRuns get their turns from one Temporal
// workflow, which lives while any of them is unfinished.
const (
	turnsType  = "millrace.turns"
	turnSignal = "millrace.turn"
	// recheckEvery is how soon the turn of a run that was terminated passes on.
	recheckEvery = 5 * time.Minute
)

// A ticket asks for a turn. With no Most it gives one back.
type ticket struct {
	Workflow string `json:"workflow"`
	ID       string `json:"id"` // in Temporal
	Most     int    `json:"most,omitempty"`
}

func turnsID(queue, name string) string { return queue + "~turns/" + name }

// takesTurns is false below an ancestor of the same workflow, which has the turn that the run would wait for.
func (s *shell) takesTurns() bool {
	return s.launch.Plan.MaxRuns > 0 && !slices.Contains(s.ancestors(), s.launch.Plan.Workflow)
}

func (s *shell) sendTicket(most int) workflow.Future {
	ctx := workflow.WithStartToCloseTimeout(s.ctx, s.launch.Pace.Heartbeat)
	return workflow.ExecuteActivity(ctx, turnSignal, pack(ticket{
		s.launch.Plan.Workflow, s.idOf(s.launch.Header.ID), most,
	}))
}

// admit lets a run that is queued begin, now or in its turn.
func (s *shell) admit() {
	switch {
	case !s.state.Queued():
	case s.takesTurns():
		s.await(s.sendTicket(s.launch.Plan.MaxRuns), nil, func(error) {}) // it is retried without end
	default:
		s.tryApply(core.Input{Kind: core.Admit})
	}
}

func (s *shell) giveTurn() {
	if s.takesTurns() {
		_ = s.sendTicket(0).Get(s.ctx, nil) // likewise
	}
}

func (d *driver) passTicket(ctx context.Context, t ticket) error {
	_, err := d.client.SignalWithStartWorkflow(ctx, turnsID(d.queue, t.Workflow), turnSignal, pack(t),
		client.StartWorkflowOptions{TaskQueue: d.queue}, turnsType, turns{})
	return err
}

type turns struct {
	Seated  []ticket `json:"seated"`
	Waiting []ticket `json:"waiting"`
}

func turnsWorkflow(ctx workflow.Context, q turns) error {
	const mostEvents = 4000
	tickets := workflow.GetSignalChannel(ctx, turnSignal)
	gone := func(t ticket) bool {
		return workflow.SignalExternalWorkflow(ctx, t.ID, "", newsSignal, pack(news{Turn: true})).Get(ctx, nil) != nil
	}
	for {
		for {
			t, ok := poll[ticket](tickets)
			if !ok {
				break
			}
			same := func(other ticket) bool { return other.ID == t.ID }
			switch {
			case t.Most == 0:
				q.Seated = slices.DeleteFunc(q.Seated, same)
				q.Waiting = slices.DeleteFunc(q.Waiting, same)
			case slices.ContainsFunc(q.Seated, same):
				gone(t) // it asks again, as after a retry
			case !slices.ContainsFunc(q.Waiting, same):
				q.Waiting = append(q.Waiting, t)
			}
		}
		for ; len(q.Waiting) > 0 && len(q.Seated) < q.Waiting[0].Most; q.Waiting = q.Waiting[1:] {
			if !gone(q.Waiting[0]) {
				q.Seated = append(q.Seated, q.Waiting[0])
			}
		}
		arrived := func() bool { return tickets.Len() > 0 }
		switch {
		case arrived():
		case len(q.Seated) == 0:
			return nil
		case workflow.GetInfo(ctx).GetCurrentHistoryLength() > mostEvents:
			return workflow.NewContinueAsNewError(ctx, turnsType, q)
		case len(q.Waiting) == 0:
			if err := workflow.Await(ctx, arrived); err != nil {
				return err
			}
		default:
			if came, err := workflow.AwaitWithTimeout(ctx, recheckEvery, arrived); err != nil {
				return err
			} else if !came {
				q.Seated = slices.DeleteFunc(q.Seated, gone)
			}
		}
	}
}
