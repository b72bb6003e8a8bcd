package stream_test

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"testing"
	"time"

	"github.com/millrace/millrace/fp"
	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/policy"
	"github.com/millrace/millrace/stream"
)

func TestRetriesThenDeadLetterThenTheNextItem(t *testing.T) {
	bubble(t, func(t *testing.T) {
		var dead memSink[stream.Rejected[int]]
		var log []string
		began := time.Now()
		report := run(t, stream.FromSlice([]int{1, 2, 3}).ForEach(func(ctx context.Context, n int) error {
			log = append(log, fmt.Sprintf("%d@%v/%d", n, time.Since(began), len(dead.items)))
			_, err := failOn(2)(ctx, n)
			return err
		}, stream.Name("send"), stream.Retry(policy.Retry{Attempts: 3}), stream.DeadLetter(&dead)))

		want(t, log, "1@0s/0", "2@0s/0", "2@100ms/0", "2@300ms/0", "3@300ms/1")
		letter := dead.visible()[0]
		equal(t, "letter", fmt.Sprint(letter.Item, " ", letter.Stage, " ", letter.Reason), "2 send after 3 attempts: boom")
		equal(t, "counts", [3]int64{report.Written, report.Rejected, stageOf(t, report, "send").Errors}, [3]int64{2, 1, 3})
	})
}

func TestPermanentErrorsAreNotRetried(t *testing.T) {
	calls := 0
	_, err := endless().ForEach(func(context.Context, int) error {
		calls++
		return policy.Permanent(errBoom)
	}, stream.Retry(policy.Retry{Attempts: 9})).Run(t.Context())
	failed, ok := errors.AsType[*stream.StageError](err)
	equal(t, "one call and its error", calls == 1 && ok && failed.Stage == "foreach" && errors.Is(err, errBoom), true)
}

func TestSkipFallbackAndResult(t *testing.T) {
	for _, workers := range []stream.Option{stream.Workers(1), stream.Workers(3)} {
		three := stream.FromSlice(upTo(3))
		want(t, collect(t, stream.Map(three, failOn(1), workers, stream.SkipErrors())), 0, 2)
		want(t, collect(t, stream.Map(three, failOn(1), workers, stream.Fallback(func(_ context.Context, n int, _ error) (int, error) {
			return -n, nil
		}))), 0, -1, 2)
		want(t, collect(t, three.Where(func(ctx context.Context, n int) (bool, error) {
			_, err := failOn(1)(ctx, n)
			return n > 0, err
		}, workers, stream.SkipErrors())), 2)
		want(t, collect(t, stream.FlatMap(three, func(ctx context.Context, n int, yield func(int) bool) error {
			_, err := failOn(1)(ctx, n)
			if yield(n); err == nil {
				yield(n)
			}
			return err
		}, workers, stream.SkipErrors())), 0, 0, 1, 2, 2)
		_, err := stream.MapKeyed(three, same, func(context.Context, int, int) (int, int, error) { return 0, 0, errBoom }, workers).Count(t.Context())
		check.Error(t, err, `stage "keyed": boom`)
		results := collect(t, stream.MapResult(three, failOn(1), workers))
		want(t, mapped(results, func(r fp.Result[int]) int { return r.OrElse(-7) }), 0, -7, 2)
	}
}

func TestTimeoutIsPerAttempt(t *testing.T) {
	bubble(t, func(t *testing.T) {
		report, err := endless().ForEach(func(ctx context.Context, _ int) error {
			<-ctx.Done()
			return ctx.Err()
		}, stream.Timeout(sec), stream.Retry(policy.Retry{Attempts: 3, Backoff: policy.None})).Run(t.Context())
		check.Error(t, err, "after 3 attempts", "Timeout of 1s")
		equal(t, "elapsed", report.Elapsed, 3*sec)
	})
}

func TestOpenBreakerSparesTheService(t *testing.T) {
	bubble(t, func(t *testing.T) {
		var calls []int
		report := run(t, slowly(stream.FromSlice(upTo(8)), sec).ForEach(func(_ context.Context, n int) error {
			if calls = append(calls, n); n < 2 {
				return errBoom
			}
			return nil
		}, stream.Breaker(policy.NewBreaker(2, 3500*ms)), stream.SkipErrors()))
		want(t, calls, 0, 1, 5, 6, 7)
		equal(t, "rejected", report.Rejected, 5)
	})
}

func TestRetriedFlatMapRepeatsNothing(t *testing.T) {
	bubble(t, func(t *testing.T) {
		attempts := 0
		want(t, collect(t, stream.FlatMap(stream.FromSlice([]int{5}), func(_ context.Context, n int, yield func(int) bool) error {
			if attempts++; yield(n) && attempts < 3 {
				return errBoom
			}
			yield(n + 1)
			return nil
		}, stream.Retry(policy.Retry{Attempts: 3}))), 5, 6)
	})
}

func TestFlatMapStreams(t *testing.T) {
	want(t, collect(t, stream.FlatMap(endless(), func(_ context.Context, _ int, yield func(int) bool) error {
		for n := 0; yield(n); n++ {
		}
		return nil
	}, stream.Workers(2)).Take(3)), 0, 1, 2)
}

func TestMapBatchRejectsWholeBatches(t *testing.T) {
	var dead memSink[stream.Rejected[[]int]]
	want(t, collect(t, stream.MapBatch(stream.FromSlice(upTo(5)), 2, func(_ context.Context, batch []int) ([]int, error) {
		if batch[0] == 2 {
			return nil, errBoom
		}
		return batch, nil
	}, stream.DeadLetter(&dead), stream.Name("bulk"))), 0, 1, 4)
	want(t, dead.visible()[0].Item, 2, 3)
}

func TestRestartGoesOnFromTheLastPosition(t *testing.T) {
	bubble(t, func(t *testing.T) {
		faults := map[int]int{3: 2, 7: 2}
		source := &memSource[int]{items: upTo(10), fail: func(offset int) error {
			if faults[offset]--; faults[offset] >= 0 {
				return errBoom
			}
			return nil
		}}
		want(t, collect(t, stream.From[int](source, stream.Restart(policy.Retry{Attempts: 3}))), upTo(10)...)
		want(t, source.opened, 0, 3, 3, 7, 7)

		source = &memSource[int]{items: upTo(10), fail: func(int) error { return errBoom }}
		_, err := stream.From[int](source, stream.Restart(policy.Retry{Attempts: 3})).Count(t.Context())
		equal(t, "gave up", errors.Is(err, errBoom) && len(source.opened) == 3, true)

		calls := 0
		want(t, collect(t, stream.Generate(func(_ context.Context, yield func(int) bool) error {
			if calls++; yield(calls) && calls < 4 {
				return errBoom
			}
			return nil
		}, stream.Restart(policy.Retry{Attempts: 2}))), 1, 2, 3, 4)
	})
}

func TestADeadLetterSinkOfAnotherTypeIsRefusedWithTheTypeNeeded(t *testing.T) {
	s, wrong := stream.FromSlice([]time.Month{1}), stream.DeadLetter(new(memSink[stream.Rejected[string]]))
	needed := "this stage needs a " + reflect.TypeFor[stream.Sink[stream.Rejected[time.Month]]]().String()
	for stage, job := range map[string]stream.Job{
		`"foreach"`:    s.ForEach(func(context.Context, time.Month) error { return nil }, wrong),
		`"deadletter"`: s.To(new(memSink[time.Month]), wrong),
	} {
		_, err := job.Run(t.Context())
		check.Error(t, err, stage)
		check.Error(t, err, needed)
	}
}
