package sqlite_test

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/policy"
	"github.com/millrace/millrace/stream"
	"github.com/millrace/millrace/workflow"
	"github.com/millrace/millrace/workflow/sqlite"
)

func TestAStreamsStateFilesLieInItsStepsFolder(t *testing.T) {
	database := filepath.Join(t.TempDir(), "journal.db")
	stateFiles := func() (n int) {
		_ = filepath.WalkDir(database+"-state", func(path string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() && strings.Contains(path, ".checkpoint-state") {
				n++
			}
			return nil // files come and go
		})
		return n
	}
	items := make([]int, 20_000)
	for i := range items {
		items[i] = i % 3000
	}
	w := workflow.New[int]("count")
	count := workflow.Step(w, "keys", func(ctx context.Context, _ int) (int64, error) {
		isFirst, seen := workflow.Info(ctx).Attempt == 1, 0
		ctx, fail := context.WithCancelCause(ctx)
		defer fail(nil)
		source := stream.FromSlice(items).Tap(func(int) {
			if seen++; isFirst && seen > 500 {
				time.Sleep(time.Millisecond) // so that the job cannot end before it is failed
			}
		})
		crash := stream.HookFunc(func(_ context.Context, e stream.Event) {
			if isFirst && e.Kind == stream.EventCheckpointed && e.Report.Read > 500 {
				fail(errors.New("crash"))
			}
		})
		if !isFirst && stateFiles() == 0 {
			t.Error("the first attempt has left no state file")
		}
		keys := stream.Dedupe(source, func(n int) int { return n }, stream.MemoryBudget(8000))
		keys = stream.Dedupe(keys, func(n int) int { return n }, stream.Bloom(2000, 1e-9))
		report, err := keys.ForEach(func(context.Context, int) error { return nil }).Run(ctx,
			stream.Checkpoint(workflow.Checkpoints(ctx, "keys")), stream.CheckpointEvery(20*time.Millisecond), stream.Observe(crash))
		if err == nil && !report.Resumed {
			t.Error("the job has not resumed")
		}
		return report.Written, err
	}, workflow.Retry(policy.Retry{Attempts: 2, Delay: time.Millisecond}))
	engine := check.Must(workflow.Open(t.Context(), check.Must(sqlite.Open(database)), workflow.Register(w)))
	defer engine.Close()
	run := check.Must(w.Start(t.Context(), engine, 0))
	check.OK(t, run.Wait(t.Context()))
	if got := check.Must(count.Result(t.Context(), run)); got != 3000 || stateFiles() > 0 {
		t.Errorf("got %d keys, and %d files are left", got, stateFiles())
	}
	for event, err := range run.Events(t.Context()) {
		check.OK(t, err)
		if event.Kind == workflow.Warning && strings.Contains(event.Text, "expected 2000 keys") {
			return
		}
	}
	t.Error("the run has no warning of the filter that has grown")
}
