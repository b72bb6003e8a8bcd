package stream_test

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/millrace/millrace/connect/file"
	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/stream"
)

func newLines(t *testing.T, text string) stream.Stream[string] {
	path := filepath.Join(t.TempDir(), "log.txt")
	check.OK(t, os.WriteFile(path, []byte(text), 0o600))
	return file.Lines(path, file.Incremental())
}

func TestResetStateForgetsOneJob(t *testing.T) {
	lines, store := newLines(t, "a\nb\n"), stream.Dir(t.TempDir())
	read := func(name string) int64 {
		return run(t, lines.ForEach(discard), stream.Checkpoint(store), stream.JobName(name)).Read
	}
	check.OK(t, stream.ResetState(t.Context(), store, "one")) // it has no state yet
	want(t, []int64{read("one"), read("other"), read("one")}, 2, 2, 0)
	check.OK(t, stream.ResetState(t.Context(), store, "one"))
	want(t, []int64{read("one"), read("other"), read("one")}, 2, 0, 0)
}

func TestStateInUseIsNeitherRunNorReset(t *testing.T) {
	lines, store := newLines(t, "a\n"), stream.Dir(t.TempDir())
	var second, reset error
	run(t, lines.ForEach(func(context.Context, string) error {
		_, second = lines.ForEach(discard).Run(t.Context(), stream.Checkpoint(store))
		reset = stream.ResetState(t.Context(), store, "job")
		return nil
	}), stream.Checkpoint(store))
	check.Error(t, second, "another run is using it")
	check.Error(t, reset, "another run is using it")
}

func TestCountOfAnIncrementalSourceIsThatOfOneRun(t *testing.T) {
	lines, store := newLines(t, "a\nb\n"), stream.Checkpoint(stream.Dir(t.TempDir()))
	want(t, []int64{check.Must(lines.Count(t.Context(), store)), check.Must(lines.Count(t.Context(), store))}, 2, 0)
}

func TestJobsThatCannotKeepAStateAreRefused(t *testing.T) {
	lines, store := newLines(t, "a\nb\nc\n"), stream.Checkpoint(stream.Dir(t.TempDir()))
	_, err := lines.ForEach(discard).Run(t.Context())
	check.Error(t, err, "run the job with Checkpoint")
	_, err = lines.ForEach(discard).Run(t.Context(), stream.Checkpoint(&memStore{}))
	check.Error(t, err, "Forget")
	_, err = stream.Together(lines.ForEach(discard), newLines(t, "d\n").ForEach(discard)).Run(t.Context(), store)
	check.Error(t, err, "one incremental source")
	_, err = lines.Take(1).ForEach(discard).Run(t.Context(), store)
	check.Error(t, err, "Take")
	equal(t, "lines after the refusals", run(t, lines.ForEach(discard), store).Read, 3)
}
