package stream

// tasksAhead is how many items for each worker a keyed stage has on their way.
const tasksAhead = 32

// A keyedCrew runs a keyed stage on workers. The stage's lane owns all states,
// and lends each to one task at a time. A key is not tied to a worker, so a
// slow key holds up no other.
type keyedCrew[A any, K comparable, S, B any] struct {
	stage  *stage
	states *keyedStates[K, S]
	key    func(A) K
	reject func(A, error) bool
	input  *pipe
	buf    *slotsOf[A]

	todo, done chan *task[A, K, S, B] // each has room for every task
	free       []*task[A, K, S, B]
	last       map[K]*task[A, K, S, B] // of each key that has tasks under way
	results    queue[*task[A, K, S, B]]
	hasWork    func() bool
}

type task[A any, K comparable, S, B any] struct {
	key     K
	in      Pair[S, A]
	out     Pair[S, B]
	err     error
	settled bool
	next    *task[A, K, S, B] // of the same key
}

func startKeyedCrew[A any, K comparable, S, B any](s *stage, states *keyedStates[K, S], key func(A) K, step call[Pair[S, A], Pair[S, B]]) {
	ahead := tasksAhead * s.workers
	c := &keyedCrew[A, K, S, B]{
		stage: s, states: states, key: key, reject: rejecter[A](s),
		input: pipeInput[A](s, 0, s.workers), buf: newSlots[A](ahead),
		todo: make(chan *task[A, K, S, B], ahead), done: make(chan *task[A, K, S, B], ahead),
		last: map[K]*task[A, K, S, B]{},
	}
	for range ahead {
		c.free = append(c.free, new(task[A, K, S, B]))
	}
	c.hasWork = func() bool {
		return len(c.done) > 0 || len(c.free) > 0 && c.input.state() == flowing || c.idle() && c.input.hasInput()
	}
	for range s.workers {
		l := s.newHelper()
		l.main = func() { c.serve(l, step) }
	}
	s.onFinish = func() { close(c.todo) }
	s.pump(c, newSlots[B](ahead), output[B](s))
}

func (c *keyedCrew[A, K, S, B]) idle() bool { return len(c.free) == len(c.buf.items) }

func (c *keyedCrew[A, K, S, B]) serve(l *lane, step call[Pair[S, A], Pair[S, B]]) {
	s := c.stage
	m := s.newMeter(l)
	sampled := timedCall(m, step)
	for !l.halted() {
		select {
		case <-l.wake:
		case t, open := <-c.todo:
			if !open {
				return
			}
			step := step
			if m.enter() {
				step = sampled
			}
			if t.out, t.err = step(s.ctx, t.in); t.err != nil && (c.reject == nil || s.ctx.Err() != nil) {
				s.fail(t.err)
				return
			}
			c.done <- t
			s.lane.unpark(forInput)
		}
	}
}

func (c *keyedCrew[A, K, S, B]) poll(buf slots) (int, flow) {
	for len(c.done) > 0 {
		c.settle(<-c.done)
	}
	if n, due := c.collect(itemsIn[B](buf)); due {
		c.admit()
		return n, flowing
	}
	if state := c.admit(); c.idle() {
		return 0, state
	}
	return 0, dry
}

func (c *keyedCrew[A, K, S, B]) admit() flow {
	n, state := c.input.pollUpTo(c.buf, len(c.free))
	c.stage.lane.current = c.stage.id
	for _, item := range c.buf.items[:n] {
		t := c.free[len(c.free)-1]
		c.free = c.free[:len(c.free)-1]
		t.key, t.in.Second = c.key(item), item
		if !c.stage.unordered {
			c.results.push(t)
		}
		if before := c.last[t.key]; before != nil {
			before.next = t
		} else {
			c.start(t)
		}
		c.last[t.key] = t
	}
	clear(c.buf.items[:n])
	return state
}

func (c *keyedCrew[A, K, S, B]) start(t *task[A, K, S, B]) {
	t.in.First = c.states.cell(t.key).state
	c.todo <- t
}

func (c *keyedCrew[A, K, S, B]) settle(t *task[A, K, S, B]) {
	t.settled = true
	if t.err == nil {
		c.states.set(c.states.cell(t.key), t.out.First)
	} else {
		c.states.touch(c.states.cell(t.key))
	}
	if t.next != nil {
		c.start(t.next)
	} else {
		delete(c.last, t.key)
	}
	if c.stage.unordered {
		c.results.push(t)
	}
}

// collect moves the results that are due into buf, and reports whether any task was.
func (c *keyedCrew[A, K, S, B]) collect(buf []B) (n int, due bool) {
	for c.results.len() > 0 && (*c.results.at(0)).settled {
		t := *c.results.at(0)
		switch {
		case t.err == nil:
			buf[n] = t.out.Second
			n++
		case n > 0: // the results before it go first
			return n, true
		case !c.reject(t.in.Second, t.err):
			return 0, true
		}
		*c.results.pop() = task[A, K, S, B]{}
		c.free, due = append(c.free, t), true
	}
	return n, due
}

func (c *keyedCrew[A, K, S, B]) await()       { c.stage.lane.park(forInput, c.hasWork) }
func (c *keyedCrew[A, K, S, B]) passBarrier() { c.input.passBarrier() }
