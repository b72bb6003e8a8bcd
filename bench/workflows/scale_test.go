package workflows

import (
	"context"
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/millrace/millrace/workflow"
)

func large(n int) int {
	if testing.Short() {
		return 1000
	}
	return n
}

func loop(iterations int) *workflow.Workflow[int] {
	w := workflow.New[int]("loop")
	list := workflow.Step(w, "list", func(context.Context, int) ([]int, error) { return make([]int, iterations), nil })
	workflow.Each(w, "each", list, step)
	return w
}

// BenchmarkScale shows whether ns/step depends on the size of a run.
func BenchmarkScale(b *testing.B) {
	for _, c := range []struct {
		name  string
		most  int
		build func(int) *workflow.Workflow[int]
	}{
		{"Chain", 5000, func(n int) *workflow.Workflow[int] { return chain(n).workflow() }},
		{"Parallel", 5000, func(n int) *workflow.Workflow[int] { return shape{n}.workflow() }},
		{"Loop", 100_000, loop},
		{"Calls", 100_000, func(n int) *workflow.Workflow[int] {
			w, _ := calls(n)
			return w
		}},
	} {
		for _, n := range []int{500, large(c.most)} {
			for _, kind := range []string{"memory", "relaxed"} {
				b.Run(fmt.Sprintf("%s%d/impl=%s", c.name, n, kind), func(b *testing.B) { measure(b, n, runner(c.build(n), open(b, kind))) })
			}
		}
	}
}

func heap() float64 {
	runtime.GC()
	runtime.GC() // the second empties the pools
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc + stats.StackInuse)
}

// BenchmarkWaiting parks runs on a signal with a deadline: between two steps, and in a function.
func BenchmarkWaiting(b *testing.B) {
	w := workflow.New[int]("waiting")
	wait := workflow.Await[int](w, "go", workflow.After(workflow.Step(w, "before", step)), workflow.Timeout(time.Hour))
	workflow.Step(w, "after", step, workflow.After(wait))
	park(b, "Runs", w)

	w = workflow.New[int]("waiting")
	workflow.Func(w, "f", func(f *workflow.Flow, _ int) (int, error) {
		return workflow.Receive[int](f, "go", workflow.Timeout(time.Hour))
	})
	park(b, "Functions", w)
}

func park(b *testing.B, name string, w *workflow.Workflow[int]) {
	const starters = 100
	runs := large(100_000)
	for _, kind := range []string{"memory", "relaxed"} {
		b.Run(fmt.Sprintf("%s%d/impl=%s", name, runs, kind), func(b *testing.B) {
			for b.Loop() {
				engine := open(b, kind)
				bytes, goroutines := heap(), runtime.NumGoroutine()
				check(b, atOnce(starters, func() error {
					for range runs / starters {
						run, err := w.Start(context.Background(), engine, 1)
						if err == nil {
							err = run.Wait(context.Background(), workflow.UntilSuspended())
						}
						if rest, ok := err.(*workflow.RunError); !ok || rest.State != workflow.Suspended { //nolint:errorlint // Wait returns it bare
							return fmt.Errorf("the run is not suspended: %w", err)
						}
					}
					return nil
				})())
				b.ReportMetric((heap()-bytes)/float64(runs), "B/run")
				b.ReportMetric(float64(runtime.NumGoroutine()-goroutines), "goroutines")
				check(b, engine.Close())
			}
		})
	}
}
