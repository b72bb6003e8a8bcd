package stream

import (
	"runtime/debug"
	"sync/atomic"
	"time"
)

// A lane is one goroutine of a run, with the stages that are fused on it: they
// call each other directly, with no queue between them. The first is its head.
// A helper is a lane without stages that works for its head, such as a worker.
//
// Other goroutines reach a lane only by setting bits in attention, which it
// reads between items, and by waking it when it is parked.
type lane struct {
	run    *run
	head   *stage
	stages []*stage // empty for a helper
	meters []*meter
	main   func()
	timer  *time.Timer
	// batchBegan is when a reader's lane took up its present batch, by the run's clock.
	batchBegan time.Duration

	_ cacheLinePad
	// current is the stage whose callback ran last, to blame for a panic.
	current int32
	// prepared is set when a writer of this lane awaits its Commit.
	prepared bool

	_         cacheLinePad
	attention atomic.Uint32
	parked    atomic.Uint32 // what it waits for, or zero
	wake      chan struct{}
	_         cacheLinePad
}

type cacheLinePad [64]byte

const noStage = -1

// The bits of lane.attention.
const (
	attendHalt    = 1 << iota // return at once
	attendStop                // some of its stages may be stopped
	attendPublish             // someone reads the statistics
	attendBarrier             // a source should start a barrier
	attendHold                // a source may have to wait
	attendDrain               // a source should end
)

// What a parked lane waits for.
const (
	forSignal = iota + 1
	forInput
	forRoom
	forRetired // workers to be done with some items
	forWorker  // plus the worker's index
)

func (r *run) newLane(head *stage) *lane {
	l := &lane{run: r, head: head, current: head.id, wake: make(chan struct{}, 1)}
	r.lanes = append(r.lanes, l)
	return l
}

// newHelper returns a further lane for s, which is halted when s is stopped.
func (s *stage) newHelper() *lane {
	l := s.run.newLane(s)
	s.helpers = append(s.helpers, l)
	return l
}

// work is the whole life of a lane's goroutine.
func (l *lane) work() {
	defer l.run.laneEnded()
	defer l.publish()
	l.protect(func() {
		l.main()
		l.finishStopped()
	})
}

// protect turns a panic or Goexit in f into the run's failure.
func (l *lane) protect(f func()) {
	returned := false
	defer func() {
		if returned {
			return
		}
		if body := l.run.loopBody; body != nil && l.current == body.id && l == body.lane {
			l.run.fail(errStopped) // the panic belongs to the caller's own loop
			return
		}
		value := recover()
		if value == nil {
			value = errGoexit
		}
		err := &PanicError{Value: value, Stack: debug.Stack()}
		if l.current == noStage {
			l.run.fail(err)
		} else {
			l.run.stages[l.current].abort(err)
		}
	}()
	f()
	returned = true
}

// attend does what others have asked of the lane, and reports whether to go
// on. No item may be on its way through the lane.
func (l *lane) attend() bool { return l.attention.Load() == 0 || l.respond(true) }

// respond is the slow part of attend. A reader in the middle of a batch has no
// position, so it cannot start a barrier, nor wait as if it could.
func (l *lane) respond(atPosition bool) bool {
	for {
		asked := l.attention.And(^uint32(attendStop | attendPublish))
		if asked&attendHalt != 0 {
			return false
		}
		if asked&attendStop != 0 {
			l.finishStopped()
		}
		if l.head.stopped.Load() {
			return false
		}
		if asked&attendPublish != 0 {
			l.publish()
		}
		switch {
		case asked&attendBarrier != 0 && atPosition:
			l.attention.And(^uint32(attendBarrier))
			if !l.passBarrier() {
				return false
			}
		case asked&attendHold != 0 && l.mustWait(atPosition):
			l.park(forSignal, func() bool { return false })
		default:
			return true
		}
	}
}

// pauseGrace is how long a paused reader's batch may take to reach its position.
// Only there can a barrier pass, and sinks commit what they have.
const pauseGrace = 100 * time.Millisecond

func (l *lane) mustWait(atPosition bool) bool {
	l.attention.And(^uint32(attendHold))
	paused, held := l.run.paused.Load() && !l.draining(), l.head.holds.Load() > 0
	if paused || held {
		l.attention.Or(attendHold)
	}
	if atPosition {
		return paused || held
	}
	return paused && !l.run.draining.Load() && l.run.clock()-l.batchBegan > pauseGrace
}

func (l *lane) halted() bool   { return l.attention.Load()&attendHalt != 0 }
func (l *lane) draining() bool { return l.attention.Load()&attendDrain != 0 }

// finishStopped finishes the lane's stages that no one needs any more.
func (l *lane) finishStopped() {
	var stopped []*stage
	l.run.mu.Lock() // a stop that is half done would leave a path to a finished stage
	for _, s := range l.stages {
		if s.stopped.Load() {
			stopped = append(stopped, s)
		}
	}
	l.run.mu.Unlock()
	for _, s := range stopped {
		s.finish()
	}
}

func (l *lane) publish() {
	for _, m := range l.meters {
		m.publish()
	}
}

// park sleeps until ready may have become true, a signal comes, or, while it
// waits for input, the head's alarm is due. Whoever makes ready true must then
// call unpark with the same reason.
func (l *lane) park(reason uint32, ready func() bool) {
	l.publish()
	l.parked.Store(reason)
	switch {
	case ready():
	case reason != forInput || l.head.onAlarm == nil || l.head.alarm.IsZero():
		<-l.wake
	default:
		l.sleepUntil(l.head.alarm)
	}
	l.parked.Store(0)
}

func (l *lane) sleepUntil(deadline time.Time) {
	if l.timer == nil {
		l.timer = time.NewTimer(time.Until(deadline))
	} else {
		l.timer.Reset(time.Until(deadline))
	}
	select {
	case <-l.wake:
	case <-l.timer.C:
	}
	l.timer.Stop()
}

// unpark costs one load unless the lane sleeps for this reason.
func (l *lane) unpark(reason uint32) {
	if l.parked.Load() == reason {
		l.wakeUp()
	}
}

//go:noinline
func (l *lane) wakeUp() {
	l.parked.Store(0)
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

func (l *lane) signal(bits uint32) {
	l.attention.Or(bits)
	l.wakeUp()
}
