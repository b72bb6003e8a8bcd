package temporal

import (
	"cmp"
	"context"
	"errors"
	"slices"

	enumspb "go.temporal.io/api/enums/v1"
	sdk "go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/internal/run/journal"
	"github.com/millrace/millrace/policy"
)

// A child run is a child workflow that reports to its parent by signals, so
// that either of them can continue as new while the other goes on.

func (s *shell) idOf(run string) string {
	return workflowID(workflow.GetInfo(s.ctx).TaskQueueName, run)
}

func (s *shell) childID(inv *invocation) string {
	return s.idOf(backend.ChildID(s.launch.Header.ID, inv.Step))
}

// findChild has a worker look at the child's history, and then starts, retries or rejoins it.
func (s *shell) findChild(inv *invocation) {
	s.call(inv, func(o *outcome) {
		switch {
		case !inv.current():
		case o.News != nil:
			s.applyNews(*o.News)
			if inv.stopped && inv.current() {
				s.cancelChild(inv)
			}
		case inv.stopped:
			s.cancelChild(inv)
		case o.Launch != nil:
			s.startChild(inv, o.Launch)
		default:
			s.finish(inv, o)
		}
	})
}

func (s *shell) startChild(inv *invocation, l *launch) {
	l.Pace = s.launch.Pace
	l.Parent.Line = append(s.ancestors(), s.launch.Plan.Workflow)
	s.moved = true
	packed := pack(l)
	s.spend(sizeOf(packed))
	reuse := enumspb.WORKFLOW_ID_REUSE_POLICY_ALLOW_DUPLICATE_FAILED_ONLY
	if inv.Step.IsUndo() {
		reuse = enumspb.WORKFLOW_ID_REUSE_POLICY_ALLOW_DUPLICATE
	}
	child := workflow.ExecuteChildWorkflow(workflow.WithChildOptions(s.ctx, workflow.ChildWorkflowOptions{
		WorkflowID: s.childID(inv), Memo: l.memo(core.Active), ParentClosePolicy: enumspb.PARENT_CLOSE_POLICY_ABANDON,
		WorkflowIDReusePolicy: reuse,
	}), l.Plan.Workflow, packed)
	inv.cancel = func() {} // there is nothing to signal yet
	s.await(child.GetChildWorkflowExecution(), nil, func(err error) {
		inv.cancel = nil
		if err != nil && !is[*sdk.ChildWorkflowExecutionAlreadyStartedError](err) {
			s.finish(inv, failure(err))
			return
		}
		if inv.stopped {
			s.cancelChild(inv)
		}
		s.watch(child, nil, func(error) {
			if inv.current() { // it was terminated, or it was there already
				s.findChild(inv)
			}
		})
	})
}

// ancestors returns the workflows of the run's ancestors.
func (s *shell) ancestors() []string {
	if s.launch.Parent == nil {
		return nil
	}
	return slices.Clip(s.launch.Parent.Line)
}

func (s *shell) cancelChild(inv *invocation) {
	cancel := message{Kind: core.Cancel, Name: s.state.CancelName()}
	sent := workflow.SignalExternalWorkflow(s.ctx, s.childID(inv), "", steerSignal, pack(cancel))
	s.await(sent, nil, func(err error) {
		if err != nil { // it is not there, and so will not report
			s.finish(inv, failure(context.Canceled))
		}
	})
}

func (s *shell) applyNews(n news) {
	if n.Turn {
		s.tryApply(core.Input{Kind: core.Admit})
		return
	}
	step := s.state.Step(n.Step)
	if step == nil {
		return
	}
	inv, ok := step.Work.(*invocation)
	if !ok || inv.Kind != core.StartChild || n.Seq <= inv.childSeq {
		return
	}
	inv.childSeq = n.Seq
	switch {
	case n.Ended != nil:
		s.finish(inv, n.Ended)
	case n.State == core.Suspended:
		s.tryApply(core.Input{Kind: core.ChildWaits, Step: n.Step})
	default:
		s.tryApply(core.Input{Kind: core.ChildRuns, Step: n.Step})
	}
}

func (s *shell) reportToParent() {
	if l := s.launch; l.Parent != nil {
		n, size := newsOf(l, &s.state), core.MaxErrorText // however the error is worded
		if n.Ended != nil {
			size += len(n.Ended.Output)
		}
		s.spend(size)
		// If the parent is gone, its retry will look for itself.
		_ = workflow.SignalExternalWorkflow(s.ctx, s.idOf(l.Header.Parent), "", newsSignal, pack(n)).Get(s.ctx, nil)
	}
}

func newsOf(l *launch, state *core.Run) *news {
	n := &news{Step: l.Parent.Step, Seq: state.Seq(), State: state.State()}
	if state.Ended() {
		n.Ended = new(outcomeOf(backend.ChildResult(l.Header.ID, state, l.Parent.Result)))
	}
	return n
}

// rejoinChild is the worker's side of findChild. It returns nil if there is no child yet.
func (d *driver) rejoinChild(ctx context.Context, v *view, ref core.Ref) (*outcome, error) {
	v.Mu.Lock()
	step := v.State.Step(ref)
	id, attempt := backend.ChildID(v.Header.ID, step), backend.AttemptOf(v.State, step)
	v.Mu.Unlock()
	r, err := d.read(ctx, id)
	if errors.Is(err, journal.ErrNotFound) || len(workflowID(d.queue, id)) > longestID {
		return nil, nil
	} else if err == nil {
		err = r.awaitClose(ctx)
	}
	if err != nil {
		return nil, err
	}
	r.launch.Parent.Step = ref // an edit of the parent may have moved the step
	if in, retry := attempt.Retry(&r.state); retry && r.state.Ended() {
		l, err := r.retry(in)
		if errors.Is(err, backend.ErrTooLarge) { // no other worker would think better of it
			return failure(policy.Permanent(err)), nil
		}
		return &outcome{Launch: l}, err
	}
	return &outcome{News: newsOf(r.launch, &r.state)}, nil
}

// describeChild asks the step what to start.
func (e *env) describeChild() (*launch, error) {
	code, err := e.d.config.ChildCode(e, e.Run.View(), e.StepState)
	if err != nil {
		return nil, err
	}
	start, err := backend.DescribeChild(e, code, e.ChildID())
	if err != nil {
		return nil, cmp.Or(policy.Permanent(checkSize("the child's input", len(start.Input))), err)
	}
	l, err := e.d.newLaunch(start, pace{}, e.attempt)
	if err != nil {
		return nil, policy.Permanent(err)
	}
	l.Header.Parent, l.Parent = e.Header().ID, &link{Step: e.StepState.Ref(), Result: code.Result}
	return l, nil
}
