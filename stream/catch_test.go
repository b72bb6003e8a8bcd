package stream_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/policy"
	"github.com/millrace/millrace/stream"
)

func panicOn(bad int) func(context.Context, int) (int, error) {
	return func(_ context.Context, n int) (int, error) {
		if n == bad {
			panic(errBoom)
		}
		return n, nil
	}
}

func of(items ...int) stream.Stream[int] { return stream.FromSlice(items) }

func failingAt(n int) stream.Stream[int] { return stream.Map(stream.FromSlice(upTo(n+5)), failOn(n)) }

type missingSource struct{}

func (missingSource) Open(context.Context, stream.Resume) (stream.Reader[int], error) {
	return nil, errBoom
}

func TestCatchGoesOnAfterWhatCameBeforeTheFailure(t *testing.T) {
	generated := stream.FromSeq2(func(yield func(int, error) bool) { _ = yield(0, nil) && yield(1, nil) && yield(0, errBoom) })
	first := pure(func(p stream.Pair[int, int]) int { return p.First })
	never := stream.OnlyIf(func(error) bool { return false })
	for name, s := range map[string]stream.Stream[int]{
		"generator":     generated,
		"workers":       stream.Map(endless(), failOn(2), stream.Workers(4)),
		"partial batch": stream.Unbatch(stream.Batch(generated, 10, stream.MaxWait(time.Hour))),
		"merge":         stream.Merge(failingAt(2), silence()),
		"zip":           stream.Map(stream.Zip(failingAt(2), endless()), first),
		"unopened":      stream.Concat(of(0, 1), stream.From[int](missingSource{})),
		"backup":        failingAt(0).Catch(failingAt(2)),
		"declined":      failingAt(2).Catch(of(7), never),
		"route":         of(0, 1, 2).Route(1, func(n int) int { return n / 2 })[0],
	} {
		t.Run(name, func(t *testing.T) {
			bubble(t, func(t *testing.T) {
				want(t, collect(t, s.Catch(of(8, 9))), 0, 1, 8, 9)
				var sink memSink[int] // which brings barriers
				run(t, s.Catch(of(8, 9)).To(&sink))
				want(t, sink.visible(), 0, 1, 8, 9)
			})
		})
	}
}

func TestCatchEndsAFanInWhoseSideFails(t *testing.T) {
	bubble(t, func(t *testing.T) {
		want(t, collect(t, stream.TakeUntil(silence(), failingAt(0)).Catch(of(9))), 9)
		last := collect(t, stream.Materialize(stream.WithLatest(silence(), failingAt(2))))
		equal(t, "failed", len(last) == 1 && errors.Is(last[0].Err, errBoom), true)
	})
}

func TestCatchLeavesAnUnneededBackupUnopened(t *testing.T) {
	bubble(t, func(t *testing.T) {
		backup := &memSource[int]{items: upTo(3)}
		want(t, collect(t, of(5).Catch(stream.From[int](backup))), 5)
		want(t, collect(t, endless().Catch(stream.From[int](backup)).Take(1)), 0)
		want(t, backup.opened)
	})
}

func TestWhatCatchDoesNotCatch(t *testing.T) {
	bubble(t, func(t *testing.T) {
		backup := of(9).Tap(func(int) { t.Error("the backup was read") })
		shared := failingAt(2)
		for name, job := range map[string]stream.Job{
			"downstream": stream.Map(endless().Catch(backup), failOn(3)).ForEach(discard),
			"panic":      stream.Map(endless(), panicOn(3)).Catch(backup).ForEach(discard),
			"shared":     stream.Together(shared.Catch(backup).ForEach(discard), shared.ForEach(discard)),
			"declined":   shared.Catch(backup, stream.OnlyIf(func(err error) bool { return !errors.Is(err, errBoom) })).ForEach(discard),
			"backup":     shared.Catch(failingAt(1)).ForEach(discard),
		} {
			_, err := job.Run(t.Context())
			equal(t, name, errors.Is(err, errBoom), true)
		}

		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := at(time.Hour).Catch(backup).Count(ctx)
		equal(t, "cancelled", errors.Is(err, context.DeadlineExceeded), true)

		slow := slowly(stream.FromSlice(upTo(9)), time.Second)
		_, err = slow.Catch(backup).Count(t.Context(), stream.Checkpoint(&memStore{crashAt: 2}))
		equal(t, "checkpoint", errors.Is(err, errCrash), true)

		_, err = shared.Catch(shared).Count(t.Context())
		check.Error(t, err, "a source of its own")
	})
}

