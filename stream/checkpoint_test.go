package stream_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/millrace/millrace/fp"
	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/stream"
)

// untilDone runs a job again after each crash of the store.
func untilDone(t *testing.T, job stream.Job, store *memStore, opts ...stream.RunOption) stream.Report {
	t.Helper()
	for crashes := 0; ; crashes++ {
		report, err := job.Run(t.Context(), append(opts, stream.Checkpoint(store))...)
		if err == nil && crashes > 0 {
			return report
		}
		if !errors.Is(err, errCrash) {
			t.Fatalf("after %d crashes: %v", crashes, err)
		}
	}
}

// crashed returns a store that holds a checkpoint from the middle of a job.
func crashed(t *testing.T, job stream.Job) stream.RunOption {
	t.Helper()
	store := &memStore{crashAt: 4}
	if _, err := job.Run(t.Context(), stream.Checkpoint(store)); !errors.Is(err, errCrash) {
		t.Fatalf("got %v, want a crash", err)
	}
	store.crashAt = 0
	return stream.Checkpoint(store)
}

func TestABrokersLimitDoesNotStallALargerBatch(t *testing.T) {
	for _, opts := range [][]stream.RunOption{nil, {stream.Checkpoint(new(memStore))}} {
		bubble(t, func(t *testing.T) {
			broker := &memSource[int]{items: upTo(250), maxUnacked: 10}
			var sink memSink[int]
			report := run(t, stream.Unbatch(stream.Batch(stream.From[int](broker), 100)).To(&sink), opts...)
			want(t, sink.visible(), upTo(250)...)
			equal(t, "acknowledged", broker.ackedUpTo(), 250)
			equal(t, "waited", report.Elapsed, 0)
		})
	}
}

func TestHeldItemsAreNotAcknowledgedUnlessSaved(t *testing.T) {
	bubble(t, func(t *testing.T) {
		broker := &memSource[int]{items: upTo(3), endless: true}
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		_, err := stream.Batch(stream.From[int](broker), 100).Count(ctx)
		equal(t, "unacknowledged", errors.Is(err, context.DeadlineExceeded) && broker.ackedUpTo() == 0, true)

		_, err = stream.Reduce(stream.From[int](&memSource[int]{items: upTo(50), maxUnacked: 10}), 0, add).Count(t.Context())
		check.Error(t, err, `stage "reduce"`, "run the job with Checkpoint")
	})
}

func TestAStuckItemComesAgainAfterACrash(t *testing.T) {
	bubble(t, func(t *testing.T) {
		broker, store := &memSource[int]{items: []int{1, 2, 3, 4, 5}}, stream.Checkpoint(new(memStore))
		var mu sync.Mutex
		var finished []int
		stuck := 3
		job := slowly(stream.From[int](broker), 700*ms).ForEach(func(ctx context.Context, n int) error {
			if n == stuck {
				<-ctx.Done()
				return ctx.Err()
			}
			mu.Lock()
			defer mu.Unlock()
			finished = append(finished, n)
			return nil
		}, stream.Workers(5), stream.Unordered())
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		_, err := job.Run(ctx, store)
		equal(t, "cut off", errors.Is(err, context.DeadlineExceeded), true)
		want(t, finished, 1, 2, 4, 5)
		equal(t, "acknowledged", broker.ackedUpTo(), 2)

		stuck, finished = 0, nil
		run(t, job, store)
		want(t, finished, 3, 4, 5)
	})
}

func TestAKeyWhoseWriteFailedIsNotADuplicate(t *testing.T) {
	bubble(t, func(t *testing.T) {
		var written []string
		broken := "K"
		keys := slowly(stream.FromSlice([]string{"A", "B", "A", "K", "B", "K"}), 700*ms)
		job, store := stream.Dedupe(keys, same).ForEach(func(_ context.Context, key string) error {
			if key == broken {
				return errBoom
			}
			written = append(written, key)
			return nil
		}), stream.Checkpoint(new(memStore))
		_, err := job.Run(t.Context(), store)
		equal(t, "failed", errors.Is(err, errBoom), true)
		broken = ""
		run(t, job, store)
		want(t, written, "A", "B", "K")
	})
}

func TestABlockedReaderDoesNotHoldUpCheckpoints(t *testing.T) {
	bubble(t, func(t *testing.T) {
		broker, store := &memSource[int]{items: upTo(3), endless: true}, new(memStore)
		var sink memSink[int]
		handle := start(t, stream.From[int](broker).To(&sink), stream.Checkpoint(store))
		time.Sleep(time.Minute)
		want(t, sink.visible(), 0, 1, 2)
		equal(t, "acknowledged", broker.ackedUpTo(), 3)
		report, err := handle.Drain(t.Context())
		equal(t, "an idle job stores nothing more", err == nil && report.Checkpoints == 1, true)
	})
}

