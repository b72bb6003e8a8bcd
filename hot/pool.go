package hot

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
)

// ErrClosed is the error of handing work to something that has been closed.
var ErrClosed = errors.New("hot: closed")

var errGoexit = errors.New("runtime.Goexit was called")

// PanicError reports a task that panicked or called runtime.Goexit.
type PanicError struct {
	Value any    // what was passed to panic
	Stack []byte // the task's stack at that moment
}

// Error returns the panic's value and stack.
func (e *PanicError) Error() string {
	return fmt.Sprintf("task panicked: %v\n\n%s", e.Value, e.Stack)
}

// Unwrap returns the panic's value if that is an error.
func (e *PanicError) Unwrap() error {
	err, _ := e.Value.(error)
	return err
}

// A PoolOption configures a [Pool].
type PoolOption func(*Pool)

// OnPanic hands every panic of a task to report, on the task's goroutine,
// instead of keeping the first for [Pool.Wait].
func OnPanic(report func(*PanicError)) PoolOption {
	return func(p *Pool) { p.onPanic = report }
}

// Pool runs tasks on a bounded set of goroutines, which it starts on demand and
// keeps until Close. It is safe for concurrent use.
type Pool struct {
	slots   chan struct{} // one element per unfinished task
	tasks   chan func()   // as roomy as slots, so that a send never blocks
	closing chan struct{}
	onPanic func(*PanicError)
	workers sync.WaitGroup

	mu       sync.Mutex
	idle     sync.Cond // active has reached zero
	active   int
	started  int
	closed   bool
	panicked error
}

// NewPool returns a pool that runs at most workers tasks at once. It panics if
// workers is not positive.
func NewPool(workers int, opts ...PoolOption) *Pool {
	if workers <= 0 {
		panic(fmt.Sprintf("hot: a pool's number of workers must be positive, not %d", workers))
	}
	p := &Pool{
		slots:   make(chan struct{}, workers),
		tasks:   make(chan func(), workers),
		closing: make(chan struct{}),
	}
	p.idle.L = &p.mu
	for _, opt := range opts {
		opt(p)
	}
	return p
}

// Submit hands task to a worker, and blocks while all are busy. If it returns
// nil the task runs; if it returns [ErrClosed] or the context's error it does not.
func (p *Pool) Submit(ctx context.Context, task func()) error {
	if err := p.acquire(ctx); err != nil {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		<-p.slots
		return ErrClosed
	}
	if p.active++; p.active > p.started {
		p.started++
		p.workers.Go(p.work)
	}
	p.tasks <- task
	return nil
}

func (p *Pool) acquire(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	select { // far cheaper than the three-way select below
	case p.slots <- struct{}{}:
		return nil
	default:
	}
	select {
	case p.slots <- struct{}{}:
		return nil
	case <-p.closing:
		return ErrClosed
	case <-ctx.Done():
		return ctx.Err()
	}
}

// work runs tasks until the pool closes. A task that panics or calls Goexit
// takes the goroutine with it, and another takes its place.
func (p *Pool) work() {
	drained := false
	defer func() {
		if drained {
			return
		}
		value := recover()
		if value == nil {
			value = errGoexit
		}
		defer p.workers.Go(p.work)
		defer p.finish()
		p.report(&PanicError{Value: value, Stack: debug.Stack()})
	}()
	for task := range p.tasks {
		task()
		p.finish()
	}
	drained = true
}

func (p *Pool) finish() {
	p.mu.Lock()
	if p.active--; p.active == 0 {
		p.idle.Broadcast()
	}
	p.mu.Unlock()
	<-p.slots
}

func (p *Pool) report(err *PanicError) {
	if p.onPanic != nil {
		p.onPanic(err)
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.panicked == nil {
		p.panicked = err
	}
}

// Wait blocks until no task is running. It returns the first panic since the
// last Wait as a [*PanicError], or nil. The pool stays usable. A task must not
// call it.
func (p *Pool) Wait() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.active > 0 {
		p.idle.Wait()
	}
	err := p.panicked
	p.panicked = nil
	return err
}

// Close refuses further tasks, also those blocked in Submit, and returns as Wait
// does, once the accepted tasks and the pool's goroutines have ended. It may be
// called more than once, but not by a task.
func (p *Pool) Close() error {
	p.mu.Lock()
	if !p.closed {
		p.closed = true
		close(p.closing)
		close(p.tasks)
	}
	p.mu.Unlock()
	p.workers.Wait()
	return p.Wait()
}
