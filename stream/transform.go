package stream

import (
	"context"

	"github.com/millrace/millrace/fp"
)

// A body makes the function that handles one item of a stage, once for the
// stage's lane or once for each of its workers.
type body[A, B any] func(m *meter, emit func(B) bool, failed func(A, error) bool) func(A) bool

// install runs a body fused, or on workers.
//
//go:noinline
func install[A, B any](s *stage, work body[A, B]) {
	emit, reject := output[B](s), rejecter[A](s)
	if s.workers > 1 {
		workerPoolFor(s, reject).start(slotType[B](), emit, func(w *worker, m *meter) any {
			return work(m, resultPusher[B](w), workerFailure[A](w))
		})
		return
	}
	accept(s, work(s.input(), emit, onFailure(s, reject)))
}

//go:noinline
func timedCall[A, B any](m *meter, f call[A, B]) call[A, B] {
	return func(ctx context.Context, item A) (B, error) {
		sample := m.start()
		result, err := f(ctx, item)
		m.stop(sample)
		return result, err
	}
}

// Map streams the result of f for each item. It takes [Workers], [Unordered],
// [Retry], [Timeout], [Breaker], [Fallback], [SkipErrors] and [DeadLetter].
func Map[A, B any](s Stream[A], f func(context.Context, A) (B, error), opts ...Option) Stream[B] {
	n := newNode("map", opts, optCall|optFallback, s.node)
	n.require(f != nil, nilFunction)
	return streamOf[B](n, func(s *stage) { installMap(s, guard(s, f)) })
}

//go:noinline
func installMap[A, B any](s *stage, f call[A, B]) {
	install(s, func(m *meter, emit func(B) bool, failed func(A, error) bool) func(A) bool {
		push := mapPusher(s.ctx, m, f, emit, failed)
		if s.workers <= 1 {
			joinMap(s, f, push, emit, failed)
		}
		return push
	})
}

//go:noinline
func mapPusher[A, B any](ctx context.Context, m *meter, f call[A, B], emit func(B) bool, failed func(A, error) bool) func(A) bool {
	sampled := timedCall(m, f)
	return func(item A) bool {
		f := f
		if m.enter() {
			f = sampled
		}
		result, err := f(ctx, item)
		if err != nil {
			return failed(item, err)
		}
		return emit(result)
	}
}

// MapResult is [Map] that passes a failure on as an item, rather than failing
// the job. It takes [Workers], [Unordered], [Retry], [Timeout] and [Breaker].
func MapResult[A, B any](s Stream[A], f func(context.Context, A) (B, error), opts ...Option) Stream[fp.Result[B]] {
	n := newNode("map", opts, optWorkers|optAttempt, s.node)
	n.require(f != nil, nilFunction)
	return streamOf[fp.Result[B]](n, func(s *stage) {
		guarded := guard(s, f)
		installMap(s, func(ctx context.Context, item A) (fp.Result[B], error) {
			result, err := guarded(ctx, item)
			if err == nil {
				return fp.Ok(result), nil
			}
			if ctx.Err() != nil {
				return fp.Result[B]{}, err
			}
			s.errors.Add(1)
			return fp.Err[B](err), nil
		})
	})
}

// FlatMap streams what f yields for each item. F should return once yield
// returns false, and must not call it later or from two goroutines at once. It
// takes the options of [Map] but [Fallback].
//
// What f yields goes on at once, and stays if f then fails. With [Retry],
// [Timeout], [Breaker] or [RecoverPanics] it is instead kept until an attempt has succeeded.
func FlatMap[A, B any](
	s Stream[A], f func(ctx context.Context, item A, yield func(B) bool) error, opts ...Option,
) Stream[B] {
	n := newNode("flatmap", opts, optCall, s.node)
	n.require(f != nil, nilFunction)
	return streamOf[B](n, func(s *stage) {
		install(s, func(m *meter, emit func(B) bool, failed func(A, error) bool) func(A) bool {
			ctx, l, f := s.ctx, m.lane, f
			if s.guardsAttempts() {
				f = wholeAttempts(s, f)
			}
			wanted := true
			yield := func(result B) bool {
				wanted = wanted && emit(result) && (l.attention.Load() == 0 || ctx.Err() == nil)
				l.current = s.id
				return wanted
			}
			sampled := func(ctx context.Context, item A, yield func(B) bool) error {
				defer m.stop(m.start())
				return f(ctx, item, yield)
			}
			return func(item A) bool {
				f := f
				if m.enter() {
					f = sampled
				}
				if err := f(ctx, item, yield); err != nil && wanted {
					return failed(item, err)
				}
				return wanted
			}
		})
	})
}

