package stream

import "sync/atomic"

// A spring is the input side of a stage that makes items of its own accord, for
// as long as it likes after the item that set it off. So it has some duties of
// a source: it waits for a pause or a brake, and once its input has ended it
// starts barriers itself.
type spring struct {
	stage *stage
	input *pipe
	seen  flow // the input's state at the last look
	// owed is set from the start of a barrier until it has passed the stage.
	owed atomic.Bool
}

func (s *stage) newSpring(input *pipe) *spring {
	s.spring = &spring{stage: s, input: input}
	return s.spring
}

// look returns the state of the input, with a barrier that the stage has to start.
func (p *spring) look() flow {
	p.seen = p.input.state()
	if p.seen == ended && p.owed.Load() && !p.inputFailed() {
		return atBarrier
	}
	return p.seen
}

func (p *spring) inputFailed() bool { return p.seen == ended && p.input.edge.failure != nil }
func (p *spring) inputMoved() bool  { return p.input.state() != p.seen }

// mustWait reports whether the stage is to make no items for now. With a failed
// input it keeps barriers waiting, and so must not wait for a brake in turn.
func (p *spring) mustWait() bool {
	s := p.stage
	return s.run.paused.Load() && !s.run.draining.Load() || s.holds.Load() > 0 && !p.inputFailed()
}

func (p *spring) passBarrier() {
	p.owed.Store(false)
	p.input.passBarrier()
}

// reconsiderHold tells a source or a spring that it may have to wait or go on.
func (s *stage) reconsiderHold() {
	switch {
	case s.isSource():
		s.signalHold()
	case s.spring != nil:
		s.lane.wakeUp()
	}
}

// haltHelpersOnFinish is for helpers that have no other way to learn of the end.
func (s *stage) haltHelpersOnFinish() {
	before := s.onFinish
	s.onFinish = func() {
		if before != nil {
			before()
		}
		for _, helper := range s.helpers {
			helper.signal(attendHalt)
		}
	}
}
