package hot

import (
	"sync"
	"sync/atomic"
	"time"
)

// schedule is the grid of times that every ticker keeps to: whole intervals from
// its start, on the monotonic clock. A late tick does not move the later ones.
type schedule struct {
	start    time.Time
	interval time.Duration
	next     time.Duration // from start
	stopped  bool
}

func newSchedule(interval time.Duration) schedule {
	mustBePositive("a ticker's interval", interval)
	return schedule{start: time.Now(), interval: interval, next: interval}
}

func (s *schedule) restart() { *s = newSchedule(s.interval) }

// poll reads the clock, takes the tick if one is due, and returns the time left
// until the next. Ticks that were missed count as one.
func (s *schedule) poll() (due bool, left time.Duration) {
	now := time.Since(s.start)
	if due = now >= s.next && !s.stopped; due {
		s.next = now - now%s.interval + s.interval
	}
	return due, s.next - now
}

// Ticker tells a loop that an interval has passed, for one atomic load a check.
// The runtime's timers, a clock that the whole program shares, raise its flag in
// the background; no goroutine waits, and a ticker that nobody polls costs nothing.
//
// A tick is never early. It is as late as a timer: up to about a millisecond
// while a processor is idle, and a few time slices of 10 ms while all are busy.
//
// It is safe for concurrent use, and each tick goes to one caller.
type Ticker struct {
	raised atomic.Bool

	mu       sync.Mutex
	schedule schedule
	timer    *time.Timer
}

// NewTicker returns a running ticker. It panics if interval is not positive.
func NewTicker(interval time.Duration) *Ticker {
	t := &Ticker{schedule: newSchedule(interval)}
	t.timer = time.AfterFunc(interval, func() { t.raised.Store(true) })
	return t
}

// Tick reports whether a tick has come due since it last returned true.
func (t *Ticker) Tick() bool { return t.raised.Load() && t.take() }

// take asks the clock, since a timer from before a Reset may have raised the flag.
func (t *Ticker) take() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.raised.Swap(false) || t.schedule.stopped {
		return false
	}
	due, left := t.schedule.poll()
	t.timer.Reset(left)
	return due
}

// Reset drops a pending tick and counts intervals from now, also after Stop.
func (t *Ticker) Reset() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.schedule.restart()
	t.timer.Reset(t.schedule.interval)
}

// Stop makes Tick return false until the next Reset.
func (t *Ticker) Stop() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.schedule.stopped = true
	t.timer.Stop()
}

// ClockTicker reads the monotonic clock on every check. A tick is never early,
// and is seen by the first check after it is due, however busy the program is.
// It is for one goroutine.
type ClockTicker struct{ schedule schedule }

// NewClockTicker returns a running ticker. It panics if interval is not positive.
func NewClockTicker(interval time.Duration) *ClockTicker {
	return &ClockTicker{newSchedule(interval)}
}

// Tick reports whether a tick has come due since it last returned true.
func (t *ClockTicker) Tick() bool {
	due, _ := t.schedule.poll()
	return due
}

// Reset drops a pending tick and counts intervals from now, also after Stop.
func (t *ClockTicker) Reset() { t.schedule.restart() }

// Stop makes Tick return false until the next Reset.
func (t *ClockTicker) Stop() { t.schedule.stopped = true }

// BatchTicker reads the monotonic clock once in a number of checks, and counts
// in between. A tick is never early, and late by fewer than that many checks, so
// it suits a loop that turns at a steady rate. It is for one goroutine.
type BatchTicker struct {
	countdown, every int
	clock            ClockTicker
}

// NewBatchTicker returns a running ticker that reads the clock once in every
// checks. It panics if either argument is not positive.
func NewBatchTicker(interval time.Duration, every int) *BatchTicker {
	mustBePositive("a ticker's number of checks", every)
	return &BatchTicker{countdown: every, every: every, clock: *NewClockTicker(interval)}
}

// Tick reports whether a tick has come due since it last returned true.
func (t *BatchTicker) Tick() bool {
	t.countdown--
	return t.countdown == 0 && t.take()
}

//go:noinline
func (t *BatchTicker) take() bool {
	t.countdown = t.every
	return t.clock.Tick()
}

// Reset drops a pending tick and counts intervals from now, also after Stop.
func (t *BatchTicker) Reset() {
	t.countdown = t.every
	t.clock.Reset()
}

// Stop makes Tick return false until the next Reset.
func (t *BatchTicker) Stop() { t.clock.Stop() }

// Spin returns once d has passed, and keeps its processor meanwhile. It is for
// waits of nanoseconds to microseconds, which time.Sleep overshoots many times
// over. It is never early, and late by about one reading of the monotonic clock
// unless the thread is preempted. In a synctest bubble it never returns.
func Spin(d time.Duration) {
	for start := time.Since(epoch); time.Since(epoch)-start < d; {
	}
}

// epoch lets Spin read one clock, where time.Now reads two.
var epoch = time.Now()
