package hot

import (
	"sync"
	"time"
)

// TSCTicker is a [ClockTicker], with the same accuracy, whose checks read the
// CPU's time-stamp counter. The counter only says when the monotonic clock is
// worth a look, so an error in its calibration causes no drift.
//
// It uses the counter on amd64 when the CPU says that its rate never changes.
// Elsewhere every check reads the monotonic clock. It is for one goroutine.
type TSCTicker struct {
	since, cycles uint64  // no tick is due until the counter is cycles past since
	rate          float64 // cycles in a nanosecond, erring low; 0 without a counter
	schedule      schedule
}

// NewTSCTicker returns a running ticker. The first call in a process spends about
// a millisecond on calibration. It panics if interval is not positive.
func NewTSCTicker(interval time.Duration) *TSCTicker {
	return &TSCTicker{rate: counterRate(), schedule: newSchedule(interval)}
}

// UsesCounter reports whether checks read the counter rather than the clock.
func (t *TSCTicker) UsesCounter() bool { return t.rate > 0 }

// Tick reports whether a tick has come due since it last returned true.
func (t *TSCTicker) Tick() bool {
	var now uint64
	if t.rate > 0 {
		// A counter that has jumped back wraps around, and the clock decides.
		if now = readCounter(); now-t.since < t.cycles {
			return false
		}
	}
	due, left := t.schedule.poll()
	t.since, t.cycles = now, uint64(float64(min(max(left, 0), time.Second))*t.rate)
	return due
}

// Reset drops a pending tick and counts intervals from now, also after Stop.
func (t *TSCTicker) Reset() {
	t.cycles = 0
	t.schedule.restart()
}

// Stop makes Tick return false until the next Reset.
func (t *TSCTicker) Stop() { t.schedule.stopped = true }

var counterRate = sync.OnceValue(func() (rate float64) {
	if !counterIsInvariant() {
		return 0
	}
	for range 3 {
		rate = max(rate, sampleCounterRate())
	}
	return rate * 0.98 // the system may slew its clock
})

// sampleCounterRate reads the counter between two readings of the clock, so that
// an interruption can only lower the result.
func sampleCounterRate() float64 {
	const span, patience = 300 * time.Microsecond, 1 << 27 // cycles, should the clock stand still
	first := readCounter()
	var start time.Duration
	for before := time.Since(epoch); ; { // a coarse clock must be caught as it moves
		if start = time.Since(epoch); start != before {
			break
		}
		if readCounter()-first > patience {
			return 0
		}
	}
	for first = readCounter(); ; {
		cycles := readCounter() - first
		if cycles > patience {
			return 0
		}
		if elapsed := time.Since(epoch) - start; elapsed >= span {
			return float64(cycles) / float64(elapsed)
		}
	}
}
