package spec_test

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"testing"

	"github.com/millrace/millrace/workflow"
	"github.com/millrace/millrace/workflow/spec"
)

// world is an engine with two actions for tests: echo returns its value and
// notes it, and flaky fails its first attempts.
type world struct {
	*testing.T
	loader *spec.Loader
	engine *workflow.Engine
	dir    string
	log    notes
	echoed notes
}

type notes struct {
	mu   sync.Mutex
	text strings.Builder
}

func (n *notes) Write(p []byte) (int, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.text.Write(p)
}

func (n *notes) String() string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.text.String()
}

func newWorld(t *testing.T, opts ...spec.Option) *world {
	w := &world{T: t, dir: t.TempDir()}
	echo := func(ctx context.Context, p struct {
		Value any `json:"value"`
	}) (any, error) {
		_, err := w.echoed.Write([]byte(workflow.Info(ctx).Step + " "))
		return p.Value, err
	}
	flaky := func(ctx context.Context, p struct {
		Failures int `json:"failures"`
	}) (int, error) {
		if attempt := workflow.Info(ctx).Attempt; attempt > p.Failures {
			return attempt, nil
		}
		return 0, errors.New("not yet")
	}
	var err error
	w.loader, err = spec.NewLoader(append(opts,
		spec.Action("echo", echo), spec.Action("flaky", flaky), spec.Logger(slog.New(slog.NewTextHandler(&w.log, nil))))...)
	w.must(err)
	w.open(workflow.Memory())
	t.Cleanup(func() { w.must(errors.Join(w.engine.Close(), w.loader.Close())) })
	return w
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

// open replaces the engine, as a restart would.
func (w *world) open(backend *workflow.Backend, opts ...workflow.EngineOption) {
	if w.engine != nil {
		w.must(w.engine.Close())
	}
	var err error
	w.engine, err = workflow.Open(context.Background(), backend, append(opts, w.loader.EngineOption())...)
	w.must(err)
}

func (w *world) parse(text string) *spec.File {
	w.Helper()
	file, err := w.loader.Parse(w.dir+"/flows/flow.yaml", []byte(text))
	w.must(err)
	return file
}

func (w *world) start(file *spec.File, inputs map[string]any) *workflow.Run {
	w.Helper()
	run, err := file.Start(w.Context(), w.engine, inputs, spec.InDir(w.dir))
	w.must(err)
	return run
}

// rest waits until a run has ended or is suspended.
func (w *world) rest(run *workflow.Run) *workflow.Status {
	w.Helper()
	err := run.Wait(w.Context(), workflow.UntilSuspended())
	if _, atRest := errors.AsType[*workflow.RunError](err); !atRest {
		w.must(err)
	}
	status, err := run.Status(w.Context())
	w.must(err)
	return status
}

func (w *world) run(text string, inputs map[string]any) *workflow.Status {
	w.Helper()
	return w.rest(w.start(w.parse(text), inputs))
}

func (w *world) wantOutputs(status *workflow.Status, want string) {
	w.Helper()
	if status.State != workflow.Completed || string(status.Outputs) != want {
		w.Errorf("the run is %s (%v)\ngot  %s\nwant %s", status.State, status.Error, status.Outputs, want)
	}
}
