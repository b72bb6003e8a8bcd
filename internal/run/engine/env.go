package engine

import (
	"context"

	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/internal/run/journal"
	"github.com/millrace/millrace/internal/run/steplog"
	"github.com/millrace/millrace/policy"
)

func (inv *invocation) Step() (string, int) { return inv.StepState.ID(), max(1, int(inv.attempt)) }

func (inv *invocation) SetContext(key string, value []byte) error {
	return inv.note(core.SetContext, key, value)
}

func (inv *invocation) Emit(name string, payload []byte) error {
	return inv.note(core.Emit, name, payload)
}

func (inv *invocation) Warn(text string) error {
	inv.LogWriter().Write(steplog.Logged, steplog.Warning, text)
	return inv.note(core.Warn, text, nil)
}

func (inv *invocation) note(kind core.InputKind, name string, data []byte) error {
	if err := backend.CheckSize("the value", data); err != nil {
		return policy.Permanent(err)
	}
	inv.Run.mu.Lock()
	defer inv.Run.mu.Unlock()
	if inv.StepState.Work != inv {
		return backend.ErrReturned
	}
	defer inv.Run.flush()
	return inv.Run.apply(core.Input{Kind: kind, Step: inv.StepState.Ref(), Name: name, Data: data})
}

func (inv *invocation) Fail(err error) {
	inv.Run.mu.Lock()
	defer inv.Run.mu.Unlock()
	more := inv.extras()
	if more.failure == nil {
		more.failure = err
	}
}

func (inv *invocation) Breaker(action, target string) *policy.Breaker {
	return inv.Run.engine.breakers.Get(inv.Run.engine.config, action, target)
}

func (inv *invocation) Stored(name string, version int) (*backend.Definition, error) {
	e := inv.Run.engine
	return e.config.LoadStored(inv, e.store, name, version)
}

func (inv *invocation) Report(name string, data []byte) {
	inv.Run.mu.Lock()
	lease := inv.Run.lease
	inv.Run.mu.Unlock()
	report := journal.Report{Step: inv.StepState.ID(), Name: name, Data: data}
	_ = inv.Run.engine.store.SaveReport(inv.Run.engine.values, lease, report) // it may be lost
}

// AwaitRecord makes the invocation a [backend.EarlyStarter].
func (inv *invocation) AwaitRecord(ctx context.Context) error {
	if !inv.StepState.IsCall() || inv.Err() != nil {
		return nil
	}
	inv.Run.mu.Lock()
	defer inv.Run.mu.Unlock()
	return inv.Run.sync(ctx)
}
