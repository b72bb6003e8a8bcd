//go:build !race

package workflow_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/workflow"
)

// levels builds a graph in which each step comes after all of the level before.
func levels(widths ...int) (w *workflow.Workflow[int], steps int) {
	w = workflow.New[int]("levels")
	var before []workflow.Dependency
	for _, width := range widths {
		var level []workflow.Dependency
		for range width {
			steps++
			level = append(level, workflow.Step(w, fmt.Sprint("s", steps), increment, workflow.After(before...)))
		}
		before = level
	}
	return w, steps
}

func TestAllocationsPerStep(t *testing.T) {
	ctx, engine := context.Background(), open(t, workflow.Memory())
	for _, c := range []struct {
		widths []int
		most   float64
	}{{[]int{1, 2, 1}, 3.5}, {[]int{1, 1, 1, 1, 1}, 3}, {[]int{10}, 2.1}, {[]int{500}, 1.2}, {slices.Repeat([]int{1}, 50), 1.5}} {
		w, steps := levels(c.widths...)
		allocs := testing.AllocsPerRun(200, func() {
			if err := check.Must(w.Start(ctx, engine, 1)).Wait(ctx); err != nil {
				t.Fatal(err)
			}
		})
		if each := allocs / float64(steps); each > c.most {
			t.Errorf("levels %v: %.2f allocations a step, want at most %v", c.widths, each, c.most)
		}
	}
}

// allocations returns those of each step, when some runs of w go at once.
func allocations(t *testing.T, w *workflow.Workflow[int], steps, atOnce int) float64 {
	ctx, engine := context.Background(), open(t, workflow.Memory())
	runs := make([]*workflow.Run, atOnce)
	return testing.AllocsPerRun(2, func() {
		for i := range runs {
			runs[i] = check.Must(w.Start(ctx, engine, 1))
		}
		for _, run := range runs {
			check.MustOK(run.Wait(ctx))
		}
	}) / float64(steps*atOnce)
}

func TestAllocationsOfRunsAtOnce(t *testing.T) {
	w, steps := levels(slices.Repeat([]int{1}, 10)...)
	for _, runs := range []int{10, 100} {
		if each := allocations(t, w, steps, runs); each > 4 {
			t.Errorf("%d runs: %.2f allocations a step", runs, each)
		}
	}
}

func TestAllocationsPerStepDoNotGrowWithTheRun(t *testing.T) {
	chain := func(n int) *workflow.Workflow[int] {
		w, _ := levels(slices.Repeat([]int{1}, n)...)
		return w
	}
	loop := func(n int) *workflow.Workflow[int] {
		w := workflow.New[int]("loop")
		workflow.Each(w, "each", workflow.Step(w, "list", func(context.Context, int) ([]int, error) { return make([]int, n), nil }), increment)
		return w
	}
	for n, build := range map[int]func(int) *workflow.Workflow[int]{5000: chain, 100_000: loop} {
		small, large := allocations(t, build(500), 500, 1), allocations(t, build(n), n, 1)
		if large > min(4, 1.5*small) {
			t.Errorf("%.2f allocations a step at 500, and %.2f at %d", small, large, n)
		}
	}
}

func TestWaitingRunsAreSmall(t *testing.T) {
	w := workflow.New[int]("waiting")
	wait := workflow.Await[int](w, "go", workflow.After(workflow.Step(w, "before", increment)), workflow.Timeout(time.Hour))
	workflow.Step(w, "after", increment, workflow.After(wait))
	if bytes, goroutines := weighWaiting(t, w); bytes > 2<<10 || goroutines > 100 {
		t.Errorf("%d bytes a run, journal included, and %d more goroutines", bytes, goroutines)
	}
}

func TestWaitingFunctionsAreSmall(t *testing.T) {
	w := workflow.New[int]("waiting")
	workflow.Func(w, "f", func(f *workflow.Flow, _ int) (int, error) {
		return workflow.Receive[int](f, "go", workflow.Timeout(time.Hour))
	})
	if bytes, goroutines := weighWaiting(t, w); bytes > 3<<10 || goroutines > 400 {
		t.Errorf("%d bytes a run, journal included, and %d more goroutines", bytes, goroutines)
	}
}

// weighWaiting returns the bytes of each of many suspended runs, and the goroutines of all.
// The engine's pools and timer heaps make that vary by some tens of bytes.
func weighWaiting(t *testing.T, w *workflow.Workflow[int]) (bytes uint64, goroutines int) {
	const runs = 10_000
	heap := func() uint64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return stats.HeapAlloc
	}
	engine := open(t, workflow.Memory())
	bytes, goroutines = heap(), runtime.NumGoroutine()
	for range runs {
		err := check.Must(w.Start(t.Context(), engine, 1)).Wait(t.Context(), workflow.UntilSuspended())
		if rest, ok := errors.AsType[*workflow.RunError](err); !ok || rest.State != workflow.Suspended {
			t.Fatal(err)
		}
	}
	return (heap() - bytes) / runs, runtime.NumGoroutine() - goroutines
}
