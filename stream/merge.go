package stream

import "slices"

// Merge streams the items of all streams as they come. Those of one stream
// keep their order.
func Merge[T any](streams ...Stream[T]) Stream[T] {
	if len(streams) == 0 {
		return FromSlice[T](nil)
	}
	return streamOf[T](fanInNode("merge", streams), func(s *stage) {
		s.pump(&merger{fanIn: newFanIn[T](s)}, newSlots[T](pipeSize), output[T](s))
	})
}

// Concat streams all items of each stream in turn. A stream's sources are
// opened at the start, and read when its turn comes. The streams must not
// share a source.
func Concat[T any](streams ...Stream[T]) Stream[T] {
	if len(streams) == 0 {
		return FromSlice[T](nil)
	}
	n := fanInNode("concat", streams)
	n.lockstep = true
	return streamOf[T](n, func(s *stage) {
		c := &concatenator{fanIn: newFanIn[T](s), brakes: brakesOn(s)}
		c.hasWork = func() bool { return c.state() != dry }
		s.restored = func() {
			for i := 1; i < len(c.brakes); i++ {
				c.brakes[i].set(true)
			}
		}
		s.pump(c, newSlots[T](pipeSize), output[T](s))
	})
}

const fanInBoundary = "fan-in"

func fanInNode[T any](kind string, streams []Stream[T]) *node {
	var inputs []*node
	for _, s := range streams {
		inputs = append(inputs, s.node)
	}
	n := newNode(kind, nil, 0, inputs...)
	n.boundary = fanInBoundary
	return n
}

// A fanIn is the inputs of a stage that has several. An input that has reached
// the barrier is not read until all have reached it or ended.
type fanIn struct {
	stage   *stage
	inputs  []*pipe
	hasWork func() bool
}

func newFanIn[T any](s *stage) *fanIn {
	f := &fanIn{stage: s}
	for i := range s.inputs {
		f.inputs = append(f.inputs, pipeInput[T](s, i, pipeSize))
	}
	f.hasWork = func() bool { return f.stateFrom(0) != dry || slices.ContainsFunc(f.inputs, (*pipe).failed) }
	return f
}

// stateFrom is the joint state of the inputs from the first on.
func (f *fanIn) stateFrom(first int) flow {
	joint := ended
	for _, input := range f.inputs[first:] {
		joint = joint.with(input.state())
	}
	return joint
}

func (f *fanIn) await() { f.stage.lane.park(forInput, f.hasWork) }

func (f *fanIn) passBarrier() {
	for _, input := range f.inputs {
		input.passBarrier()
	}
}

// A merger is the inlet of a Merge. It polls its inputs in turn.
type merger struct {
	*fanIn
	turn int
}

func (m *merger) poll(buf slots) (int, flow) {
	joint := ended
	for range m.inputs {
		m.turn = (m.turn + 1) % len(m.inputs)
		n, state := m.inputs[m.turn].poll(buf)
		if state == flowing {
			return n, flowing
		}
		if state == ended && m.stage.inherit(m.inputs[m.turn]) {
			return 0, ended
		}
		joint = joint.with(state)
	}
	return 0, joint
}

// A concatenator holds the sources of later inputs, rather than letting them
// fill their pipes: a barrier could not pass items that have to wait.
type concatenator struct {
	*fanIn
	brakes  []brake
	current int
}

func (c *concatenator) state() flow {
	state := c.inputs[c.current].state()
	if state == atBarrier && c.stateFrom(c.current) != atBarrier {
		return dry
	}
	return state
}

func (c *concatenator) poll(buf slots) (int, flow) {
	switch state := c.state(); {
	case state == flowing:
		return c.inputs[c.current].poll(buf)
	case state == ended && c.stage.inherit(c.inputs[c.current]):
		return 0, ended
	case state == ended && c.current+1 < len(c.inputs):
		c.current++
		c.brakes[c.current].set(false)
		return 0, flowing
	default:
		return 0, state
	}
}

// A brake makes the sources and springs of one input wait. They still start barriers.
type brake struct {
	sources []*stage
	on      bool
}

// brakesOn returns a brake for each input of s. They are let go when s
// finishes, since the sources may feed other stages too.
func brakesOn(s *stage) []brake {
	brakes := make([]brake, len(s.inputs))
	for i, e := range s.inputs {
		brakes[i].sources = e.from.upstream(func(s *stage) bool { return s.isSource() || s.springs })
	}
	s.onFinish = func() {
		for i := range brakes {
			brakes[i].set(false)
		}
	}
	return brakes
}

func (b *brake) set(on bool) {
	if on == b.on {
		return
	}
	b.on = on
	for _, source := range b.sources {
		if on {
			source.holds.Add(1)
		} else {
			source.holds.Add(-1)
		}
		source.reconsiderHold()
	}
}
