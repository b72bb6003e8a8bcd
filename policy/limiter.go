package policy

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"
)

// A LimiterOption configures a [Limiter].
type LimiterOption func(*Limiter)

// Burst lets n calls through at once after a quiet spell. The default is 1, which
// spaces all calls evenly. It panics if n is not positive.
func Burst(n int) LimiterOption {
	if n <= 0 {
		panic(fmt.Sprintf("policy: a burst must be positive, not %d", n))
	}
	return func(l *Limiter) { l.slack = scale(l.interval, int64(n)) - l.interval }
}

// Limiter holds calls to a rate. It is safe for concurrent use, takes no lock
// and runs no goroutine.
type Limiter struct {
	// This is the generic cell rate algorithm. All of its state is the time at
	// which the next call is due if calls are evenly spaced.
	due      atomic.Int64 // since epoch
	epoch    time.Time
	interval time.Duration
	slack    time.Duration // how far ahead of its due time a call may go
}

// NewLimiter returns a limiter that allows n calls per period. It panics unless
// both are positive.
func NewLimiter(n int, period time.Duration, opts ...LimiterOption) *Limiter {
	if n <= 0 || period <= 0 {
		panic(fmt.Sprintf("policy: a rate must be positive, not %d per %v", n, period))
	}
	// The interval is rounded up, so that the rate is never exceeded.
	l := &Limiter{epoch: time.Now(), interval: (period-1)/time.Duration(n) + 1}
	for _, opt := range opts {
		opt(l)
	}
	return l
}

// Allow reports whether a call may go now, and counts it if so.
func (l *Limiter) Allow() bool {
	_, _, ok := l.take(0)
	return ok
}

// Reserve takes the next free turn and returns the time until it comes, which is
// zero if the call may go now. It is for callers that set their own timer.
func (l *Limiter) Reserve() time.Duration {
	delay, _, _ := l.take(forever)
	return delay
}

// Wait blocks until a call may go. If ctx ends first it returns the context's
// error, and gives its turn back unless a later one has been taken.
func (l *Limiter) Wait(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	delay, next, _ := l.take(forever)
	if delay == 0 {
		return nil
	}
	timer := time.NewTimer(delay)
	defer timer.Stop()
	select {
	case <-timer.C:
		return nil
	case <-ctx.Done():
		l.due.CompareAndSwap(int64(next), int64(next-l.interval))
		return ctx.Err()
	}
}

// take claims a turn if one comes within patience. It returns the wait for that
// turn and the due time that it left behind.
func (l *Limiter) take(patience time.Duration) (delay, next time.Duration, ok bool) {
	for {
		old := l.due.Load()
		now := time.Since(l.epoch) // after the load, or a rival's turn could seem to lie ahead
		due := max(time.Duration(old), now)
		if delay = max(due-now-l.slack, 0); delay > patience {
			return 0, 0, false
		}
		next = due + min(l.interval, forever-due)
		if l.due.CompareAndSwap(old, int64(next)) {
			return delay, next, true
		}
	}
}
