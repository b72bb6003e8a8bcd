package stream_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/millrace/millrace/fp"
	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/stream"
)

func TestZipEndsWithTheShorterSide(t *testing.T) {
	bubble(t, func(t *testing.T) {
		letters := stream.FromSlice([]string{"a", "b"})
		want(t, stamped(t, stream.Zip(letters, endless())), "{a 0}@0s", "{b 1}@0s")
		want(t, stamped(t, stream.Zip(at(sec, 2*sec, time.Hour), letters)), "{0 a}@1s", "{1 b}@2s")
	})
}

func TestZipDoesNotAcknowledgeItemsLeftOver(t *testing.T) {
	bubble(t, func(t *testing.T) {
		broker := &memSource[int]{items: upTo(10)}
		want(t, stamped(t, stream.Zip(at(ms, 2*ms), stream.From[int](broker))), "{0 0}@1ms")
		equal(t, "acknowledged", broker.ackedUpTo(), 0)
	})
}

func TestZipDoesNotPileUpTheFasterSide(t *testing.T) {
	bubble(t, func(t *testing.T) {
		var read atomic.Int64
		fast := stream.FromSlice(upTo(100_000)).Tap(func(int) { read.Add(1) })
		idle := stream.From[int](&memSource[int]{endless: true})
		handle := start(t, stream.Zip(fast, idle).ForEach(discard), stream.Checkpoint(new(memStore)))
		time.Sleep(time.Minute)
		if _, err := handle.Drain(t.Context()); err != nil || read.Load() > 5000 {
			t.Fatalf("read %d items in 60 checkpoints, error %v", read.Load(), err)
		}
	})
}

func TestConcatReadsEachStreamInItsTurn(t *testing.T) {
	bubble(t, func(t *testing.T) {
		want(t, stamped(t, stream.Concat(at(sec, 2*sec), at(sec, sec), stream.Concat[int]())), "0@1s", "0@3s")
	})
}

func TestWithLatest(t *testing.T) {
	bubble(t, func(t *testing.T) {
		joined := stream.WithLatest(at(sec, 3*sec, 6*sec, 7*sec), at(2*sec, 4*sec, 5*sec, time.Hour))
		text := stream.Map(joined, pure(func(p stream.Pair[int, fp.Option[int]]) string { return fmt.Sprint(p.First, p.Second.OrElse(-1)) }))
		began := time.Now()
		want(t, collect(t, text), "0 -1", "1 0", "2 2")
		equal(t, "ended with the main stream", time.Since(began), 7*sec)
	})
}

func TestRoute(t *testing.T) {
	var zero, two memSink[int]
	branches := stream.FromSlice(upTo(8)).Route(3, func(n int) int { return n % 4 }, stream.SkipErrors())
	report := run(t, stream.Together(branches[0].To(&zero), branches[2].To(&two)))
	want(t, zero.visible(), 0, 4)
	want(t, two.visible(), 2, 6)
	equal(t, "dropped, rejected and routed", [3]int64{report.Dropped, report.Rejected, stageOf(t, report, "route").Out}, [3]int64{2, 2, 4})

	_, err := stream.FromSlice(upTo(8)).Route(2, same)[0].Count(t.Context())
	check.Error(t, err, "branch 2", "0 to 1")
	want(t, collect(t, endless().Route(2, func(n int) int { return n % 2 })[1].Take(2)), 1, 3)
}

func TestBufferOverflow(t *testing.T) {
	for overflow, expected := range map[stream.Overflow][]int{
		stream.Block:      upTo(7),
		stream.DropNewest: {0, 1, 2},
		stream.DropOldest: {0, 5, 6},
	} {
		bubble(t, func(t *testing.T) {
			var sink memSink[int]
			burst := at(0, ms, ms, ms, ms, ms, ms, ms)
			report := run(t, slowly(burst.Buffer(2, overflow), sec).To(&sink))
			want(t, sink.visible(), expected...)
			equal(t, "dropped", stageOf(t, report, "buffer").Dropped, int64(7-len(expected)))
		})
	}
}

