//go:build !race

package stream_test

import (
	"context"
	"testing"
	"time"

	"github.com/millrace/millrace/policy"
	"github.com/millrace/millrace/stream"
)

func TestNothingIsAllocatedPerItem(t *testing.T) {
	const items, setUp = 100_000, 1000 // on a busy machine the runtime allocates for goroutines that sleep
	s, id := stream.FromSlice(upTo(items)), pure(same[int])
	few := func(n int) int { return n % 100 }
	step := func(_ context.Context, sum, n int) (int, int, error) { return sum + n, n, nil }
	mostlyHits := func(n int) int {
		if n%10 == 0 {
			return n
		}
		return n % 50
	}
	window := func(w stream.Windows) stream.Stream[int] {
		byItem := stream.EventTime(func(n int) time.Time { return time.Unix(0, int64(n)) }, 5)
		return stream.Map(stream.Window(s, w, func(n int) int { return n / 3 % 4 }, add, byItem), pure(func(w stream.Windowed[int, int]) int { return w.Value }))
	}
	for name, c := range map[string]struct {
		stream  stream.Stream[int]
		allowed int
	}{
		"map and filter": {stream: stream.Map(s, id).Filter(func(n int) bool { return n%3 != 0 })},
		"flatmap": {stream: stream.FlatMap(s, func(_ context.Context, n int, yield func(int) bool) error {
			_ = yield(n) && yield(-n)
			return nil
		})},
		"batch":          {stream.Unbatch(stream.Batch(s, 100)), items / 100},
		"timed batch":    {stream.Unbatch(stream.Batch(s, 100, stream.MaxWait(time.Hour))), items / 100},
		"dedupe":         {stream: stream.Dedupe(s, same, stream.MaxKeys(100), stream.TTL(time.Hour))},
		"cached":         {stream: stream.MapCached(s, mostlyHits, id, stream.MaxKeys(200))},
		"cached workers": {stream: stream.MapCached(s, mostlyHits, id, stream.MaxKeys(200), stream.Workers(2))},
		"keyed":          {stream: stream.MapKeyed(s, few, step)},
		"keyed workers":  {stream: stream.MapKeyed(s, few, step, stream.Workers(2))},
		"rate limit":     {stream: s.RateLimit(policy.NewLimiter(1e9, time.Second, policy.Burst(1e9)), stream.Block)},
		"policies":       {stream: stream.Map(s, id, stream.Breaker(policy.NewBreaker(5, time.Second)), stream.Retry(policy.Retry{Attempts: 3}))},
		"workers":        {stream: stream.Map(s, id, stream.Workers(8))},
		"unordered":      {stream: stream.Map(s, id, stream.Workers(4), stream.Unordered())},
		"buffers":        {stream: s.Buffer(64, stream.Block).Buffer(4, stream.DropNewest).Buffer(4, stream.DropOldest)},
		"fan-ins":        {stream: stream.Concat(stream.Merge(s, s), stream.FromSlice(upTo(items)))},
		"sliding":        {stream: window(stream.Sliding(20, 10))},
		"sessions":       {stream: window(stream.Session(4))},
		"scan":           {stream: stream.Scan(s.Throttle(1).Route(2, func(n int) int { return n % 2 })[0], 0, add)},
	} {
		job := c.stream.ForEach(discard)
		if got := testing.AllocsPerRun(1, func() { run(t, job, stream.Checkpoint(new(memStore))) }); got > float64(setUp+c.allowed) {
			t.Errorf("%s: %v allocations for %d items", name, got, items)
		}
	}
}
