package streams_test

import (
	"context"
	"fmt"
	"log/slog"
	"strconv"
	"testing"
	"time"

	"github.com/destel/rill"
	gostreams "github.com/reugn/go-streams"
	"github.com/reugn/go-streams/flow"
	kitsune "github.com/zenbaku/go-kitsune"

	"github.com/millrace/millrace/policy"
	"github.com/millrace/millrace/stream"
)

const million = 1_000_000

func doubledAndKept(n int) int {
	if !keep(2 * n) {
		return 0
	}
	return 2 * n
}

func BenchmarkMapFilter(b *testing.B) {
	items := upTo(million)
	compare(b, len(items), sumOf(items, doubledAndKept),
		ours("millrace", func() stream.Stream[int] { return stream.Map(stream.FromSlice(items), double).Filter(keep) }),
		withKitsune(func() *kitsune.Pipeline[int] { return kitsune.Map(kitsune.FromSlice(items), double).Filter(keep) }),
		withRill(func(ctx context.Context) <-chan rill.Try[int] {
			doubled := rill.Map(rill.FromSlice(items, nil), 1, bound(ctx, double))
			return rill.Filter(doubled, 1, func(n int) (bool, error) { return keep(n), nil })
		}),
		withChannels(func(ctx context.Context) <-chan int {
			doubled := channelWorkers(ctx, channelOf(items), 1, double)
			return stage(func(out chan<- int) {
				for n := range doubled {
					if keep(n) {
						out <- n
					}
				}
			})
		}),
		withConc(items, 1, double, keep),
		withGoStreams(items, func(ctx context.Context) []gostreams.Flow {
			return []gostreams.Flow{goStreamsMap(ctx, 1, double), flow.NewFilter(keep, 1)}
		}),
		impl{"loop", func(ctx context.Context, consume consumer) error {
			for _, item := range items {
				n, err := double(ctx, item)
				if err == nil && keep(n) {
					err = consume(ctx, n)
				}
				if err != nil {
					return err
				}
			}
			return nil
		}},
	)
}

// Millrace always counts and samples; here it also has a hook, and its figures are read.
func BenchmarkMetrics(b *testing.B) {
	items := upTo(million)
	counted := func(n int64, err error) error {
		if err == nil && n != int64(len(items)) {
			return fmt.Errorf("the metrics count %d items", n)
		}
		return err
	}
	compare(b, len(items), sumOf(items, doubledAndKept),
		impl{"millrace", func(ctx context.Context, consume consumer) error {
			job := stream.Map(stream.FromSlice(items), double).Filter(keep).ForEach(consume)
			report, err := job.Run(ctx, stream.Observe(stream.LogHook(slog.New(slog.DiscardHandler))))
			return counted(report.Stages[1].In, err)
		}},
		impl{"kitsune", func(ctx context.Context, consume consumer) error {
			hook := kitsune.NewMetricsHook()
			_, err := kitsune.Map(kitsune.FromSlice(items), double, kitsune.WithName("map")).Filter(keep).ForEach(consume).Run(ctx, kitsune.WithHook(hook))
			return counted(hook.Stage("map").Processed, err)
		}},
	)
}

func BenchmarkFlatMap(b *testing.B) {
	items := upTo(million)
	compare(b, len(items), sumOf(items, func(n int) int { return 2*n + 1 }),
		ours("millrace", func() stream.Stream[int] {
			return stream.FlatMap(stream.FromSlice(items), func(_ context.Context, n int, yield func(int) bool) error {
				_ = yield(n) && yield(n+1)
				return nil
			})
		}),
		withKitsune(func() *kitsune.Pipeline[int] {
			return kitsune.FlatMap(kitsune.FromSlice(items), func(_ context.Context, n int, yield func(int) error) error {
				if err := yield(n); err != nil {
					return err
				}
				return yield(n + 1)
			})
		}),
		withRill(func(context.Context) <-chan rill.Try[int] {
			return rill.FlatMap(rill.FromSlice(items, nil), 1, func(n int) <-chan rill.Try[int] { return rill.FromSlice([]int{n, n + 1}, nil) })
		}),
	)
}

