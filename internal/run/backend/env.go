package backend

import (
	"context"
	"sync/atomic"

	"github.com/millrace/millrace/internal/base/jobstate"
	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/internal/run/journal"
	"github.com/millrace/millrace/policy"
	"github.com/millrace/millrace/stream"
)

// An Env is the context of one call of a step's code, and its view of the run.
// It is safe for concurrent use. What it returns must not be changed.
type Env interface {
	context.Context

	// Definition returns the run's workflow.
	Definition() *Definition
	// Header returns the run's id, labels and time of creation.
	Header() *journal.Header
	// Input returns the run's input.
	Input() []byte
	// Memo is where a step may leave what it has decoded for the run's later steps. It is not stored.
	Memo() *atomic.Value
	// Step returns the step's full id, and its attempt counting from 1.
	Step() (id string, attempt int)
	// IdempotencyKey is the same for all attempts of the step. It is 32 hex digits.
	IdempotencyKey() string
	// AfterCrash reports whether a crash may have cut this attempt off before.
	AfterCrash() bool
	// Fresh returns how many retries have discarded the run's checkpoints.
	Fresh() int

	// Peek returns the step that id names from here; see [core.Run.Resolve].
	Peek(id string) (Peer, bool)
	// Iteration describes the innermost loop; see [core.Step.Iteration].
	Iteration() (item []byte, index int, ok bool)
	// Failure tells a hook why the run failed.
	Failure() (step, message string)
	// Context returns the values that steps have set.
	Context() map[string][]byte

	// SetContext, Emit and Warn add to the journal. What they record is durable
	// no later than the step's result. A warning goes to the step's log too.
	SetContext(key string, value []byte) error
	Emit(name string, payload []byte) error
	Warn(text string) error
	// Fail makes the call fail without retry, whatever it returns.
	Fail(err error)

	// Checkpoints returns a store that lasts until the step has completed.
	Checkpoints(name string) stream.Store
	// StateDir returns the absolute path of a folder for this step alone, or "" if the back end has no place
	// for one. The step creates it. It stays until the run completes, is retried afresh or is pruned.
	StateDir() string
	// States returns where incremental jobs keep what outlasts their runs, and a folder for their working files or "".
	States() (_ jobstate.Store, dir string)
	// Report publishes the state of one of the step's streams, as [Watch] encodes
	// it, in place of the last one of that name. It may be lost.
	Report(name string, data []byte)
	// Breaker returns the engine's circuit breaker for an action and its target.
	Breaker(action, target string) *policy.Breaker
	// Stored loads a stored definition. Version 0 is the latest.
	Stored(name string, version int) (*Definition, error)
}

// A Peer is another step of the run.
type Peer struct {
	Phase  core.Phase
	Output []byte // if it has completed
	Err    string
	// Ancestor reports that it always ends before the step that looks at it starts.
	Ancestor bool
}

// EnvKey is the key under which an Env finds itself as a context value.
type EnvKey struct{}

// EnvOf returns the Env from which ctx derives, or nil.
func EnvOf(ctx context.Context) Env {
	env, _ := ctx.Value(EnvKey{}).(Env)
	return env
}

// An EarlyStarter is an [Env] whose call may have begun before the journal has its start.
type EarlyStarter interface {
	AwaitRecord(context.Context) error
}

// AwaitRecord waits until the journal knows of the calling step, so that it is asked
// for its outcome whatever becomes of its run; see [core.Run.MustReport].
func AwaitRecord(ctx context.Context, env Env) error {
	if early, ok := env.(EarlyStarter); ok {
		return early.AwaitRecord(ctx)
	}
	return nil
}
