package hot

import (
	"context"
	"fmt"
	"math"
	"sync"
)

// A PoolOption configures a [Pool].
type PoolOption func(*Pool)

// OnPanic hands every panic of a task to report, on the task's goroutine,
// instead of keeping the first for [Pool.Wait].
func OnPanic(report func(*PanicError)) PoolOption {
	return func(p *Pool) { p.onPanic = report }
}

// Backlog lets Submit accept n tasks more than there are workers before it
// blocks. For very short tasks a backlog of some hundreds saves most switches
// between goroutines. It panics if n is negative.
func Backlog(n int) PoolOption {
	if n < 0 {
		panic(fmt.Sprintf("hot: a pool's backlog must be positive or zero, not %d", n))
	}
	return func(p *Pool) { p.capacity = p.maxWorkers + min(n, math.MaxInt-p.maxWorkers) }
}

// Pool runs tasks on a bounded set of goroutines, which it starts on demand and
// keeps until Close. Workers take tasks in the order of acceptance. It is safe
// for concurrent use.
type Pool struct {
	maxWorkers int
	capacity   int // of tasks accepted and not finished
	onPanic    func(*PanicError)
	goroutines sync.WaitGroup

	mu        sync.Mutex
	calling   bool // a worker has been woken or started, and has yet to look at the queue
	closed    bool
	running   int
	completed uint64
	queue     taskQueue
	blocked   waitList
	workers   int
	asleep    int
	called    sync.Cond // for workers that are asleep
	drained   sync.Cond // for Wait
	panics    uint64
	panicked  error
}

// PoolStats is a pool's counters at one moment.
type PoolStats struct {
	Workers   int    // goroutines alive
	Running   int    // tasks that a worker has taken
	Queued    int    // tasks accepted and not yet taken
	Blocked   int    // calls of Submit that wait for room
	Submitted uint64 // tasks ever accepted
	Completed uint64 // tasks that have ended, in any way
	Panicked  uint64 // those of them that ended in a panic
}

// NewPool returns a pool that runs at most workers tasks at once. It panics if
// workers is not positive.
func NewPool(workers int, opts ...PoolOption) *Pool {
	mustBePositive("a pool's number of workers", workers)
	p := &Pool{maxWorkers: workers, capacity: workers}
	p.called.L, p.drained.L = &p.mu, &p.mu
	for _, opt := range opts {
		opt(p)
	}
	return p
}

// Submit hands task to a worker, and blocks while all are busy and the [Backlog]
// is full. Blocked calls are served in order. If it returns nil the task runs; if
// it returns [ErrClosed] or the context's error it does not.
func (p *Pool) Submit(ctx context.Context, task func()) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	p.mu.Lock()
	switch {
	case p.closed:
		p.mu.Unlock()
		return ErrClosed
	case p.unfinished() == p.capacity:
		return p.unlockAndBlock(ctx, task)
	}
	p.queue.push(task)
	p.unlockAndCall()
	return nil
}

func (p *Pool) unfinished() int { return p.queue.len + p.running }

// unlockAndBlock waits until a worker or Close has answered for task.
func (p *Pool) unlockAndBlock(ctx context.Context, task func()) (err error) {
	w := p.blocked.add(task)
	p.mu.Unlock()
	select {
	case err = <-w.answer:
		p.mu.Lock()
	case <-ctx.Done():
		if p.mu.Lock(); len(w.answer) == 0 {
			p.blocked.answer(w, ctx.Err())
		}
		err = <-w.answer
	}
	p.blocked.recycle(w)
	p.mu.Unlock()
	return err
}

// Wait blocks until no task is queued or running. It returns the first panic
// since the last Wait as a [*PanicError], or nil. The pool stays usable. A task
// must not call it.
func (p *Pool) Wait() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.unfinished() > 0 {
		p.drained.Wait()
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
	p.closed = true
	for p.blocked.first != nil {
		p.blocked.answer(p.blocked.first, ErrClosed)
	}
	p.asleep = 0
	p.called.Broadcast()
	p.mu.Unlock()
	p.goroutines.Wait()
	return p.Wait()
}

// Stats returns the pool's counters.
func (p *Pool) Stats() PoolStats {
	p.mu.Lock()
	defer p.mu.Unlock()
	return PoolStats{
		Workers: p.workers, Running: p.running, Queued: p.queue.len, Blocked: p.blocked.len,
		Submitted: p.completed + uint64(p.unfinished()), Completed: p.completed, Panicked: p.panics,
	}
}
