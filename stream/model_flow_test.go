package stream_test

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/millrace/millrace/stream"
)

// catch makes t fail at some item or not at all, lets the failure travel, and catches it.
func (b *builder) catch(t twin, k int) twin {
	t, failed := b.failing(t)
	for range b.shape.IntN(3) {
		t = b.carry(t, k, failed)
	}
	if b.shape.IntN(3) == 0 {
		end := 1
		if failed {
			end = 2
		}
		return twin{stream.Map(stream.Materialize(t.stream), pure(func(n stream.Notification[int]) int {
			switch {
			case n.Err != nil:
				return 2
			case n.Done:
				return 1
			}
			return n.Item
		})), append(slices.Clone(t.items), end)}
	}
	backup := b.source()
	if failed {
		return twin{t.stream.Catch(backup.stream), slices.Concat(t.items, backup.items)}
	}
	return twin{t.stream.Catch(backup.stream), t.items}
}

func (b *builder) failing(t twin) (_ twin, failed bool) {
	bad, before := -1, t.items
	if i := b.shape.IntN(len(t.items) + 1); i < len(t.items) {
		bad = t.items[i]
		before = t.items[:slices.Index(t.items, bad)]
	}
	switch b.shape.IntN(4) {
	case 0:
		return twin{stream.Map(t.stream, failOn(bad), b.workers()), before}, bad >= 0
	case 1:
		return twin{stream.Map(t.stream, panicOn(bad), b.workers(), stream.RecoverPanics()), before}, bad >= 0
	case 2:
		return twin{stream.MapKeyed(t.stream, same, func(ctx context.Context, _, n int) (int, int, error) {
			n, err := failOn(bad)(ctx, n)
			return 0, n, err
		}, b.workers()), before}, bad >= 0
	}
	source := stream.From[int](&memSource[int]{items: upTo(50), fail: func(offset int) error {
		_, err := failOn(30)(context.Background(), offset)
		return err
	}})
	return twin{stream.Concat(t.stream, slowly(source, 100*time.Microsecond)), slices.Concat(t.items, upTo(30))}, true
}

// carry adds a stage between a failure and its Catch.
func (b *builder) carry(t twin, k int, failed bool) twin {
	switch b.shape.IntN(7) {
	case 0:
		return twin{slowly(t.stream.Buffer(k*k, stream.Block), 5*time.Millisecond/time.Duration(len(t.items)+1)), t.items}
	case 1:
		return twin{stream.MapBatch(t.stream, k, pure(same[[]int]), b.workers()), t.items}
	case 2:
		return b.expand(twin{t.stream.Filter(small), filtered(t.items, small)}, k)
	case 3:
		return twin{stream.Merge(t.stream, t.stream.Filter(func(int) bool { return false })).Drop(len(t.items)), nil}
	case 4:
		return twin{stream.TakeUntil(t.stream, silence()), t.items}
	case 5:
		next := b.source()
		if failed {
			next.items = nil
		}
		return twin{stream.Concat(t.stream, next.stream), slices.Concat(t.items, next.items)}
	}
	sum := sumTwin(t)
	if failed {
		sum.items = nil
	}
	return sum
}

func small(n int) bool { return n < 12 }

func silence() stream.Stream[int] { return stream.From[int](&memSource[int]{endless: true}) }

func (b *builder) expand(t twin, k int) twin {
	next := func(n int) []int { return []int{(n*k + 1) % 61, (n + 7) % 61} }
	children := func(_ context.Context, n int) ([]int, error) {
		time.Sleep(time.Duration(n%5) * 50 * time.Microsecond)
		return next(n), nil
	}
	once := b.shape.IntN(2) == 0
	opts := []stream.Option{b.workers(), stream.MaxDepth(1)}
	if once {
		opts[1] = stream.VisitOnce(same[int])
	}
	var items []int
	seen := map[int]bool{}
	for _, root := range t.items {
		level := []int{root}
		for depth := 0; len(level) > 0 && (once || depth <= 1); depth++ {
			var below []int
			for _, n := range level {
				if !once || !seen[n] {
					seen[n], items, below = true, append(items, n), append(below, next(n)...)
				}
			}
			level = below
		}
	}
	return twin{stream.Expand(t.stream, children, opts...), items}
}

// crawl sums what lies within some steps of any item, which must not depend on the way by which it is first reached.
func (b *builder) crawl(t twin, k int) twin {
	next := func(n int) []int { return []int{n + 1, n + k} }
	reached := map[int]bool{}
	var walk func(n, steps int)
	walk = func(n, steps int) {
		reached[n] = true
		for i := 0; i < 2 && steps > 0; i++ {
			walk(next(n)[i], steps-1)
		}
	}
	for _, n := range t.items {
		walk(n, 3)
	}
	var items []int
	for n := range reached {
		items = append(items, n)
	}
	return sumTwin(twin{stream.Expand(t.stream, func(_ context.Context, n int) ([]int, error) {
		time.Sleep(time.Duration(n%3) * 20 * time.Microsecond)
		return next(n), nil
	}, stream.MaxDepth(3), stream.VisitOnce(same[int]), b.workers(), stream.Unordered()), items})
}

// switchMap has every call overtaken but that of a last item, which outlasts several checkpoints.
func (b *builder) switchMap(t twin, k int) twin {
	const last = -1
	items := stream.Concat(t.stream, stream.FromSlice([]int{last}))
	results := stream.SwitchMap(items, func(ctx context.Context, n int, yield func(int) bool) error {
		if n != last {
			<-ctx.Done()
			yield(n)
			return errBoom
		}
		for i := 0; i < 10*k && yield(i); i++ {
		}
		return nil
	})
	return twin{slowly(results, 100*time.Microsecond), upTo(10 * k)}
}

// takeUntil adds a sink that is cut off at some time, and so must have a prefix of the items.
func (b *builder) takeUntil(t twin, k int) twin {
	signal := slowly(stream.FromSlice(upTo(k+1)), time.Millisecond).Drop(k)
	sink := new(memSink[int])
	b.jobs = append(b.jobs, stream.TakeUntil(t.stream, signal).To(sink))
	b.checks = append(b.checks, func() error {
		if got := sink.visible(); !sink.published || len(got) > len(t.items) || !slices.Equal(got, t.items[:len(got)]) {
			return fmt.Errorf("TakeUntil gave %.300s of %.300s", fmt.Sprint(got), fmt.Sprint(t.items))
		}
		return nil
	})
	return twin{stream.TakeUntil(t.stream, silence()), t.items}
}

func chunkTwin(t twin, k int) twin {
	var chunks [][]int
	for i, n := range t.items {
		if i == 0 || n/k != t.items[i-1]/k {
			chunks = append(chunks, nil)
		}
		chunks[len(chunks)-1] = append(chunks[len(chunks)-1], n)
	}
	return twin{stream.Map(stream.ChunkBy(t.stream, func(n int) int { return n / k }), pure(digest)), mapped(chunks, digest)}
}

func slidingTwin(t twin, size, step int) twin {
	var items []int
	for i := 0; i+size <= len(t.items); i += step {
		items = append(items, digest(t.items[i:i+size]))
	}
	return twin{stream.Map(stream.SlidingBatch(t.stream, size, step), pure(digest)), items}
}
