package cli

import (
	"context"

	"github.com/millrace/millrace/workflow"
)

// A backEnd holds all that a command does differently with a database and with a Temporal cluster.
// With a database this process runs the steps. On a cluster workers do, and the command only watches.
type backEnd interface {
	// place names where the runs are kept.
	place() string
	// connect returns what an engine is opened with. Unless create is set, it makes nothing that is missing.
	connect(ctx context.Context, create bool) (*workflow.Backend, []workflow.EngineOption, error)
	// exists is false if there is nothing yet that could hold a run.
	exists() bool

	// lockStarts keeps two commands from both finding that there is no earlier run.
	lockStarts(ctx context.Context) (unlock func(), err error)
	// newestByKey selects the run that a repeated command may stand for.
	newestByKey(workflowName, key string) workflow.Filter
	// heldByAnother reports whether another process keeps this one from going on with a run.
	heldByAnother(run workflow.RunInfo) bool
	// idle reports whether nobody is working on an unfinished run, so that --fresh may cancel it.
	idle(run workflow.RunInfo) bool
	// checkStdio says why steps cannot use standard input and output, if they cannot.
	checkStdio() error

	// prepareToResume readies this command to take an earlier run on, or says why it cannot.
	prepareToResume(ctx context.Context, status *workflow.Status) error
	// hideEvents keeps watch from showing any event of the run.
	hideEvents()
	// watch shows a run on the console until stop is called.
	watch(ctx context.Context, run *workflow.Run) (stop func())
	// lastStatus returns a run's status as this command leaves it.
	lastStatus(ctx context.Context, run *workflow.Run) (*workflow.Status, error)
	// afterInterrupt tells the user how to go on with a run after Ctrl-C.
	afterInterrupt(id string) string
}

// backEnd returns the one that the flags have chosen.
func (a *app) backEnd() backEnd {
	if a.cluster.address != "" {
		return clusterBackEnd{a}
	}
	return databaseBackEnd{a}
}
