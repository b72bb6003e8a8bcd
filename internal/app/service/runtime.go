package service

import (
	"strings"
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

// OnFailure has an engine call f when one of its runs that has no parent has failed. f must be quick.
func OnFailure(f func(failure *workflow.RunError, workflowName string)) workflow.EngineOption {
	return func(config *backend.Config) error {
		config.Observers = append(config.Observers, func(e backend.Event) {
			if e.Kind == core.RunEnded && e.Outcome.State == core.Broken && !strings.Contains(e.Run, ChildMark) {
				f(&workflow.RunError{Run: e.Run, State: workflow.Failed, Step: e.Outcome.Step, Message: e.Outcome.Message}, e.Workflow)
			}
		})
		return nil
	}
}

// BeforeFinishing has the embedded engine call f just before it stores the last event of a run that has no parent.
func BeforeFinishing(f func(id string, ended time.Time)) workflow.EngineOption {
	return func(config *backend.Config) error {
		earlier := config.Finishing
		config.Finishing = func(id string, ended core.Time) {
			if earlier != nil {
				earlier(id, ended)
			}
			f(id, ended.Std())
		}
		return nil
	}
}
