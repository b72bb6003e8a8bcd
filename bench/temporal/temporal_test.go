// Package temporal measures the Temporal back end against the server that .ci/servers runs.
package temporal

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"testing"
	"time"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"
	sdk "go.temporal.io/sdk/workflow"

	"github.com/millrace/millrace/internal/testutil/testserver"
	"github.com/millrace/millrace/workflow"
	"github.com/millrace/millrace/workflow/temporal"
)

const chainLength = 10

func check(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func dial(b *testing.B) client.Client {
	c, err := client.DialContext(b.Context(), client.Options{HostPort: testserver.Temporal(b), Logger: slog.New(slog.DiscardHandler)})
	check(b, err)
	b.Cleanup(c.Close)
	return c
}

// open starts a worker with a connection of its own.
func open(b *testing.B, queue string, opts ...workflow.EngineOption) *workflow.Engine {
	backend, err := temporal.Connect(dial(b), queue)
	check(b, err)
	engine, err := workflow.Open(b.Context(), backend, opts...)
	check(b, err)
	b.Cleanup(func() { check(b, engine.Close()) })
	return engine
}

func finish[O any](ctx context.Context, engine *workflow.Engine, w *workflow.Workflow[int], last *workflow.Node[O], input int) (none O, _ error) {
	run, err := w.Start(ctx, engine, input)
	if err != nil {
		return none, err
	}
	waited := run.Wait(ctx)
	result, err := last.Result(ctx, run)
	return result, errors.Join(waited, err)
}

func addOne(_ context.Context, n int) (int, error) { return n + 1, nil }

func sdkChain(ctx sdk.Context, n int) (_ int, err error) {
	ctx = sdk.WithStartToCloseTimeout(ctx, time.Minute)
	for i := 0; i < chainLength && err == nil; i++ {
		err = sdk.ExecuteActivity(ctx, addOne, n).Get(ctx, &n)
	}
	return n, err
}

// measure leaves out a first run, for which the server sets up the task queue.
func measure(b *testing.B, run func() (int, error)) {
	checked := func() {
		if got, err := run(); err != nil || got != chainLength {
			b.Fatalf("got %d, %v; want %d", got, err, chainLength)
		}
	}
	for checked(); b.Loop(); {
		checked()
	}
	b.ReportMetric(float64(b.N*chainLength)/b.Elapsed().Seconds(), "steps/s")
}

func BenchmarkChain10(b *testing.B) {
	b.Run("impl=millrace", func(b *testing.B) {
		w := workflow.New[int]("chain")
		last := workflow.Step(w, "s0", addOne)
		for i := 1; i < chainLength; i++ {
			before := last
			last = workflow.Step(w, fmt.Sprint("s", i), func(ctx context.Context, _ int) (int, error) {
				return addOne(ctx, before.Output(ctx))
			}, workflow.After(before))
		}
		engine := open(b, testserver.Name(), workflow.Register(w))
		measure(b, func() (int, error) { return finish(b.Context(), engine, w, last, 0) })
	})
	b.Run("impl=sdk", func(b *testing.B) {
		c, queue := dial(b), testserver.Name()
		w := worker.New(c, queue, worker.Options{})
		w.RegisterWorkflow(sdkChain)
		w.RegisterActivity(addOne)
		check(b, w.Start())
		defer w.Stop()
		measure(b, func() (n int, _ error) {
			run, err := c.ExecuteWorkflow(b.Context(), client.StartWorkflowOptions{TaskQueue: queue}, sdkChain, 0)
			if err == nil {
				err = run.Get(b.Context(), &n)
			}
			return n, err
		})
	})
}

// BenchmarkWorkers gives each worker room for four steps that wait.
func BenchmarkWorkers(b *testing.B) {
	const seats = 4
	steps, wait := 48, time.Second
	if testing.Short() {
		steps, wait = 6, time.Millisecond
	}
	w := workflow.New[int]("spread")
	list := workflow.Step(w, "list", func(_ context.Context, n int) ([]int, error) { return make([]int, n), nil })
	each := workflow.Each(w, "each", list, func(ctx context.Context, n int) (int, error) {
		time.Sleep(wait)
		return addOne(ctx, n)
	}, workflow.Concurrency(steps))
	for _, workers := range []int{1, 3} {
		b.Run(fmt.Sprintf("n=%d/impl=millrace", workers), func(b *testing.B) {
			var engine *workflow.Engine
			queue := testserver.Name()
			for range workers {
				engine = open(b, queue, workflow.Register(w), workflow.MaxSteps(seats))
			}
			for b.Loop() {
				results, err := finish(b.Context(), engine, w, each, steps)
				sum := 0
				for _, n := range results {
					sum += n
				}
				if err != nil || sum != steps {
					b.Fatalf("got %d, %v; want %d", sum, err, steps)
				}
			}
			b.ReportMetric(float64(b.N*steps)/b.Elapsed().Seconds(), "steps/s")
		})
	}
}
