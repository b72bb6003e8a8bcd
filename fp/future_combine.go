package fp

import (
	"context"
	"errors"
	"iter"
	"slices"
)

var errNoFutures = errors.New("fp: there are no futures to choose from")

// All returns the future of all the values, in the order given, or of the first
// error. Like [Any] and [Race], once its outcome is known it cancels those of
// the futures that nothing else follows.
func All[T any](ctx context.Context, futures ...*Future[T]) *Future[[]T] {
	return combine(ctx, futures, func(outcomes iter.Seq2[int, Result[T]], n int) ([]T, error) {
		values := make([]T, n)
		for i, outcome := range outcomes {
			if outcome.err != nil {
				return nil, outcome.err
			}
			values[i] = outcome.value
		}
		return values, nil
	})
}

// Any returns the future of the first value, or if all fail, of their errors joined.
func Any[T any](ctx context.Context, futures ...*Future[T]) *Future[T] {
	return combine(ctx, futures, func(outcomes iter.Seq2[int, Result[T]], n int) (none T, _ error) {
		if n == 0 {
			return none, errNoFutures
		}
		errs := make([]error, n)
		for i, outcome := range outcomes {
			if errs[i] = outcome.err; outcome.err == nil {
				return outcome.value, nil
			}
		}
		return none, errors.Join(errs...)
	})
}

// Race returns the future of the first outcome, be it a value or an error.
func Race[T any](ctx context.Context, futures ...*Future[T]) *Future[T] {
	return combine(ctx, futures, func(outcomes iter.Seq2[int, Result[T]], _ int) (none T, _ error) {
		for _, outcome := range outcomes {
			return outcome.Get()
		}
		return none, errNoFutures
	})
}

// combine gives decide the outcomes of n futures as they come, with their indexes.
func combine[T, R any](ctx context.Context, futures []*Future[T], decide func(outcomes iter.Seq2[int, Result[T]], n int) (R, error)) *Future[R] {
	futures = slices.Clone(futures)
	settled := make(chan int, len(futures))
	var watchers []*Future[T]
	for i, f := range futures {
		if f.settled.Load() {
			settled <- i
			continue
		}
		watchers = append(watchers, after(f, recovering, func(_ context.Context, value T, err error) (T, error) {
			settled <- i
			return value, err
		}))
	}
	return launch(ctx, certain, func(ctx context.Context) (none R, _ error) {
		defer func() {
			for _, watcher := range watchers {
				watcher.Cancel()
			}
		}()
		result, err := decide(func(yield func(int, Result[T]) bool) {
			for range futures {
				select {
				case i := <-settled:
					if !yield(i, futures[i].Result()) {
						return
					}
				case <-ctx.Done():
					return
				}
			}
		}, len(futures))
		if ctx.Err() != nil {
			return none, context.Cause(ctx)
		}
		return result, err
	})
}
