package backend

import (
	"bytes"
	"context"
	"slices"

	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/internal/run/journal"
)

// unboundMark opens the shape of an [Unbound] definition. No graph's shape has that field.
const unboundMark = `{"unbound":true,`

// Unbound returns what stands for a workflow of which only the name is known. It has
// no steps. The engine that takes such a run gives it the plan of its own workflow.
func Unbound(name string) *Definition {
	graph, _ := core.NewGraph(NewRoot(), core.ExpireFail) // there is nothing in it to be wrong
	plan := journal.Plan{Workflow: name, Shape: append([]byte(unboundMark), graph.Shape()[1:]...)}
	plan.Hash = plan.Sum()
	return Outline(&plan, graph)
}

// IsUnbound reports whether a plan is that of an [Unbound] definition.
func IsUnbound(p *journal.Plan) bool { return bytes.HasPrefix(p.Shape, []byte(unboundMark)) }

// Find returns the workflow of that name that was registered last, or else the latest stored one.
func (c *Config) Find(ctx context.Context, catalog journal.Catalog, name string) (*Definition, error) {
	for _, def := range slices.Backward(c.Workflows) {
		if def.Name == name {
			return def, nil
		}
	}
	return c.LoadStored(ctx, catalog, name, 0)
}

// An Heir is a [Driver] whose runs can be left without an owner.
type Heir interface {
	// TakeOver calls resume for each such run that the engine may have the code for, now and
	// as owners go, until ctx ends. One that is refused or interrupted here is tried ever more rarely.
	TakeOver(ctx context.Context, resume func(ctx context.Context, id string) error)
}

// A Yielder is an [Env] that counts against [Config.MaxSteps].
type Yielder interface {
	// Yield gives the call's place to others. comeBack waits for a place again, unless ctx has ended.
	Yield(ctx context.Context) (comeBack func())
}

// Yield is for a wait on another run. If ctx is that of a step, the run may need the step's place.
func Yield(ctx context.Context) (comeBack func()) {
	if step, ok := EnvOf(ctx).(Yielder); ok {
		return step.Yield(ctx)
	}
	return func() {}
}
