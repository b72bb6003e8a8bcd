// Package conformance is the test suite that every workflow back end passes. It
// uses the public API, and the seam of package flow for what only files can say.
package conformance

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/millrace/millrace/workflow"
)

// A Subject is a back end under test.
type Subject struct {
	// New returns an empty back end.
	New func(*testing.T) *workflow.Backend
	// Cluster says that a server owns the runs, and engines are only its workers.
	// The tests then run side by side on the real clock, and not in synctest bubbles.
	Cluster bool
	// Stateless says that the back end has no place for the state files of steps.
	Stateless bool
}

// Run runs the suite.
func Run(t *testing.T, subject Subject) {
	var all sync.WaitGroup
	defer all.Wait()
	seats := make(chan none, 12) // t.Parallel allows one for each core, and these tests mostly wait
	for _, tests := range groups {
		for _, name := range slices.Sorted(maps.Keys(tests)) {
			body := func(t *testing.T) {
				w := &world{
					T: t, backend: subject.New(t), cluster: subject.Cluster, stateless: subject.Stateless,
					tick: time.Second, calls: map[string]int{},
				}
				patience := 200 * w.tick
				if w.cluster {
					w.tick, patience = 200*time.Millisecond, 5*time.Minute
				}
				var cancel context.CancelFunc
				w.ctx, cancel = context.WithTimeout(t.Context(), patience)
				defer cancel()
				tests[name](w)
			}
			if !subject.Cluster {
				t.Run(name, func(t *testing.T) { synctest.Test(t, body) })
				continue
			}
			seats <- none{}
			all.Go(func() {
				defer func() { <-seats }()
				t.Run(name, body)
			})
		}
	}
}

type (
	none = struct{}
	ctx  = context.Context
)

var errBoom = errors.New("boom")

// A world is one test's back end, and its count of what steps did.
type world struct {
	*testing.T
	ctx       ctx
	backend   *workflow.Backend
	cluster   bool
	stateless bool
	tick      time.Duration

	mu    sync.Mutex
	calls map[string]int
	log   strings.Builder
}

func (w *world) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.log.Write(p)
}

func (w *world) open(opts ...workflow.EngineOption) *workflow.Engine {
	w.Helper()
	e, err := workflow.Open(w.ctx, w.backend, append(opts, workflow.Logger(slog.New(slog.NewTextHandler(w, nil))))...)
	w.ok(err)
	w.Cleanup(func() { w.ok(e.Close()) })
	return e
}

func (w *world) sleep(ticks int) { time.Sleep(time.Duration(ticks) * w.tick) }

// until waits for a cluster to bring about what, in a bubble, must hold already.
func (w *world) until(holds func() bool) {
	w.Helper()
	for pause := w.tick / 2; !holds(); pause = min(2*pause, time.Second) {
		if !w.cluster || w.ctx.Err() != nil {
			w.Fatal("the condition does not hold")
		}
		time.Sleep(pause)
	}
}

func (w *world) callsOf(step string) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.calls[step]
}

// reach lets some ticks pass, by when a step has been called that often.
func (w *world) reach(ticks int, step string, calls int) {
	w.Helper()
	w.sleep(ticks)
	w.until(func() bool { return w.callsOf(step) >= calls })
}

// called counts a call of the step, and returns how many there have been.
func (w *world) called(c ctx) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	step := workflow.Info(c).Step
	w.calls[step]++
	return w.calls[step]
}

func (w *world) wantCalls(want map[string]int) {
	w.Helper()
	w.mu.Lock()
	defer w.mu.Unlock()
	if !maps.Equal(w.calls, want) {
		w.Fatalf("calls: got %v, want %v", w.calls, want)
	}
}

// count is a step that outputs how often it was called.
func (w *world) count(c ctx, _ none) (int, error) { return w.called(c), nil }

// failing returns a step that fails its first n calls.
func (w *world) failing(n int) func(ctx, none) (int, error) {
	return func(c ctx, _ none) (int, error) {
		calls := w.called(c)
		if calls > n {
			return calls, nil
		}
		return 0, errBoom
	}
}

// stuckOnce is a step whose first call lasts until it is interrupted.
func (w *world) stuckOnce(c ctx, _ none) (int, error) {
	calls := w.called(c)
	if calls == 1 {
		<-c.Done()
	}
	return calls, c.Err()
}

func (w *world) ok(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) is(err, want error) {
	w.Helper()
	if !errors.Is(err, want) {
		w.Fatalf("got error %v, want %v", err, want)
	}
}

func (w *world) says(err error, want string) {
	w.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		w.Fatalf("got error %v, want one with %q", err, want)
	}
}

// ends waits for a run to come to rest in a state other than completed.
func (w *world) ends(run *workflow.Run, want workflow.State) {
	w.Helper()
	var opts []workflow.WaitOption
	if want == workflow.Suspended {
		opts = append(opts, workflow.UntilSuspended())
	}
	err := run.Wait(w.ctx, opts...)
	if rest, ok := errors.AsType[*workflow.RunError](err); !ok || rest.State != want {
		w.Fatalf("got %v, want the run %s", err, want)
	}
}

// failure waits for a run to fail, and returns why.
func (w *world) failure(run *workflow.Run) *workflow.RunError {
	w.Helper()
	w.ends(run, workflow.Failed)
	failure, _ := errors.AsType[*workflow.RunError](run.Wait(w.ctx))
	return failure
}

func (w *world) status(run *workflow.Run) *workflow.Status {
	w.Helper()
	status, err := run.Status(w.ctx)
	w.ok(err)
	return status
}

func (w *world) took(since time.Time, ticks int) {
	w.Helper()
	w.lasted(time.Since(since), ticks)
}

// lasted checks a number of ticks. A real clock may show any number more.
func (w *world) lasted(d time.Duration, ticks int) {
	w.Helper()
	if got := int(d / w.tick); got < ticks || !w.cluster {
		equal(w, got, ticks)
	}
}

func equal[T comparable](w *world, got, want T) {
	w.Helper()
	if got != want {
		w.Fatalf("got %v, want %v", got, want)
	}
}

func start[I any](w *world, e *workflow.Engine, wf *workflow.Workflow[I], opts ...workflow.StartOption) *workflow.Run {
	w.Helper()
	var input I
	run, err := wf.Start(w.ctx, e, input, opts...)
	w.ok(err)
	return run
}

// result waits for the run to complete, and returns a step's output.
func result[O any](w *world, run *workflow.Run, node *workflow.Node[O]) O {
	w.Helper()
	w.ok(run.Wait(w.ctx))
	value, err := node.Result(w.ctx, run)
	w.ok(err)
	return value
}

func constant[T any](value T) func(ctx, none) (T, error) {
	return func(ctx, none) (T, error) { return value, nil }
}

func approval(fallback string) func(ctx, none) (workflow.Question, error) {
	return constant(workflow.Question{
		Prompt: "Ship it?", Options: []workflow.Choice{{ID: "yes"}, {ID: "no"}}, Data: 7, Fallback: fallback,
	})
}
