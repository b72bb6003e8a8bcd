package hot

import (
	"sync"
	"sync/atomic"
	"time"
)

// Clock tells the time for one atomic load, to any number of goroutines. They
// share one reading until the runtime's timers, as for a [Ticker], say that it is
// old; the next caller then takes a new one. No goroutine waits, and a clock that
// nobody reads costs nothing, so there is nothing to stop.
type Clock struct {
	reading atomic.Pointer[time.Time] // nil once it is old

	mu         sync.Mutex
	resolution time.Duration
	timer      *time.Timer
}

// NewClock returns a clock that keeps each reading, its only allocation, for
// resolution. It panics if resolution is not positive.
func NewClock(resolution time.Duration) *Clock {
	mustBePositive("a clock's resolution", resolution)
	c := &Clock{resolution: resolution}
	c.timer = time.AfterFunc(resolution, func() { c.reading.Store(nil) })
	c.timer.Stop()
	return c
}

// Now returns a recent result of time.Now. It is never ahead and never goes back.
// It is behind by at most the resolution and the delay of a [Ticker]'s tick.
func (c *Clock) Now() time.Time {
	now := c.reading.Load()
	if now == nil {
		now = c.read()
	}
	return *now
}

func (c *Clock) read() *time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := c.reading.Load()
	if now == nil {
		now = new(time.Now())
		c.reading.Store(now)
		c.timer.Reset(c.resolution)
	}
	return now
}
