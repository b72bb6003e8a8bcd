package temporal

import (
	"context"
	"math"
	"slices"
	"time"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/workflow"

	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/internal/run/journal"
)

// The runs of a workflow with MaxRuns or MaxRunsPerKey get their turns from one Temporal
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

	Priority  int    `json:"priority,omitempty"`
	Key       string `json:"key,omitempty"`
	MostOfKey int    `json:"most_of_key,omitempty"`
}

// A turn is what a run keeps of when it may begin, beside its plan's MaxRuns.
type turn struct {
	journal.Turn
	MostOfKey int `json:"most_of_key,omitempty"`
}

func (l *launch) setTurn(start backend.Start) {
	l.Turn.Turn = start.Turn
	if start.Key != "" {
		l.Turn.MostOfKey = start.Definition.MaxRunsPerKey
	}
	if l.Turn.MostOfKey > 0 && l.Plan.MaxRuns == 0 { // so that it takes turns
		l.Plan.MaxRuns = math.MaxInt32
	}
}

func turnsID(queue, name string) string { return queue + "~turns/" + name }

// takesTurns is false below an ancestor of the same workflow, which has the turn that the run would wait for.
func (s *shell) takesTurns() bool {
	return s.launch.Plan.MaxRuns > 0 && !slices.Contains(s.ancestors(), s.launch.Plan.Workflow)
}

func (s *shell) sendTicket(most int) workflow.Future {
	ctx := workflow.WithStartToCloseTimeout(s.ctx, s.launch.Pace.Heartbeat)
	l := s.launch
	t := ticket{Workflow: l.Plan.Workflow, ID: s.idOf(l.Header.ID), Most: most, Priority: l.Turn.Priority}
	if l.Turn.MostOfKey > 0 {
		t.Key, t.MostOfKey = l.Header.Key, l.Turn.MostOfKey
	}
	return workflow.ExecuteActivity(ctx, turnSignal, pack(t))
}

// admit lets a run that is queued begin, now or in its turn.
func (s *shell) admit() {
	switch {
	case !s.state.Queued():
	case s.now() < s.launch.Turn.NotBefore: // a timer and not a start delay, during which no cancellation would be heard
		delay := time.Duration(s.launch.Turn.NotBefore - s.now())
		s.watch(workflow.NewTimer(s.ctx, delay), nil, func(error) { s.admit() })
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

// join puts a ticket behind those of its priority or a higher one.
func (q *turns) join(t ticket) {
	i := len(q.Waiting)
	for i > 0 && q.Waiting[i-1].Priority < t.Priority {
		i--
	}
	q.Waiting = slices.Insert(q.Waiting, i, t)
}

// seat gives out the turns that are free, passing over the tickets whose keys are full.
func (q *turns) seat(gone func(ticket) bool) {
	ofKey := map[string]int{}
	for _, t := range q.Seated {
		ofKey[t.Key]++
	}
	var passed []ticket
	for ; len(q.Waiting) > 0 && len(q.Seated) < q.Waiting[0].Most; q.Waiting = q.Waiting[1:] {
		switch t := q.Waiting[0]; {
		case t.MostOfKey > 0 && ofKey[t.Key] >= t.MostOfKey:
			passed = append(passed, t)
		case !gone(t):
			q.Seated = append(q.Seated, t)
			ofKey[t.Key]++
		}
	}
	q.Waiting = slices.Insert(q.Waiting, 0, passed...)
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
				q.join(t)
			}
		}
		q.seat(gone)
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
