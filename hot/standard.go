package hot

import (
	"context"
	"time"
)

// Canceler is a cancel signal that is polled: a [Flag] or a [ContextFlag].
type Canceler interface {
	Done() bool
	Cancel()
}

// Periodic is a ticker that is polled: a [Ticker], [BatchTicker], [ClockTicker],
// [TSCTicker] or [StdTicker].
type Periodic interface {
	Tick() bool
	Reset()
	Stop()
}

// Queue is a bounded queue that is polled: a [Ring], a [MultiRing] or a [Chan].
type Queue[T any] interface {
	Push(T) bool
	Pop() (T, bool)
	Len() int
	Cap() int
}

// ContextFlag is the standard form of [Flag]: a select on a context.
type ContextFlag struct {
	ctx    context.Context
	cancel context.CancelFunc
}

// NewContextFlag returns a flag that is done after Cancel or when parent ends.
// Call Cancel in the end, as with context.WithCancel.
func NewContextFlag(parent context.Context) *ContextFlag {
	ctx, cancel := context.WithCancel(parent)
	return &ContextFlag{ctx, cancel}
}

// Done reports whether the context has ended.
func (f *ContextFlag) Done() bool {
	_, done := tryReceive(f.ctx.Done())
	return done
}

// Cancel ends the context.
func (f *ContextFlag) Cancel() { f.cancel() }

// StdTicker is the standard form of [Ticker]: a select on a time.Ticker.
type StdTicker struct {
	ticker   *time.Ticker
	interval time.Duration
}

// NewStdTicker returns a running ticker. It panics if interval is not positive.
func NewStdTicker(interval time.Duration) *StdTicker {
	mustBePositive("a ticker's interval", interval)
	return &StdTicker{time.NewTicker(interval), interval}
}

// Tick reports whether a tick has come due since it last returned true.
func (t *StdTicker) Tick() bool {
	_, due := tryReceive(t.ticker.C)
	return due
}

// Reset drops a pending tick and counts intervals from now, also after Stop.
func (t *StdTicker) Reset() { t.ticker.Reset(t.interval) }

// Stop makes Tick return false until the next Reset.
func (t *StdTicker) Stop() { t.ticker.Stop() }

// Chan is the standard form of [Ring]: a buffered channel, which any number of
// goroutines may use.
type Chan[T any] struct{ items chan T }

// NewChan returns a queue that holds size items. It panics if size is not positive.
func NewChan[T any](size int) *Chan[T] {
	mustBePositive("a channel's size", size)
	return &Chan[T]{make(chan T, size)}
}

// Push adds an item, and reports false if the channel is full.
func (c *Chan[T]) Push(item T) bool {
	select {
	case c.items <- item:
		return true
	default:
		return false
	}
}

// Pop removes the oldest item, and reports false if the channel is empty.
func (c *Chan[T]) Pop() (T, bool) { return tryReceive(c.items) }

// Len returns the number of items in the channel.
func (c *Chan[T]) Len() int { return len(c.items) }

// Cap returns the size that the channel was made with.
func (c *Chan[T]) Cap() int { return cap(c.items) }

func tryReceive[T any](c <-chan T) (value T, ready bool) {
	select {
	case value = <-c:
		return value, true
	default:
		return value, false
	}
}
