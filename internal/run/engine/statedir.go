package engine

import (
	"context"

	"github.com/millrace/millrace/internal/base/jobstate"
	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/internal/run/journal"
	"github.com/millrace/millrace/internal/run/statedir"
)

func (e *engine) stateRoot() statedir.Root { return statedir.Root(e.store.StateDir()) }

func (inv *invocation) StateDir() string {
	r := inv.Run
	return r.engine.stateRoot().Family(r.id).Step(&r.header, inv.Fresh(), inv.IdempotencyKey())
}

func (e *engine) States() (jobstate.Store, string) { return e.store, e.stateRoot().Rounds() }

func (inv *invocation) States() (jobstate.Store, string) { return inv.Run.engine.States() }

// removeSpentState removes the state that a committed write has made useless. Any
// sooner, a crash would leave checkpoints that name files which are gone.
func (r *run) removeSpentState(w *journal.Write) {
	completed := w.State == core.Succeeded
	if !completed && !w.Fresh {
		return
	}
	family := r.engine.stateRoot().Family(r.id)
	remove := family.RemoveDiscarded
	if completed {
		remove = family.RemoveCompleted
	}
	fresh, _ := r.state.Fresh()
	if err := remove(&r.header, fresh); err != nil {
		r.engine.config.Logger.Warn("state files are left until the run is pruned", "run", r.id, "error", err)
	}
}

// sweepState removes the state of pruned runs, and any that a crash has kept from being removed.
func (e *engine) sweepState(ctx context.Context) {
	incomplete := journal.Query{States: []core.State{core.Active, core.Suspended, core.Broken, core.Aborted}}
	err := e.stateRoot().Sweep(func() ([]journal.Record, error) { return e.store.List(ctx, incomplete) })
	if err != nil {
		e.config.Logger.WarnContext(ctx, "state files are left until the next prune", "error", err)
	}
}