func BenchmarkBatchUnbatch(b *testing.B) {
	items := upTo(million)
	compare(b, len(items), sumOf(items, same),
		ours("millrace", func() stream.Stream[int] { return stream.Unbatch(stream.Batch(stream.FromSlice(items), 100)) }),
		withKitsune(func() *kitsune.Pipeline[int] {
			return kitsune.Unbatch(kitsune.Batch(kitsune.FromSlice(items), kitsune.BatchCount(100)))
		}),
		withRill(func(context.Context) <-chan rill.Try[int] {
			return rill.Unbatch(rill.Batch(rill.FromSlice(items, nil), 100, -1))
		}),
	)
}

func BenchmarkDedupe(b *testing.B) {
	items := upTo(million)
	for _, keys := range []int{len(items) / 100, len(items) / 2} {
		b.Run("keys="+strconv.Itoa(keys), func(b *testing.B) {
			key := func(n int) int { return n % keys }
			compare(b, len(items), sumOf(items[:keys], same),
				ours("millrace", func() stream.Stream[int] { return stream.Dedupe(stream.FromSlice(items), key) }),
				withKitsune(func() *kitsune.Pipeline[int] { return kitsune.DedupeBy(kitsune.FromSlice(items), key) }),
			)
		})
	}
}

// Every tenth item has a key of its own, and the rest share a hundred.
func BenchmarkCachedMap(b *testing.B) {
	const capacity = 10_000
	items := upTo(million)
	names := make([]string, len(items))
	for i := range items {
		if names[i] = strconv.Itoa(i); i%10 != 0 {
			items[i] = i % 100
		}
	}
	key := func(n int) string { return names[n] }
	compare(b, len(items), 2*sumOf(items, same),
		ours("millrace", func() stream.Stream[int] {
			return stream.MapCached(stream.FromSlice(items), key, double, stream.MaxKeys(capacity))
		}),
		withKitsune(func() *kitsune.Pipeline[int] {
			return kitsune.Map(kitsune.FromSlice(items), double, kitsune.CacheBy(key, kitsune.CacheBackend(kitsune.MemoryCache(capacity))))
		}),
	)
}

// The rate is never reached, so this is the cost of asking.
func BenchmarkRateLimit(b *testing.B) {
	items := upTo(million)
	compare(b, len(items), sumOf(items, same),
		ours("millrace", func() stream.Stream[int] {
			return stream.FromSlice(items).RateLimit(policy.NewLimiter(1e9, time.Second, policy.Burst(1000)), stream.Block)
		}),
		withKitsune(func() *kitsune.Pipeline[int] {
			return kitsune.RateLimit(kitsune.FromSlice(items), 1e9, []kitsune.RateLimitOpt{kitsune.Burst(1000)})
		}),
	)
}

func BenchmarkClosedBreaker(b *testing.B) {
	items := upTo(million)
	compare(b, len(items), 2*sumOf(items, same),
		ours("millrace", func() stream.Stream[int] {
			return stream.Map(stream.FromSlice(items), double, stream.Breaker(policy.NewBreaker(5, time.Second)))
		}),
		withKitsune(func() *kitsune.Pipeline[int] {
			return kitsune.CircuitBreaker(kitsune.FromSlice(items), double, []kitsune.CircuitBreakerOpt{kitsune.FailureThreshold(5)})
		}),
	)
}

// Each item is repeated, so that the job lasts some seconds and takes checkpoints as it goes.
func BenchmarkCheckpoints(b *testing.B) {
	items, repeats := upTo(million), 200
	repeated := stream.FlatMap(stream.FromSlice(items), func(_ context.Context, n int, yield func(int) bool) error {
		for i := 0; i < repeats && yield(n); i++ {
		}
		return nil
	})
	count := func(_ context.Context, seen, n int) (int, int, error) { return seen + 1, n, nil }
	for _, c := range []struct {
		state  string
		stream stream.Stream[int]
		result func(int) int
	}{
		{"none", stream.Map(repeated, double).Filter(keep), doubledAndKept},
		{"keyed", stream.MapKeyed(repeated, func(n int) int { return n % 10_000 }, count), same},
	} {
		b.Run("state="+c.state, func(b *testing.B) {
			build := func() stream.Stream[int] { return c.stream }
			compare(b, len(items)*repeats, int64(repeats)*sumOf(items, c.result),
				ours("millrace", build, stream.Checkpoint(stream.Dir(b.TempDir()))),
				ours("none", build),
			)
		})
	}
}
