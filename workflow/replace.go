package workflow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/run/core"
)

// Replace has the engine call f in place of the function of one step of w, as a test may want to.
// The step keeps its order, retries and undo. id is its full id without the numbers of loops: "charge"
// for a step or for each element of an [Each], "pay.charge" for each [Do] and [Go] of that name in a [Func],
// and "charge.undo" for an undo. For a [Call], replace the steps of the child's workflow.
// f gets the element in an Each, and otherwise the run's input, and must return the type that the step does.
// The names of calls cannot be checked beforehand, so [Engine.Close] logs an id that no step has had.
func Replace[In, O any](w Definition, id string, f func(context.Context, In) (O, error)) EngineOption {
	return func(c *backend.Config) error {
		def := w.definition()
		if err := checkReplaceable(def, id); err != nil || f == nil {
			return fmt.Errorf("replacing step %q of workflow %q: %w", id, def.Name, cmp.Or(err, errNoFunction))
		}
		if c.Replaced == nil {
			c.Replaced = map[backend.Replaceable]*backend.Replacement{}
		}
		run := func(env backend.Env) ([]byte, error) {
			data, _, inLoop := env.Iteration()
			if !inLoop {
				data = env.Input()
			}
			in, err := decode[In](data)
			if err != nil {
				return nil, fmt.Errorf("the function given to Replace takes another type than the step: %w", err)
			}
			out, err := f(env, in)
			return encodeResult(env, out, err)
		}
		c.Replaced[backend.Replaceable{Workflow: def, Step: id}] = &backend.Replacement{Run: run}
		return nil
	}
}

func checkReplaceable(def *backend.Definition, id string) error {
	top, inner, _ := strings.Cut(id, ".")
	for _, list := range def.Root.Lists {
		i := slices.IndexFunc(list.Nodes, func(n *core.Node) bool { return n.ID == top })
		if i < 0 {
			continue
		}
		worker := place{node: list.Nodes[i]}.worker()
		hasUndo := backend.CodeOf(worker).Undo != nil
		if worker.Kind == core.Func || worker.Kind == core.Task && inner == "" || hasUndo && inner == "undo" {
			return nil
		}
		return errors.New("that is no step, call or undo with a function of its own")
	}
	return errors.New("there is no such step")
}
