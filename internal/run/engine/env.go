package engine

import (
	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/internal/run/journal"
	"github.com/millrace/millrace/policy"
)

func (j *job) Step() (string, int) { return j.StepState.ID(), max(1, int(j.attempt)) }

func (j *job) SetContext(key string, value []byte) error { return j.note(core.SetContext, key, value) }
func (j *job) Emit(name string, payload []byte) error    { return j.note(core.Emit, name, payload) }
func (j *job) Warn(text string) error                    { return j.note(core.Warn, text, nil) }

func (j *job) note(kind core.InputKind, name string, data []byte) error {
	if err := backend.CheckSize("the value", data); err != nil {
		return policy.Permanent(err)
	}
	j.run.mu.Lock()
	defer j.run.mu.Unlock()
	if j.StepState.Work != j {
		return backend.ErrReturned
	}
	defer j.run.flush()
	return j.run.apply(core.Input{Kind: kind, Step: j.StepState.Ref(), Name: name, Data: data})
}

func (j *job) Fail(err error) {
	j.run.mu.Lock()
	defer j.run.mu.Unlock()
	if j.extras().failure == nil {
		j.more.failure = err
	}
}

func (j *job) Breaker(action, target string) *policy.Breaker {
	return j.run.engine.breakers.Get(j.run.engine.config, action, target)
}

func (j *job) Stored(name string, version int) (*backend.Definition, error) {
	e := j.run.engine
	return e.config.LoadStored(j, e.store, name, version)
}

func (j *job) Report(name string, data []byte) {
	j.run.mu.Lock()
	lease := j.run.lease
	j.run.mu.Unlock()
	_ = j.run.engine.store.SaveReport(j.run.engine.values, lease, journal.Report{Step: j.StepState.ID(), Name: name, Data: data}) // it may be lost
}
