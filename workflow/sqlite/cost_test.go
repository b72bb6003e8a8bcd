//go:build !race

package sqlite_test

import (
	"context"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/workflow"
)

// Result on an engine that did not run the run reads its rows and replays them.
func TestAllocationsPerReplayedEvent(t *testing.T) {
	const steps, events = 500, 1000
	ctx, path, w := context.Background(), filepath.Join(t.TempDir(), "runs.db"), workflow.New[int]("chain")
	same := func(_ context.Context, n int) (int, error) { return n, nil }
	last := workflow.Step(w, "first", same)
	for i := 1; i < steps; i++ {
		last = workflow.Step(w, fmt.Sprint(i), same, workflow.After(last))
	}
	run := check.Must(w.Start(ctx, open(t, path), 7))
	check.MustOK(run.Wait(ctx))
	run = open(t, path).Run(run.ID())
	allocs := testing.AllocsPerRun(3, func() {
		if got := check.Must(last.Result(ctx, run)); got != 7 {
			t.Errorf("got %d", got)
		}
	})
	if allocs > 2*events {
		t.Errorf("%v allocations for %d events", allocs, events)
	}
}
