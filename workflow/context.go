package workflow

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/millrace/millrace/internal/base/jobstate"
	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/policy"
	"github.com/millrace/millrace/stream"
)

func envOf(ctx context.Context, caller string) backend.Env {
	env := backend.EnvOf(ctx)
	if env == nil {
		panic("workflow: " + caller + " needs the context that the engine gave to a step; outside a run, use Node.Result")
	}
	return env
}

// abort fails the calling step, even if it recovers from the panic.
func abort(env backend.Env, err error) {
	env.Fail(err)
	panic(err)
}

// StepInfo tells a step where it stands.
type StepInfo struct {
	Run, Workflow string
	// Step is the full id, such as "resize.iter_3".
	Step string
	// Attempt counts from 1. An attempt that a crash cut off keeps its number.
	Attempt int
	// IdempotencyKey is the same for every attempt of this step in this run, and
	// different for all others. Give it to services that must act only once.
	IdempotencyKey string
}

// Info describes the calling step. Outside a step it returns the zero value.
func Info(ctx context.Context) StepInfo {
	env := backend.EnvOf(ctx)
	if env == nil {
		return StepInfo{}
	}
	step, attempt := env.Step()
	return StepInfo{env.Header().ID, env.Definition().Name, step, attempt, env.IdempotencyKey()}
}

var errOutside = errors.New("the context does not come from a workflow step")

// Checkpoints returns a store for [stream.Checkpoint] in the run's journal.
// Later attempts of the calling step find what it holds, and it is emptied when
// the step completes. Jobs within one step need different names. A job that
// uses it shows in [Run.Streams]. The files of a [stream.MemoryBudget] lie in the
// step's state folder, if the back end has one.
//
// The state of an incremental source outlasts the run. It goes by the job's
// [stream.JobName] alone, which must be unique among all workflows of the back end.
func Checkpoints(ctx context.Context, name string) stream.Store {
	if env := backend.EnvOf(ctx); env != nil {
		return watchedStore{env.Checkpoints(name), backend.Watch(env, name), env, name}
	}
	return noCheckpoints{}
}

type watchedStore struct {
	stream.Store
	stream.Hook
	env  backend.Env
	name string
}

// ReportInsert is called by the stream, so that [Fresh] can warn.
func (s watchedStore) ReportInsert(table string) { backend.ReportInsert(s.env, table) }

// ReportWorkingFiles is called by the stream, so that [Fresh] and [Engine.Prune] can remove them.
func (s watchedStore) ReportWorkingFiles(prefix string) { backend.ReportWorkingFiles(s.env, prefix) }

// Observe also makes a warning of the run out of a filter that was given too few keys.
func (s watchedStore) Observe(ctx context.Context, e stream.Event) {
	if e.Kind == stream.EventOutgrown {
		_ = s.env.Warn(fmt.Sprintf("stage %q: %v", e.Stage, e.Err)) // it fails only for a step that is over
	}
	s.Hook.Observe(ctx, e)
}

// StateFolder is called by a stream with state in files.
func (s watchedStore) StateFolder(lasting bool) string {
	if lasting {
		_, dir := s.env.States()
		return dir
	}
	dir := s.env.StateDir()
	if dir == "" {
		return ""
	}
	return filepath.Join(dir, jobstate.Key(s.name))
}

// States is called by a stream with an incremental source.
func (s watchedStore) States() (jobstate.Store, string) {
	states, _ := s.env.States()
	return states, s.env.IdempotencyKey()
}

type noCheckpoints struct{}

func (noCheckpoints) OpenLog(context.Context, string) (stream.Log, error) {
	return nil, fmt.Errorf("workflow.Checkpoints: %w; outside one, use stream.Dir", errOutside)
}

// Emit adds an event of the calling step's own to the run's [Run.Events]. An
// attempt that is repeated emits again.
func Emit[T any](ctx context.Context, name string, payload T) error {
	env := backend.EnvOf(ctx)
	if env == nil {
		return fmt.Errorf("workflow.Emit: %w", errOutside)
	}
	data, err := encode(payload)
	if err != nil {
		return err
	}
	return env.Emit(name, data)
}

// Breaker returns the circuit breaker that all of the engine's steps share for
// an action and its target, such as "charge" and a host. A step that returns
// its refusal is retried no sooner than the next trial call. See [Breakers].
// It panics outside a step.
func Breaker(ctx context.Context, action, target string) *policy.Breaker {
	return envOf(ctx, "Breaker").Breaker(action, target)
}
