package core

import (
	"errors"
	"fmt"
)

// advanceRun takes the run through its steps, its outputs or its undos, and a hook.
func (r *Run) advanceRun() {
	root := &r.root
	if r.ended || r.Queued() || root.owed || r.top.open > 0 {
		return
	}
	if r.verdict != Active {
		r.conclude()
		return
	}
	switch main := root.scopeAt(MainList); {
	case main == nil, main.phase != Completed && r.top.cursor == 0:
		r.openScope(root, MainList)
	case main.phase == Failed:
		origin := main.cause.origin()
		r.end(Broken, origin.Err(), []byte(origin.blamed().ID()))
	case root.Node.Dynamic:
		r.evaluate(root, Preparing)
	default:
		r.end(Succeeded, "", nil)
	}
}

// origin returns the innermost step behind the failure of s.
func (s *Step) origin() *Step {
	for s.more != nil && !s.more.timedOut && s.more.decisive != nil && s.more.decisive.cause != nil {
		s = s.more.decisive.cause
	}
	return s
}

func (r *Run) outputsReturned(outputs []byte, err error) {
	r.emit(&r.root, Event{Kind: StepEvaluated})
	switch {
	case r.verdict != Active:
		r.queue(&r.root)
	case err != nil:
		r.end(Broken, Describe(err), nil)
	default:
		r.end(Succeeded, "", outputs)
	}
}

// end fixes how the run will end, and stops what is under way.
func (r *Run) end(verdict State, message string, data []byte) {
	root := &r.root
	r.emit(root, Event{Kind: RunEnding, N: int64(verdict), Text: message, Data: data})
	if root.owed {
		r.interrupt(root, "")
	}
	r.stopScopes(root)
	r.queue(root)
}

func (r *Run) conclude() {
	root, hook := &r.root, OnErrorList
	if r.verdict == Succeeded {
		hook = OnCompleteList
	}
	if r.undosAreDue() {
		r.evaluate(root, Testing)
		return
	}
	if !r.hooked && (r.verdict == Succeeded || r.verdict == Broken) && len(root.Node.Lists[hook].Nodes) > 0 {
		r.openScope(root, hook)
		return
	}
	if sc := root.scopeAt(hook); sc != nil && sc.phase == Failed {
		origin := sc.cause.origin()
		r.emit(origin, Event{Kind: Warned, Text: fmt.Sprintf("hook %q failed: %s", origin.ID(), origin.Err())})
	}
	if trouble := r.UndoTrouble(); trouble != "" {
		r.emit(root, Event{Kind: Warned, Text: trouble})
	}
	if r.verdict == Succeeded {
		r.warnOfLeftSignals()
	}
	r.emit(root, Event{Kind: RunEnded})
	r.command(Finish, root)
}

func (r *Run) cancel(name string) {
	if name == Abandon {
		r.abandon()
	}
	switch {
	case r.verdict == Active, r.verdict == Suspended:
		r.end(Aborted, "cancelled", nil)
	case name != Abandon && r.undoing(): // a second cancellation must not cut short what the first has begun
	default: // the outcome stands, and only a hook is left to stop
		r.stopScopes(&r.root)
	}
}

// giveUp fails the run whatever the step's policy for errors, since the fault may be another step's.
func (r *Run) giveUp(s *Step, reason string) {
	if r.verdict == Active {
		r.end(Broken, reason, []byte(s.ID()))
		return
	}
	if s.IsUndo() { // the others still run
		r.settle(s, Event{Kind: StepFailed, Text: reason})
		return
	}
	if s.scope == nil && s.phase == Testing {
		r.undosReturned(nil, errors.New(reason))
		return
	}
	r.emit(s, Event{Kind: Warned, Text: reason}) // the outcome stands, and only a hook is left to stop
	r.stopScopes(&r.root)
}

func (r *Run) expire() {
	verdict := [...]State{ExpireFail: Broken, ExpireCancel: Aborted, ExpireSuspend: Suspended}[r.graph.OnTimeout]
	r.end(verdict, runTimedOut(r.root.Node.Timeout), nil)
}

func (r *Run) retry(in *Input) error {
	if stalled := r.root.recall().stalled; r.Stalled() != "" && !r.ended {
		r.emit(stalled, Event{Kind: StepStalled})
		return nil
	}
	if err := r.CheckRetry(in.Name); err != nil {
		return err
	}
	if in.Revision != nil {
		if err := r.revise(in.Revision); err != nil {
			return err
		}
	} else if !r.ended || r.verdict == Succeeded {
		return fmt.Errorf("the run is %s, and only a failed or cancelled run can be retried", r.State())
	}
	if in.Name != "" && in.Revision == nil {
		s, err := r.Skippable(in.Name)
		if err != nil {
			return err
		}
		r.emit(s, Event{Kind: StepWaived})
	}
	r.emit(&r.root, Event{Kind: RunRetried, N: number(in.Fresh)})
	r.noteTry(in.Try)
	return nil
}

func (r *Run) noteTry(try int) {
	if try > 0 {
		r.emit(&r.root, Event{Kind: ParentTried, N: int64(try)})
	}
}
