package stream_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/millrace/millrace/fp"
	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/stream"
)

func framesIn(t *testing.T, dir string) (frames []string, err error) {
	log, err := stream.Dir(dir).OpenLog(t.Context(), "job")
	if err != nil {
		return nil, err
	}
	defer log.Close()
	for frame, err := range log.Frames(t.Context()) {
		check.OK(t, err)
		frames = append(frames, string(frame))
	}
	return frames, nil
}

// writeLog returns the path and the bytes of a log of three frames.
func writeLog(t *testing.T, dir string) (string, []byte) {
	log, err := stream.Dir(dir).OpenLog(t.Context(), "job")
	check.OK(t, err)
	defer log.Close()
	for i, frame := range []string{"replaced", "full", "first", "second"} {
		check.OK(t, log.Append(t.Context(), uint64(i+1), []byte(frame), i < 2))
	}
	check.Error(t, log.Append(t.Context(), 4, nil, false), "stale")
	path := filepath.Join(dir, "job.checkpoint")
	data, err := os.ReadFile(path)
	check.OK(t, err)
	return path, data
}

const lastRecord = 24 + len("second")

func TestDirPassesOverATornLastRecord(t *testing.T) {
	dir := t.TempDir()
	path, data := writeLog(t, dir)
	for cut := range lastRecord + 1 {
		check.OK(t, os.WriteFile(path, data[:len(data)-cut], 0o600))
		frames, err := framesIn(t, dir)
		check.OK(t, err)
		want(t, frames, []string{"full", "first", "second"}[:3-min(cut, 1)]...)
	}
}

func TestDirRefusesDamage(t *testing.T) {
	dir := t.TempDir()
	path, data := writeLog(t, dir)
	for i := range len(data) - lastRecord {
		damaged := slices.Clone(data)
		damaged[i] ^= 0x10
		check.OK(t, os.WriteFile(path, damaged, 0o600))
		_, err := framesIn(t, dir)
		check.Error(t, err, path)
	}
	data[len("millrace checkpoints\n")]++
	check.OK(t, os.WriteFile(path, data, 0o600))
	_, err := framesIn(t, dir)
	check.Error(t, err, "format version 2", "newer version")
}

func TestDirHasOneHolderForEachName(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"job", "Job", "../job"} {
		log, err := stream.Dir(dir).OpenLog(t.Context(), name)
		check.OK(t, err)
		defer log.Close()
	}
	_, err := stream.FromSlice(upTo(1)).Count(t.Context(), stream.Checkpoint(stream.Dir(dir)))
	check.Error(t, err, "in use by another run", "JobName")
}

func TestDirForgetsAFinishedJob(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "state")
	var first, second memSink[int]
	for _, sink := range []*memSink[int]{&first, &second} {
		run(t, stream.FromSlice(upTo(2)).To(sink), stream.Checkpoint(stream.Dir(dir)))
		want(t, sink.visible(), 0, 1)
	}
	left, err := os.ReadDir(dir)
	equal(t, "an empty directory and a new identity", err == nil && len(left) == 0 && first.job != second.job, true)
}

func TestANewerFrameIsRefused(t *testing.T) {
	_, err := stream.FromSlice(upTo(1)).Count(t.Context(), stream.Checkpoint(&memStore{frames: [][]byte{{2, 0, 0}}}))
	check.Error(t, err, "format version 2", "newer version")
	_, err = stream.FromSlice(upTo(1)).Count(t.Context(), stream.Checkpoint(&memStore{frames: [][]byte{{1, 1, 9}}}))
	check.Error(t, err, "damaged")
}

var record = flag.String("record", "", "write the checkpoint of a new format version into this directory")

// everyState has each kind of built-in state. It must stay as it is, or the stored checkpoints no longer fit it.
func everyState(gap time.Duration, stopAt int, keyed ...stream.Option) stream.Stream[string] {
	source := slowly(stream.FromSlice(upTo(60)), gap)
	source = stream.Map(source, failOn(stopAt)).Drop(1).DropWhile(func(n int) bool { return n < 2 })
	source = stream.Dedupe(stream.Dedupe(source, func(n int) string { return fmt.Sprint(n % 50) }, keyed...), same, append(keyed, stream.MaxKeys(5))...)
	source = stream.MapKeyed(source, func(n int) int { return n % 3 }, func(_ context.Context, sum, n int) (int, int, error) { return sum + n, n + sum%2, nil }, keyed...)
	value := pure(func(w stream.Windowed[int, int]) int { return w.Value })
	byItem := stream.EventTime(func(n int) time.Time { return time.Unix(int64(n), 0) }, 5*sec)
	parity := func(n int) int { return n % 2 }
	sliding := stream.Map(stream.Window(source, stream.Sliding(20*sec, 10*sec), parity, mix, byItem), value)
	sessions := stream.Map(stream.Window(source, stream.Session(3*sec), parity, mix, byItem), value)
	zipped := stream.Zip(stream.Scan(source.Take(40), 0, mix), stream.FromSlice(upTo(50)))
	latest := stream.WithLatest(stream.Batch(zipped, 7), stream.FromSlice([]string{"side"}))
	sums := stream.Reduce(stream.Merge(sliding, sessions, source.Throttle(100*365*24*time.Hour), source.Debounce(time.Hour)), 0, add)
	return stream.Map(stream.Merge(sums, stream.Reduce(latest, 0, func(sum int, p stream.Pair[[]stream.Pair[int, int], fp.Option[string]]) int {
		return sum + p.First[0].First*p.First[0].Second + len(p.First)*len(p.Second.OrEmpty())
	})), pure(func(n int) string { return fmt.Sprint(n) }))
}

func TestStoredCheckpointsResume(t *testing.T) {
	bubble(t, func(t *testing.T) {
		if *record != "" {
			_, err := everyState(300*ms, 31).Collect(t.Context(), stream.Checkpoint(stream.Dir(*record)))
			equal(t, "cut off", errors.Is(err, errBoom), true)
		}
		undisturbed := slices.Sorted(slices.Values(collect(t, everyState(ms, -1))))
		versions, err := filepath.Glob("testdata/v*")
		equal(t, "found stored checkpoints", err == nil && len(versions) > 0, true)
		for _, version := range versions {
			dir := t.TempDir()
			check.OK(t, os.CopyFS(dir, os.DirFS(version)))
			resumed := collect(t, everyState(ms, 5), stream.Checkpoint(stream.Dir(dir))) // item 5 fails a run that starts anew
			want(t, slices.Sorted(slices.Values(resumed)), undisturbed...)

			check.OK(t, os.CopyFS(dir, os.DirFS(version)))
			resumed = collect(t, everyState(ms, 5, stream.MemoryBudget(1)), stream.Checkpoint(stream.Dir(dir)))
			want(t, slices.Sorted(slices.Values(resumed)), undisturbed...)
		}
	})
}
