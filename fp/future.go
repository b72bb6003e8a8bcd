package fp

import "context"

// Future is the outcome of a function that runs on another goroutine. It
// settles once, with a value or an error, and is safe for concurrent use. Any
// number of futures may follow from it, and each is told. A panic in a function
// becomes a [*PanicError].
//
// A future fails as soon as it is cancelled or its context ends, without waiting
// for its function, which learns of that through the context that it was given.
// That context also ends when the function returns.
type Future[T any] struct {
	promise
	value T
}

// NewFuture starts f, unless ctx has ended. The futures that follow share ctx.
func NewFuture[T any](ctx context.Context, f func(context.Context) (T, error)) *Future[T] {
	return launch(ctx, ordinary, f)
}

type rootFuture[T any] struct {
	Future[T]
	f func(context.Context) (T, error)
}

func launch[T any](ctx context.Context, d duty, f func(context.Context) (T, error)) *Future[T] {
	root := &rootFuture[T]{f: f}
	root.ctx, root.work, root.duty = ctx, root, d
	go root.drive()
	return &root.Future
}

func (r *rootFuture[T]) perform() *promise {
	f := r.f
	r.f = nil // what it captured can be freed
	return r.finish(f((*scope)(&r.promise)))
}

func (f *Future[T]) finish(value T, err error) *promise {
	dependants, _ := settle(&f.promise, &f.value, value, err)
	return dependants
}

// sequel is a future that follows another. F is the type of its function, which
// is kept as it is, to save wrapping it in a closure.
type sequel[A, B, F any] struct {
	Future[B]
	after *Future[A]
	f     F
}

// take lets go of the parent, so that a long chain can be freed as it runs.
func (s *sequel[A, B, F]) take() (A, error) {
	after := s.after
	s.after = nil
	return after.value, after.err
}

func (s *sequel[A, B, F]) start(after *Future[A], f F, d duty) *Future[B] {
	s.after, s.f, s.duty = after, f, d
	s.follow(&after.promise)
	return &s.Future
}

type thenFuture[T any] struct {
	sequel[T, T, func(T) (T, error)]
}

func (t *thenFuture[T]) perform() *promise {
	value, err := t.take()
	if err == nil {
		value, err = t.f(value)
	}
	return t.finish(value, err)
}

type generalFuture[A, B any] struct {
	sequel[A, B, func(context.Context, A, error) (B, error)]
}

func (g *generalFuture[A, B]) perform() *promise {
	value, err := g.take()
	return g.finish(g.f((*scope)(&g.promise), value, err))
}

func after[A, B any](parent *Future[A], d duty, f func(context.Context, A, error) (B, error)) *Future[B] {
	g := new(generalFuture[A, B])
	g.work = g
	return g.start(parent, f, d)
}

// Then returns the future of what next makes of f's value. If f fails, so does
// that future, and next is not called.
func (f *Future[T]) Then(next func(T) (T, error)) *Future[T] {
	t := new(thenFuture[T])
	t.work = t
	return t.start(f, next, ordinary)
}

// Then is [Future.Then] for a function that changes the type or needs the context.
func Then[A, B any](f *Future[A], next func(context.Context, A) (B, error)) *Future[B] {
	return after(f, ordinary, func(ctx context.Context, value A, err error) (none B, _ error) {
		if err != nil {
			return none, err
		}
		return next(ctx, value)
	})
}

// Catch returns the future of f's value, or if f fails, of what handle makes of
// the error. It handles the end of the context too.
func (f *Future[T]) Catch(handle func(error) (T, error)) *Future[T] {
	return after(f, recovering, func(_ context.Context, value T, err error) (T, error) {
		if err != nil {
			return handle(err)
		}
		return value, nil
	})
}

// Finally returns the future of what last makes of f's outcome. It is always
// called once f has settled, even after a cancellation, so it can clean up.
func (f *Future[T]) Finally(last func(T, error) (T, error)) *Future[T] {
	return after(f, certain, func(_ context.Context, value T, err error) (T, error) { return last(value, err) })
}

// Cancel fails f with [context.Canceled], unless it has settled. The future that
// f follows is cancelled too, unless another still follows it.
func (f *Future[T]) Cancel() { f.cancel() }

// Done returns a channel that is closed once f has settled.
func (f *Future[T]) Done() <-chan struct{} { return f.doneChannel() }

// Collect waits until f has settled, and returns its value or its error.
func (f *Future[T]) Collect() (T, error) {
	if !f.settled.Load() {
		<-f.Done()
	}
	return f.value, f.err
}

// Await is Collect, but stops waiting if ctx ends first. That leaves f running.
func (f *Future[T]) Await(ctx context.Context) (none T, _ error) {
	select {
	case <-f.Done():
	case <-ctx.Done():
		if !f.settled.Load() {
			return none, context.Cause(ctx)
		}
	}
	return f.value, f.err
}

// Result is Collect as a [Result].
func (f *Future[T]) Result() Result[T] { return TupleToResult(f.Collect()) }
