package streams_test

import (
	"context"
	"crypto/sha256"
	"testing"
	"time"

	gostreams "github.com/reugn/go-streams"
	"github.com/reugn/go-streams/extension"
	"github.com/reugn/go-streams/flow"
	concstream "github.com/sourcegraph/conc/stream"
)

// withGoStreams passes the items through some flows. Its callbacks cannot fail.
func withGoStreams(items []int, flows func(context.Context) []gostreams.Flow) impl {
	return impl{"go-streams", func(ctx context.Context, consume consumer) error {
		in := make(chan any, channelSize)
		go func() {
			defer close(in)
			for _, n := range items {
				in <- n
			}
		}()
		var last gostreams.Source = extension.NewChanSource(in)
		for _, next := range flows(ctx) {
			last = last.Via(next)
		}
		for n := range last.Out() {
			_ = consume(ctx, n.(int))
		}
		return nil
	}}
}

func goStreamsMap(ctx context.Context, workers int, f mapping) gostreams.Flow {
	return flow.NewMap(func(n int) int {
		n, _ = f(ctx, n)
		return n
	}, workers)
}

// withConc calls f on workers, and consumes the results that pass in order. Its callbacks never fail.
func withConc(items []int, workers int, f mapping, passes func(int) bool) impl {
	return impl{"conc", func(ctx context.Context, consume consumer) error {
		tasks := concstream.New().WithMaxGoroutines(workers)
		for _, n := range items {
			tasks.Go(func() concstream.Callback {
				n, _ := f(ctx, n)
				return func() {
					if passes(n) {
						_ = consume(ctx, n)
					}
				}
			})
		}
		tasks.Wait()
		return nil
	}}
}

func digest(n, size int) int {
	var block [1024]byte
	block[0], block[1], block[2] = byte(n), byte(n>>8), byte(n>>16)
	return int(sha256.Sum256(block[:size])[0])
}

// BenchmarkRealWork shows how little the library matters once each item costs something. Channels
// and go-streams cannot keep the order, so only conc, which always does, is asked to.
func BenchmarkRealWork(b *testing.B) {
	for _, c := range []struct {
		name           string
		items, workers int
		result         func(int) int
		wait           time.Duration
	}{
		{"sha256", 50_000, 2, func(n int) int { return digest(n, 1024) }, 0},
		{"sleep", 1000, 8, same, 100 * time.Microsecond},
	} {
		items := upTo(c.items)
		work := func(_ context.Context, n int) (int, error) {
			time.Sleep(c.wait)
			return c.result(n), nil
		}
		b.Run("work="+c.name, func(b *testing.B) {
			compare(b, len(items), sumOf(items, c.result), append(onWorkers(items, c.workers, false, work),
				withConc(items, c.workers, work, func(int) bool { return true }),
				withGoStreams(items, func(ctx context.Context) []gostreams.Flow {
					return []gostreams.Flow{goStreamsMap(ctx, c.workers, work)}
				}))...)
		})
	}
}
