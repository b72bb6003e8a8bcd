package stream

import (
	"sync/atomic"
	"time"

	"github.com/millrace/millrace/hot"
)

// flow is what an inlet has for its lane.
type flow uint8

const (
	flowing flow = iota // items, or progress that calls for another look
	dry
	atBarrier // reported until passBarrier is called
	ended
)

// with is the state of two inputs together, which the order of the constants decides.
func (f flow) with(other flow) flow { return min(f, other) }

// An inlet is the far side of a boundary, read by one lane.
type inlet[T any] interface {
	// poll never blocks. It fills buf only if it reports flowing.
	poll(buf []T) (int, flow)
	// await parks the lane until poll may have something.
	await()
	passBarrier()
}

const (
	// pipeSize is the room in a boundary whose size the user does not choose.
	pipeSize = 1024
	noMark   = -1
)

// pump makes the lane of s pass what comes from in to push, up to size items at a time.
func pump[T any](s *stage, in inlet[T], size int, push func(T) bool) {
	l := s.lane
	l.main = func() {
		buf := make([]T, size)
		for l.attend() {
			if s.onAlarm != nil && !s.alarm.IsZero() && !time.Now().Before(s.alarm) {
				s.alarm, l.current = time.Time{}, s.id
				if !s.onAlarm() {
					return
				}
			}
			switch n, state := in.poll(buf); state {
			case flowing:
				for _, item := range buf[:n] {
					if !l.attend() || !push(item) {
						return
					}
				}
				clear(buf[:n])
			case dry:
				in.await()
			case atBarrier:
				in.passBarrier()
				if !l.passBarrier() {
					return
				}
			case ended:
				s.end()
				return
			}
		}
	}
}

// A pipe is a ring between two lanes. A barrier takes no slot in it, only a
// position, so marking one never waits.
type pipe[T any] struct {
	ring               *hot.Ring[T]
	meter              *meter
	producer, consumer *lane
	stopped            *atomic.Bool
	hasRoom, hasInput  func() bool

	barrierAt atomic.Int64 // the number of items before the barrier, or noMark
	closed    atomic.Bool
	_         cacheLinePad
	popped    int64
	_         cacheLinePad
}

func newPipe[T any](size int, m *meter, consumer *lane, stopped *atomic.Bool) *pipe[T] {
	p := &pipe[T]{ring: hot.NewRing[T](size), meter: m, producer: m.lane, consumer: consumer, stopped: stopped}
	p.barrierAt.Store(noMark)
	p.hasRoom = func() bool { return p.ring.Len() < size }
	p.hasInput = func() bool { return p.ring.Len() > 0 || p.barrierAt.Load() != noMark || p.closed.Load() }
	return p
}

// pipeInput puts a pipe on an input of s, and counts it in the stage's backlog.
func pipeInput[T any](s *stage, input, size int) *pipe[T] {
	e := s.inputs[input]
	p := newPipe[T](size, &e.meter, s.lane, &e.stopped)
	e.push, e.gate = p.pusher(), p
	others := s.backlog
	s.backlog = func() (items, capacity int) {
		if others != nil {
			items, capacity = others()
		}
		return items + p.ring.Len(), capacity + size
	}
	return p
}

func (p *pipe[T]) pusher() func(T) bool {
	ring, m, consumer := p.ring, p.meter, p.consumer
	return func(item T) bool {
		for !ring.Push(item) {
			if p.stopped.Load() || p.producer.halted() {
				return false
			}
			p.producer.park(forRoom, p.hasRoom)
		}
		m.count()
		consumer.unpark(forInput)
		return true
	}
}

func (p *pipe[T]) markBarrier() {
	p.barrierAt.Store(p.meter.total())
	p.consumer.unpark(forInput)
}

func (p *pipe[T]) markEnd() {
	p.closed.Store(true)
	p.consumer.unpark(forInput)
}

// peek returns how many items come before the next barrier, or why none do.
func (p *pipe[T]) peek() (int, flow) {
	// The producer writes items, barrier and end in turn. Reading the barrier
	// last means that it is seen if anything after it was.
	closed, n := p.closed.Load(), p.ring.Len()
	switch at := p.barrierAt.Load(); {
	case at == p.popped:
		return 0, atBarrier
	case at != noMark:
		return int(at - p.popped), flowing
	case n > 0:
		return n, flowing
	case closed:
		return 0, ended
	}
	return 0, dry
}

func (p *pipe[T]) state() flow {
	_, state := p.peek()
	return state
}

func (p *pipe[T]) poll(buf []T) (int, flow) {
	n, state := p.peek()
	if state != flowing {
		return 0, state
	}
	n = p.ring.PopBatch(buf[:min(n, len(buf))])
	p.popped += int64(n)
	p.producer.unpark(forRoom)
	return n, flowing
}

func (p *pipe[T]) await()       { p.consumer.park(forInput, p.hasInput) }
func (p *pipe[T]) passBarrier() { p.barrierAt.Store(noMark) }

// acceptWithTimer is accept for a stage that sets alarms. It runs behind a
// boundary, so that they ring while the source is blocked.
func acceptWithTimer[T any](s *stage, handle func(m *meter) func(T) bool) {
	m := new(meter)
	m.attach(s, s.lane)
	pump(s, pipeInput[T](s, 0, pipeSize), pipeSize, handle(m))
}

const timerBoundary = "timer"
