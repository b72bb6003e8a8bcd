package stream

import (
	"sync/atomic"
	"time"
)

// flow is what a poll of an inlet finds.
type flow uint8

const (
	flowing flow = iota // items, or progress that calls for another look
	dry
	atBarrier // reported until passBarrier is called
	ended
)

// with is the state of two inputs together, which the order of the constants decides.
func (f flow) with(other flow) flow { return min(f, other) }

// An inlet is the receiving end of a boundary: a queue, or several, that one lane reads.
type inlet interface {
	// poll never blocks. It fills buf only if it reports flowing.
	poll(buf slots) (int, flow)
	// await parks the lane until poll may have something.
	await()
	passBarrier()
}

const (
	// pipeSize is the room in a boundary whose size the user does not choose.
	pipeSize = 1024
	noMark   = -1
)

// pump makes the lane of s pass what comes from in to push, a func(T) bool, by way of buf.
//
//go:noinline
func (s *stage) pump(in inlet, buf slots, push any) {
	l := s.lane
	s.pumped = true
	loop := func() {
		for !s.failing && l.attend() {
			if s.onAlarm != nil && !s.alarm.IsZero() && !time.Now().Before(s.alarm) {
				s.alarm, l.current = time.Time{}, s.id
				if !s.onAlarm() {
					return
				}
			}
			n, state := in.poll(buf)
			switch state {
			case flowing:
				if !buf.deliver(l, n, push) {
					return
				}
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
	l.main = func() {
		loop()
		if s.failing {
			s.end()
		}
	}
}

// A pipe carries items from one lane to another, and parks a side that has to
// wait. A barrier takes no slot in it, only a position, so marking one never
// waits. It holds at most one barrier.
type pipe struct {
	ring               ring
	edge               *edge // nil in the pipe of a generator
	meter              *meter
	producer, consumer *lane
	stopped            *atomic.Bool
	hasRoom, hasInput  func() bool

	barrierAt atomic.Int64 // the number of items before the barrier, or noMark
	closed    atomic.Bool
	_         cacheLinePad
}

func newPipe(itemType slots, size int, m *meter, consumer *lane, stopped *atomic.Bool) *pipe {
	p := &pipe{meter: m, producer: m.lane, consumer: consumer, stopped: stopped}
	p.ring.init(itemType, size)
	p.barrierAt.Store(noMark)
	p.hasRoom = p.ring.hasRoom
	p.hasInput = func() bool { return p.ring.len() > 0 || p.barrierAt.Load() != noMark || p.closed.Load() }
	return p
}

// pipeInput puts a pipe on an input of s, and counts it in the stage's backlog.
//
//go:noinline
func pipeInput[T any](s *stage, input, size int) *pipe {
	e := s.inputs[input]
	p := s.pipeOn(e, slotType[T](), size)
	e.push = pipePusher[T](p)
	return p
}

func (s *stage) pipeOn(e *edge, itemType slots, size int) *pipe {
	p := newPipe(itemType, size, &e.meter, s.lane, &e.stopped)
	e.gate, p.edge = p, e
	others := s.backlog
	s.backlog = func() (items, capacity int) {
		if others != nil {
			items, capacity = others()
		}
		return items + p.ring.len(), capacity + size
	}
	return p
}

//go:noinline
func pipePusher[T any](p *pipe) func(T) bool {
	items, m, consumer := itemsIn[T](p.ring.slots), p.meter, p.consumer
	return func(item T) bool {
		if p.ring.full() && !p.awaitRoom() {
			return false
		}
		items[p.ring.nextSlot()] = item
		p.ring.publish()
		m.count()
		consumer.unpark(forInput)
		return true
	}
}

// awaitRoom parks the producer while the pipe is full, and reports whether to go on.
func (p *pipe) awaitRoom() bool {
	for p.ring.full() {
		if p.stopped.Load() || p.producer.halted() {
			return false
		}
		p.producer.park(forRoom, p.hasRoom)
	}
	return true
}

func (p *pipe) markBarrier() {
	p.barrierAt.Store(p.meter.total())
	p.consumer.unpark(forInput)
}

func (p *pipe) markEnd() {
	p.closed.Store(true)
	p.consumer.unpark(forInput)
}

// peek returns how many items come before the next barrier, or why none do.
func (p *pipe) peek() (int, flow) {
	// The producer writes items, barrier and end in turn. Reading the barrier
	// last means that it is seen if anything after it was.
	taken := p.ring.head.Load()
	closed := p.closed.Load()
	n := int(p.ring.tail.Load() - taken)
	switch at := p.barrierAt.Load(); {
	case at == taken:
		return 0, atBarrier
	case at != noMark:
		return int(at - taken), flowing
	case n > 0:
		return n, flowing
	case closed:
		return 0, ended
	}
	return 0, dry
}

func (p *pipe) state() flow {
	_, state := p.peek()
	return state
}

func (p *pipe) poll(buf slots) (int, flow) { return p.pollUpTo(buf, buf.len()) }

func (p *pipe) pollUpTo(buf slots, most int) (int, flow) {
	n, state := p.peek()
	if state != flowing {
		return 0, state
	}
	n = min(n, most)
	p.ring.take(buf, n)
	p.producer.unpark(forRoom)
	return n, flowing
}

func (p *pipe) await()       { p.consumer.park(forInput, p.hasInput) }
func (p *pipe) passBarrier() { p.barrierAt.Store(noMark) }

// acceptWithTimer is accept for a stage that sets alarms. It runs behind a
// boundary, so that they ring while the source is blocked.
//
//go:noinline
func acceptWithTimer[T any](s *stage, handle func(m *meter) func(T) bool) {
	s.pump(pipeInput[T](s, 0, pipeSize), newSlots[T](pipeSize), handle(s.newMeter(s.lane)))
}

const timerBoundary = "timer"
