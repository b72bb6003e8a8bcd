package streams_test

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/destel/rill"
	kitsune "github.com/zenbaku/go-kitsune"

	"github.com/millrace/millrace/stream"
)

type mapping = func(context.Context, int) (int, error)

func channelWorkers(ctx context.Context, in <-chan int, workers int, f mapping) <-chan int {
	return stage(func(out chan<- int) {
		var group sync.WaitGroup
		for range workers {
			group.Go(func() {
				for n := range in {
					n, _ = f(ctx, n)
					out <- n
				}
			})
		}
		group.Wait()
	})
}

func onWorkers(items []int, workers int, ordered bool, f mapping) []impl {
	ourOpts, kitsuneOpts, rillMap := []stream.Option{stream.Workers(workers)}, []kitsune.StageOption{kitsune.Concurrency(workers)}, rill.Map[int, int]
	if ordered {
		kitsuneOpts, rillMap = append(kitsuneOpts, kitsune.Ordered()), rill.OrderedMap
	} else {
		ourOpts = append(ourOpts, stream.Unordered())
	}
	impls := []impl{
		ours("millrace", func() stream.Stream[int] { return stream.Map(stream.FromSlice(items), f, ourOpts...) }),
		withKitsune(func() *kitsune.Pipeline[int] { return kitsune.Map(kitsune.FromSlice(items), f, kitsuneOpts...) }),
		withRill(func(ctx context.Context) <-chan rill.Try[int] {
			return rillMap(rill.FromSlice(items, nil), workers, bound(ctx, f))
		}),
	}
	if !ordered {
		impls = append(impls, withChannels(func(ctx context.Context) <-chan int { return channelWorkers(ctx, channelOf(items), workers, f) }))
	}
	return impls
}

func BenchmarkWorkers(b *testing.B) {
	items := upTo(million)
	for _, workers := range []int{4, 8} {
		for _, ordered := range []bool{true, false} {
			b.Run(fmt.Sprintf("n=%d/ordered=%v", workers, ordered), func(b *testing.B) {
				compare(b, len(items), 2*sumOf(items, same), onWorkers(items, workers, ordered, double)...)
			})
		}
	}
}

func BenchmarkWorkersSHA256(b *testing.B) {
	items := upTo(million)
	for _, size := range []int{64, 1024} {
		b.Run("bytes="+strconv.Itoa(size), func(b *testing.B) {
			digest := func(n int) int { return digest(n, size) }
			hash := func(_ context.Context, n int) (int, error) { return digest(n), nil }
			compare(b, len(items), sumOf(items, digest),
				onWorkers(items, 2, true, hash)[0],
				ours("serial", func() stream.Stream[int] { return stream.Map(stream.FromSlice(items), hash) }),
				// The most that two cores can give: each takes half of the items, and nothing is passed on until the end.
				impl{"halves", func(ctx context.Context, consume consumer) error {
					var sums [2]int64
					var group sync.WaitGroup
					for i := range sums {
						group.Go(func() { sums[i] = sumOf(items[i*len(items)/2:(i+1)*len(items)/2], digest) })
					}
					group.Wait()
					return consume(ctx, int(sums[0]+sums[1]))
				}},
			)
		})
	}
}

func BenchmarkWorkersSleep(b *testing.B) {
	items := upTo(200)
	nap := func(_ context.Context, n int) (int, error) {
		time.Sleep(time.Millisecond)
		return n, nil
	}
	for _, workers := range []int{1, 2, 4, 8} {
		b.Run("n="+strconv.Itoa(workers), func(b *testing.B) {
			compare(b, len(items), sumOf(items, same), onWorkers(items, workers, true, nap)[:2]...)
		})
	}
}

// The consumer yields after each item. A lossy buffer passes on what it can, so
// the check is order, and the share that got through is reported.
func BenchmarkBuffer(b *testing.B) {
	items := upTo(million)
	for _, c := range []struct {
		name    string
		ours    stream.Overflow
		kitsune kitsune.OverflowStrategy
	}{
		{"block", stream.Block, kitsune.Block},
		{"dropnewest", stream.DropNewest, kitsune.DropNewest},
		{"dropoldest", stream.DropOldest, kitsune.DropOldest},
	} {
		impls := []impl{
			ours("millrace", func() stream.Stream[int] { return stream.Map(stream.FromSlice(items), double).Buffer(4, c.ours) }),
			withKitsune(func() *kitsune.Pipeline[int] {
				return kitsune.Map(kitsune.FromSlice(items), double, kitsune.Buffer(4), kitsune.Overflow(c.kitsune))
			}),
		}
		if c.ours == stream.Block {
			impls = append(impls, withChannels(func(ctx context.Context) <-chan int {
				out := make(chan int, 4)
				go func() {
					defer close(out)
					for _, n := range items {
						n, _ = double(ctx, n)
						out <- n
					}
				}()
				return out
			}))
		}
		for _, impl := range impls {
			b.Run("overflow="+c.name+"/impl="+impl.name, func(b *testing.B) {
				b.ReportAllocs()
				delivered := 0
				for b.Loop() {
					last, before := -1, delivered
					err := impl.run(b.Context(), func(_ context.Context, n int) error {
						if n <= last {
							return fmt.Errorf("%d came after %d", n, last)
						}
						last, delivered = n, delivered+1
						runtime.Gosched()
						return nil
					})
					if got := delivered - before; err != nil || got == 0 || c.ours == stream.Block && got != len(items) {
						b.Fatalf("%d items, error %v", got, err)
					}
				}
				perItem(b, len(items))
				b.ReportMetric(100*float64(delivered)/float64(b.N*len(items)), "%delivered")
			})
		}
	}
}

// The time from source to sink of an item that finds the pipeline idle: the
// next is sent when the last has arrived.
func BenchmarkLatency(b *testing.B) {
	for _, workers := range []int{1, 4} {
		var in chan int
		for _, impl := range []impl{
			ours("millrace", func() stream.Stream[int] { return stream.Map(stream.FromChan(in), double, stream.Workers(workers)) }),
			withKitsune(func() *kitsune.Pipeline[int] {
				return kitsune.Map(kitsune.From(in), double, kitsune.Concurrency(workers), kitsune.Ordered())
			}),
			withRill(func(ctx context.Context) <-chan rill.Try[int] {
				return rill.OrderedMap(rill.FromChan(in, nil), workers, bound(ctx, double))
			}),
		} {
			b.Run(fmt.Sprintf("workers=%d/impl=%s", workers, impl.name), func(b *testing.B) {
				in = make(chan int, 1)
				latencies(b, impl, in)
			})
		}
	}
}

func latencies(b *testing.B, impl impl, in chan<- int) {
	began, arrived, ended := time.Now(), make(chan time.Duration, 1), make(chan error, 1)
	go func() {
		defer close(arrived)
		ended <- impl.run(b.Context(), func(_ context.Context, doubled int) error {
			arrived <- time.Since(began) - time.Duration(doubled/2)
			return nil
		})
	}()
	var took []time.Duration
	for b.Loop() {
		in <- int(time.Since(began))
		took = append(took, <-arrived)
	}
	close(in)
	if slices.Sort(took); <-ended != nil || took[0] < 0 {
		b.Fatal("the pipeline failed or changed an item")
	}
	for _, percent := range []int{50, 95, 99} {
		b.ReportMetric(float64(took[len(took)*percent/100]), fmt.Sprintf("p%d-ns", percent))
	}
}
