package hot

import (
	"fmt"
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
	return NewTSCTickerAt(interval, counterRate())
}

// NewTSCTickerAt is [NewTSCTicker] with no calibration, for a counter that makes
// rate cycles in a nanosecond, as [CalibrateTSC] tells. A rate that is too low costs
// more readings of the clock, and one that is too high makes ticks late. At 0 every
// check reads the clock. It panics if rate is not between 0 and 100.
func NewTSCTickerAt(interval time.Duration, rate float64) *TSCTicker {
	if plausible := 0 <= rate && rate <= highestRate; !plausible {
		panic(fmt.Sprintf("hot: a counter's rate is 0 to %d cycles in a nanosecond (2.8 for 2.8 GHz), not %v", highestRate, rate))
	}
	if !hasCounter() {
		rate = 0
	}
	const margin = 0.98 // the system may slew its clock
	return &TSCTicker{rate: rate * margin, schedule: newSchedule(interval)}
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

// highestRate, in cycles in a nanosecond, is beyond any CPU and far below a rate in MHz or Hz.
const highestRate = 100

var (
	hasCounter  = sync.OnceValue(counterIsInvariant) // asking the CPU is slow in a virtual machine
	counterRate = sync.OnceValue(func() float64 { return CalibrateTSC(time.Millisecond) })
)

// CalibrateTSC spins for about d, and returns how many cycles the time-stamp counter
// makes in a nanosecond, erring low. It returns 0 where a [TSCTicker] would not use
// the counter. It panics if d is not positive.
func CalibrateTSC(d time.Duration) (rate float64) {
	mustBePositive("a calibration's length", d)
	if !hasCounter() {
		return 0
	}
	const samples = 3
	for range samples {
		rate = max(rate, sampleCounterRate(max(d/samples, time.Microsecond)))
	}
	if rate > highestRate { // the counter has jumped
		return 0
	}
	return rate
}

// sampleCounterRate reads the counter between two readings of the clock, so that
// an interruption can only lower the result.
func sampleCounterRate(span time.Duration) float64 {
	const patience = 1 << 27 // cycles, should the clock stand still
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
		elapsed := time.Since(epoch) - start
		if cycles > patience+highestRate*uint64(elapsed) {
			return 0
		}
		if elapsed >= span {
			return float64(cycles) / float64(elapsed)
		}
	}
}
