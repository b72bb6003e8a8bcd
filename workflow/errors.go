package workflow

import (
	"fmt"
	"strings"

	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/internal/run/journal"
)

// MaxPayload is the most bytes of JSON, 16 MiB, in one input, output, signal or answer.
const MaxPayload = backend.MaxPayload

// Errors to test for with errors.Is.
var (
	// ErrNotFound means that there is no such run or stored workflow.
	ErrNotFound = journal.ErrNotFound
	// ErrConflict means that an [ID] is taken by a run with another workflow or input.
	ErrConflict = backend.ErrConflict
	// ErrOwned means that another engine, which is alive, is running the run.
	ErrOwned = journal.ErrOwned
	// ErrMismatch means that the engine has no workflow with the run's name,
	// version and shape, or that its code no longer fits what the run has
	// recorded. The run is left alone.
	ErrMismatch = backend.ErrMismatch
	// ErrFinished means that the run is over and takes no more signals, decisions
	// or cancellations.
	ErrFinished = core.ErrFinished
	// ErrNoOutput means that a step has not completed.
	ErrNoOutput = backend.ErrNoOutput
	// ErrTimeout is matched by the error of a function's call that ran out of time.
	ErrTimeout = Coded(backend.TimeoutCode, "timed out")
	// ErrUndone refuses to retry a run whose steps have been taken back.
	ErrUndone = core.ErrUndone
	// ErrTooLarge means a value above [MaxPayload].
	ErrTooLarge = backend.ErrTooLarge
	// ErrClosed means that the engine was closed. Its runs can be resumed.
	ErrClosed = backend.ErrClosed
	// ErrDamaged means that stored data cannot be read.
	ErrDamaged = core.ErrDamaged
	// ErrNewer means that stored data is in the format of a later version.
	ErrNewer = core.ErrNewer
)

// A RunError says why a run has not completed.
type RunError struct {
	Run string `json:"-"`
	// State is Failed, Cancelled or Suspended.
	State State `json:"-"`
	// Step is the full id of the step at fault, if there is one.
	Step    string `json:"step"`
	Message string `json:"message"`
}

// Coded returns an error that [errors.Is] still recognises after it has been through the journal,
// which keeps other errors as text alone. It matches any error with the same code: that of a call
// in a [Func], also in a replay or from a child run, and that of [Run.Wait]. It may be wrapped.
// An empty code gives an error like any other.
func Coded(code, text string) error { return core.RebuildError(text, code, false) }

// CodeOf returns the code of the [Coded] error in err, or "".
func CodeOf(err error) string { return core.CodeOf(err) }

// A codedRunError is a [RunError] whose cause had a code.
type codedRunError struct {
	*RunError
	cause error
}

func (e codedRunError) Unwrap() []error { return []error{e.RunError, e.cause} }

// Error names the run, its state and the cause.
func (e *RunError) Error() string {
	switch {
	case e.State == Cancelled:
		if _, trouble, found := strings.Cut(e.Message, backend.UndoTroubleMark); found {
			return fmt.Sprintf("run %s was cancelled, and %s", e.Run, trouble)
		}
		return fmt.Sprintf("run %s was cancelled", e.Run)
	case e.State == Suspended && e.Message == "":
		return fmt.Sprintf("run %s is suspended until a decision or a signal comes", e.Run)
	case e.State == Suspended:
		return fmt.Sprintf("run %s is suspended: %s", e.Run, e.Message)
	case e.Step == "":
		return fmt.Sprintf("run %s failed: %s", e.Run, e.Message)
	}
	return fmt.Sprintf("run %s failed at step %q: %s", e.Run, e.Step, e.Message)
}

func runError(id string, o backend.Outcome) *RunError {
	return &RunError{Run: id, State: State(o.State.String()), Step: o.Step, Message: o.Message}
}
