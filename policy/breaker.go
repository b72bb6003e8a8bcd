package policy

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"
)

// ErrOpen is the error, for errors.Is, of a call that a [Breaker] refused. The
// refusal is marked by [After] with the time until the next trial call.
var ErrOpen = errors.New("the circuit breaker is open after repeated failures")

// BreakerState is what a [Breaker] is doing with calls.
type BreakerState uint8

// The states of a Breaker.
const (
	Closed   BreakerState = iota // calls go through
	Open                         // calls are refused
	HalfOpen                     // one trial call decides
)

// String returns "closed", "open" or "half-open".
func (s BreakerState) String() string {
	switch s {
	case Closed:
		return "closed"
	case Open:
		return "open"
	case HalfOpen:
		return "half-open"
	}
	return fmt.Sprintf("BreakerState(%d)", uint8(s))
}

// phase is a BreakerState in the low bits under a count of changes, so that the
// outcome of a slow call cannot be taken for news about a later phase.
type phase uint64

func (p phase) state() BreakerState { return BreakerState(p & 3) }

// A BreakerOption configures a [Breaker].
type BreakerOption func(*Breaker)

// FailsOn chooses the errors that count against the service; the others count as
// answers. By default all count but those marked [Permanent], which blame the
// request.
func FailsOn(isFailure func(error) bool) BreakerOption {
	return func(b *Breaker) { b.isFailure = isFailure }
}

// Breaker stops calls to a service that keeps failing. It opens after a number
// of failures in a row, and refuses calls for a cool-down. Then it lets one trial
// call through, whose success closes it and whose failure opens it again. A
// trial that is not reported within a cool-down makes way for another.
//
// It is safe for concurrent use. While calls succeed, Allow and Done are one
// atomic load each.
type Breaker struct {
	phase    atomic.Uint64 // written under mu
	failures atomic.Int64  // written under mu

	threshold int64
	cooldown  time.Duration
	isFailure func(error) bool

	mu        sync.Mutex
	nextTrial time.Time
}

// NewBreaker returns a closed breaker that opens for cooldown after that many
// failures in a row. It panics unless both are positive.
func NewBreaker(failures int, cooldown time.Duration, opts ...BreakerOption) *Breaker {
	if failures <= 0 || cooldown <= 0 {
		panic(fmt.Sprintf("policy: a breaker's failures and cool-down must be positive, not %d and %v", failures, cooldown))
	}
	b := &Breaker{
		threshold: int64(failures),
		cooldown:  cooldown,
		isFailure: func(err error) bool { return !IsPermanent(err) },
	}
	for _, opt := range opts {
		opt(b)
	}
	return b
}

// Do calls f and records its outcome, or returns [ErrOpen] without calling it.
func (b *Breaker) Do(f func() error) error {
	permit, err := b.Allow()
	if err != nil {
		return err
	}
	err = f()
	permit.Done(err)
	return err
}

// Allow returns a permit for one call, or [ErrOpen].
func (b *Breaker) Allow() (Permit, error) {
	if p := phase(b.phase.Load()); p.state() == Closed {
		return Permit{b, p}, nil
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	p := phase(b.phase.Load())
	if p.state() == Closed {
		return Permit{b, p}, nil
	}
	if wait := time.Until(b.nextTrial); wait > 0 {
		return Permit{}, After(ErrOpen, wait)
	}
	if p.state() == Open {
		p = b.enter(HalfOpen)
	}
	b.nextTrial = time.Now().Add(b.cooldown)
	return Permit{b, p}, nil
}

// State returns the breaker's state, which is HalfOpen from the end of the
// cool-down until a trial has been reported.
func (b *Breaker) State() BreakerState {
	b.mu.Lock()
	defer b.mu.Unlock()
	state := phase(b.phase.Load()).state()
	if state == Open && time.Until(b.nextTrial) <= 0 {
		return HalfOpen
	}
	return state
}

func (b *Breaker) enter(state BreakerState) phase {
	next := (phase(b.phase.Load()) | 3) + 1 + phase(state)
	b.failures.Store(0)
	b.phase.Store(uint64(next))
	return next
}

// Permit is a [Breaker]'s leave to make one call.
type Permit struct {
	breaker *Breaker
	phase   phase
}

// Done reports the call's outcome, once. context.Canceled says nothing about the
// service and counts neither way. On the zero Permit, Done does nothing.
func (p Permit) Done(err error) {
	b := p.breaker
	if b == nil || err == nil && p.phase.state() == Closed && b.failures.Load() == 0 {
		return
	}
	cancelled := errors.Is(err, context.Canceled)
	failed := err != nil && !cancelled && b.isFailure(err)
	trial := p.phase.state() == HalfOpen

	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case phase(b.phase.Load()) != p.phase: // stale
	case cancelled:
		if trial {
			b.nextTrial = time.Now()
		}
	case failed:
		if trial || b.failures.Add(1) >= b.threshold {
			b.enter(Open)
			b.nextTrial = time.Now().Add(b.cooldown)
		}
	case trial:
		b.enter(Closed)
	default:
		b.failures.Store(0)
	}
}
