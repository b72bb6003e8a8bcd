package stream

import (
	"fmt"
	"slices"
)

// TakeUntil streams the items of s until signal gives its first, and then stops
// both as [Stream.Take] does. If signal ends with no item, s goes on to its end,
// so to stop when a channel is closed, pass Materialize(FromChan(done)).
// The two cannot share a source; to stop at an item of s, use [Stream.TakeWhile].
//
// Where it cuts depends on timing. A resume from a checkpoint before the cut
// waits for signal again, and one from a later checkpoint takes nothing more.
func TakeUntil[T, U any](s Stream[T], signal Stream[U], opts ...Option) Stream[T] {
	n := newNode("takeuntil", opts, 0, s.node, signal.node)
	n.boundary = fanInBoundary
	return streamOf[T](n, func(s *stage) {
		s.refuseSharedSignal()
		u := s.newUntil(pipeInput[T](s, 0, pipeSize), pipeInput[U](s, 1, 1))
		emit := output[T](s)
		s.pump(u, newSlots[T](pipeSize), func(item T) bool {
			if u.signal.state() == flowing { // for each item, since those before it may have taken long
				return s.endEarly()
			}
			return emit(item)
		})
	})
}

// refuseSharedSignal is needed because the signal would overtake the items that came before it.
func (s *stage) refuseSharedSignal() {
	main := s.inputs[0].from.sources()
	for _, source := range s.inputs[1].from.sources() {
		if slices.Contains(main, source) {
			s.refuse(fmt.Errorf("its items and its signal both come from the source %q, and the signal would overtake them; "+
				"to stop at an item, use TakeWhile", source.name))
		}
	}
}

// An until is the inlet of a TakeUntil.
type until struct {
	*fanIn
	main, signal *pipe
}

func (s *stage) newUntil(main, signal *pipe) *until {
	u := &until{fanIn: &fanIn{stage: s, inputs: []*pipe{main, signal}}, main: main, signal: signal}
	u.hasWork = func() bool { return u.stateFrom(0) != dry || main.state() == ended || signal.failed() }
	keepFinished(s)
	return u
}

func (u *until) poll(buf slots) (int, flow) {
	s, signal := u.stage, u.signal.state()
	if signal == flowing || signal == ended && s.inherit(u.signal) {
		s.stopInputs(s.inputs...)
		return 0, ended
	}
	n, main := u.main.poll(buf)
	if main == ended {
		s.inherit(u.main)
		s.stopUnspent(true, signal == ended)
		return 0, ended
	}
	return n, main.with(signal)
}