// wholeAttempts guards f, so that a retry repeats no item and the time taken
// downstream does not count against f.
func wholeAttempts[A, B any](
	s *stage, f func(context.Context, A, func(B) bool) error,
) func(context.Context, A, func(B) bool) error {
	var results []B
	var attemptCtx context.Context
	collect := func(result B) bool {
		results = append(results, result)
		return attemptCtx.Err() == nil
	}
	attempt := guard(s, func(ctx context.Context, item A) (struct{}, error) {
		clear(results)
		results, attemptCtx = results[:0], ctx
		err := f(ctx, item, collect)
		if err == nil {
			err = ctx.Err() // f may have left off because collect said so
		}
		return struct{}{}, err
	})
	return func(ctx context.Context, item A, yield func(B) bool) error {
		if _, err := attempt(ctx, item); err != nil {
			return err
		}
		for _, result := range results {
			if !yield(result) {
				break
			}
		}
		return nil
	}
}

// Filter streams the items for which keep is true.
func (s Stream[T]) Filter(keep func(T) bool, opts ...Option) Stream[T] {
	n := newNode("filter", opts, 0, s.node)
	n.require(keep != nil, nilFunction)
	return streamOf[T](n, func(s *stage) {
		m, emit := s.input(), output[T](s)
		sampled := timed(m, keep)
		accept(s, func(item T) bool {
			keep := keep
			if m.enter() {
				keep = sampled
			}
			return !keep(item) || emit(item)
		})
		j := jointAfter(s, emit)
		if j.filter != nil { // there is room for one
			j = joint[T]{rest: emit}
		}
		j.filter, j.keep = m, keep
		s.inputs[0].joint = &j
	})
}

// Where is [Stream.Filter] with a test that may block or fail. It takes the
// options of [Map].
func (s Stream[T]) Where(keep func(context.Context, T) (bool, error), opts ...Option) Stream[T] {
	n := newNode("where", opts, optCall|optFallback, s.node)
	n.require(keep != nil, nilFunction)
	return streamOf[T](n, func(s *stage) {
		keep := guard(s, keep)
		install(s, func(m *meter, emit func(T) bool, failed func(T, error) bool) func(T) bool {
			ctx, sampled := s.ctx, timedCall(m, keep)
			return func(item T) bool {
				keep := keep
				if m.enter() {
					keep = sampled
				}
				kept, err := keep(ctx, item)
				if err != nil {
					return failed(item, err)
				}
				return !kept || emit(item)
			}
		})
	})
}

// Tap calls look with each item and passes the item on.
func (s Stream[T]) Tap(look func(T), opts ...Option) Stream[T] {
	tapped := s.Filter(func(item T) bool {
		look(item)
		return true
	}, opts...)
	tapped.node.kind = "tap"
	tapped.node.require(look != nil, nilFunction)
	return tapped
}

// ForEach ends the stream in a call of f for each item. After a crash, items
// since the last checkpoint come again. It takes the options of [Map] but
// [Fallback]; with [Workers], calls overlap in any order.
func (s Stream[T]) ForEach(f func(context.Context, T) error, opts ...Option) Job {
	n := newNode("foreach", opts, optCall, s.node)
	n.require(f != nil, nilFunction)
	return jobOf(n, func(s *stage) {
		f := f
		if s.guardsAttempts() {
			f = guardEffect(s, f)
		}
		install(s, func(m *meter, _ func(struct{}) bool, failed func(T, error) bool) func(T) bool {
			ctx := s.ctx
			sampled := func(ctx context.Context, item T) error {
				sample := m.start()
				err := f(ctx, item)
				m.stop(sample)
				return err
			}
			f := f
			push := func(item T) bool {
				f := f
				if m.enter() {
					f = sampled
				}
				err := f(ctx, item)
				return err == nil || failed(item, err)
			}
			if s.workers <= 1 {
				s.inputs[0].joint = &joint[T]{sink: m, ctx: ctx, effect: f, failed: failed, rest: push}
			}
			return push
		})
	})
}

//go:noinline
func guardEffect[T any](s *stage, f func(context.Context, T) error) func(context.Context, T) error {
	guarded := guard(s, func(ctx context.Context, item T) (struct{}, error) { return struct{}{}, f(ctx, item) })
	return func(ctx context.Context, item T) error {
		_, err := guarded(ctx, item)
		return err
	}
}
