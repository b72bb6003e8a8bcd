package workflows

import (
	"context"
	"fmt"
	"log/slog"
	"testing"
	"time"

	"github.com/dbos-inc/dbos-transact-golang/dbos"
	_ "github.com/dbos-inc/dbos-transact-golang/dbos/driver/sqlite"

	"github.com/millrace/millrace/workflow"
)

const chainLength = 10

func dbosChain(ctx dbos.Context, n int) (_ int, err error) {
	for i := 0; i < chainLength && err == nil; i++ {
		n, err = dbos.RunAsStep(ctx, func(ctx context.Context) (int, error) { return step(ctx, n) })
	}
	return n, err
}

// dbosRunner runs the chain on DBOS with its own settings for SQLite, which do not sync each commit.
func dbosRunner(b *testing.B) func() error {
	ctx, err := dbos.NewContext(context.Background(), dbos.Config{
		AppName: "bench", DatabaseURL: "sqlite:" + database(b), Logger: slog.New(slog.DiscardHandler),
	})
	check(b, err)
	dbos.RegisterWorkflow(ctx, dbosChain)
	check(b, dbos.Launch(ctx))
	b.Cleanup(func() { check(b, dbos.Shutdown(ctx, 10*time.Second)) })
	return func() error {
		handle, err := dbos.RunWorkflow(ctx, dbosChain, 0)
		if err != nil {
			return err
		}
		return checkChain(handle.GetResult())
	}
}

// chainRunner does as dbosChain: each step takes the output of the one before.
func chainRunner(engine *workflow.Engine) func() error {
	w := workflow.New[int]("chain")
	last := workflow.Step(w, "s0", step)
	for i := 1; i < chainLength; i++ {
		before := last
		last = workflow.Step(w, fmt.Sprint("s", i), func(ctx context.Context, _ int) (int, error) {
			return step(ctx, before.Output(ctx))
		}, workflow.After(before))
	}
	return checkedRunner(w, last, engine)
}

func checkedRunner(w *workflow.Workflow[int], last *workflow.Node[int], engine *workflow.Engine) func() error {
	return func() error {
		ctx := context.Background()
		run, err := w.Start(ctx, engine, 0)
		if err == nil {
			err = run.Wait(ctx)
		}
		if err != nil {
			return err
		}
		return checkChain(last.Result(ctx, run))
	}
}

func checkChain(result int, err error) error {
	if err == nil && result != chainLength {
		return fmt.Errorf("the chain gave %d, want %d", result, chainLength)
	}
	return err
}

func BenchmarkDurable(b *testing.B) {
	for _, runs := range []int{1, 100} {
		name := fmt.Sprintf("Chain%dx%d/impl=", chainLength, runs)
		for _, kind := range []string{"relaxed", "synced"} {
			b.Run(name+kind, func(b *testing.B) {
				measure(b, runs*chainLength, atOnce(runs, chainRunner(open(b, kind))))
			})
		}
		b.Run(name+"dbos", func(b *testing.B) { measure(b, runs*chainLength, atOnce(runs, dbosRunner(b))) })
	}
}
