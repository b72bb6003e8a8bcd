package stream

import (
	"math/bits"
	"sync/atomic"
	"time"
)

// A meter counts the items that enter a stage on one lane, and picks some of
// them to be timed. The common path is a store, a decrement and a branch.
type meter struct {
	_       cacheLinePad
	left    int64  // items until the next sample
	current *int32 // the lane's
	id      int32  // the stage's

	stride     int64 // the items that the next sample stands for
	sampledAt  int64 // the count at which the next sample is due
	lastSample time.Duration
	stage      *stage
	lane       *lane
	published  atomic.Int64
	_          cacheLinePad
}

const (
	// sampleEvery is the pace at which a busy stage is timed and its count published.
	sampleEvery = 200 * time.Microsecond
	maxStride   = 4095
)

func (m *meter) attach(s *stage, l *lane) {
	m.stage, m.lane, m.current, m.id = s, l, &l.current, s.id
	m.left, m.stride, m.sampledAt = 1, 1, 1
	l.meters = append(l.meters, m)
}

//go:noinline
func (s *stage) newMeter(l *lane) *meter {
	m := new(meter)
	m.attach(s, l)
	return m
}

// enter counts an item and reports whether it is a sample. If so the caller
// must call start, or sample if it has nothing to time.
func (m *meter) enter() bool {
	*m.current = m.id
	m.left--
	return m.left == 0
}

// count is enter for a stage with nothing to time.
func (m *meter) count() {
	m.left--
	if m.left == 0 {
		m.sample()
	}
}

func (m *meter) total() int64 { return m.sampledAt - m.left }
func (m *meter) publish()     { m.published.Store(m.total()) }

// sample publishes the count and sets when the next sample is due. Strides are
// odd, so that they do not fall in step with a pattern in the items.
func (m *meter) sample() {
	m.publish()
	now := m.stage.run.clock()
	if gap := now - m.lastSample; gap < sampleEvery {
		m.stride = min(2*m.stride+1, maxStride)
	} else {
		m.stride = m.stride*int64(sampleEvery)/int64(gap) | 1
	}
	m.lastSample = now
	m.left = m.stride
	m.sampledAt += m.stride
	if m.stage.run.halted() { // the coordinator says so too, but may be waiting for a core
		m.lane.attention.Or(attendHalt)
	}
}

// A timing is a sample that is being timed.
type timing struct {
	began  time.Duration
	weight int64
}

func (m *meter) start() timing {
	weight := m.stride
	m.sample()
	return timing{m.stage.run.clock(), weight}
}

//go:noinline
func (m *meter) stop(t timing) { m.stage.latency.add(m.stage.run.clock()-t.began, t.weight) }

// timed returns f as it is called for a sample.
//
//go:noinline
func timed[A, B any](m *meter, f func(A) B) func(A) B {
	return func(item A) B {
		sample := m.start()
		result := f(item)
		m.stop(sample)
		return result
	}
}

// counters are the statistics that any goroutine may add to.
type counters struct {
	errors, rejected, dropped atomic.Int64
	failed                    atomic.Bool
	latency                   histogram
}

// A histogram has eight buckets for each power of two, so a quantile is within
// about 6% of the truth.
type histogram [(maxOctave - 1) * 8]atomic.Int64

const maxOctave = 43 // 2^44 ns is nearly five hours

func (h *histogram) add(d time.Duration, weight int64) {
	ns := uint64(min(max(d, 0), 1<<(maxOctave+1)-1))
	shift := max(bits.Len64(ns)-4, 0)
	h[shift*8+int(ns>>shift)].Add(weight)
}

// quantiles returns the durations below which the given shares of the samples lie.
func (h *histogram) quantiles(shares [3]float64) (found [3]time.Duration) {
	var total, seen int64
	for i := range h {
		total += h[i].Load()
	}
	next := 0
	for i := range h {
		seen += h[i].Load()
		for ; next < len(shares) && total > 0 && float64(seen) >= shares[next]*float64(total); next++ {
			shift := max(i/8-1, 0)
			found[next] = time.Duration(i-shift*8)<<shift + 1<<shift/2
		}
	}
	return found
}
