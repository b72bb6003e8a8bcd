package stream_test

import (
	"context"
	"errors"
	"flag"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/stream"
)

var recordLater = flag.String("record-later", "", "write a checkpoint of laterState into this directory")

// laterState has the kinds of state that everyState lacks, and must stay as it is too. Its job is cut off
// after the filter has grown, Catch has switched, and the call of SwitchMap has given half its results.
func laterState(firstLife bool) stream.Stream[int] {
	broken := stream.Map(stream.FromSlice([]int{0}), func(_ context.Context, n int) (int, error) {
		if firstLife {
			return 0, errors.New("caught")
		}
		return n, nil // so a Catch that forgot would give no numbers
	})
	numbers := stream.SwitchMap(broken.Catch(stream.FromSlice([]int{6000})),
		func(_ context.Context, end int, yield func(int) bool) error {
			for n := 0; n < end && yield(n); n++ {
				if firstLife && n == 3500 {
					return errBoom
				}
				time.Sleep(ms)
			}
			return nil
		})
	fresh := stream.Dedupe(numbers, func(n int) int { return n % 4000 }, stream.Bloom(1000, 1e-9))
	return stream.Reduce(fresh, 0, add)
}

func TestStoredFiltersAndSwitchesResume(t *testing.T) {
	bubble(t, func(t *testing.T) {
		if *recordLater != "" {
			_, err := laterState(true).Collect(t.Context(), stream.Checkpoint(stream.Dir(*recordLater)))
			equal(t, "cut off", errors.Is(err, errBoom), true)
		}
		versions, err := filepath.Glob("testdata/later-*")
		equal(t, "found stored checkpoints", err == nil && len(versions) > 0, true)
		for _, version := range versions {
			dir := t.TempDir()
			check.OK(t, os.CopyFS(dir, os.DirFS(version)))
			want(t, collect(t, laterState(false), stream.Checkpoint(stream.Dir(dir))), 3999*4000/2)
		}
	})
}