func TestBarriersSaveAndNeverFlush(t *testing.T) {
	bubble(t, func(t *testing.T) {
		var sink memSink[string]
		batches := stream.Batch(slowly(stream.FromSlice(upTo(10)), sec), 4)
		report := untilDone(t, stream.Map(batches, pure(func(b []int) string { return fmt.Sprint(b) })).To(&sink), &memStore{crashAt: 2, crashAfter: true})
		want(t, sink.visible(), "[0 1 2 3]", "[4 5 6 7]", "[8 9]")
		equal(t, "the whole job's counts", [2]int64{report.Read, report.Written}, [2]int64{10, 3})
	})
}

// A drain and a resume take no time on the fake clock, so even operators that
// go by it must give the same items.
func TestClockOperatorsResume(t *testing.T) {
	source := slowly(stream.FromSlice(upTo(40)), 700*ms)
	zero, third := func(int) int { return 0 }, func(n int) int { return n % 3 }
	folds := func(w stream.Windows) stream.Stream[int] {
		return stream.Map(stream.Window(source, w, third, mix), pure(func(w stream.Windowed[int, int]) int { return w.Value }))
	}
	for name, s := range map[string]stream.Stream[int]{
		"throttle": source.Throttle(5 * sec),
		"debounce": source.Debounce(time.Hour),
		"dedupe":   stream.Dedupe(source, third, stream.TTL(5*sec)),
		"tumbling": folds(stream.Tumbling(5001 * ms)),
		"session":  folds(stream.Session(time.Hour)),
		"keyed": stream.MapKeyed(source.Filter(func(n int) bool { return n%20 < 10 }), zero,
			func(_ context.Context, sum, n int) (int, int, error) { return sum + n, sum, nil }, stream.TTL(5*sec)),
		"latest": stream.Map(stream.WithLatest(source, stream.FromSlice([]int{7})), pure(func(p stream.Pair[int, fp.Option[int]]) int {
			return p.First * p.Second.OrEmpty()
		})),
	} {
		t.Run(name, func(t *testing.T) {
			var undisturbed []int
			bubble(t, func(t *testing.T) { undisturbed = collect(t, s) })
			bubble(t, func(t *testing.T) {
				var sink memSink[int]
				job, store := s.To(&sink), new(memStore)
				if name == "debounce" { // a drain would pass its item on
					untilDone(t, job, &memStore{crashAt: 3, crashAfter: true})
				}
				for !sink.published {
					handle := start(t, job, stream.Checkpoint(store))
					time.Sleep(3 * sec)
					_, err := handle.Drain(t.Context())
					check.OK(t, err)
				}
				want(t, sink.visible(), undisturbed...)
			})
		})
	}
}

func TestFramesCostWhatChanged(t *testing.T) {
	bubble(t, func(t *testing.T) {
		const keys = 200_000
		paced := stream.FromSlice(upTo(keys)).Tap(func(n int) {
			if n%1000 == 0 {
				time.Sleep(sec)
			}
		})
		counted := stream.MapKeyed(stream.Dedupe(paced, same), same, func(_ context.Context, s, n int) (int, int, error) { return s + 1, n, nil })
		store := new(memStore)
		run(t, counted.ForEach(discard), stream.Checkpoint(store))
		slices.Sort(store.sizes)
		total, median := 0, store.sizes[len(store.sizes)/2]
		for _, size := range store.sizes {
			total += size
		}
		if len(store.sizes) < 90 || median > 20_000 || total > 30*keys {
			t.Fatalf("%d frames, the median of %d bytes and %d in all", len(store.sizes), median, total)
		}
	})
}

func TestFullFramesReplaceTheLog(t *testing.T) {
	bubble(t, func(t *testing.T) {
		long := func(n int) string { return strings.Repeat("x", 3000) + strconv.Itoa(n%23) }
		source := slowly(stream.FromSlice(upTo(600)), 300*ms)
		s := stream.MapKeyed(stream.Dedupe(source, long, stream.MaxKeys(9)), long, func(_ context.Context, sum, n int) (int, int, error) { return sum + n, sum, nil })
		var sink memSink[int]
		store := &memStore{crashAt: 7}
		longest := 0
		untilDone(t, s.To(&sink), store, stream.Observe(stream.HookFunc(func(_ context.Context, e stream.Event) {
			if e.Kind == stream.EventCheckpointed {
				longest = max(longest, len(store.frames))
			}
		})))
		want(t, sink.visible(), collect(t, s)...)
		equal(t, "the log stayed short", longest < 30, true)
	})
}

func TestCollectReturnsItemsFromBeforeACrash(t *testing.T) {
	bubble(t, func(t *testing.T) {
		floats := stream.Map(slowly(stream.FromSlice(upTo(9)), sec), pure(func(n int) float64 { return 1 / float64(n) }))
		store := &memStore{crashAt: 2, crashAfter: true}
		for {
			items, err := floats.Take(5).Collect(t.Context(), stream.Checkpoint(store))
			if !errors.Is(err, errCrash) {
				want(t, items, math.Inf(1), 1, 0.5, 1.0/3, 0.25)
				return
			}
		}
	})
}

