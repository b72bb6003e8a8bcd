package stream_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/policy"
	"github.com/millrace/millrace/stream"
)

type tenantKey struct{}

func TestDrainFlushesABatchAtOnce(t *testing.T) {
	sources := map[bool]func() stream.Stream[int]{
		false: func() stream.Stream[int] { return at(0, 0, 0, 9*time.Hour) },
		true:  func() stream.Stream[int] { return stream.From[int](&memSource[int]{items: upTo(3), endless: true}) },
	}
	for durable, source := range sources {
		bubble(t, func(t *testing.T) {
			var got []string
			job := stream.Batch(source(), 100, stream.MaxWait(time.Hour)).ForEach(func(ctx context.Context, batch []int) error {
				got = append(got, fmt.Sprint(batch, ctx.Err(), ctx.Value(tenantKey{})))
				return nil
			})
			var opts []stream.RunOption
			if durable {
				opts = append(opts, stream.Checkpoint(new(memStore)))
			}
			handle, err := job.Start(context.WithValue(t.Context(), tenantKey{}, 42), opts...)
			equal(t, "error", err, nil)
			time.Sleep(5 * sec)
			report, err := handle.Drain(t.Context())
			equal(t, "error", err, nil)
			want(t, got, "[0 1 2] <nil> 42")
			equal(t, "elapsed", report.Elapsed, 5*sec)
			equal(t, "partial", report.Partial, durable)
		})
	}
}

func TestAMissedDrainDeadlineIsAnError(t *testing.T) {
	bubble(t, func(t *testing.T) {
		handle := start(t, endless().ForEach(func(ctx context.Context, _ int) error {
			<-ctx.Done()
			return ctx.Err()
		}))
		synctest.Wait()
		ctx, cancel := context.WithTimeout(t.Context(), sec)
		defer cancel()
		_, err := handle.Drain(ctx)
		equal(t, "deadline", errors.Is(err, context.DeadlineExceeded), true)
		check.Error(t, err, "did not drain in time")
	})
}

func TestDrainTakesWhatAChannelHolds(t *testing.T) {
	bubble(t, func(t *testing.T) {
		inbox := stream.NewInbox[int](10)
		var sink memSink[int]
		handle := start(t, slowly(stream.FromInbox(inbox), sec).To(&sink))
		for n := range 5 {
			inbox.TrySend(n)
		}
		_, err := handle.Drain(t.Context())
		equal(t, "published", err == nil && sink.published, true)
		want(t, sink.visible(), upTo(5)...)
	})
}

func TestADrainedJobGoesOnWhenRunAgain(t *testing.T) {
	bubble(t, func(t *testing.T) {
		var sink memSink[int]
		job, store := stream.Reduce(slowly(stream.FromSlice(upTo(100)), sec), 0, add).To(&sink), stream.Checkpoint(stream.Dir(t.TempDir()))
		handle := start(t, job, store, stream.CheckpointEvery(time.Hour))
		time.Sleep(10500 * ms)
		report, err := handle.Drain(t.Context())
		equal(t, "partial", err == nil && report.Partial && report.Read == 11 && len(sink.items) == 0, true)
		report = run(t, job, store, stream.CheckpointEvery(time.Hour))
		equal(t, "whole", report.Resumed && !report.Partial && report.Read == 100 && report.Elapsed == 89*sec, true)
		want(t, sink.visible(), 4950)
	})
}

func TestPauseAndLiveStatistics(t *testing.T) {
	bubble(t, func(t *testing.T) {
		source := slowly(stream.FromSlice(upTo(20)), sec)
		handle := start(t, slowly(source.Buffer(8, stream.DropNewest), time.Minute).ForEach(discard))
		time.Sleep(4500 * ms)
		handle.Pause()
		time.Sleep(10 * sec)
		report := handle.Stats()
		buffer := stageOf(t, report, "buffer")
		equal(t, "read, buffered, capacity", [3]int{int(report.Read), buffer.Buffered, buffer.Capacity}, [3]int{5, 4, 8})
		time.Sleep(time.Hour)
		equal(t, "written while paused", handle.Stats().Written, 5)
		handle.Resume()
		report, err := handle.Wait()
		equal(t, "finished", err == nil && report.Read == 20, true)
	})
}

