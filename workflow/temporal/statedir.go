package temporal

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/internal/run/journal"
	"github.com/millrace/millrace/internal/run/statedir"
)

// stateOf lies among the checkpoints of the top run, so that pruning removes it with them.
func (d *driver) stateOf(run string) statedir.Family {
	if d.dir == "" {
		return ""
	}
	top, _, _ := strings.Cut(run, core.ChildMark)
	return statedir.Family(filepath.Join(d.checkpointsOf(top), "state"))
}

func (e *env) StateDir() string {
	run := e.Header()
	return e.d.stateOf(run.ID).Step(run, e.Fresh(), e.IdempotencyKey())
}

// removeSpentState removes the state that a run's completion or its fresh retries have made useless.
//
// A workflow calls it directly. It gives no answer and may be repeated, so replay
// is not disturbed, and an activity would add to the history of every run.
func (d *driver) removeSpentState(run *journal.Header, state *core.Run) {
	if d.dir == "" {
		return
	}
	family := d.stateOf(run.ID)
	completed := state.State() == core.Succeeded
	remove := family.RemoveDiscarded
	if completed {
		remove = family.RemoveCompleted
	}
	fresh, _ := state.Fresh()
	if err := remove(run, fresh); err != nil {
		d.config.Logger.Warn("state files are left until the run is pruned", "run", run.ID, "error", err)
	}
	if completed {
		os.Remove(d.checkpointsOf(run.ID)) // unless it has checkpoints
	}
}
