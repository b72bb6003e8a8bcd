package stream_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/millrace/millrace/policy"
	"github.com/millrace/millrace/stream"
)

func sleepFor(d func(int) time.Duration) func(context.Context, int) (int, error) {
	return func(_ context.Context, n int) (int, error) {
		time.Sleep(d(n))
		return n, nil
	}
}

func TestWorkersKeepOrderUnlessUnordered(t *testing.T) {
	bubble(t, func(t *testing.T) {
		three, slower := stream.FromSlice(upTo(3)), sleepFor(func(n int) time.Duration { return time.Duration(3-n) * time.Second })
		want(t, stamped(t, stream.Map(three, slower, stream.Workers(3))), "0@3s", "1@3s", "2@3s")
		want(t, stamped(t, stream.Map(three, slower, stream.Workers(3), stream.Unordered())), "2@1s", "1@2s", "0@3s")
	})
}

func TestWorkersOverlapWaitingPerfectly(t *testing.T) {
	for _, workers := range []int{1, 2, 4, 8, 200} {
		bubble(t, func(t *testing.T) {
			nap := sleepFor(func(int) time.Duration { return time.Millisecond })
			report := run(t, stream.Map(stream.FromSlice(upTo(200)), nap, stream.Workers(workers)).ForEach(discard))
			equal(t, "elapsed", report.Elapsed, time.Duration(200/workers)*time.Millisecond)
		})
	}
}

func TestReadAheadIsBoundedWhileAnItemBlocks(t *testing.T) {
	for blocked, bound := range map[int]int{0: 8192, 50_000: 8192} {
		bubble(t, func(t *testing.T) {
			var read atomic.Int64
			gate := make(chan struct{})
			handle := start(t, stream.Map(endless().Tap(func(int) { read.Add(1) }), pure(func(n int) int {
				if n == blocked {
					<-gate
				}
				return n
			}), stream.Workers(4)).Take(blocked+1).ForEach(discard))
			synctest.Wait()
			if ahead := int(read.Load()) - blocked; ahead > bound+1 {
				t.Errorf("read %d items ahead", ahead)
			}
			close(gate)
			_, err := handle.Wait()
			equal(t, "error", err, nil)
		})
	}
}

func TestSlowItemsAreReadLittleAhead(t *testing.T) {
	bubble(t, func(t *testing.T) {
		var read atomic.Int64
		nap := sleepFor(func(int) time.Duration { return time.Millisecond })
		run(t, stream.Map(endless().Tap(func(int) { read.Add(1) }), nap, stream.Workers(4)).Take(500).ForEach(func(_ context.Context, n int) error {
			if ahead := int(read.Load()) - n; ahead > 4*4+2 {
				return fmt.Errorf("read %d items ahead", ahead)
			}
			return nil
		}))
	})
}

func TestKeyedWorkersHoldUpOnlyTheFailingKey(t *testing.T) {
	bubble(t, func(t *testing.T) {
		var mu sync.Mutex
		failures := 2
		counted := stream.MapKeyed(stream.FromSlice([]string{"A1", "B1", "A2", "C1", "B2", "D1"}),
			func(s string) byte { return s[0] },
			func(_ context.Context, seen int, s string) (int, string, error) {
				mu.Lock()
				defer mu.Unlock()
				if s == "A1" && failures > 0 {
					failures--
					return 99, "", errBoom
				}
				return seen + 1, fmt.Sprint(s, "/", seen), nil
			}, stream.Workers(2), stream.Unordered(), stream.Retry(policy.Retry{Attempts: 3, Delay: time.Second}))
		got := stamped(t, counted)
		slices.Sort(got[:4])
		want(t, got, "B1/0@0s", "B2/1@0s", "C1/0@0s", "D1/0@0s", "A1/0@3s", "A2/1@3s")
	})
}

func TestKeysCostNoGoroutines(t *testing.T) {
	before, most := runtime.NumGoroutine(), 0
	n, err := stream.MapKeyed(stream.FromSlice(upTo(100_000)), same, func(_ context.Context, _, n int) (int, int, error) {
		return n, n, nil
	}, stream.Workers(4)).Tap(func(int) { most = max(most, runtime.NumGoroutine()) }).Count(t.Context())
	if n != 100_000 || err != nil || most > before+1000 { // the count is rough while the runtime moves dead goroutines about
		t.Fatalf("%d items, %d goroutines after %d, error %v", n, most, before, err)
	}
}

func TestKeyedStateExpiresAndOutlivesFailures(t *testing.T) {
	for _, workers := range []int{1, 3} {
		bubble(t, func(t *testing.T) {
			const s = time.Second
			counts := stream.MapKeyed(at(0, 4*s, 8*s, 8*s, 13*s, 14*s), func(int) string { return "one" },
				func(_ context.Context, seen, n int) (int, int, error) {
					if n == 2 {
						return 50, 0, errBoom
					}
					return seen + 1, seen, nil
				}, stream.TTL(5*s), stream.SkipErrors(), stream.Workers(workers))
			want(t, collect(t, counts), 0, 1, 2, 0)
		})
	}
}

func TestExpiredKeysLeaveTheCheckpoints(t *testing.T) {
	bubble(t, func(t *testing.T) {
		store := &memStore{crashAt: 50}
		keyed := stream.MapKeyed(slowly(stream.FromSlice(upTo(30_000)), 2*ms), same, func(_ context.Context, _, n int) (int, int, error) {
			return n, n, nil
		}, stream.TTL(sec))
		_, err := keyed.Count(t.Context(), stream.Checkpoint(store))
		equal(t, "crashed", errors.Is(err, errCrash), true)
		equal(t, "a full frame has replaced the log", len(store.frames) < 40, true)
		if size := slices.Max(store.sizes); size > 20_000 {
			t.Errorf("a frame has %d bytes for the 500 keys of a second", size)
		}
	})
}

func TestCachedMissesShareOneCall(t *testing.T) {
	bubble(t, func(t *testing.T) {
		var calls atomic.Int32
		slow := func(_ context.Context, n int) (int, error) {
			calls.Add(1)
			time.Sleep(time.Second)
			return n % 2, nil
		}
		got := collect(t, stream.MapCached(stream.FromSlice(upTo(8)), func(n int) int { return n % 2 }, slow, stream.Workers(8)))
		want(t, got, 0, 1, 0, 1, 0, 1, 0, 1)
		equal(t, "calls", calls.Load(), 2)
	})
}

func TestCacheForgets(t *testing.T) {
	bubble(t, func(t *testing.T) {
		var calls []int
		record := func(_ context.Context, n int) (int, error) {
			calls = append(calls, n)
			return failOn(9)(t.Context(), n)
		}
		collect(t, stream.MapCached(stream.FromSlice([]int{1, 2, 1, 3, 1, 2}), same, record, stream.MaxKeys(2)))
		want(t, calls, 1, 2, 3, 2)

		calls = nil
		collect(t, stream.MapCached(at(0, time.Second, 2*time.Second, time.Hour), func(int) int { return 0 }, record, stream.TTL(2*time.Second)))
		want(t, calls, 0, 2)

		calls = nil
		instead := stream.Fallback(func(context.Context, int, error) (int, error) { return -1, nil })
		want(t, collect(t, stream.MapCached(stream.FromSlice([]int{9, 9}), same, record, instead)), -1, -1)
		want(t, calls, 9, 9)
	})
}
