// Package hot_test compares package hot with the standard library, ants and pond.
//
// The polling loops count to b.N themselves: b.Loop keeps its counter in memory,
// which costs more than the single load that is being measured.
package hot_test

import (
	"context"
	"testing"
	"time"

	"github.com/millrace/millrace/hot"
)

const never = 24 * time.Hour

func expect(b *testing.B, got, want int) {
	b.Helper()
	if got != want {
		b.Fatalf("got %d, want %d", got, want)
	}
}

// run gives work b.N turns, all of which it must make.
func run(b *testing.B, impl string, work func(n int) (turns int)) {
	b.Run("impl="+impl, func(b *testing.B) {
		b.ReportAllocs()
		expect(b, work(b.N), b.N)
	})
}

func BenchmarkCancelCheck(b *testing.B) {
	ctx, cancel := context.WithCancel(b.Context())
	defer cancel()
	flag := new(hot.Flag)
	defer flag.Watch(ctx)()
	run(b, "millrace", func(n int) (turns int) {
		for turns < n && !flag.Done() {
			turns++
		}
		return turns
	})
	run(b, "context", func(n int) (turns int) {
		for ; turns < n; turns++ {
			select {
			case <-ctx.Done():
				return turns
			default:
			}
		}
		return turns
	})
}

func BenchmarkTickCheck(b *testing.B) {
	ticker, batch := hot.NewTicker(never), hot.NewBatchTicker(never, 1000)
	counter, clock, standard := hot.NewTSCTicker(never), hot.NewClockTicker(never), time.NewTicker(never)
	defer ticker.Stop()
	defer standard.Stop()
	run(b, "millrace", func(n int) (turns int) {
		for turns < n && !ticker.Tick() {
			turns++
		}
		return turns
	})
	run(b, "millrace-batch", func(n int) (turns int) {
		for turns < n && !batch.Tick() {
			turns++
		}
		return turns
	})
	run(b, "millrace-tsc", func(n int) (turns int) {
		for turns < n && !counter.Tick() {
			turns++
		}
		return turns
	})
	run(b, "millrace-clock", func(n int) (turns int) {
		for turns < n && !clock.Tick() {
			turns++
		}
		return turns
	})
	run(b, "time.Ticker", func(n int) (turns int) {
		for ; turns < n; turns++ {
			select {
			case <-standard.C:
				return turns
			default:
			}
		}
		return turns
	})
}

func BenchmarkPushPop(b *testing.B) {
	ring, channel := hot.NewRing[int](queueSize), make(chan int, queueSize)
	run(b, "millrace", func(n int) (turns int) {
		for range n {
			ring.Push(1)
			item, _ := ring.Pop()
			turns += item
		}
		return turns
	})
	run(b, "channel", func(n int) (turns int) {
		for range n {
			channel <- 1
			turns += <-channel
		}
		return turns
	})
}

// BenchmarkFullLoop checks for cancellation and for a tick, pops an item and
// pushes it back. The standard side polls with one select each, which is cheaper
// than a select over all three.
func BenchmarkFullLoop(b *testing.B) {
	ctx, cancel := context.WithCancel(b.Context())
	defer cancel()
	flag, ticker, ring := new(hot.Flag), hot.NewTicker(never), hot.NewRing[int](queueSize)
	standard, channel := time.NewTicker(never), make(chan int, queueSize)
	defer flag.Watch(ctx)()
	defer ticker.Stop()
	defer standard.Stop()
	for range queueSize / 2 {
		ring.Push(1)
		channel <- 1
	}
	run(b, "millrace", func(n int) (turns int) {
		for i := 0; i < n && !flag.Done() && !ticker.Tick(); i++ {
			item, _ := ring.Pop()
			ring.Push(item)
			turns += item
		}
		return turns
	})
	run(b, "standard", func(n int) (turns int) {
		for range n {
			select {
			case <-ctx.Done():
				return turns
			default:
			}
			select {
			case <-standard.C:
				return turns
			default:
			}
			item := <-channel
			channel <- item
			turns += item
		}
		return turns
	})
}

func BenchmarkClockRead(b *testing.B) {
	clock := hot.NewClock(time.Millisecond)
	run(b, "millrace", func(n int) (turns int) {
		for turns < n && !clock.Now().IsZero() {
			turns++
		}
		return turns
	})
	run(b, "time.Now", func(n int) (turns int) {
		for turns < n && !time.Now().IsZero() {
			turns++
		}
		return turns
	})
}
