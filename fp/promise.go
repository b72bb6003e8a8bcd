package fp

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"
)

// PanicError is the error of a [Future] whose function panicked.
type PanicError struct {
	Value any    // what was passed to panic
	Stack []byte // of the goroutine, at the panic
}

func (e *PanicError) Error() string { return fmt.Sprintf("fp: a future panicked: %v", e.Value) }

// Unwrap returns Value if that is an error.
func (e *PanicError) Unwrap() error {
	err, _ := e.Value.(error)
	return err
}

var errGoexit = errors.New("fp: a future's function called runtime.Goexit")

// duty says what stops a future's function from being called.
type duty uint8

const (
	ordinary   duty = iota // its Cancel, and the end of the context
	recovering             // its Cancel
	certain                // nothing
)

// promise is the part of a Future that does not depend on its type.
type promise struct {
	ctx  context.Context
	work interface {
		// perform calls the function and settles the promise, and returns the
		// dependants that are now the caller's to start.
		perform() *promise
	}
	sibling *promise // the next dependant of the same parent
	settled atomic.Bool
	duty    duty

	mu         sync.Mutex // guards the rest until settled is set
	err        error
	parent     *promise
	dependants *promise
	done       chan struct{} // made on demand
	own        *ownContext   // made on demand
}

// follow starts p once parent has settled.
func (p *promise) follow(parent *promise) {
	p.ctx, p.parent = parent.ctx, parent
	parent.mu.Lock()
	ready := parent.settled.Load()
	if !ready {
		p.sibling, parent.dependants = parent.dependants, p
	}
	parent.mu.Unlock()
	if ready {
		go p.drive()
	}
}

// settle gives p its outcome, unless it has one, and returns its dependants.
func settle[T any](p *promise, into *T, value T, err error) (dependants, parent *promise) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.settled.Load() {
		return nil, nil
	}
	if p.err = err; err == nil {
		*into = value
	}
	if p.own != nil && p.ctx.Err() == nil { // an ended context passes on its own error
		p.own.cancel(err)
	}
	p.settled.Store(true)
	if p.done != nil {
		close(p.done)
	}
	dependants, parent = p.dependants, p.parent
	p.dependants, p.parent = nil, nil
	return dependants, parent
}

// abandon fails p from outside its function. It returns the parent, if p was pending.
func (p *promise) abandon(err error) (parent *promise) {
	dependants, parent := settle(p, nil, struct{}{}, err)
	if last := startAllButOne(dependants); last != nil {
		go last.drive()
	}
	return parent
}

// startAllButOne gives dependants their own goroutines, so that they may wait for each other.
func startAllButOne(list *promise) *promise {
	for list != nil && list.sibling != nil {
		p := list
		list, p.sibling = p.sibling, nil
		go p.drive()
	}
	return list
}

// drive runs p and then what follows from it, in a loop: a chain of any length
// takes one goroutine and no more stack.
func (p *promise) drive() {
	var current *atomic.Pointer[promise]
	if ctx := p.ctx; ctx.Done() != nil {
		watched := new(atomic.Pointer[promise])
		current = watched
		defer context.AfterFunc(ctx, func() {
			if running := watched.Load(); running != nil && running.duty == ordinary {
				running.abandon(context.Cause(ctx))
			}
		})()
	}
	defer func() {
		if cause := recover(); cause != nil {
			p.abandon(&PanicError{cause, debug.Stack()})
		} else if p != nil {
			p.abandon(errGoexit)
		}
	}()
	for p != nil {
		if current != nil {
			current.Store(p)
			if p.duty == ordinary && p.ctx.Err() != nil {
				p.abandon(context.Cause(p.ctx))
			}
		}
		if p.duty != certain && p.settled.Load() {
			p = nil
		} else {
			p = startAllButOne(p.work.perform())
		}
	}
}

func (p *promise) cancel() {
	for p != nil {
		if p = p.abandon(context.Canceled); p != nil && p.isNeeded() {
			return
		}
	}
}

// isNeeded reports whether a pending promise follows p. It forgets cancelled ones
// on the way, or a long-lived p that loses many races would collect them.
func (p *promise) isNeeded() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	for link := &p.dependants; *link != nil; {
		switch d := *link; {
		case !d.settled.Load():
			return true
		case d.duty == certain:
			link = &d.sibling
		default:
			*link = d.sibling
		}
	}
	return false
}

var alreadyDone = func() chan struct{} {
	done := make(chan struct{})
	close(done)
	return done
}()

func (p *promise) doneChannel() <-chan struct{} {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.settled.Load() {
		return alreadyDone
	}
	if p.done == nil {
		p.done = make(chan struct{})
	}
	return p.done
}

type ownContext struct {
	context.Context
	cancel context.CancelCauseFunc
}

// scope is the context of a future's function, which ends when the future
// settles. The real one is made only if the function uses it.
type scope promise

func (s *scope) real() context.Context {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.own == nil {
		s.own = new(ownContext)
		if s.own.Context, s.own.cancel = context.WithCancelCause(s.ctx); s.settled.Load() {
			s.own.cancel(s.err)
		}
	}
	return s.own.Context
}

func (s *scope) Deadline() (time.Time, bool) { return s.ctx.Deadline() }
func (s *scope) Done() <-chan struct{}       { return s.real().Done() }
func (s *scope) Err() error                  { return s.real().Err() }
func (s *scope) Value(key any) any           { return s.real().Value(key) }
