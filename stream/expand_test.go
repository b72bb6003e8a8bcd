package stream_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/stream"
)

// binaryTree has no end, and its breadth-first order from 0 is 0, 1, 2, …
func binaryTree(_ context.Context, n int) ([]int, error) {
	time.Sleep(time.Second)
	return []int{2*n + 1, 2*n + 2}, nil
}

func countForever(ctx context.Context, _ int, yield func(int) bool) error {
	for n := 0; yield(n); n++ {
		time.Sleep(time.Second)
	}
	return ctx.Err()
}

func endlessSprings() map[string]stream.Stream[int] {
	return map[string]stream.Stream[int]{
		"expand":    stream.Expand(of(0), binaryTree),
		"workers":   stream.Expand(of(0), binaryTree, stream.Workers(3)),
		"switchmap": stream.SwitchMap(of(0), countForever),
	}
}

func TestEndlessExpansionsStopPauseAndResume(t *testing.T) {
	for name, s := range endlessSprings() {
		t.Run(name, func(t *testing.T) {
			bubble(t, func(t *testing.T) {
				want(t, collect(t, s.Take(9)), upTo(9)...)

				var sink memSink[int]
				store := new(memStore)
				handle := start(t, s.Take(100).To(&sink), stream.Checkpoint(store))
				time.Sleep(10 * time.Second)
				handle.Pause()
				time.Sleep(5 * time.Second)
				paused := len(sink.visible())
				equal(t, "committed after the input's end", paused > 0, true)
				time.Sleep(time.Minute)
				equal(t, "items in a pause", len(sink.visible()), paused)
				handle.Resume()
				time.Sleep(5 * time.Second)
				report, err := handle.Drain(t.Context())
				check.OK(t, err)
				equal(t, "went on, and was drained", len(sink.visible()) > paused && report.Partial, true)

				run(t, s.Take(100).To(&sink), stream.Checkpoint(store))
				want(t, sink.visible(), upTo(100)...)
			})
		})
	}
}

func TestDrainWithoutCheckpointsEndsACrawl(t *testing.T) {
	bubble(t, func(t *testing.T) {
		var sink memSink[int]
		handle := start(t, stream.Expand(of(0), binaryTree).To(&sink))
		time.Sleep(2500 * time.Millisecond)
		_, err := handle.Drain(t.Context())
		check.OK(t, err)
		want(t, sink.visible(), upTo(7)...) // three calls, and what they have found
	})
}

func TestExpandUsesItsWorkersAndNoMore(t *testing.T) {
	bubble(t, func(t *testing.T) {
		var calls atomic.Int32
		s := stream.Expand(stream.FromSlice(upTo(50)), func(context.Context, int) ([]int, error) {
			calls.Add(1)
			time.Sleep(time.Second)
			return nil, nil
		}, stream.Workers(4), stream.Unordered())
		handle := start(t, s.ForEach(discard))
		time.Sleep(time.Millisecond)
		equal(t, "calls at once", calls.Load(), 4)
		report, err := handle.Wait()
		check.OK(t, err)
		equal(t, "written", report.Written, 50)
	})
}

func TestExpandLeavesOutWhatLiesBelowAFailedItem(t *testing.T) {
	bubble(t, func(t *testing.T) {
		children := func(ctx context.Context, n int) ([]int, error) {
			if n == 1 {
				return []int{3}, errBoom
			}
			return binaryTree(ctx, n)
		}
		var letters memSink[stream.Rejected[int]]
		want(t, collect(t, stream.Expand(of(0), children, stream.MaxDepth(2), stream.DeadLetter(&letters))), 0, 2, 5, 6)
		equal(t, "dead letter", letters.visible()[0].Item, 1)
		_, err := stream.Expand(of(0), children, stream.Workers(2)).Count(t.Context())
		equal(t, "failed", errors.Is(err, errBoom), true)
		want(t, collect(t, stream.Expand(of(0), children, stream.Workers(2)).Catch(of(9))), 0, 9)
	})
}

func TestSwitchMapFollowsTheLatestItem(t *testing.T) {
	bubble(t, func(t *testing.T) {
		s := stream.SwitchMap(at(0, 2500*time.Millisecond, 3*time.Second), func(ctx context.Context, n int, yield func(int) bool) error {
			for i := range 3 {
				select {
				case <-time.After(time.Second):
					yield(10*n + i)
				case <-ctx.Done():
					return ctx.Err()
				}
			}
			return nil
		})
		want(t, stamped(t, s), "0@1s", "1@2s", "10@3.5s", "11@4.5s", "12@5.5s")
		equal(t, "dropped", run(t, s.ForEach(discard)).Dropped, 1)

		_, err := stream.SwitchMap(of(1), func(context.Context, int, func(int) bool) error { return errBoom }).Count(t.Context())
		check.Error(t, err, `stage "switchmap": boom`)
	})
}

func TestTakeUntil(t *testing.T) {
	bubble(t, func(t *testing.T) {
		items := at(time.Second, 2*time.Second, 4*time.Second, time.Hour)
		want(t, collect(t, stream.TakeUntil(items, at(3*time.Second, time.Hour))), 0, 1)
		want(t, collect(t, stream.TakeUntil(items, of())), 0, 1, 2)
	})
}

func TestWrongArgumentsOfFlowOperators(t *testing.T) {
	for advice, s := range map[string]stream.Stream[int]{
		"not negative":  stream.Expand(of(0), binaryTree, stream.MaxDepth(-1)),
		"takes one int": stream.Expand(of(0), binaryTree, stream.VisitOnce(same[string])),
		"does not fit":  stream.SwitchMap(of(0), countForever, stream.Workers(2)),
		"a step from 1": stream.Unbatch(stream.SlidingBatch(of(0), 2, 3)),
		"zero Stream":   of(0).Catch(stream.Stream[int]{}),
	} {
		_, err := s.Count(t.Context())
		check.Error(t, err, advice)
	}
}
