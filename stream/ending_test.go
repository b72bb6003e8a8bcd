package stream_test

import (
	"context"
	"errors"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/stream"
)

// leavesNoGoroutine checks at once what the bubble would check only at its end.
func leavesNoGoroutine(t *testing.T, f func()) {
	t.Helper()
	f()
	synctest.Wait() // a goroutine that has signalled its end has not yet returned
	stacks := make([]byte, 1<<16)
	if all := string(stacks[:runtime.Stack(stacks, true)]); strings.Contains(all, "stream.(*lane).work") || strings.Contains(all, "stream.(*run)") {
		t.Fatalf("a goroutine outlived Run:\n%s", all)
	}
}

func TestMergeLeavesNoGoroutine(t *testing.T) {
	bubble(t, func(t *testing.T) {
		few := stream.FromSlice(upTo(5))
		for range 1000 {
			leavesNoGoroutine(t, func() {
				equal(t, "items", len(collect(t, stream.Merge(few, few, stream.FromSlice(upTo(3))))), 13)
			})
			leavesNoGoroutine(t, func() {
				_, err := stream.Merge(stream.Map(few, failOn(3)), at(0, time.Hour)).Count(t.Context())
				equal(t, "failed", errors.Is(err, errBoom), true)
			})
			leavesNoGoroutine(t, func() {
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				_, err := stream.Merge(few, at(time.Hour)).Tap(func(int) { cancel() }).Count(ctx)
				equal(t, "cancelled", errors.Is(err, context.Canceled), true)
			})
		}
	})
}

func TestOneFailingWorkerCancelsTheOthers(t *testing.T) {
	faults := map[string]func() error{
		"boom":   func() error { return errBoom },
		"oh no":  func() error { panic("oh no") },
		"Goexit": func() error { runtime.Goexit(); return nil },
	}
	for text, fault := range faults {
		bubble(t, func(t *testing.T) {
			var cancelled atomic.Int32
			_, err := stream.FromSlice(upTo(5)).ForEach(func(ctx context.Context, n int) error {
				if n == 4 {
					time.Sleep(time.Second)
					return fault()
				}
				<-ctx.Done()
				time.Sleep(time.Second)
				cancelled.Add(1)
				return ctx.Err()
			}, stream.Workers(5), stream.Name("send")).Run(t.Context())
			check.Error(t, err, `stage "send"`, text)
			equal(t, "workers joined", cancelled.Load(), 4)
		})
	}
}

func TestPanicNamesItsStageAndHasItsStack(t *testing.T) {
	explode := func(int) bool { panic(errBoom) }
	twice := stream.FlatMap(stream.FromSlice(upTo(9)), func(_ context.Context, n int, yield func(int) bool) error {
		if yield(n); n == 5 {
			explode(n)
		}
		return nil
	}, stream.Name("culprit"))
	for _, s := range []stream.Stream[int]{
		stream.Map(stream.FromSlice(upTo(3)), pure(same[int])).Filter(explode, stream.Name("culprit")),
		twice.Filter(func(int) bool { return true }),
		stream.MapKeyed(stream.FromSlice(upTo(3)), explode, func(context.Context, int, int) (int, int, error) { return 0, 0, nil }, stream.Workers(2), stream.Name("culprit")),
	} {
		_, err := s.Count(t.Context())
		panicked, ok := errors.AsType[*stream.PanicError](err)
		if !ok || !errors.Is(err, errBoom) || !strings.Contains(string(panicked.Stack), "ending_test.go") {
			t.Fatalf("got %v", err)
		}
		check.Error(t, err, `stage "culprit"`)
	}
}

func TestTakeEndsOnlyItsBranch(t *testing.T) {
	bubble(t, func(t *testing.T) {
		var computed int
		var one, all memSink[int]
		shared := stream.FromSlice(upTo(1000)).Tap(func(int) { computed++ })
		report := run(t, stream.Together(shared.Take(1).To(&one), shared.To(&all)))
		want(t, one.visible(), 0)
		want(t, all.visible(), upTo(1000)...)
		equal(t, "computed", computed, 1000)
		equal(t, "written", report.Written, 1001)
	})
}

