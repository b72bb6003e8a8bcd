package stream_test

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/millrace/millrace/stream"
)

// A twin is a stream beside the items that plain loops say it has.
type twin struct {
	stream stream.Stream[int]
	items  []int
}

// A builder makes a random job. Its shape comes from one generator and its
// workers from another, so that one shape can be tried with any workers.
type builder struct {
	shape, tuning *rand.Rand
	jobs          []stream.Job
	checks        []func() error
	drained       bool // a drain passes partial batches on, so their sizes must not show
}

func (b *builder) workers() stream.Option {
	return stream.Workers([]int{1, 1, 2, 3, 8}[b.tuning.IntN(5)])
}

func (b *builder) source() twin {
	items := make([]int, []int{0, 1, 40, 300, 300, 2500}[b.shape.IntN(6)])
	for i := range items {
		items[i] = i/4 + b.shape.IntN(12) // nearly sorted, like event times
	}
	s := stream.FromSlice(items)
	if b.shape.IntN(2) == 0 {
		s = stream.From[int](&memSource[int]{items: items})
	}
	pause := time.Duration(1+b.shape.IntN(20)) * time.Millisecond / time.Duration(len(items)+1)
	return twin{slowly(s, pause), items}
}

func (b *builder) pipeline(depth int) twin {
	var t twin
	switch kind := b.shape.IntN(7); {
	case depth > 0 && kind == 0:
		t = zipTwins(b.pipeline(depth-1), b.pipeline(depth-1))
	case depth > 0 && kind == 1:
		x, y, z := b.pipeline(depth-1), b.pipeline(0), b.pipeline(0)
		t = twin{stream.Concat(x.stream, y.stream, z.stream), slices.Concat(x.items, y.items, z.items)}
	case depth > 0 && kind == 2:
		x := b.pipeline(depth - 1)
		y := b.step(x) // a diamond
		if b.shape.IntN(2) == 0 {
			y = b.pipeline(depth - 1)
		}
		t = sumTwin(twin{stream.Merge(x.stream, y.stream), slices.Concat(x.items, y.items)})
	default:
		t = b.source()
	}
	for range b.shape.IntN(5) {
		if t = b.step(t); b.shape.IntN(8) == 0 {
			b.sink(b.step(t))
		}
	}
	return t
}

func (b *builder) sink(t twin) {
	sink := new(memSink[int])
	b.jobs = append(b.jobs, t.stream.To(sink))
	b.checks = append(b.checks, func() error {
		if !sink.published || !slices.Equal(sink.visible(), t.items) {
			return fmt.Errorf("a sink (published: %v) has %d items, not %d:\n%.300s\n%.300s",
				sink.published, len(sink.visible()), len(t.items), fmt.Sprint(sink.visible()), fmt.Sprint(t.items))
		}
		return nil
	})
}

