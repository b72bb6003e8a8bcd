package backend

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/policy"
)

// maxDepth stops a workflow that starts itself without end.
const maxDepth = 64

// ChildID returns the id of the run that a step of the given run starts.
func ChildID(run string, s *core.Step) string { return run + core.ChildMark + s.ChildName() }

// DescribeChild asks a step what to start under an id. Its errors are the step's own.
func DescribeChild(env Env, code *Code, id string) (Start, error) {
	describe := code.Child
	switch {
	case env.Err() != nil || describe == nil:
		return Start{}, context.Canceled
	case strings.Count(id, core.ChildMark) > maxDepth:
		return Start{}, policy.Permanent(fmt.Errorf("child runs are nested more than %d deep; "+
			"does a workflow start itself without end?", maxDepth))
	}
	child, err := describe(env)
	if err != nil {
		_ = err.Error() // as in call
		return Start{}, err
	}
	_, err = child.Definition.Graph()
	err = errors.Join(err, CheckSize("the child's input", child.Input))
	labels := env.Header().Labels
	if len(child.Labels) > 0 {
		labels = map[string]string{}
		maps.Copy(labels, env.Header().Labels)
		maps.Copy(labels, child.Labels)
	}
	return Start{Definition: child.Definition, Input: child.Input, ID: id, Labels: labels}, policy.Permanent(err)
}

// A ChildAttempt is an attempt of a Child step, as far as it bears on a child run that has ended.
type ChildAttempt struct {
	attempt, freshTimes int
	fresh, undoes       bool
	revision            *core.Revision
}

// AttemptOf describes the present attempt of a Child step.
func AttemptOf(parent *core.Run, s *core.Step) ChildAttempt {
	a := ChildAttempt{attempt: s.Attempts(), undoes: s.IsUndo(), revision: parent.ChildRevision(s)}
	a.freshTimes, a.fresh = parent.Fresh()
	return a
}

// Retry says whether and how the attempt takes on a child that has ended.
func (a ChildAttempt) Retry(child *core.Run) (core.Input, bool) {
	if a.undoes {
		return core.Input{Kind: core.Unwind}, child.State() == core.Succeeded
	}
	own, _ := child.Fresh()
	in := core.Input{Kind: core.Retry, Try: a.attempt, Fresh: a.fresh && own < a.freshTimes}
	if a.revision != nil && a.revision.Seq == child.Seq() { // or else an earlier attempt has brought it
		in.Revision = a.revision
	}
	return in, child.State() != core.Succeeded && child.ParentTry() < a.attempt && child.CheckRetry("") == nil
}

// ChildResult is what a child run that has ended gives its parent.
func ChildResult(id string, state *core.Run, step string) (result Result, err error) {
	switch {
	case state.Unwound() && state.UndoTrouble() != "":
		return result, policy.Permanent(fmt.Errorf("in child run %s, %s", id, state.UndoTrouble()))
	case state.Unwound():
		return result, nil
	case state.State() != core.Succeeded:
		return failedChildResult(id, state)
	case state.HasUndos():
		result.Undo = core.Undoable
	}
	if step == "" {
		result.Data = state.Root().Result()
		return result, nil
	}
	if s := state.Find(step); s != nil && s.Phase() == core.Completed {
		result.Data = s.Output()
		return result, policy.Permanent(CheckSize("the child's result", s.Output()))
	}
	return result, policy.Permanent(fmt.Errorf("child run %s skipped step %q, whose output is its result", id, step))
}

func failedChildResult(id string, state *core.Run) (Result, error) {
	err, isUndone := childFailure(id, OutcomeOf(state)), state.CheckRetry("") != nil
	switch {
	case isUndone && state.UndoTrouble() != "":
		return Result{Undo: core.UndoneInPart}, policy.Permanent(err)
	case isUndone:
		return Result{Undo: core.Undone}, policy.Permanent(err)
	case state.UndoTrouble() != "":
		return Result{Undo: core.NotUndone}, err
	case state.AbandonedWork():
		return Result{Undo: core.Abandoned}, err
	}
	return Result{}, err
}

func childFailure(id string, outcome Outcome) error {
	text := fmt.Sprintf("child run %s failed at step %q: %s", id, outcome.Step, outcome.Message)
	_, trouble, hasTrouble := strings.Cut(outcome.Message, UndoTroubleMark)
	switch {
	case outcome.State == core.Aborted && hasTrouble:
		return policy.Permanent(fmt.Errorf("child run %s was cancelled, and %s", id, trouble))
	case outcome.State == core.Aborted:
		return policy.Permanent(fmt.Errorf("child run %s was cancelled", id))
	case strings.Contains(outcome.Message, "child run "+id+core.ChildMark): // the id of that one has the whole path
		text = outcome.Message
	case outcome.Step == "":
		text = fmt.Sprintf("child run %s failed: %s", id, outcome.Message)
	}
	return core.RebuildError(text, outcome.Code, false)
}
