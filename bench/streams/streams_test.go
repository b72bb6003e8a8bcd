// Package streams_test times in-memory pipelines.
package streams_test

import (
	"context"
	"testing"

	kitsune "github.com/zenbaku/go-kitsune"

	"github.com/millrace/millrace/stream"
)

// stages are the callbacks of one pipeline. Every implementation gets them as
// function values, so that none can have them inlined.
type stages struct {
	transform func(context.Context, int) (int, error)
	keep      func(int) bool
	consume   func(context.Context, int) error
}

func BenchmarkMapFilter(b *testing.B) {
	items := make([]int, 1_000_000)
	var sum, want int64
	for i := range items {
		items[i] = i
		if i%3 != 0 {
			want += 2 * int64(i)
		}
	}
	work := stages{
		transform: func(_ context.Context, n int) (int, error) { return n * 2, nil },
		keep:      func(n int) bool { return n%3 != 0 },
		consume:   func(_ context.Context, n int) error { sum += int64(n); return nil },
	}
	for _, impl := range []struct {
		name string
		run  func(context.Context, []int, stages) error
	}{{"millrace", runMillrace}, {"kitsune", runKitsune}, {"loop", runLoop}} {
		b.Run("impl="+impl.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				sum = 0
				if err := impl.run(b.Context(), items, work); err != nil || sum != want {
					b.Fatalf("sum %d, error %v; want %d", sum, err, want)
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N)/float64(len(items)), "ns/item")
		})
	}
}

func runMillrace(ctx context.Context, items []int, s stages) error {
	_, err := stream.Map(stream.FromSlice(items), s.transform).Filter(s.keep).ForEach(s.consume).Run(ctx)
	return err
}

// runKitsune uses no options or hooks, which keeps kitsune on its fused fast path.
func runKitsune(ctx context.Context, items []int, s stages) error {
	_, err := kitsune.Map(kitsune.FromSlice(items), s.transform).Filter(s.keep).ForEach(s.consume).Run(ctx)
	return err
}

func runLoop(ctx context.Context, items []int, s stages) error {
	for _, item := range items {
		n, err := s.transform(ctx, item)
		if err != nil {
			return err
		}
		if !s.keep(n) {
			continue
		}
		if err := s.consume(ctx, n); err != nil {
			return err
		}
	}
	return nil
}
