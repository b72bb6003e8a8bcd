package workflow

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/policy"
)

// undoAttempts is the default, which waits about 50 seconds in all.
const undoAttempts = 10

// Undo registers what takes the step back, and returns n. If the run fails or is cancelled, the undos of its
// completed steps run one by one, those of the latest first, and before any [OnError] hook. Child runs are
// undone too. Each undo is a durable step, id.undo, and one that fails does not stop the others.
// It takes [Retry], [Timeout] and [Group], and by default has ten attempts.
//
// undo gets the step's output. For an [Each] it is called for each element that has
// completed, with a slice of that one output. It is not called if a fallback stood in.
func (n *Node[O]) Undo(undo func(context.Context, O) error, opts ...StepOption) *Node[O] {
	mustBeOpen(n.place.workflow, n.ID())
	each := n.place.node.Kind == core.ForEach
	made, err := newUndo(undo != nil, opts, func(env backend.Env, output []byte) error {
		if each {
			output = slices.Concat([]byte("["), output, []byte("]"))
		}
		value, err := n.recall(env, output)
		if err != nil {
			return err
		}
		return undo(env, value)
	})
	code := backend.CodeOf(n.place.worker())
	if code.Undo != nil {
		err = errors.New("a step takes one")
	}
	if err != nil {
		n.place.mistake(fmt.Errorf("its Undo: %w", err))
	}
	code.Undo = made
	n.place.worker().Undoes, n.place.workflow.Root.Undoes = true, true
	return n
}

// Undo registers a function that takes back the work which the body has done just now. It runs as
// those of [Node.Undo] do, as the step id.name.undo, also if the function itself has completed.
// Undos are not calls, so one may be added while runs are live.
func (f *Flow) Undo(name string, undo func(context.Context) error, opts ...StepOption) {
	made, err := newUndo(undo != nil, opts, func(env backend.Env, _ []byte) error { return undo(env) })
	f.inner().Undo(name, made, nil, err)
}

// Undo registers what takes the call back, as [Node.Undo] does for a step, and returns h.
// It applies if the call completes, whether or not the function gets to read the result.
func (h *Handle[O]) Undo(undo func(context.Context, O) error, opts ...StepOption) *Handle[O] {
	made, err := newUndo(undo != nil, opts, func(env backend.Env, output []byte) error {
		value, err := recall[O](env, "the output of call", h.pending.ID(), output)
		if err != nil {
			return err
		}
		return undo(env, value)
	})
	h.pending.Flow().Undo("", made, h.pending, err)
	return h
}

func newUndo(hasFunction bool, opts []StepOption, run func(backend.Env, []byte) error) (*backend.Undo, error) {
	rules, err := callRules(core.Task, append([]StepOption{Retry(policy.Retry{Attempts: undoAttempts})}, opts...))
	if !hasFunction {
		err = errNoFunction
	}
	return &backend.Undo{Run: run, Rules: *rules}, err
}

// Abandon is [Run.Cancel] without the undos, of the run and of its descendants. It also
// ends undos that are under way, and so a run whose code is gone for good.
func (r *Run) Abandon(ctx context.Context) error {
	return r.describe(r.handle.Send(ctx, core.Cancel, core.Abandon, nil))
}
