package fp

import "context"

// IO is a side effect that has not happened yet. To give it arguments, close over them.
type IO[T any] func() T

// NewIO returns f as an IO.
func NewIO[T any](f func() T) IO[T] { return f }

// Run performs the effect, anew each time.
func (io IO[T]) Run() T { return io() }

// ToTask returns a Task that performs the effect on another goroutine.
func (io IO[T]) ToTask() Task[T] { return func(context.Context) T { return io() } }

// MapIO returns an IO that performs io and gives what f makes of its value.
func MapIO[A, B any](io IO[A], f func(A) B) IO[B] { return func() B { return f(io()) } }

// FlatMapIO returns an IO that performs io and then the IO that f makes of its value.
func FlatMapIO[A, B any](io IO[A], f func(A) IO[B]) IO[B] { return func() B { return f(io())() } }

// IOEither is an [IO] that can fail.
type IOEither[T any] func() (T, error)

// NewIOEither returns f as an IOEither.
func NewIOEither[T any](f func() (T, error)) IOEither[T] { return f }

// Run performs the effect, anew each time. To have a value and an error, call io itself.
func (io IOEither[T]) Run() Either[error, T] {
	value, err := io()
	if err != nil {
		return Either[error, T]{left: err, isLeft: true}
	}
	return Either[error, T]{right: value}
}

// ToTask returns a TaskEither that performs the effect on another goroutine.
func (io IOEither[T]) ToTask() TaskEither[T] {
	return func(context.Context) (T, error) { return io() }
}

// MapIOEither is [MapIO] for an effect that can fail, in which case f is not called.
func MapIOEither[A, B any](io IOEither[A], f func(A) B) IOEither[B] {
	return func() (B, error) { return MapResult(Try(io), f).Get() }
}

// FlatMapIOEither is [FlatMapIO] for effects that can fail. It stops at the first error.
func FlatMapIOEither[A, B any](io IOEither[A], f func(A) IOEither[B]) IOEither[B] {
	return func() (B, error) {
		return FlatMapResult(Try(io), func(value A) Result[B] { return Try(f(value)) }).Get()
	}
}

// Task is a lazy [Future]: nothing happens until it is run, and it can run many times.
type Task[T any] func(context.Context) T

// NewTask returns f as a Task.
func NewTask[T any](f func(context.Context) T) Task[T] { return f }

// Run starts the task. Its future fails only by cancellation or a panic.
func (t Task[T]) Run(ctx context.Context) *Future[T] {
	return NewFuture(ctx, func(ctx context.Context) (T, error) { return t(ctx), nil })
}

// MapTask returns a Task that runs t and gives what f makes of its value.
func MapTask[A, B any](t Task[A], f func(A) B) Task[B] {
	return func(ctx context.Context) B { return f(t(ctx)) }
}

// FlatMapTask returns a Task that runs t and then the Task that f makes of its value.
func FlatMapTask[A, B any](t Task[A], f func(A) Task[B]) Task[B] {
	return func(ctx context.Context) B { return f(t(ctx))(ctx) }
}

// TaskEither is a [Task] that can fail.
type TaskEither[T any] func(context.Context) (T, error)

// NewTaskEither returns f as a TaskEither.
func NewTaskEither[T any](f func(context.Context) (T, error)) TaskEither[T] { return f }

// Run starts the task.
func (t TaskEither[T]) Run(ctx context.Context) *Future[T] { return NewFuture(ctx, t) }

// ToTask returns a Task that gives fallback where t fails.
func (t TaskEither[T]) ToTask(fallback T) Task[T] {
	return func(ctx context.Context) T { return TupleToResult(t(ctx)).OrElse(fallback) }
}

// MapTaskEither is [MapTask] for a task that can fail, in which case f is not called.
func MapTaskEither[A, B any](t TaskEither[A], f func(A) B) TaskEither[B] {
	return func(ctx context.Context) (B, error) { return MapResult(TupleToResult(t(ctx)), f).Get() }
}

// FlatMapTaskEither is [FlatMapTask] for tasks that can fail. It stops at the
// first error, and when the context has ended.
func FlatMapTaskEither[A, B any](t TaskEither[A], f func(A) TaskEither[B]) TaskEither[B] {
	return func(ctx context.Context) (none B, _ error) {
		value, err := t(ctx)
		if err == nil {
			err = context.Cause(ctx)
		}
		if err != nil {
			return none, err
		}
		return f(value)(ctx)
	}
}
