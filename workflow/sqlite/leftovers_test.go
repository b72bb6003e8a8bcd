package sqlite_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/millrace/millrace/connect/file"
	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/stream"
	"github.com/millrace/millrace/workflow"
)

func TestHiddenFilesOfAGoStepGoWithItsCheckpoints(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	w := workflow.New[int]("export")
	workflow.Step(w, "export", func(ctx context.Context, _ int) (int, error) {
		lines := make([]string, 1000)
		for i := range lines {
			lines[i] = "a line"
		}
		written := 0
		slow := stream.Map(stream.FromSlice(lines), func(_ context.Context, line string) (string, error) {
			written++
			time.Sleep(time.Millisecond)
			if written == 100 {
				return "", errors.New("it fails midway")
			}
			return line, nil
		})
		job := slow.To(file.LinesSink(filepath.Join(dir, "out.txt")))
		_, err := job.Run(ctx, stream.Checkpoint(workflow.Checkpoints(ctx, "lines")), stream.CheckpointEvery(time.Millisecond))
		return 0, err
	})
	wantFiles := func(want int) {
		t.Helper()
		if entries := check.Must(os.ReadDir(dir)); len(entries) != want {
			t.Errorf("the folder holds %v, want %d files", entries, want)
		}
	}
	engine := open(t, filepath.Join(t.TempDir(), "runs.db"), workflow.Register(w))
	run := check.Must(w.Start(ctx, engine, 0))
	check.Error(t, run.Wait(ctx), "midway")
	wantFiles(1)
	check.OK(t, run.Retry(ctx, workflow.Fresh()))
	check.Error(t, run.Wait(ctx), "midway")
	wantFiles(1)
	check.Must(engine.Prune(ctx, time.Now().Add(time.Hour)))
	wantFiles(0)
}
