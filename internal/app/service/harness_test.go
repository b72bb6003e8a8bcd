package service

import (
	"encoding/json"
	"log/slog"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/spec/compile"
	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/workflow"
)

const (
	greets = `
inputs: { who: { type: string, default: world } }
steps: [{ id: a, action: crypto.uuid }]
outputs: { text: "hello ${{ inputs.who }}" }`
	asks = `
steps:
  - { id: review, type: reasoning, config: { prompt_context: "Go?", options: [{ id: go }, { id: stop }] } }
  - { id: upload, type: wait, depends_on: [review], config: { signal: uploaded } }
outputs: { choice: "${{ steps.review.output.choice }}" }`
	fails = `steps: [{ id: bad, action: workflow.fail, params: { reason: broken } }]`
	pipes = `
steps:
  - { id: gate, type: wait, config: { signal: open } }
  - { id: copy, type: stream, depends_on: [gate], config: { from: { csv: "-" }, to: { csv: out.csv } } }`
)

// A rig is a service on a journal in memory.
type rig struct {
	*Service
	t       *testing.T
	backend *workflow.Backend
}

func newRig(t *testing.T, opts ...workflow.EngineOption) *rig {
	loader, err := compile.New(compile.Config{Stdin: strings.NewReader("a\n1\n")})
	check.OK(t, err)
	t.Cleanup(func() { check.OK(t, loader.Close()) })
	r := &rig{Service: &Service{Loader: loader, Dir: t.TempDir()}, t: t, backend: workflow.Memory()}
	r.open(opts...)
	return r
}

func (r *rig) open(opts ...workflow.EngineOption) {
	opts = append(opts, r.Loader.Configure, workflow.Logger(slog.New(slog.DiscardHandler)))
	engine, err := workflow.Open(r.t.Context(), r.backend, opts...)
	check.OK(r.t, err)
	r.t.Cleanup(func() { check.OK(r.t, engine.Close()) })
	r.Engine = engine
}

// restart leaves the unfinished runs without an owner.
func (r *rig) restart() {
	check.OK(r.t, r.Engine.Close())
	r.open()
}

func draft(name, text string) Draft {
	quoted, _ := json.Marshal(text) // text always encodes
	return Draft{Name: name, Definition: quoted}
}

func (r *rig) define(name, text string) *Workflow {
	r.t.Helper()
	w, err := r.Define(r.t.Context(), draft(name, text))
	check.OK(r.t, err)
	return w
}

// run defines a file, runs it under the same name, and waits until it ends or suspends.
func (r *rig) run(name, text string) *workflow.Run {
	r.t.Helper()
	r.define(name, text)
	run, err := r.Start(r.t.Context(), Launch{Workflow: name, ID: name})
	check.OK(r.t, err)
	r.atRest(run)
	return run
}

func (r *rig) atRest(run *workflow.Run) *workflow.Status {
	r.t.Helper()
	_ = run.Wait(r.t.Context(), workflow.UntilSuspended()) // the status tells
	return r.status(run.ID())
}

func (r *rig) status(id string) *workflow.Status {
	r.t.Helper()
	status, err := r.Engine.Run(id).Status(r.t.Context())
	check.OK(r.t, err)
	return status
}

func (r *rig) refused(err error, kind fault.Kind, words string) {
	r.t.Helper()
	check.Error(r.t, err, words)
	if got := fault.KindOf(err); got != kind {
		r.t.Errorf("%q has the kind %d, want %d", err, got, kind)
	}
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func errorOf[T any](_ T, err error) error { return err }
