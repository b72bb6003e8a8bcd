package backend

import (
	"context"
	"errors"
	"slices"

	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/policy"
	"github.com/millrace/millrace/stream"
)

var errInFunction = errors.New("the body of a durable function is replayed, so this belongs within one of its calls, " +
	"with the context that the call's task is given and not that of Flow.Context")

// A flowEnv is the [Env] of a function's body, which outlives the invocations that advance it. It only reads.
type flowEnv struct {
	endedStep
	flow   *Flow
	warned []string
}

// Env returns the function's view of its run.
func (f *Flow) Env() Env {
	f.enter()
	if f.context == nil {
		view := StepView[*RunView]{Run: new(f.run), StepState: f.step}
		f.context = &flowEnv{endedStep: endedStep{lifetime: context.WithoutCancel(f.env), StepView: view}, flow: f}
	}
	return f.context
}

func (e *flowEnv) Value(key any) any {
	if key == (EnvKey{}) {
		return e
	}
	return e.lifetime.Value(key)
}

func (e *flowEnv) Step() (string, int) {
	e.Run.Mu.Lock()
	defer e.Run.Mu.Unlock()
	return e.endedStep.Step()
}

func (*flowEnv) Emit(string, []byte) error { return errInFunction }

func (*flowEnv) Checkpoints(string) stream.Store { return noStoreInFunction{} }

type noStoreInFunction struct{}

func (noStoreInFunction) OpenLog(context.Context, string) (stream.Log, error) {
	return nil, policy.Permanent(errInFunction)
}

// CheckNotInBody refuses the context of a function's body for work that needs a call's own identity.
func CheckNotInBody(env Env) error {
	if _, isBody := env.(*flowEnv); isBody {
		return errInFunction
	}
	return nil
}

// Warn says each thing once, since a replay of a long loop would otherwise fill the journal.
func (e *flowEnv) Warn(text string) error {
	if !e.flow.running.Load() || e.flow.ending {
		return ErrReturned
	}
	if slices.Contains(e.warned, text) {
		return nil
	}
	e.warned = append(e.warned, text)
	return e.flow.env.Warn(text)
}

// Mismatch is the error of a run that has stalled.
func Mismatch(reason string) error { return mismatch{reason} }

type mismatch struct{ reason string }

func (m mismatch) Error() string { return m.reason }
func (mismatch) Unwrap() error   { return ErrMismatch }

var errNoCode = &core.Stall{NoCode: true, Reason: "it is cancelled, and its undos run when the program that has its code " +
	"next resumes it; if that program is gone for good, use Run.Abandon or `millrace cancel --no-undo`"}
