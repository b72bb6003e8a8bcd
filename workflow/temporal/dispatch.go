package temporal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	sdk "go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/run/core"
)

const (
	// Temporal refuses more than 2,000 pending activities, children or signals.
	maxBusy     = 500
	maxChildren = 500
	// maxInline is the longest journal that a call carries. Workers read longer ones from the history.
	maxInline = 4 << 10
	// forever stands for no timeout, which an activity cannot have. A step's own is enforced on the worker.
	forever = 10 * 365 * 24 * time.Hour

	stepFailed = "StepFailed"
)

// An invocation is one command of the core that is owed a Return: a call of a step's
// code, or the step's link to its child run. It is the step's current one while the
// step's Work points to it, and only then does its outcome reach the core.
type invocation struct {
	core.Command
	cancel    workflow.CancelFunc // while its activity is pending
	started   bool
	stopped   bool
	reports   bool  // it is called once more, as it was stopped without a word from its worker
	inherited bool  // from the previous execution, which may have started its child
	childSeq  int64 // the child's latest event that is known here
}

func (inv *invocation) current() bool { return inv.Step.Work == inv }

func (s *shell) dispatch(commands []core.Command, inherited bool) {
	for _, c := range commands {
		switch c.Kind {
		case core.Execute, core.Evaluate, core.StartChild:
			inv := &invocation{Command: c, inherited: inherited}
			c.Step.Work = inv
			if c.Kind == core.StartChild {
				s.heldChildren = append(s.heldChildren, inv)
			} else {
				s.held = append(s.held, inv)
			}
		case core.Stop:
			if inv, ok := c.Step.Work.(*invocation); ok {
				s.stop(inv)
			}
		case core.Hold:
			s.hold(c)
		case core.SetTimer:
			s.clearTimer(c.Step)
			s.timers = append(s.timers, c.Step)
		}
	}
}

// release starts what there is room for. The next execution starts the rest.
func (s *shell) release() {
	if s.full() {
		return
	}
	s.releaseTimers()
	for s.busy < maxBusy {
		var inv *invocation
		switch {
		case len(s.held) > 0:
			inv, s.held = s.held[0], s.held[1:]
		case len(s.heldChildren) > 0 && s.children < maxChildren:
			inv, s.heldChildren = s.heldChildren[0], s.heldChildren[1:]
		default:
			return
		}
		if !inv.current() || inv.stopped && !inv.mayHaveChild() {
			continue
		}
		inv.started, s.moved = true, s.moved || !inv.mayHaveChild()
		if inv.Kind == core.StartChild {
			s.children++
			s.findChild(inv)
		} else {
			s.call(inv, func(o *outcome) { s.finish(inv, o) })
		}
	}
}

func (inv *invocation) mayHaveChild() bool { return inv.Kind == core.StartChild && inv.inherited }

func (s *shell) stop(inv *invocation) {
	inv.stopped = true
	switch {
	case inv.cancel != nil:
		inv.cancel()
	case !inv.started && !inv.mayHaveChild():
		s.later(func() { s.finish(inv, failure(context.Canceled)) })
	case inv.started:
		s.cancelChild(inv)
	default:
		s.unstall()
	}
}

// label fits a step's id into Temporal's metadata.
func label(id string) string { return fmt.Sprintf("%.90s", id) }

// activityType is what Temporal's page calls an invocation. Its summary has the number of the iteration.
// Replay compares it, so it must never change.
func (inv *invocation) activityType() string {
	name := label(backend.StepName(inv.Step.ID()))
	switch inv.Kind {
	case core.StartChild:
		return name + " (child)"
	case core.Execute:
		return name
	}
	if name == "" && inv.Phase == core.Testing {
		return "undos"
	}
	return cmp.Or(name, "outputs") + " (" + inv.Phase.String() + ")"
}

// call runs the invocation's code on some worker. Temporal tries again only if that
// worker is lost or lacks the code; a step's own failure goes to the core.
func (s *shell) call(inv *invocation, then func(*outcome)) {
	c := call{
		Run: s.launch.Header.ID, Step: inv.Step.Ref(), Phase: inv.Phase, Plan: s.plan, Length: len(s.log),
		Child: inv.Kind == core.StartChild, Stopped: inv.reports,
	}
	if len(s.log) <= maxInline && s.launch.FirstShape == nil { // a call has no room for that shape
		c.Journal, c.Header = s.log, &s.launch.Header
	}
	packed := pack(c)
	s.spend(sizeOf(packed))
	options := workflow.ActivityOptions{
		StartToCloseTimeout: forever, HeartbeatTimeout: s.launch.Pace.Heartbeat, WaitForCancellation: true,
		RetryPolicy: &sdk.RetryPolicy{
			InitialInterval: 200 * time.Millisecond, MaximumInterval: s.launch.Pace.Heartbeat / 2,
		},
	}
	name := inv.activityType()
	if id := label(inv.Step.ID()); id != name {
		options.Summary = id
	}
	ctx, cancel := workflow.WithCancel(workflow.WithActivityOptions(s.ctx, options))
	inv.cancel = cancel
	o := new(outcome)
	s.await(workflow.ExecuteActivity(ctx, name, packed), o, func(err error) {
		failed, ok := errors.AsType[*sdk.ApplicationError](err)
		if err != nil && (!ok || failed.Type() != stepFailed || failed.Details(o) != nil) {
			*o = *failure(err)
			if inv.stopped && !inv.reports && inv.Kind == core.Execute && s.state.MustReport(inv.Step) {
				inv.reports = true
				s.call(inv, then)
				return
			}
		}
		inv.cancel = nil
		s.reports.add(o.Reports...)
		s.reported = append(s.reported, o.Reports...)
		for _, note := range o.Notes {
			if in := note.input(); s.hasRoom(len(in.Data)) {
				in.Step = inv.Step.Ref()
				s.tryApply(in)
			}
		}
		then(o)
	})
}

func (s *shell) hasRoom(bytes int) bool { return len(s.log)+s.unrecorded+bytes <= maxJournal }

// finish gives the core the invocation's outcome, once.
func (s *shell) finish(inv *invocation, o *outcome) {
	if !inv.current() {
		return
	}
	inv.Step.Work = nil
	if inv.Kind == core.StartChild && inv.started {
		s.children--
	}
	in := backend.Result{Data: o.Output, Turn: o.Turn, Undo: o.Undo}.Return(inv.Step, o.err())
	undoes := inv.Step.IsUndo() || inv.Step.Parent() == nil && inv.Phase == core.Testing
	if !s.hasRoom(len(o.Output)) && !undoes { // a run that has failed for lack of room must still be undone
		in.Data, in.Turn, in.Err = nil, nil, errFull
	}
	s.tryApply(in)
}