func TestStageStatistics(t *testing.T) {
	bubble(t, func(t *testing.T) {
		nap := sleepFor(func(n int) time.Duration {
			return map[bool]time.Duration{true: 100 * ms, false: 10 * ms}[n%50 == 0]
		})
		napped := stream.Map(stream.FromSlice(upTo(1000)), nap, stream.Name("nap"))
		report := run(t, napped.Filter(func(n int) bool { return n < 300 }).ForEach(discard))
		stats, filter := stageOf(t, report, "nap"), stageOf(t, report, "filter")
		equal(t, "counts", [4]int64{stats.In, stats.Out, filter.In, filter.Out}, [4]int64{1000, 1000, 1000, 300})
		for i, q := range []struct{ got, want time.Duration }{{stats.P50, 10 * ms}, {stats.P95, 10 * ms}, {stats.P99, 100 * ms}} {
			if (q.got - q.want).Abs() > q.want/14 {
				t.Errorf("quantile %d is %v, want about %v", i, q.got, q.want)
			}
		}
	})
}

func TestLogHook(t *testing.T) {
	bubble(t, func(t *testing.T) {
		var log bytes.Buffer
		logger := slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug}))
		job := stream.Map(slowly(stream.FromSlice(upTo(3)), 700*ms), failOn(1), stream.Retry(policy.Retry{Attempts: 2}), stream.SkipErrors()).ForEach(discard)
		run(t, job, stream.Observe(stream.LogHook(logger)), stream.JobName("nightly"), stream.Checkpoint(new(memStore)))
		for _, line := range []string{
			`INFO msg="stream started" job=nightly`,
			`WARN msg="stream retrying" job=nightly stage=map attempt=1 error=boom`,
			`WARN msg="stream rejected" job=nightly stage=map`,
			`DEBUG msg="stream progress"`, `DEBUG msg="stream checkpointed"`,
			`INFO msg="stream ended" job=nightly read=3 written=2 rejected=1`,
		} {
			if !strings.Contains(log.String(), line) {
				t.Errorf("no %s in\n%s", line, &log)
			}
		}
	})
}

func TestMistakesAreRefusedBeforeAnyItem(t *testing.T) {
	s := stream.FromSlice(upTo(3)).Tap(func(int) { t.Error("an item was read") })
	id, other := pure(same[int]), stream.FromSlice(upTo(3))
	first := func(s stream.Stream[stream.Pair[int, int]]) stream.Stream[int] {
		return stream.Map(s, pure(func(p stream.Pair[int, int]) int { return p.First }))
	}
	window := func(w stream.Windows, opts ...stream.Option) stream.Stream[int] {
		return stream.Map(stream.Window(s, w, same, add, opts...), pure(func(stream.Windowed[int, int]) int { return 0 }))
	}
	for text, bad := range map[string]stream.Stream[int]{
		`"take": the option Workers does not fit`:   s.Take(1, stream.Workers(2)),
		"Workers needs a value above zero, not 0":   stream.Map(s, id, stream.Workers(0)),
		"Unordered means nothing without Workers":   stream.Map(s, id, stream.Unordered()),
		"exclude each other":                        stream.Map(s, id, stream.SkipErrors(), stream.DeadLetter(new(memSink[stream.Rejected[int]]))),
		"Rejected[string]":                          stream.Map(s, id, stream.DeadLetter(new(memSink[stream.Rejected[string]]))),
		"its function is nil":                       s.Filter(nil),
		"zero Option":                               s.Take(1, stream.Option{}),
		"zero Stream":                               stream.Merge(s, stream.Stream[int]{}),
		`two stages are named "x"`:                  s.Take(1, stream.Name("x")).Take(1, stream.Name("x")),
		`"zip": two of its inputs depend on`:        first(stream.Zip(s, s.Drop(1))),
		`"concat": two of its inputs depend on`:     stream.Concat(s, other, s.Take(1)),
		`"concat-2": two of its inputs depend on`:   stream.Merge(stream.Concat(s, other), stream.Concat(other, s)),
		"a batch's size needs a value above zero":   stream.Unbatch(stream.Batch(s, 0)),
		"MaxWeight was given a func(string) int":    stream.Unbatch(stream.Batch(s, 2, stream.MaxWeight(1, func(string) int { return 1 }))),
		"Encoding[string] does not fit":             stream.Dedupe(s, same, stream.Encoding(func(string) ([]byte, error) { return nil, nil }, func([]byte) (string, error) { return "", nil })),
		"RateLimit takes Block or DropNewest":       s.RateLimit(policy.NewLimiter(1, sec), stream.DropOldest),
		"a buffer's size needs a value above zero":  s.Buffer(-1, stream.Block),
		"Route needs a value above zero":            s.Route(0, same)[0],
		"use Tumbling, Sliding or Session":          window(stream.Windows{}),
		"cannot start every 2s":                     window(stream.Sliding(sec, 2*sec)),
		"no item is late without EventTime":         window(stream.Tumbling(sec), stream.SkipErrors()),
		"the option Restart does not fit":           stream.FromSlice(upTo(1), stream.Restart(policy.Retry{})),
		"its inbox was not made by NewInbox":        stream.FromInbox[int](nil),
		"the option Fallback does not fit this sta": stream.FlatMap(s, func(context.Context, int, func(int) bool) error { return nil }, stream.Fallback(func(context.Context, int, error) (int, error) { return 0, nil })),
	} {
		_, err := bad.Count(t.Context())
		check.Error(t, err, text)
		_, err = bad.ForEach(discard).Explain()
		check.Error(t, err, text)
	}
	_, err := stream.Together().Run(t.Context())
	check.Error(t, err, "the job is empty")
	_, err = s.Count(t.Context(), stream.CheckpointEvery(0))
	check.Error(t, err, "CheckpointEvery")
}