func (b *builder) step(t twin) twin {
	s, items, k := t.stream, t.items, 2+b.shape.IntN(6)
	key := func(n int) int { return n % (k * 3) }
	keep := func(n int) bool { return n%k != 0 }
	bound := b.shape.IntN(len(items) + 2)
	below := func(n int) bool { return n < bound/4 }
	prefix := slices.IndexFunc(append(slices.Clone(items), bound), func(n int) bool { return !below(n) })

	switch b.shape.IntN(31) {
	case 0:
		return twin{stream.Map(s, pure(func(n int) int { return n + k }), b.workers()), mapped(items, func(n int) int { return n + k })}
	case 1:
		return twin{s.Filter(keep), filtered(items, keep)}
	case 2:
		return twin{s.Where(pure(keep), b.workers()), filtered(items, keep)}
	case 3:
		return b.flatMap(t)
	case 4:
		sum := 0
		return twin{stream.Scan(s, 0, add), mapped(items, func(n int) int { sum += n; return sum })}
	case 5:
		return twin{s.Take(bound + 1), items[:min(bound+1, len(items))]}
	case 6:
		return twin{s.Drop(bound / 2), items[min(bound/2, len(items)):]}
	case 7:
		return twin{s.TakeWhile(below), items[:prefix]}
	case 8:
		return twin{s.DropWhile(below), items[prefix:]}
	case 9:
		return twin{stream.Dedupe(s, same), deduped(items, len(items))}
	case 10:
		return twin{stream.Dedupe(s, same, stream.MaxKeys(k)), deduped(items, k)}
	case 11:
		return twin{stream.MapCached(s, key, pure(key), stream.MaxKeys(k), b.workers()), mapped(items, key)}
	case 12:
		sums := map[int]int{}
		return twin{
			stream.MapKeyed(s, key, func(_ context.Context, sum, n int) (int, int, error) { return sum + n, sum, nil }, b.workers()),
			mapped(items, func(n int) int { sums[key(n)] += n; return sums[key(n)] - n }),
		}
	case 13:
		if b.drained {
			return twin{stream.Unbatch(stream.Batch(s, k*k)), items}
		}
		return twin{stream.Map(stream.Batch(s, k*k), pure(digest)), mapped(slices.Collect(slices.Chunk(items, k*k)), digest)}
	case 14:
		batches := stream.Batch(s, k*9, stream.MaxWait(time.Millisecond), stream.MaxWeight(40, key))
		return twin{stream.Unbatch(batches), items}
	case 15:
		return twin{stream.MapBatch(s, k, pure(same[[]int]), b.workers()), items}
	case 16:
		return twin{s.Buffer(k*k, stream.Block), items}
	case 17:
		return b.window(t, k, key)
	case 18:
		return sumTwin(twin{stream.Map(s, pure(key), b.workers(), stream.Unordered()), mapped(items, key)})
	case 19:
		branches := s.Route(2, func(n int) int { return min(n%k, 1) })
		b.sink(b.step(twin{branches[0], filtered(items, func(n int) bool { return !keep(n) })}))
		return twin{branches[1], filtered(items, keep)}
	case 20:
		return b.deadLetters(t, keep)
	case 21, 22, 23:
		return b.catch(t, k)
	case 24:
		return b.expand(twin{s.Take(60), items[:min(60, len(items))]}, k)
	case 25:
		return b.crawl(t, k)
	case 26:
		return b.switchMap(t, k)
	case 27:
		return b.takeUntil(t, k)
	case 28:
		return chunkTwin(t, k)
	case 29:
		return slidingTwin(t, k, 1+bound%k)
	default:
		return twin{slowly(s, 10*time.Millisecond/time.Duration(len(items)+1)), items}
	}
}

func (b *builder) flatMap(t twin) twin {
	var items []int
	for _, n := range t.items {
		items = append(items, slices.Repeat([]int{n}, n%3)...)
	}
	return twin{stream.FlatMap(t.stream, func(_ context.Context, n int, yield func(int) bool) error {
		for i := 0; i < n%3 && yield(n); i++ {
		}
		return nil
	}, b.workers()), items}
}

func (b *builder) deadLetters(t twin, keep func(int) bool) twin {
	sink := new(memSink[stream.Rejected[int]])
	passed := twin{stream.Map(t.stream, func(_ context.Context, n int) (int, error) {
		if !keep(n) {
			return 0, errBoom
		}
		return n, nil
	}, stream.DeadLetter(sink), b.workers()), filtered(t.items, keep)}
	b.sink(passed) // so that no early stop cuts the dead letters short
	b.checks = append(b.checks, func() error {
		got := mapped(sink.visible(), func(r stream.Rejected[int]) int { return r.Item })
		if want := filtered(t.items, func(n int) bool { return !keep(n) }); !slices.Equal(got, want) {
			return fmt.Errorf("the dead letters are %v, not %v", got, want)
		}
		return nil
	})
	return passed
}