func TestLossyBuffersKeepBarriersAndCounts(t *testing.T) {
	for _, overflow := range []stream.Overflow{stream.DropNewest, stream.DropOldest} {
		bubble(t, func(t *testing.T) {
			var sink memSink[int]
			job := slowly(slowly(stream.FromSlice(upTo(2000)), ms).Buffer(4, overflow), 7*ms).To(&sink)
			report := untilDone(t, job, &memStore{crashAt: 3, crashAfter: true}, stream.CheckpointEvery(50*ms))
			got := sink.visible()
			equal(t, "in order, once", slices.IsSorted(got) && len(slices.Compact(got)) == len(sink.visible()), true)
			equal(t, "written", report.Written, int64(len(got)))
			equal(t, "accounted for", report.Written+report.Dropped, 2000)
		})
	}
}

func TestChannelKeepsWhatTheJobDoesNotNeed(t *testing.T) {
	ch := make(chan int, 5)
	for n := range 5 {
		ch <- n
	}
	want(t, collect(t, stream.FromChan(ch).Take(2)), 0, 1)
	close(ch)
	want(t, collect(t, stream.FromChan(ch)), 2, 3, 4)
}

func TestTicker(t *testing.T) {
	bubble(t, func(t *testing.T) {
		began := time.Now()
		want(t, collect(t, stream.Map(stream.Ticker(sec).Take(2), pure(began.Sub))), -sec, -2*sec)
	})
}

func TestInboxLosesNothingThatItAccepted(t *testing.T) {
	bubble(t, func(t *testing.T) {
		inbox := stream.NewInbox[int](2)
		var accepted atomic.Int64
		var senders sync.WaitGroup
		for range 8 {
			senders.Go(func() {
				for inbox.Send(t.Context(), 1) == nil {
					accepted.Add(1)
				}
			})
		}
		seen := 0
		n, err := stream.FromInbox(inbox).Tap(func(int) {
			if seen++; seen == 500 {
				inbox.Close()
			}
		}).Count(t.Context())
		senders.Wait()
		equal(t, "error", err, nil)
		equal(t, "items", n, accepted.Load())
		equal(t, "after Close", inbox.Send(t.Context(), 1), stream.ErrInboxClosed)
	})
}

func TestFullInbox(t *testing.T) {
	bubble(t, func(t *testing.T) {
		inbox := stream.NewInbox[int](1)
		want(t, []bool{inbox.TrySend(1), inbox.TrySend(2)}, true, false)
		ctx, cancel := context.WithTimeout(t.Context(), sec)
		defer cancel()
		equal(t, "timed out", errors.Is(inbox.Send(ctx, 3), context.DeadlineExceeded), true)
	})
}

// The bubble's clock jumps only while every goroutine is blocked, so this returns only if none polls.
func TestAnIdleJobIsAsleep(t *testing.T) {
	bubble(t, func(t *testing.T) {
		idle := func() stream.Stream[int] { return stream.FromChan(make(chan int)) }
		s := stream.Merge(
			stream.Map(idle(), pure(same[int]), stream.Workers(4)).Buffer(4, stream.DropOldest).Debounce(ms),
			stream.Unbatch(stream.Batch(stream.Concat(idle(), idle()), 9, stream.MaxWait(ms))),
			stream.MapKeyed(idle(), same, func(context.Context, int, int) (int, int, error) { return 0, 0, nil }, stream.Workers(2)),
		)
		handle := start(t, stream.Zip(s, idle()).ForEach(discard))
		synctest.Wait()
		time.Sleep(1000 * 24 * time.Hour)
		report, err := handle.Drain(t.Context())
		equal(t, "ended well", err == nil && report.Read == 0, true)
	})
}
