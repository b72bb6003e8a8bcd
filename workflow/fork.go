package workflow

import (
	"context"
	"maps"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/run/core"
)

// Fork starts a new run with this one's input, key and labels, and with the workflow of its name that
// [Engine.Start] would take. The step with the full id from runs anew, with all that come after it and
// all that had not finished. The others end as they did here, without running. This run is left as it is.
//
// A fork that would rest on a step which has been undone, or may yet be, is refused. After
// [Run.Abandon] the fork takes over the undos of what it inherits, and this run can then be neither
// retried nor forked in that way again. Any other fork has only its own undos.
func (r *Run) Fork(ctx context.Context, from string, opts ...StartOption) (*Run, error) {
	snapshot, err := r.handle.Inspect(ctx)
	if err != nil {
		return nil, r.describe(err)
	}
	def, err := r.currentWorkflow(ctx, snapshot)
	var graph *core.Graph
	if err == nil {
		graph, err = def.Graph()
	}
	if err != nil {
		return nil, r.describe(err)
	}
	start := backend.Start{Definition: def, Input: snapshot.Run.Input(), Key: snapshot.Key, Labels: maps.Clone(snapshot.Labels)}
	delete(start.Labels, backend.HeirLabel)
	if err := configure(&start, opts); err != nil {
		return nil, err
	}
	legacy, err := snapshot.Run.Legacy(from, graph)
	if err != nil {
		return nil, r.describe(fault.Invalid.Mark(err))
	}
	start.Inherited = legacy.Data
	if !legacy.TakesUndos {
		return r.engine.start(ctx, start, nil)
	}
	if err := backend.CheckNoHeir(ctx, r.engine.driver(), snapshot, start.ID); err != nil {
		return nil, r.describe(err)
	}
	return r.engine.start(ctx, start, []StartOption{Label(backend.HeirLabel, snapshot.ID)})
}

func (r *Run) currentWorkflow(ctx context.Context, snapshot *backend.Snapshot) (*backend.Definition, error) {
	config := (*backend.Engine)(r.engine).Config()
	def, err := config.Find(ctx, r.engine.driver(), snapshot.Workflow)
	switch {
	case err == nil:
		return def, nil
	case snapshot.Source == nil:
		return nil, fault.Invalid.Errorf("%w: give the workflow %q to Register, so that the fork has its code",
			ErrMismatch, snapshot.Workflow)
	case config.Load != nil: // a file that was run without being defined
		return config.Load(snapshot.Source)
	}
	return nil, err
}