func TestEveryUseOfAStreamMayCatchItsFailure(t *testing.T) {
	bubble(t, func(t *testing.T) {
		var a, b memSink[int]
		shared := failingAt(2)
		run(t, stream.Together(shared.Catch(of(8)).To(&a), shared.Catch(of(9)).To(&b)))
		want(t, a.visible(), 0, 1, 8)
		want(t, b.visible(), 0, 1, 9)
	})
}

func TestCatchStaysSwitchedThoughTheFailurePasses(t *testing.T) {
	bubble(t, func(t *testing.T) {
		down := true
		first := &memSource[int]{items: upTo(9), fail: func(offset int) error {
			if down && offset == 2 {
				return errBoom
			}
			return nil
		}}
		var sink memSink[int]
		job := stream.From[int](first).Catch(slowly(of(5, 6, 7, 8), time.Second)).To(&sink)
		store := &memStore{crashAt: 2, crashAfter: true}
		_, err := job.Run(t.Context(), stream.Checkpoint(store))
		equal(t, "crashed", errors.Is(err, errCrash), true)
		down, store.crashAt = false, 0
		mentions(t, run(t, job, stream.Checkpoint(store)).Caught, "before the job resumed")
		want(t, sink.visible(), 0, 1, 5, 6, 7, 8)
		want(t, first.opened, 0)
	})
}

func TestRecoverPanics(t *testing.T) {
	for _, workers := range []int{1, 3} {
		bubble(t, func(t *testing.T) {
			var letters memSink[stream.Rejected[int]]
			s := stream.Map(of(1, 2, 3), panicOn(2), stream.RecoverPanics(), stream.Workers(workers),
				stream.Retry(policy.Retry{Attempts: 2}), stream.DeadLetter(&letters))
			want(t, collect(t, s), 1, 3)
			err := letters.visible()[0].Err
			check.Error(t, err, "after 2 attempts", "catch_test.go")
			_, panicked := errors.AsType[*stream.PanicError](err)
			equal(t, "a PanicError", panicked, true)

			passed := stream.FlatMap(of(1), func(_ context.Context, n int, yield func(int) bool) error {
				yield(n)
				return nil
			}, stream.RecoverPanics(), stream.SkipErrors(), stream.Workers(workers))
			_, err = stream.Map(passed, panicOn(1)).Count(t.Context())
			check.Error(t, err, `stage "map": panic`)
		})
	}
}

func TestFinallyRunsOnceHoweverTheJobEnds(t *testing.T) {
	bubble(t, func(t *testing.T) {
		var outcomes []error
		watched := func(s stream.Stream[int]) stream.Stream[int] {
			return stream.Finally(s, func(ctx context.Context, err error) error {
				outcomes = append(outcomes, err)
				return ctx.Err()
			})
		}
		for name, s := range map[string]stream.Stream[int]{
			"complete":  watched(of(1)),
			"stopped":   watched(endless()).Take(1),
			"never run": watched(endless()).Take(0),
			"failed":    stream.Map(watched(endless()), failOn(3)),
			"panicked":  stream.Map(watched(endless()), panicOn(3)),
			"unopened":  watched(stream.From[int](missingSource{})),
			"refused":   watched(of(1)).Take(-1),
			"timed out": watched(silence()),
		} {
			outcomes = nil
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			_, _ = s.ForEach(discard).Explain() // which must not clean up
			_, err := s.Count(ctx)
			cancel()
			equal(t, name, fmt.Sprint(outcomes), fmt.Sprint([]error{err}))
		}

		outcomes = nil
		_, err := stream.Finally(watched(of(1)), func(context.Context, error) error { panic(errBoom) }).Count(t.Context())
		check.Error(t, err, `stage "finally": panic`)
		want(t, outcomes, err)
	})
}
