package workflow

import (
	"context"
	"errors"
	"fmt"

	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/run/core"
)

// A Node is a step of a workflow whose output has type O.
type Node[O any] struct{ place place }

// A Dependency is a [Node] of any output type.
type Dependency interface {
	ID() string
	at() place
}

type place struct {
	workflow *backend.Definition
	node     *core.Node
}

func (n *Node[O]) at() place {
	if n == nil {
		return place{}
	}
	return n.place
}

// ID returns the step's id.
func (n *Node[O]) ID() string { return n.place.node.ID }

// Output returns the step's output to a step that comes after it, directly or
// not. If the caller does not, or the step was skipped, Output panics, and the
// engine fails the caller without retry. Call it on the caller's own goroutine.
func (n *Node[O]) Output(ctx context.Context) O {
	value, ok := n.Lookup(ctx)
	if !ok {
		abort(envOf(ctx, "Output"), fmt.Errorf("it reads step %q, which has no output in this run; "+
			"use Lookup for a step that may be skipped", n.ID()))
	}
	return value
}

// Lookup is [Node.Output] for a step that may have been skipped or, seen from an
// [OnError] hook, may not have completed. Then ok is false.
func (n *Node[O]) Lookup(ctx context.Context) (value O, ok bool) {
	env := envOf(ctx, "Output or Lookup")
	peer, _ := env.Peek(n.ID())
	switch {
	case env.Definition() != n.place.workflow:
		abort(env, fmt.Errorf("it reads step %q of another workflow, %q", n.ID(), n.place.workflow.Name))
	case !peer.Ancestor:
		abort(env, fmt.Errorf("it reads step %q without coming after it; add that step to its After", n.ID()))
	case peer.Phase != core.Completed:
		return value, false
	}
	value, err := n.recall(env, peer.Output)
	if err != nil {
		abort(env, fmt.Errorf("reading the output of step %q: %w", n.ID(), err))
	}
	return value, true
}

// isOwn reports whether the step's output is one that the workflow's code has encoded.
func (n *Node[O]) isOwn() bool {
	kind := n.place.node.Kind
	return kind != core.Await && kind != core.Decision && kind != core.Sleep
}

func (n *Node[O]) recall(env backend.Env, output []byte) (O, error) {
	if !n.isOwn() {
		return decode[O](output)
	}
	return recall[O](env, "the output of step", n.ID(), output)
}

// Result returns the step's output in a run, or [ErrNoOutput] if it has not
// completed. It does not wait.
func (n *Node[O]) Result(ctx context.Context, run *Run) (value O, err error) {
	peer, err := run.handle.Step(ctx, n.ID())
	switch {
	case err != nil:
		return value, run.describe(err)
	case peer.Phase != core.Completed:
		return value, run.describe(fmt.Errorf("step %q is %s: %w", n.ID(),
			stateOfStep(peer.Phase, n.place.node.Kind), ErrNoOutput))
	}
	if value, err = decode[O](peer.Output); err != nil || !n.isOwn() {
		return value, err
	}
	if drift := driftOf(value, peer.Output).err(); drift != nil {
		what := fmt.Sprintf("the output of step %q", n.ID())
		if n.place.workflow.Strict {
			return value, run.describe(backend.Mismatch(fmt.Sprintf("%s no longer fits its type: %v", what, drift)))
		}
		(*backend.Engine)(run.engine).Config().Logger.WarnContext(ctx, driftWarning(what, drift), "run", run.ID())
	}
	return value, nil
}

// FallBackTo makes other stand in for n: it runs only once n has failed for
// good, and its output becomes that of n. FallBackTo returns n.
func (n *Node[O]) FallBackTo(other *Node[O]) *Node[O] {
	mustBeOpen(n.place.workflow, n.ID())
	if other.at().workflow != n.place.workflow {
		n.place.mistake(errors.New("its fallback is not a step of this workflow"))
	} else {
		n.place.node.Fallback = other.ID()
	}
	return n
}

func (p place) mistake(err error) {
	if err != nil {
		p.workflow.Mistakes = errors.Join(p.workflow.Mistakes, fmt.Errorf("step %q: %w", p.node.ID, err))
	}
}

func mustBeOpen(def *backend.Definition, step string) {
	if def.Frozen() {
		panic(fmt.Sprintf("workflow: step %q comes too late: workflow %q is in use; "+
			"build it before Register and Start", step, def.Name))
	}
}
