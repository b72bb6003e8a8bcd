package backend

import (
	"context"

	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/internal/run/journal"
	"github.com/millrace/millrace/policy"
	"github.com/millrace/millrace/stream"
)

// An endedRun is one that no engine has, and that may be gone from its journal.
type endedRun struct {
	*Snapshot
	def  *Definition
	memo any
}

// lifetime lets a context be embedded beside a method called Context.
type lifetime = context.Context

// An endedStep is the [Env] of a step of an endedRun. It answers what a
// template can ask, records nothing, and is for one goroutine.
type endedStep struct {
	lifetime
	run  *endedRun
	step *core.Step
}

func (e *endedStep) Definition() *Definition         { return e.run.def }
func (e *endedStep) Header() *journal.Header         { return &e.run.Header }
func (e *endedStep) Input() []byte                   { return e.run.Run.Input() }
func (e *endedStep) Step() (string, int)             { return e.step.ID(), e.step.Attempts() }
func (e *endedStep) Peek(id string) (Peer, bool)     { return Peek(e.run.Run, e.step, id) }
func (e *endedStep) Iteration() ([]byte, int, bool)  { return e.step.Iteration() }
func (e *endedStep) Failure() (step, message string) { return e.run.Run.Failure() }
func (e *endedStep) Context() map[string][]byte      { return e.run.Run.Context() }

func (e *endedStep) IdempotencyKey() string {
	return IdempotencyKey(e.run.Run.Nonce(), e.run.ID, e.step.ID())
}

func (e *endedStep) Fresh() int {
	times, _ := e.run.Run.Fresh()
	return times
}

func (e *endedStep) Memo(build func([]byte) (any, error)) (any, error) {
	if e.run.memo != nil {
		return e.run.memo, nil
	}
	value, err := build(e.Input())
	if err == nil {
		e.run.memo = value
	}
	return value, err
}

func (*endedStep) SetContext(string, []byte) error         { return ErrReturned }
func (*endedStep) Emit(string, []byte) error               { return ErrReturned }
func (*endedStep) Warn(string) error                       { return ErrReturned }
func (*endedStep) Fail(error)                              {}
func (*endedStep) Checkpoints(string) stream.Store         { return nil }
func (*endedStep) Report(string, []byte)                   {}
func (*endedStep) Breaker(string, string) *policy.Breaker  { return nil }
func (*endedStep) Stored(string, int) (*Definition, error) { return nil, ErrReturned }
