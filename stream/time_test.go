package stream_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/policy"
	"github.com/millrace/millrace/stream"
)

const (
	ms  = time.Millisecond
	sec = time.Second
)

func TestBatchTimeCountsFromItsFirstItem(t *testing.T) {
	bubble(t, func(t *testing.T) {
		want(t, stamped(t, stream.Batch(at(10900*ms, 11100*ms, time.Hour), 100, stream.MaxWait(sec))), "[0 1]@11.9s")
		want(t, stamped(t, stream.Batch(at(0, 500*ms, 900*ms, 5*sec, 5100*ms), 2, stream.MaxWait(sec))), "[0 1]@500ms", "[2]@1.9s", "[3]@5.1s")
	})
}

func TestBatchByWeight(t *testing.T) {
	batches := collect(t, stream.Batch(stream.FromSlice([]int{6, 6, 3, 12}), 100, stream.MaxWeight(10, same[int])))
	equal(t, "batches", fmt.Sprint(batches), "[[6] [6 3] [12]]")
	_, err := stream.Batch(stream.FromSlice([]int{-1}), 2, stream.MaxWeight(10, same[int])).Count(t.Context())
	check.Error(t, err, "negative")
}

func TestThrottleAndDebounce(t *testing.T) {
	bubble(t, func(t *testing.T) {
		bursts := at(0, 400*ms, 800*ms, 1200*ms, 5*sec, 5100*ms, 5200*ms)
		want(t, stamped(t, bursts.Throttle(sec)), "0@0s", "3@1.2s", "4@5s")
		want(t, stamped(t, bursts.Debounce(sec)), "3@2.2s", "5@5.2s")
		equal(t, "throttled", run(t, bursts.Throttle(sec).ForEach(discard)).Dropped, 3)
		equal(t, "debounced", run(t, bursts.Debounce(sec).ForEach(discard)).Dropped, 4)
	})
}

func TestRateLimit(t *testing.T) {
	bubble(t, func(t *testing.T) {
		three := stream.FromSlice(upTo(3))
		want(t, stamped(t, three.RateLimit(policy.NewLimiter(2, sec), stream.Block)), "0@0s", "1@500ms", "2@1s")

		report := run(t, three.RateLimit(policy.NewLimiter(2, sec, policy.Burst(2)), stream.DropNewest).ForEach(discard))
		equal(t, "written and dropped", [2]int64{report.Written, report.Dropped}, [2]int64{2, 1})

		shared := policy.NewLimiter(1, sec)
		report = run(t, stream.Merge(three.RateLimit(shared, stream.Block), stream.FromSlice(upTo(3)).RateLimit(shared, stream.Block)).ForEach(discard))
		equal(t, "six items at a shared rate", report.Elapsed, 5*sec)
	})
}

func TestDedupeByTTL(t *testing.T) {
	bubble(t, func(t *testing.T) {
		one := func(int) string { return "one" }
		want(t, collect(t, stream.Dedupe(at(0, 2*sec, 3*sec, 5*sec, 6*sec, 7*sec), one, stream.TTL(3*sec))), 0, 2, 4)
	})
}

func count[T any](n int, _ T) int { return n + 1 }

// spans shows windows by their distance from a time.
func spans(s stream.Stream[stream.Windowed[int, int]], from time.Time) stream.Stream[string] {
	return stream.Map(s, pure(func(w stream.Windowed[int, int]) string {
		return fmt.Sprintf("k%d %v-%v=%d", w.Key, w.Start.Sub(from), w.End.Sub(from), w.Value)
	}))
}

func TestWindowsByTheClock(t *testing.T) {
	events, parity := at(0, sec, 2*sec, 11*sec, 30*sec, 31*sec), func(n int) int { return n % 2 }
	for windows, expected := range map[stream.Windows][]string{
		stream.Tumbling(10 * sec): {"k0 0s-10s=2@10s", "k1 0s-10s=1@10s", "k1 10s-20s=1@20s", "k0 30s-40s=1@31s"},
		stream.Sliding(20*sec, 10*sec): {
			"k0 -10s-10s=2@10s", "k1 -10s-10s=1@10s", "k0 0s-20s=2@20s", "k1 0s-20s=2@20s",
			"k1 10s-30s=1@30s", "k0 20s-40s=1@31s", "k0 30s-50s=1@31s",
		},
		stream.Session(5 * sec): {"k1 1s-6s=1@6s", "k0 0s-7s=2@7s", "k1 11s-16s=1@16s", "k0 30s-35s=1@31s"},
	} {
		bubble(t, func(t *testing.T) {
			want(t, stamped(t, spans(stream.Window(events, windows, parity, count), time.Now())), expected...)
		})
	}
}

func TestEventTimeIgnoresThePaceOfReplay(t *testing.T) {
	noon := time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	byEvent := stream.EventTime(func(n int) time.Time { return noon.Add(time.Duration(n) * 120 * ms) }, 0)
	for _, gap := range []time.Duration{0, time.Minute} {
		bubble(t, func(t *testing.T) {
			events := slowly(stream.FromSlice(upTo(500)), gap)
			minutes := stream.Window(events, stream.Tumbling(time.Minute), func(int) int { return 0 }, count, byEvent)
			want(t, collect(t, spans(minutes, noon)), "k0 0s-1m0s=500")
		})
	}
}

func TestLateItems(t *testing.T) {
	epoch := time.Unix(0, 0)
	window := func(seconds []int, opts ...stream.Option) stream.Stream[string] {
		opts = append(opts, stream.EventTime(func(n int) time.Time { return time.Unix(int64(n), 0) }, 5*sec))
		return spans(stream.Window(stream.FromSlice(seconds), stream.Tumbling(10*sec), func(int) int { return 0 }, count, opts...), epoch)
	}
	seconds := []int{-1, 1, 14, 9, 15, 8, 11}

	_, err := window(seconds).Count(t.Context())
	equal(t, "ErrLate", errors.Is(err, stream.ErrLate), true)
	check.Error(t, err, "00:00:08", "lateness")

	var late memSink[stream.Rejected[int]]
	want(t, collect(t, window(seconds, stream.DeadLetter(&late))), "k0 -10s-0s=1", "k0 0s-10s=2", "k0 10s-20s=3")
	equal(t, "late items", len(late.visible()) == 1 && late.visible()[0].Item == 8, true)

	_, err = window([]int{int(time.Time{}.Unix())}).Count(t.Context())
	check.Error(t, err, "0001", "1700 to 2239")
}
