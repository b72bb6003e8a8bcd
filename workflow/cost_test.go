//go:build !race

package workflow_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"testing"
	"time"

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
	}{{[]int{1, 2, 1}, 3.5}, {[]int{1, 1, 1, 1, 1}, 3}, {[]int{10}, 2.1}, {[]int{500}, 1.2}} {
		w, steps := levels(c.widths...)
		allocs := testing.AllocsPerRun(200, func() {
			if err := must(w.Start(ctx, engine, 1)).Wait(ctx); err != nil {
				t.Fatal(err)
			}
		})
		if each := allocs / float64(steps); each > c.most {
			t.Errorf("levels %v: %.2f allocations a step, want at most %v", c.widths, each, c.most)
		}
	}
}

func TestWaitingRunsAreSmall(t *testing.T) {
	const runs = 10_000
	heap := func() uint64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return stats.HeapAlloc
	}
	w := workflow.New[int]("waiting")
	wait := workflow.Await[int](w, "go", workflow.After(workflow.Step(w, "before", increment)), workflow.Timeout(time.Hour))
	workflow.Step(w, "after", increment, workflow.After(wait))
	engine := open(t, workflow.Memory())
	bytes, goroutines := heap(), runtime.NumGoroutine()
	for range runs {
		err := must(w.Start(t.Context(), engine, 1)).Wait(t.Context(), workflow.UntilSuspended())
		if rest, ok := errors.AsType[*workflow.RunError](err); !ok || rest.State != workflow.Suspended {
			t.Fatal(err)
		}
	}
	if each, more := (heap()-bytes)/runs, runtime.NumGoroutine()-goroutines; each > 2000 || more > 100 {
		t.Errorf("%d bytes a run, journal included, and %d more goroutines", each, more)
	}
}