func TestDrainDuringARestartsBackoffIsGraceful(t *testing.T) {
	patiently := stream.Restart(policy.Retry{Attempts: 9, Delay: time.Hour})
	for _, source := range []stream.Stream[int]{
		stream.Generate(func(_ context.Context, yield func(int) bool) error {
			yield(0)
			return errBoom
		}, patiently),
		stream.From[int](&memSource[int]{items: upTo(2), fail: func(offset int) error {
			_, err := failOn(1)(t.Context(), offset)
			return err
		}}, patiently),
	} {
		bubble(t, func(t *testing.T) {
			var sink memSink[int]
			handle := start(t, stream.Unbatch(stream.Batch(source, 100)).To(&sink))
			time.Sleep(time.Minute)
			_, err := handle.Drain(t.Context())
			check.OK(t, err)
			want(t, sink.visible(), 0)
		})
	}
}

func TestAPausedJobCommitsWhatItHasWritten(t *testing.T) {
	bubble(t, func(t *testing.T) {
		var sink memSink[int]
		broker := &memSource[int]{items: upTo(1000)}
		handle := start(t, slowly(stream.From[int](broker), 100*time.Microsecond).To(&sink), stream.Checkpoint(new(memStore)))
		time.Sleep(5050 * time.Microsecond) // in the middle of a batch
		handle.Pause()
		time.Sleep(time.Minute)
		written := int(handle.Stats().Written)
		equal(t, "paused soon", written > 50 && written < 100, true)
		equal(t, "committed and acknowledged", [2]int{len(sink.visible()), broker.ackedUpTo()}, [2]int{written, written})
		handle.Resume()
		_, err := handle.Wait()
		check.OK(t, err)
	})
}

func TestDrainingAPausedJobReadsNoMore(t *testing.T) {
	for _, opts := range [][]stream.RunOption{nil, {stream.Checkpoint(new(memStore))}} {
		bubble(t, func(t *testing.T) {
			handle := start(t, slowly(stream.FromSlice(upTo(99)), sec).ForEach(discard), append(opts, stream.CheckpointEvery(time.Hour))...)
			time.Sleep(2500 * ms)
			handle.Pause()
			time.Sleep(time.Minute)
			report, err := handle.Drain(t.Context())
			check.OK(t, err)
			equal(t, "read", report.Read, 3)
		})
	}
}

func TestPauseInterruptsABatchThatHasTurnedSlow(t *testing.T) {
	bubble(t, func(t *testing.T) {
		nap := sleepFor(func(n int) time.Duration { return time.Duration(min(n/3000, 1)) * sec })
		handle := start(t, stream.Map(stream.From[int](&memSource[int]{items: upTo(4000)}), nap).ForEach(discard), stream.Checkpoint(new(memStore)))
		time.Sleep(2500 * ms)
		handle.Pause()
		time.Sleep(time.Hour)
		equal(t, "written", handle.Stats().Written, 3003)
		_, err := handle.Drain(t.Context())
		check.OK(t, err)
	})
}

// Before a Sink, a generator has a goroutine of its own, which must obey too.
func TestAGeneratorWaitsWhenPausedOrOutOfTurn(t *testing.T) {
	bubble(t, func(t *testing.T) {
		var produced atomic.Int64
		second := stream.FromSeq(func(yield func(int) bool) {
			for more := true; more; more = yield(0) {
				time.Sleep(sec)
				produced.Add(1)
			}
		})
		job := stream.Concat(at(time.Minute), second).To(new(memSink[int]))
		if plan, _ := job.Explain(); !strings.Contains(plan, "generator that may block:\n  seq") {
			t.Errorf("the plan hides the generator's goroutine:\n%s", plan)
		}
		handle := start(t, job)
		time.Sleep(time.Minute + 2500*ms)
		inTurn := produced.Load()
		handle.Pause()
		time.Sleep(time.Minute)
		paused := produced.Load()
		report, err := handle.Drain(t.Context())
		check.OK(t, err)
		equal(t, "produced in its turn, while paused, and written", [3]int64{inTurn, paused, report.Written}, [3]int64{2, 3, 3})
	})
}
