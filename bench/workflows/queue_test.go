package workflows

import (
	"context"
	"fmt"
	"log/slog"
	"testing"
	"time"

	"github.com/dbos-inc/dbos-transact-golang/dbos"

	"github.com/millrace/millrace/workflow"
	"github.com/millrace/millrace/workflow/sqlite"
)

const (
	queuedRuns = 10_000
	// lastRuns is how many runs at the end of the line a drain waits for.
	lastRuns = 100
)

// A filledQueue has queuedRuns runs in a new database, the input of each being its number, and no worker.
type filledQueue struct {
	// drain starts a worker, and returns when the last runs in line have ended.
	drain func() error
	// result waits for a run.
	result func(run int) (int, error)
}

func ownQueue(b *testing.B, opts ...sqlite.Option) filledQueue {
	ctx, path := context.Background(), database(b)
	backend, err := sqlite.Open(path, opts...)
	check(b, err)
	unsynced, err := sqlite.Open(path, sqlite.Relaxed()) // only to fill it sooner
	check(b, err)
	client, err := workflow.Open(ctx, unsynced)
	check(b, err)
	b.Cleanup(func() { check(b, client.Close()) })
	ids := make([]string, queuedRuns)
	for i := range ids {
		run, err := client.Enqueue(ctx, "queued", fmt.Append(nil, i))
		check(b, err)
		ids[i] = run.ID()
	}
	w := workflow.New[int]("queued")
	only := workflow.Step(w, "step", step)
	return filledQueue{
		drain: func() error {
			worker, err := workflow.Open(ctx, backend, workflow.Register(w), workflow.Share())
			if err != nil {
				return err
			}
			b.Cleanup(func() { check(b, worker.Close()) })
			for _, id := range ids[queuedRuns-lastRuns:] {
				if err := worker.Run(id).Wait(ctx); err != nil {
					return err
				}
			}
			return nil
		},
		result: func(i int) (int, error) {
			if err := client.Run(ids[i]).Wait(ctx); err != nil {
				return 0, err
			}
			return only.Result(ctx, client.Run(ids[i]))
		},
	}
}

func dbosOneStep(ctx dbos.Context, n int) (int, error) {
	return dbos.RunAsStep(ctx, func(ctx context.Context) (int, error) { return step(ctx, n) })
}

// dbosQueue polls every 10 ms, where DBOS would wait a second. Neither side has a limit on runs, as one slows DBOS down.
func dbosQueue(b *testing.B) filledQueue {
	const poll = 10 * time.Millisecond
	ctx, err := dbos.NewContext(context.Background(), dbos.Config{
		AppName: "bench", DatabaseURL: "sqlite:" + database(b), Logger: slog.New(slog.DiscardHandler),
	})
	check(b, err)
	b.Cleanup(func() { check(b, dbos.Shutdown(ctx, 10*time.Second)) })
	dbos.RegisterWorkflow(ctx, dbosOneStep, dbos.WithWorkflowName("queued"))
	_, err = dbos.RegisterQueue(ctx, "queue", dbos.WithQueueBasePollingInterval(poll))
	check(b, err)
	handles := make([]dbos.WorkflowHandle[int], queuedRuns)
	for i := range handles {
		handles[i], err = dbos.Enqueue[int](ctx, "queue", "queued", i)
		check(b, err)
	}
	result := func(i int) (int, error) { return handles[i].GetResult(dbos.WithHandlePollingInterval(5 * poll)) }
	return filledQueue{result: result, drain: func() error {
		err := dbos.Launch(ctx)
		for i := queuedRuns - lastRuns; i < queuedRuns && err == nil; i++ {
			_, err = result(i)
		}
		return err
	}}
}

// measureDrain times the worker alone: neither filling the queue nor checking every result.
func measureDrain(b *testing.B, fill func() filledQueue) {
	for range b.N {
		b.StopTimer()
		stepsRun.Store(0)
		queue := fill()
		if early := stepsRun.Load(); early != 0 {
			b.Fatalf("%d steps ran before there was a worker", early)
		}
		b.StartTimer()
		check(b, queue.drain())
		for limit := time.Now().Add(time.Minute); stepsRun.Load() < queuedRuns && time.Now().Before(limit); {
			time.Sleep(time.Millisecond) // earlier runs may have been overtaken
		}
		b.StopTimer()
		for i := range queuedRuns {
			if got, err := queue.result(i); err != nil || got != i+1 {
				b.Fatalf("run %d gave %d, %v", i, got, err)
			}
		}
		if stepsRun.Load() != queuedRuns {
			b.Fatalf("%d steps ran, want %d", stepsRun.Load(), queuedRuns)
		}
	}
	b.ReportMetric(float64(b.Elapsed())/float64(queuedRuns*b.N), "ns/step")
}

func BenchmarkQueue(b *testing.B) {
	name := fmt.Sprintf("Drain%d/impl=", queuedRuns)
	b.Run(name+"relaxed", func(b *testing.B) {
		measureDrain(b, func() filledQueue { return ownQueue(b, sqlite.Relaxed()) })
	})
	b.Run(name+"synced", func(b *testing.B) { measureDrain(b, func() filledQueue { return ownQueue(b) }) })
	b.Run(name+"dbos", func(b *testing.B) { measureDrain(b, func() filledQueue { return dbosQueue(b) }) })
}
