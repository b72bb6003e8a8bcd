package stream_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/millrace/millrace/stream"
)

// The clock stands still in a bubble, so the stretches between samples grow as in a fast job.
func TestJoinedStagesKeepTheirOrderCountsAndBlame(t *testing.T) {
	const items, trouble = 20_000, 15_005
	for _, culprit := range []string{"", "map", "filter", "foreach"} {
		synctest.Test(t, func(t *testing.T) {
			var calls []string
			note := func(stage string, n int) {
				if calls = append(calls, fmt.Sprint(stage, n)); stage == culprit && n == trouble {
					panic("oops")
				}
			}
			failEvery := func(n, every int) error {
				if n%every == 0 {
					return errors.New("bad")
				}
				return nil
			}
			change := func(_ context.Context, n int) (int, error) {
				note("map", n)
				return n, failEvery(n, 97)
			}
			keep := func(n int) bool {
				note("filter", n)
				return n%3 != 0
			}
			take := func(_ context.Context, n int) error {
				note("foreach", n)
				return failEvery(n, 89)
			}
			numbers := make([]int, items)
			for i := range numbers {
				numbers[i] = i
			}
			job := stream.Map(stream.FromSlice(numbers), change, stream.SkipErrors()).Filter(keep).ForEach(take, stream.SkipErrors())
			report, err := job.Run(t.Context())

			var want []string
			counts := map[string]int64{}
			for n := 0; n < items && (culprit == "" || n <= trouble); n++ {
				for i, stage := range []string{"map", "filter", "foreach"} {
					if i > 0 && n%97 == 0 || i > 1 && n%3 == 0 {
						break
					}
					want = append(want, fmt.Sprint(stage, n))
					if counts[stage]++; stage == culprit && n == trouble {
						break
					}
				}
			}
			if !slices.Equal(calls, want) {
				t.Errorf("%q: the calls differ from those of a loop", culprit)
			}
			for _, stage := range report.Stages[1:] {
				if stage.In != counts[stage.Name] {
					t.Errorf("%q: %s has counted %d items, want %d", culprit, stage.Name, stage.In, counts[stage.Name])
				}
			}
			if blamed, _ := errors.AsType[*stream.StageError](err); (err == nil) != (culprit == "") || blamed != nil && blamed.Stage != culprit {
				t.Errorf("%q: got %v", culprit, err)
			}
		})
	}
}

func TestEachStageIsSampledOnceInAPeriod(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		samples := map[string][]any{}
		hook := stream.HookFunc(func(_ context.Context, e stream.Event) {
			if e.Kind == stream.EventSampled {
				samples[e.Stage] = append(samples[e.Stage], e.Item)
			}
		})
		slowly := func(_ context.Context, n int) (string, error) {
			time.Sleep(400 * time.Millisecond)
			return fmt.Sprint("#", n), nil
		}
		_, err := stream.Map(stream.FromSlice([]int{0, 1, 2, 3}), slowly).Count(t.Context(), stream.Observe(hook), stream.SampleItems(time.Second))
		if got := fmt.Sprint(samples); err != nil || got != "map[map:[#0 #2] slice:[0 3]]" {
			t.Errorf("got %s, %v", got, err)
		}
	})
}