func TestADoneCheckpointOnlyPublishes(t *testing.T) {
	var sink memSink[int]
	calls := 0
	job, store := stream.FromSlice(upTo(3)).Tap(func(int) { calls++ }).To(&sink), &memStore{crashAt: 2, crashAfter: true}
	_, err := job.Run(t.Context(), stream.Checkpoint(store), stream.CheckpointEvery(time.Hour))
	equal(t, "unpublished", errors.Is(err, errCrash) && !sink.published, true)
	report := run(t, job, stream.Checkpoint(store))
	equal(t, "published", sink.published && calls == 3 && report.Written == 3, true)
}

type hidden struct{ n int }

func TestStateThatCannotBeSavedIsRefused(t *testing.T) {
	bubble(t, func(t *testing.T) {
		source, durable := slowly(stream.FromSlice(upTo(9)), sec), stream.Checkpoint(new(memStore))
		sum := func(opts ...stream.Option) stream.Stream[hidden] {
			return stream.Reduce(source, hidden{}, func(h hidden, n int) hidden { return hidden{h.n + n} }, opts...)
		}
		_, err := sum().Count(t.Context(), durable)
		check.Error(t, err, `stage "reduce"`, "Encoding[stream_test.hidden]")
		_, err = stream.Dedupe(source, func(n int) *int { return &n }).Count(t.Context(), durable)
		check.Error(t, err, `stage "dedupe"`, "pointer")
		_, err = endless().Count(t.Context(), durable)
		equal(t, "ErrCannotRewind", errors.Is(err, stream.ErrCannotRewind), true)
		check.Error(t, err, `stage "seq"`)

		var sink memSink[hidden]
		untilDone(t, sum(stream.Encoding(
			func(h hidden) ([]byte, error) { return []byte{byte(h.n)}, nil },
			func(b []byte) (hidden, error) { return hidden{int(b[0])}, nil },
		)).To(&sink), &memStore{crashAt: 3})
		want(t, sink.visible(), hidden{36})
	})
}

func TestAnotherPlanOrInputIsRefused(t *testing.T) {
	bubble(t, func(t *testing.T) {
		source := slowly(stream.FromSlice(upTo(9)), sec)
		window := func(s stream.Stream[int], size time.Duration) stream.Job {
			return stream.Window(s, stream.Tumbling(size), same, add).ForEach(discard)
		}
		store := crashed(t, window(stream.Dedupe(source, same), time.Hour))
		for text, job := range map[string]stream.Job{
			`it has the dedupe stage "dedupe"`:        window(source, time.Hour),
			`it has nothing of the take stage "take"`: window(stream.Dedupe(source, same).Take(5), time.Hour),
			"the slice had 9 items and now has 5":     window(stream.Dedupe(stream.FromSlice(upTo(5)), same), time.Hour),
			"made with other windows":                 window(stream.Dedupe(source, same), time.Minute),
		} {
			_, err := job.Run(t.Context(), store)
			check.Error(t, err, text, "remove the checkpoint")
		}
		report := run(t, window(stream.Map(stream.Dedupe(source, same), pure(same[int]), stream.Workers(2)), time.Hour), store)
		equal(t, "a stateless stage may be added", report.Resumed && report.Written == 9, true)
	})
}

// reverser is an Operator that holds everything back.
type reverser struct {
	items  []byte
	saved  int
	closed *int
}

func (r *reverser) Process(_ context.Context, n int, _ func(int) error) error {
	r.items = append(r.items, byte(n))
	return nil
}

func (r *reverser) Flush(_ context.Context, emit func(int) error) error {
	for _, n := range slices.Backward(r.items) {
		if err := emit(int(n)); err != nil {
			return err
		}
	}
	return nil
}

func (r *reverser) Save(full bool) (state []byte, err error) {
	if full {
		r.saved = 0
	}
	state, r.saved = r.items[r.saved:], len(r.items)
	return state, nil
}

func (r *reverser) Restore(saved []byte) error {
	r.items = append(r.items, saved...)
	r.saved = len(r.items)
	return nil
}

func (r *reverser) Close() error {
	*r.closed++
	return nil
}

func TestApplyTakesPartInCheckpoints(t *testing.T) {
	bubble(t, func(t *testing.T) {
		var sink memSink[int]
		started, closed := 0, 0
		reversed := stream.Apply(slowly(stream.FromSlice(upTo(9)), sec), func(context.Context, stream.Resume) (stream.Operator[int, int], error) {
			started++
			return &reverser{closed: &closed}, nil
		})
		untilDone(t, reversed.Take(8).To(&sink), &memStore{crashAt: 3})
		want(t, sink.visible(), 8, 7, 6, 5, 4, 3, 2, 1)
		equal(t, "closed", closed, started)
	})
}
