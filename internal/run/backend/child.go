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
func DescribeChild(env Env, node *core.Node, id string) (Start, error) {
	describe := CodeOf(node).Child
	switch {
	case env.Err() != nil || describe == nil:
		return Start{}, context.Canceled
	case strings.Count(id, core.ChildMark) > maxDepth:
		return Start{}, policy.Permanent(fmt.Errorf("child runs are nested more than %d deep; "+
			"does a workflow start itself without end?", maxDepth))
	}
	child, err := describe(env)
	if err != nil {
		_ = err.Error() // as in Call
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

// ChildRetry says whether and how an attempt of its parent's step takes on a
// child that has ended. times and fresh are the parent's [core.Run.Fresh], and
// revision is its [core.Run.ChildRevision].
func ChildRetry(child *core.Run, attempt, times int, fresh bool, revision *core.Revision) (core.Input, bool) {
	own, _ := child.Fresh()
	in := core.Input{Kind: core.Retry, Try: attempt, Fresh: fresh && own < times}
	if revision != nil && revision.Seq == child.Seq() { // or else an earlier attempt has brought it
		in.Revision = revision
	}
	return in, child.State() != core.Succeeded && child.ParentTry() < attempt
}

// ChildResult is what a child run that has ended gives its parent.
func ChildResult(id string, state *core.Run, step string) ([]byte, error) {
	switch outcome := OutcomeOf(state); {
	case outcome.State == core.Aborted:
		return nil, policy.Permanent(fmt.Errorf("child run %s was cancelled", id))
	case outcome.Step != "":
		return nil, fmt.Errorf("child run %s failed at step %q: %s", id, outcome.Step, outcome.Message)
	case outcome.State != core.Succeeded:
		return nil, fmt.Errorf("child run %s failed: %s", id, outcome.Message)
	case step == "":
		return state.Root().Result(), nil
	}
	if s := state.Find(step); s != nil && s.Phase() == core.Completed {
		return s.Output(), policy.Permanent(CheckSize("the child's result", s.Output()))
	}
	return nil, policy.Permanent(fmt.Errorf("child run %s skipped step %q, whose output is its result", id, step))
}
