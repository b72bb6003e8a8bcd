// Package params lets an action decode its parameters with one function, both
// when a file is loaded and when it is called.
package params

import (
	"context"

	"github.com/millrace/millrace/internal/spec/action"
	"github.com/millrace/millrace/internal/spec/yamlnode"
	"github.com/millrace/millrace/policy"
)

// Decoded completes a with a function of its decoded parameters. decode is also
// called on loading, with templates not yet filled, to find mistakes early.
func Decoded[T any](
	a action.Action,
	decode func(*yamlnode.Node, *yamlnode.Problems) T,
	run func(context.Context, *action.Call, T) (any, error),
) action.Action {
	a.Prepare = func(params *yamlnode.Node, problems *yamlnode.Problems) action.Func {
		decode(params, problems)
		return nil
	}
	a.Run = func(ctx context.Context, call *action.Call) (any, error) {
		var problems yamlnode.Problems
		decoded := decode(call.Params, &problems)
		if err := problems.Err(); err != nil {
			return nil, policy.Permanent(err)
		}
		return run(ctx, call, decoded)
	}
	return a
}

// Compiled completes a with a function of a parameter that is costly to
// compile. That is done once on loading, or at each call if it holds a template.
func Compiled[T any](
	a action.Action, param string, compile func(*yamlnode.Node) (T, error), with func(T) action.Func,
) action.Action {
	a.Prepare = func(params *yamlnode.Node, problems *yamlnode.Problems) action.Func {
		source := params.Get(param)
		if source.Absent() || source.HasTemplate() {
			return nil
		}
		compiled, err := compile(source)
		if err != nil {
			problems.Add(source.Pos, "%v", err)
			return nil
		}
		return with(compiled)
	}
	a.Run = func(ctx context.Context, call *action.Call) (any, error) {
		compiled, err := compile(call.Params.Get(param))
		if err != nil {
			return nil, policy.Permanent(err)
		}
		return with(compiled)(ctx, call)
	}
	return a
}

// Known reports whether n has its final value: it is there and is no template.
func Known(n *yamlnode.Node) bool { return !n.Absent() && !n.IsTemplate() }

// Fields returns the entries of a map, and none for anything else.
func Fields(n *yamlnode.Node) []yamlnode.Field {
	if n == nil {
		return nil
	}
	return n.Fields
}
