package backend

import (
	"context"
	"log/slog"

	"github.com/millrace/millrace/internal/base/jobstate"
	"github.com/millrace/millrace/policy"
	"github.com/millrace/millrace/stream"
)

// lifetime lets a context be embedded beside a method called Context.
type lifetime = context.Context

// An endedStep is the [Env] of a step of a run that no engine has, and that may
// be gone from its journal. It answers what a template can ask, and records nothing.
type endedStep struct {
	lifetime
	StepView[*RunView]
	logger *slog.Logger // gets the warnings
	engine *Engine      // if set, it loads stored workflows
}

func (e *endedStep) Step() (string, int) { return e.StepState.ID(), e.StepState.Attempts() }

func (*endedStep) SetContext(string, []byte) error        { return ErrReturned }
func (*endedStep) Emit(string, []byte) error              { return ErrReturned }
func (*endedStep) AfterCrash() bool                       { return false }
func (*endedStep) Fail(error)                             {}
func (*endedStep) Checkpoints(string) stream.Store        { return nil }
func (*endedStep) StateDir() string                       { return "" }
func (*endedStep) States() (jobstate.Store, string)       { return nil, "" }
func (*endedStep) Report(string, []byte)                  {}
func (*endedStep) Breaker(string, string) *policy.Breaker { return nil }

func (e *endedStep) Stored(name string, version int) (*Definition, error) {
	if e.engine == nil {
		return nil, ErrReturned
	}
	return e.engine.config.LoadStored(e, e.engine.driver, name, version)
}

// Warn names the step's tables, since a run that is pruned can no longer be asked for them.
func (e *endedStep) Warn(text string) error {
	if stream := CodeOf(NodeIn(e.Run.Def, e.StepState)).Stream; stream != nil {
		if tables := stream.Inserts(e); len(tables) > 0 {
			text += " (the step inserts into " + nameTables(tables) + ")"
		}
	}
	step, _ := e.Step()
	e.logger.WarnContext(e, text, "run", e.Header().ID, "step", step)
	return nil
}
