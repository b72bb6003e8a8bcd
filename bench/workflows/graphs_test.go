// Package workflows compares the workflow engine with DBOS, with plain
// goroutines and with plain SQL. Steps add one to a counter and do nothing else.
package workflows

import (
	"context"
	"fmt"
	"path/filepath"
	"runtime"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/millrace/millrace/workflow"
	"github.com/millrace/millrace/workflow/sqlite"
)

// stepsRun counts the steps of every side, so that none can skip its work.
var stepsRun atomic.Int64

func step(_ context.Context, n int) (int, error) {
	stepsRun.Add(1)
	return n + 1, nil
}

// measure times an operation of some steps, and reports the cost of each.
func measure(b *testing.B, steps int, operation func() error) {
	b.Helper()
	if steps < 10_000 { // a longer operation warms itself up
		check(b, operation())
	}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	stepsRun.Store(0)
	for b.Loop() {
		check(b, operation())
	}
	runtime.ReadMemStats(&after)
	total := int64(steps * b.N)
	if stepsRun.Load() != total {
		b.Fatalf("%d steps ran, want %d", stepsRun.Load(), total)
	}
	b.ReportMetric(float64(b.Elapsed())/float64(total), "ns/step")
	b.ReportMetric(float64(after.Mallocs-before.Mallocs)/float64(total), "allocs/step")
	b.ReportMetric(float64(after.TotalAlloc-before.TotalAlloc)/float64(total), "B/step")
}

func check(b *testing.B, err error) {
	if err != nil {
		b.Fatal(err)
	}
}

func database(b *testing.B) string { return filepath.Join(b.TempDir(), "bench.db") }

// open starts an engine on the back end "memory", "relaxed" or "synced".
func open(b *testing.B, kind string) *workflow.Engine {
	backend, err := workflow.Memory(), error(nil)
	switch kind {
	case "relaxed":
		backend, err = sqlite.Open(database(b), sqlite.Relaxed())
	case "synced":
		backend, err = sqlite.Open(database(b))
	}
	check(b, err)
	engine, err := workflow.Open(context.Background(), backend)
	check(b, err)
	b.Cleanup(func() { check(b, engine.Close()) })
	return engine
}

// A shape is a graph in levels, each step after all those of the level before.
type shape []int

func chain(steps int) (s shape) {
	for range steps {
		s = append(s, 1)
	}
	return s
}

func (s shape) steps() (n int) {
	for _, width := range s {
		n += width
	}
	return n
}

func (s shape) workflow() *workflow.Workflow[int] {
	w := workflow.New[int]("bench")
	var before []workflow.Dependency
	for level, width := range s {
		var nodes []workflow.Dependency
		for i := range width {
			nodes = append(nodes, workflow.Step(w, fmt.Sprintf("s%d_%d", level, i), step, workflow.After(before...)))
		}
		before = nodes
	}
	return w
}

func runner(w *workflow.Workflow[int], engine *workflow.Engine) func() error {
	return func() error {
		run, err := w.Start(context.Background(), engine, 1)
		if err != nil {
			return err
		}
		return run.Wait(context.Background())
	}
}

// goroutines runs the shape with a goroutine for each step, and records nothing.
func (s shape) goroutines() error {
	for _, width := range s {
		var group errgroup.Group
		for range width {
			group.Go(func() error {
				_, err := step(context.Background(), width)
				return err
			})
		}
		if err := group.Wait(); err != nil {
			return err
		}
	}
	return nil
}

// atOnce returns an operation that does n of another, each from its own goroutine.
func atOnce(n int, operation func() error) func() error {
	if n == 1 {
		return operation
	}
	return func() error {
		var group errgroup.Group
		for range n {
			group.Go(operation)
		}
		return group.Wait()
	}
}

func BenchmarkMemory(b *testing.B) {
	for _, c := range []struct {
		name  string
		shape shape
		runs  int
	}{
		{"Parallel10", shape{10}, 1}, {"Parallel100", shape{100}, 1}, {"Parallel500", shape{500}, 1},
		{"Chain5", chain(5), 1}, {"Chain10", chain(10), 1}, {"Chain50", chain(50), 1},
		{"Diamond", shape{1, 2, 1}, 1},
		{"Runs10", chain(10), 10}, {"Runs100", chain(10), 100},
	} {
		steps := c.runs * c.shape.steps()
		b.Run(c.name+"/impl=memory", func(b *testing.B) {
			measure(b, steps, atOnce(c.runs, runner(c.shape.workflow(), open(b, "memory"))))
		})
		b.Run(c.name+"/impl=errgroup", func(b *testing.B) { measure(b, steps, atOnce(c.runs, c.shape.goroutines)) })
	}
}
