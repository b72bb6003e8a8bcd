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

// A job is one command of the core that is owed a Return.
type job struct {
	core.Command
	cancel    workflow.CancelFunc // while its activity is pending
	started   bool
	stopped   bool
	inherited bool  // from the previous execution, which may have started its child
	heard     int64 // the child's latest event that is known here
}

func (j *job) current() bool { return j.Step.Work == j }

func (s *shell) carryOut(commands []core.Command, inherited bool) {
	for _, c := range commands {
		switch c.Kind {
		case core.Execute, core.Evaluate, core.StartChild:
			j := &job{Command: c, inherited: inherited}
			if c.Step.Work = j; c.Kind == core.StartChild {
				s.heldKids = append(s.heldKids, j)
			} else {
				s.held = append(s.held, j)
			}
		case core.Stop:
			if j, ok := c.Step.Work.(*job); ok {
				s.stop(j)
			}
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
		var j *job
		switch {
		case len(s.held) > 0:
			j, s.held = s.held[0], s.held[1:]
		case len(s.heldKids) > 0 && s.children < maxChildren:
			j, s.heldKids = s.heldKids[0], s.heldKids[1:]
		default:
			return
		}
		if !j.current() || j.stopped && !j.mayHaveChild() {
			continue
		}
		j.started, s.moved = true, s.moved || !j.mayHaveChild()
		if j.Kind == core.StartChild {
			s.children++
			s.findChild(j)
		} else {
			s.call(j, func(o *outcome) { s.finish(j, o) })
		}
	}
}

func (j *job) mayHaveChild() bool { return j.Kind == core.StartChild && j.inherited }

func (s *shell) stop(j *job) {
	switch j.stopped = true; {
	case j.cancel != nil:
		j.cancel()
	case !j.started && !j.mayHaveChild():
		s.later(func() { s.finish(j, new(outcomeOf(nil, context.Canceled))) })
	case j.started:
		s.cancelChild(j)
	}
}

// label fits a step's id into Temporal's metadata.
func label(id string) string { return fmt.Sprintf("%.90s", id) }

// activityType is what Temporal's page calls a job. Its summary has the number of the iteration.
// Replay compares it, so it must never change.
func (j *job) activityType() string {
	name := label(backend.StepName(j.Step.ID()))
	switch j.Kind {
	case core.StartChild:
		return name + " (child)"
	case core.Execute:
		return name
	}
	return cmp.Or(name, "outputs") + " (" + j.Phase.String() + ")"
}

// call runs the job's code on some worker. Temporal tries again only if that
// worker is lost or lacks the code; a step's own failure goes to the core.
func (s *shell) call(j *job, then func(*outcome)) {
	c := call{Run: s.launch.Header.ID, Step: j.Step.Ref(), Phase: j.Phase, Plan: s.plan, Length: len(s.log), Child: j.Kind == core.StartChild}
	if len(s.log) <= maxInline {
		c.Journal, c.Header = s.log, &s.launch.Header
	}
	packed := pack(c)
	s.spend(sizeOf(packed))
	options := workflow.ActivityOptions{
		StartToCloseTimeout: forever, HeartbeatTimeout: s.launch.Pace.Heartbeat, WaitForCancellation: true,
		RetryPolicy: &sdk.RetryPolicy{InitialInterval: 200 * time.Millisecond, MaximumInterval: s.launch.Pace.Heartbeat / 2},
	}
	name := j.activityType()
	if id := label(j.Step.ID()); id != name {
		options.Summary = id
	}
	ctx, cancel := workflow.WithCancel(workflow.WithActivityOptions(s.ctx, options))
	j.cancel = cancel
	o := new(outcome)
	s.await(workflow.ExecuteActivity(ctx, name, packed), o, func(err error) {
		failure, ok := errors.AsType[*sdk.ApplicationError](err)
		if err != nil && (!ok || failure.Type() != stepFailed || failure.Details(o) != nil) {
			*o = outcomeOf(nil, err)
		}
		j.cancel = nil
		s.reports.add(o.Reports...)
		s.reported = append(s.reported, o.Reports...)
		for _, note := range o.Notes {
			if in := note.input(); s.hasRoom(len(in.Data)) {
				in.Step = j.Step.Ref()
				s.tell(in)
			}
		}
		then(o)
	})
}

func (s *shell) hasRoom(bytes int) bool { return len(s.log)+s.unrecorded+bytes <= maxJournal }

// finish gives the core the job's outcome, once.
func (s *shell) finish(j *job, o *outcome) {
	if !j.current() {
		return
	}
	if j.Step.Work = nil; j.Kind == core.StartChild && j.started {
		s.children--
	}
	in := core.Input{Kind: core.Return, Step: j.Step.Ref(), Data: o.Output, Err: o.err()}
	if !s.hasRoom(len(o.Output)) {
		in.Data, in.Err = nil, errFull
	}
	s.tell(in)
}
