package workflow_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"testing"

	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/policy"
	"github.com/millrace/millrace/workflow"
)

func increment(_ context.Context, n int) (int, error) { return n + 1, nil }

func open(t *testing.T, backend *workflow.Backend, opts ...workflow.EngineOption) *workflow.Engine {
	engine := check.Must(workflow.Open(t.Context(), backend, opts...))
	t.Cleanup(func() { engine.Close() })
	return engine
}

func TestMistakesAreRefusedAtRegistration(t *testing.T) {
	type w = *workflow.Workflow[int]
	type lossy struct{ hidden int }
	stranger := workflow.Step(workflow.New[int]("other"), "x", increment)
	with := func(opts ...workflow.StepOption) func(w) {
		return func(w w) { workflow.Step(w, "a", increment, opts...) }
	}
	always := workflow.If(func(context.Context) bool { return true })
	for want, build := range map[string]func(w){
		`two steps are called "a"`:      func(w w) { with()(w); with()(w) },
		"an id cannot hold":             func(w w) { workflow.Step(w, "a.b", increment) },
		"its function is nil":           func(w w) { workflow.Step[int, int](w, "a", nil) },
		"hidden":                        func(w w) { workflow.Await[lossy](w, "a") },
		"its fallback is not a step":    func(w w) { workflow.Step(w, "a", increment).FallBackTo(stranger) },
		"a step of the child workflow":  func(w w) { workflow.Child(w, "a", w, stranger, increment) },
		"a step that calls a function":  func(w w) { workflow.Sleep(w, "a", 1, workflow.Group("g")) },
		"not a step of this workflow":   with(workflow.After(stranger)),
		"comes after something that is": with(workflow.After((*workflow.Node[int])(nil))),
		"only Each takes Concurrency":   with(workflow.Concurrency(2)),
		"Timeout needs a value":         with(workflow.Timeout(0)),
		"it takes one If":               with(always, always),
		`step "a": `:                    with(workflow.Retry(policy.Retry{Attempts: -1})),
		`workflow "broken child"`: func(w w) {
			child := workflow.New[int]("broken child", workflow.MaxRuns(0))
			workflow.Child(w, "a", child, workflow.Step(child, "b", increment), increment)
		},
	} {
		w := workflow.New[int]("w")
		build(w)
		_, err := workflow.Open(t.Context(), workflow.Memory(), workflow.Register(w))
		check.Error(t, err, want)
	}
	_, err := workflow.New[lossy]("w").Start(t.Context(), open(t, workflow.Memory()), lossy{hidden: 1})
	check.Error(t, err, "its input")
}

func TestBadCallsAreRefused(t *testing.T) {
	ctx, w := t.Context(), workflow.New[float64]("w")
	engine := open(t, workflow.Memory())
	for want, err := range map[string]error{
		"needs a back end":         failure(workflow.Open(ctx, nil)),
		"MaxSteps needs a value":   failure(workflow.Open(ctx, workflow.Memory(), workflow.MaxSteps(0))),
		"two workflows are called": failure(workflow.Open(ctx, workflow.Memory(), workflow.Register(w, workflow.New[int]("w")))),
		"cannot be a run's id":     failure(w.Start(ctx, engine, 0, workflow.ID("a~b"))),
		"NaN":                      failure(w.Start(ctx, engine, math.NaN())),
		"is Go code":               failure(engine.Define(ctx, w)),
		"not a state of a run":     failure(engine.Runs(ctx, workflow.Filter{States: []workflow.State{workflow.Skipped}})),
		"use stream.Dir":           failure(workflow.Checkpoints(ctx, "x").OpenLog(ctx, "job")),
		"workflow.Emit":            workflow.Emit(ctx, "x", 1),
	} {
		check.Error(t, err, want)
	}
	defer func() { check.Error(t, fmt.Errorf("%v", recover()), "comes too late") }()
	workflow.Sleep(w, "late", 1)
}

func failure[T any](_ T, err error) error { return err }

func TestStepsInheritValuesAndTheirContextEnds(t *testing.T) {
	type key struct{}
	type input struct{ Name string }
	opening, cancel := context.WithCancel(context.WithValue(t.Context(), key{}, "value"))
	engine := check.Must(workflow.Open(opening, workflow.Memory()))
	defer engine.Close()
	cancel()
	var kept context.Context
	w := workflow.New[input]("w")
	step := workflow.Step(w, "a", func(ctx context.Context, in input) (string, error) {
		kept = ctx
		return fmt.Sprint(in.Name, " ", ctx.Value(key{})), ctx.Err()
	})
	run := check.Must(w.Start(t.Context(), engine, input{"name"}))
	if err := run.Wait(t.Context()); err != nil {
		t.Fatal(err)
	}
	<-kept.Done()
	if got := check.Must(step.Result(t.Context(), run)); got != "name value" || !errors.Is(kept.Err(), context.Canceled) {
		t.Errorf("got %q and %v", got, kept.Err())
	}
	check.Error(t, workflow.Emit(kept, "late", 1), "has returned")
}

func TestANilPointerAsAnErrorFailsOnlyItsStep(t *testing.T) {
	w := workflow.New[int]("w")
	workflow.Step(w, "a", func(context.Context, int) (int, error) { return 0, (*workflow.RunError)(nil) })
	check.Error(t, check.Must(w.Start(t.Context(), open(t, workflow.Memory()), 0)).Wait(t.Context()), "nil pointer")
}

func TestEndlessRecursionFails(t *testing.T) {
	w := workflow.New[int]("w", workflow.MaxRuns(1))
	workflow.Child(w, "again", w, workflow.Step(w, "result", increment), increment)
	check.Error(t, check.Must(w.Start(t.Context(), open(t, workflow.Memory()), 0)).Wait(t.Context()), "nested more than 64 deep")
}

func TestLongLoopGoesOnNearItsEnd(t *testing.T) {
	const iterations, stop = 100_000, 99_990
	backend, calls, reached := workflow.Memory(), 0, make(chan struct{})
	w := workflow.New[int]("loop")
	list := workflow.Step(w, "list", func(context.Context, int) ([]int, error) { return make([]int, iterations), nil })
	each := workflow.Each(w, "each", list, func(ctx context.Context, _ int) (int, error) {
		if calls++; calls == stop {
			close(reached)
			<-ctx.Done()
		}
		return calls, ctx.Err()
	})
	engine := open(t, backend)
	id := check.Must(w.Start(t.Context(), engine, 0)).ID()
	<-reached
	engine.Close()
	run := open(t, backend, workflow.Register(w)).Run(id)
	if err := run.Wait(t.Context()); err != nil {
		t.Fatal(err)
	}
	if got := check.Must(each.Result(t.Context(), run)); len(got) != iterations || got[iterations-1] != iterations+1 {
		t.Errorf("%d results after %d calls", len(got), calls)
	}
}