type span struct{ key, start, end, value int }

func (b *builder) window(t twin, k int, key func(int) int) twin {
	lateness := b.shape.IntN(12)
	windows, spans := stream.Session(time.Duration(k)), naiveSessions(t.items, k, lateness, key)
	if every := 1 + b.shape.IntN(k+2); every <= k {
		windows, spans = stream.Sliding(time.Duration(k), time.Duration(every)), naiveSliding(t.items, k, every, lateness, key)
	}
	timeOf := func(n int) time.Time { return time.Unix(0, int64(n)) }
	folds := stream.Window(t.stream, windows, key, mix, stream.EventTime(timeOf, time.Duration(lateness)), stream.SkipErrors())
	return twin{
		stream.Map(folds, pure(func(w stream.Windowed[int, int]) int {
			return digest([]int{w.Key, int(w.Start.UnixNano()) + k, int(w.End.UnixNano()), w.Value})
		})),
		mapped(spans, func(w span) int { return digest([]int{w.key, w.start + k, w.end, w.value}) }),
	}
}

func naiveSliding(items []int, size, every, lateness int, key func(int) int) (spans []span) {
	now := -1 << 40
	for _, n := range items {
		var starts []int
		for start := n - size + 1; start <= n; start++ {
			if start%every == 0 {
				starts = append(starts, start)
			}
		}
		if starts[0]+size <= now {
			continue
		}
		now = max(now, n-lateness)
		for _, start := range starts {
			i := slices.IndexFunc(spans, func(w span) bool { return w.key == key(n) && w.start == start })
			if i < 0 {
				i, spans = len(spans), append(spans, span{key: key(n), start: start, end: start + size})
			}
			spans[i].value = mix(spans[i].value, n)
		}
	}
	slices.SortStableFunc(spans, func(a, b span) int { return cmp.Compare(a.end, b.end) })
	return spans
}

func naiveSessions(items []int, gap, lateness int, key func(int) int) (spans []span) {
	now := -1 << 40
	timely := filtered(items, func(n int) bool {
		late := n < now
		now = max(now, n-lateness)
		return !late
	})
	slices.Sort(timely)
	for _, n := range timely {
		w := span{key: key(n), start: n}
		if i := slices.IndexFunc(spans, func(w span) bool { return w.key == key(n) && n < w.end }); i >= 0 {
			w = spans[i]
			spans = slices.Delete(spans, i, i+1)
		}
		w.end, w.value = n+gap, mix(w.value, n)
		spans = append(spans, w)
	}
	return spans
}

func zipTwins(a, b twin) twin {
	items := make([]int, min(len(a.items), len(b.items)))
	for i := range items {
		items[i] = mix(a.items[i], b.items[i])
	}
	return twin{stream.Map(stream.Zip(a.stream, b.stream), pure(func(p stream.Pair[int, int]) int { return mix(p.First, p.Second) })), items}
}

// sumTwin makes a result that does not depend on order.
func sumTwin(t twin) twin {
	sum := 0
	for _, n := range t.items {
		sum += n
	}
	return twin{stream.Reduce(t.stream, 0, add), []int{sum}}
}

// mix is a fold that does depend on order.
func mix(state, n int) int { return (state*31 + n + 1) % 1009 }

func digest(items []int) (state int) {
	for _, n := range items {
		state = mix(state, n)
	}
	return state
}

func mapped[A, B any](items []A, f func(A) B) (results []B) {
	for _, item := range items {
		results = append(results, f(item))
	}
	return results
}

func filtered(items []int, keep func(int) bool) []int {
	return slices.DeleteFunc(slices.Clone(items), func(n int) bool { return !keep(n) })
}

func deduped(items []int, memory int) (passed []int) {
	for _, n := range items {
		if !slices.Contains(passed[max(len(passed)-memory, 0):], n) {
			passed = append(passed, n)
		}
	}
	return passed
}