func TestTakeStopsABlockedSourceAtOnce(t *testing.T) {
	bubble(t, func(t *testing.T) {
		want(t, stamped(t, at(time.Second, time.Hour, 2*time.Hour).Buffer(4, stream.Block).Take(1)), "0@1s")
		began := time.Now()
		want(t, collect(t, stream.From[int](&memSource[int]{items: upTo(2), endless: true}).Take(2)), 0, 1)
		equal(t, "waited", time.Since(began), 0)
		want(t, collect(t, endless().Take(0)))
	})
}

func TestFailureEmitsNoFoldOrPartialBatch(t *testing.T) {
	bubble(t, func(t *testing.T) {
		failing := stream.FromSeq2(func(yield func(int, error) bool) { _ = yield(1, nil) && yield(0, errBoom) })
		negative := func(n int) bool { return n < 0 }
		_, found, err := failing.Filter(negative).First(t.Context())
		equal(t, "First", !found && errors.Is(err, errBoom), true)
		found, err = failing.Any(t.Context(), negative)
		equal(t, "Any", !found && errors.Is(err, errBoom), true)
		n, err := failing.Count(t.Context())
		equal(t, "Count", n == 0 && errors.Is(err, errBoom), true)

		var sink memSink[int]
		for _, s := range []stream.Stream[int]{
			stream.Reduce(failing, 0, add),
			stream.Unbatch(stream.Batch(failing, 10, stream.MaxWait(time.Hour))),
			failing.Debounce(time.Hour),
		} {
			sink = memSink[int]{}
			_, err = s.To(&sink).Run(t.Context())
			equal(t, "failed", errors.Is(err, errBoom), true)
			equal(t, "emitted or published", len(sink.items) > 0 || sink.published || sink.open, false)
		}
	})
}

func TestTerminals(t *testing.T) {
	first, found, err := endless().Drop(7).First(t.Context())
	equal(t, "First", first == 7 && found && err == nil, true)
	_, found, err = stream.FromSlice[int](nil).First(t.Context())
	equal(t, "First of none", found || err != nil, false)
	found, err = endless().Any(t.Context(), func(n int) bool { return n == 99 })
	equal(t, "Any", found && err == nil, true)
	n, err := endless().Take(12).Count(t.Context())
	equal(t, "Count", n == 12 && err == nil, true)
}

func TestAll(t *testing.T) {
	bubble(t, func(t *testing.T) {
		var got []int
		for n, err := range stream.Map(endless(), pure(same[int]), stream.Workers(3)).All(t.Context()) {
			if got = append(got, n); err != nil || n == 2 {
				break
			}
		}
		want(t, got, 0, 1, 2)

		var errs []error
		for _, err := range stream.Map(endless(), failOn(1)).All(t.Context()) {
			errs = append(errs, errors.Unwrap(err))
		}
		want(t, errs, nil, errBoom)

		defer func() { equal(t, "the loop's own panic", recover(), any("mine")) }()
		for _, err := range endless().Buffer(2, stream.Block).All(t.Context()) {
			check.OK(t, err)
			panic("mine")
		}
	})
}

func TestCancellationKeepsItsCause(t *testing.T) {
	ctx, cancel := context.WithCancelCause(t.Context())
	_, err := endless().Tap(func(int) { cancel(errBoom) }).Count(ctx)
	equal(t, "both errors", errors.Is(err, context.Canceled) && errors.Is(err, errBoom), true)
	_, err = endless().Tap(func(int) { t.Error("an item was read") }).Count(ctx)
	equal(t, "cancelled before the start", errors.Is(err, context.Canceled), true)
}

func TestAStreamRunsManyTimesAtOnce(t *testing.T) {
	sums := stream.Reduce(stream.Dedupe(stream.FromSlice(upTo(1000)), func(n int) int { return n % 10 }), 100, add)
	results := make(chan []int)
	for range 4 {
		go func() {
			items, _ := sums.Collect(t.Context())
			results <- items
		}()
	}
	for range 4 {
		want(t, <-results, 145)
	}
}
