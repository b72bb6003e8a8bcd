package temporal

import (
	"context"
	"maps"
	"sync"
	"sync/atomic"

	"go.temporal.io/sdk/activity"

	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/internal/run/journal"
	"github.com/millrace/millrace/internal/run/steplog"
	"github.com/millrace/millrace/policy"
)

// lifetime renames a context, since an env has a method Context.
type lifetime = context.Context

// An env is the [backend.Env] of one call of a step's code, on a worker.
//
// A worker cannot write to the history. What the step sets or emits is kept in
// notes, which travel with its result, and is refused once the step has returned.
type env struct {
	lifetime
	backend.StepView[*view]
	d         *driver
	node      *core.Node // the step's, in the definition that has the code
	id        string
	attempt   int
	round     int
	heartbeat *heartbeats // nil outside an activity
	cutOff    atomic.Bool // another worker has the attempt, or may have

	mu       sync.Mutex
	notes    []message // they reach the journal with the step's result
	noted    int       // bytes
	logs     map[string]bool
	failure  error
	returned bool

	logWriter *steplog.Writer // nil until the call logs
}

func (d *driver) newEnv(ctx context.Context, v *view, ref core.Ref) *env {
	v.Mu.Lock()
	defer v.Mu.Unlock()
	step := v.State.Step(ref)
	return &env{
		lifetime: ctx, StepView: backend.StepView[*view]{Run: v, StepState: step}, d: d,
		node: backend.NodeIn(v.Def, step), id: step.ID(), attempt: max(1, step.Attempts()), round: step.Round(),
		logs: map[string]bool{},
	}
}

func (e *env) Value(key any) any {
	if key == (backend.EnvKey{}) {
		return e
	}
	return e.lifetime.Value(key)
}

func (e *env) Step() (string, int) { return e.id, e.attempt }

// Context includes what this call has set, which is not in the journal yet.
func (e *env) Context() map[string][]byte {
	values := map[string][]byte{}
	maps.Copy(values, e.StepView.Context())
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, note := range e.notes {
		if note.Kind == core.SetContext {
			values[note.Name] = note.Data
		}
	}
	return values
}

func (e *env) SetContext(key string, value []byte) error { return e.note(core.SetContext, key, value) }
func (e *env) Emit(name string, payload []byte) error    { return e.note(core.Emit, name, payload) }

func (e *env) Warn(text string) error {
	e.LogWriter().Write(steplog.Logged, steplog.Warning, text)
	return e.note(core.Warn, text, nil)
}

func (e *env) note(kind core.InputKind, name string, data []byte) error {
	const overhead = 32
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.returned {
		return backend.ErrReturned
	}
	size := e.noted + len(name) + len(data) + overhead
	if err := checkSize("what the step has emitted", size); err != nil {
		return policy.Permanent(err)
	}
	e.noted = size
	e.notes = append(e.notes, message{Kind: kind, Name: name, Data: data})
	return nil
}

func (e *env) Fail(err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.failure == nil {
		e.failure = err
	}
}

func (e *env) Report(name string, data []byte) {
	if e.heartbeat != nil {
		e.heartbeat.add(journal.Report{Step: e.id, Name: name, Data: data})
	}
}

func (e *env) Breaker(action, target string) *policy.Breaker {
	return e.d.breakers.Get(e.d.config, action, target)
}

func (e *env) Stored(name string, version int) (*backend.Definition, error) {
	return e.d.config.LoadStored(e, e.d, name, version)
}

func (e *env) AfterCrash() bool { return e.heartbeat != nil && activity.GetInfo(e).Attempt > 1 }
