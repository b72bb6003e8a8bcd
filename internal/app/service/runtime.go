package service

import (
	"time"

	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/internal/run/journal"
	"github.com/millrace/millrace/internal/run/journal/sqlite"
	"github.com/millrace/millrace/workflow"
)

// This file has what the ways in must know of the runtime beyond package workflow.

// ChildMark stands between the id of a run and the step that started its child, in the child's id.
const ChildMark = core.ChildMark

// ErrStorage is matched by the failures of the medium that holds the journal.
var ErrStorage = journal.ErrStorage

// CheckPath refuses a URL or a connection string in place of the path of a file.
func CheckPath(path string) error { return sqlite.CheckPath(path) }

// TimedOut reports whether a run has ended because it, or the step at fault, ran out of time.
func TimedOut(failure *workflow.RunError) bool { return core.IsTimeout(failure.Message) }

// BeforeFinishing has the embedded engine call f just before it stores the last event of a run that has no parent.
func BeforeFinishing(f func(id string, ended time.Time)) workflow.EngineOption {
	return func(config *backend.Config) error {
		config.Finishing = func(id string, ended core.Time) { f(id, ended.Std()) }
		return nil
	}
}
