// Package streams_test times in-memory pipelines.
package streams_test

import (
	"context"
	"testing"

	"github.com/destel/rill"
	kitsune "github.com/zenbaku/go-kitsune"

	"github.com/millrace/millrace/stream"
)

// The callbacks are variables, so that no implementation can have them inlined.
var (
	double = func(_ context.Context, n int) (int, error) { return n * 2, nil }
	keep   = func(n int) bool { return n%3 != 0 }
	same   = func(n int) int { return n }
)

func upTo(n int) []int {
	if testing.Short() {
		n = min(n, 2000)
	}
	items := make([]int, n)
	for i := range items {
		items[i] = i
	}
	return items
}

func sumOf(items []int, f func(int) int) (sum int64) {
	for _, n := range items {
		sum += int64(f(n))
	}
	return sum
}

type consumer = func(context.Context, int) error

// An impl builds its pipeline and runs it into a consumer.
type impl struct {
	name string
	run  func(context.Context, consumer) error
}

// compare times each implementation, and checks the sum of what it gives.
func compare(b *testing.B, items int, want int64, impls ...impl) {
	for _, impl := range impls {
		b.Run("impl="+impl.name, func(b *testing.B) {
			var sum int64
			consume := func(_ context.Context, n int) error { sum += int64(n); return nil }
			b.ReportAllocs()
			for b.Loop() {
				sum = 0
				if err := impl.run(b.Context(), consume); err != nil || sum != want {
					b.Fatalf("sum %d, error %v; want %d", sum, err, want)
				}
			}
			perItem(b, items)
		})
	}
}

func perItem(b *testing.B, items int) {
	b.ReportMetric(float64(b.Elapsed())/float64(b.N)/float64(items), "ns/item")
}

func ours(name string, build func() stream.Stream[int], opts ...stream.RunOption) impl {
	return impl{name, func(ctx context.Context, consume consumer) error {
		_, err := build().ForEach(consume).Run(ctx, opts...)
		return err
	}}
}

// withKitsune passes no options of its own, which keeps kitsune on its fused fast path where it has one.
func withKitsune(build func() *kitsune.Pipeline[int]) impl {
	return impl{"kitsune", func(ctx context.Context, consume consumer) error {
		_, err := build().ForEach(consume).Run(ctx)
		return err
	}}
}

func withRill(build func(context.Context) <-chan rill.Try[int]) impl {
	return impl{"rill", func(ctx context.Context, consume consumer) error {
		return rill.ForEach(build(ctx), 1, func(n int) error { return consume(ctx, n) })
	}}
}

func bound(ctx context.Context, f func(context.Context, int) (int, error)) func(int) (int, error) {
	return func(n int) (int, error) { return f(ctx, n) }
}

const channelSize = 64

// withChannels drains the last stage of a hand-written pipeline. Its callbacks never fail.
func withChannels(build func(context.Context) <-chan int) impl {
	return impl{"channels", func(ctx context.Context, consume consumer) error {
		for n := range build(ctx) {
			_ = consume(ctx, n)
		}
		return nil
	}}
}

func stage(work func(out chan<- int)) <-chan int {
	out := make(chan int, channelSize)
	go func() {
		defer close(out)
		work(out)
	}()
	return out
}

func channelOf(items []int) <-chan int {
	return stage(func(out chan<- int) {
		for _, n := range items {
			out <- n
		}
	})
}
