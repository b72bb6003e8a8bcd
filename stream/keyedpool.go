package stream

// tasksAhead is how many items for each worker a keyed stage has on their way.
const tasksAhead = 32

// A keyedPool runs a keyed stage on workers. The stage's lane owns all states,
// and lends each to one task at a time. A key is not tied to a worker, so a
// slow key holds up no other.
type keyedPool[A any, K comparable, S, B any] struct {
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

func startKeyedPool[A any, K comparable, S, B any](
	s *stage, states *keyedStates[K, S], key func(A) K, step call[Pair[S, A], Pair[S, B]],
) {
	ahead := tasksAhead * s.workers
	p := &keyedPool[A, K, S, B]{
		stage: s, states: states, key: key, reject: rejecter[A](s),
		input: pipeInput[A](s, 0, s.workers), buf: newSlots[A](ahead),
		todo: make(chan *task[A, K, S, B], ahead), done: make(chan *task[A, K, S, B], ahead),
		last: map[K]*task[A, K, S, B]{},
	}
	for range ahead {
		p.free = append(p.free, new(task[A, K, S, B]))
	}
	p.hasWork = func() bool {
		return len(p.done) > 0 || len(p.free) > 0 && p.input.state() == flowing || p.idle() && p.input.hasInput()
	}
	for range s.workers {
		l := s.newHelper()
		l.main = func() { p.serve(l, step) }
	}
	s.onFinish = func() { close(p.todo) }
	s.pump(p, newSlots[B](ahead), output[B](s))
}

func (p *keyedPool[A, K, S, B]) idle() bool { return len(p.free) == len(p.buf.items) }

func (p *keyedPool[A, K, S, B]) serve(l *lane, step call[Pair[S, A], Pair[S, B]]) {
	s := p.stage
	m := s.newMeter(l)
	sampled := timedCall(m, step)
	for !l.halted() {
		select {
		case <-l.wake:
		case t, open := <-p.todo:
			if !open {
				return
			}
			step := step
			if m.enter() {
				step = sampled
			}
			t.out, t.err = step(s.ctx, t.in)
			if t.err != nil && (p.reject == nil || s.ctx.Err() != nil) {
				s.fail(t.err)
				return
			}
			p.done <- t
			s.lane.unpark(forInput)
		}
	}
}

func (p *keyedPool[A, K, S, B]) poll(buf slots) (int, flow) {
	for len(p.done) > 0 {
		p.settle(<-p.done)
	}
	n, due := p.collect(itemsIn[B](buf))
	state := p.admit()
	if due {
		return n, flowing
	}
	if p.idle() {
		return 0, state
	}
	return 0, dry
}

func (p *keyedPool[A, K, S, B]) admit() flow {
	n, state := p.input.pollUpTo(p.buf, len(p.free))
	p.stage.lane.current = p.stage.id
	for _, item := range p.buf.items[:n] {
		t := p.free[len(p.free)-1]
		p.free = p.free[:len(p.free)-1]
		t.key, t.in.Second = p.key(item), item
		if !p.stage.unordered {
			p.results.push(t)
		}
		if before := p.last[t.key]; before != nil {
			before.next = t
		} else {
			p.start(t)
		}
		p.last[t.key] = t
	}
	clear(p.buf.items[:n])
	return state
}

func (p *keyedPool[A, K, S, B]) start(t *task[A, K, S, B]) {
	if c := p.states.cell(t.key); c != nil {
		t.in.First = c.state
		p.todo <- t
	}
}

func (p *keyedPool[A, K, S, B]) settle(t *task[A, K, S, B]) {
	t.settled = true
	p.states.takeBack(t.key, t.in.First, t.out.First, t.err)
	if t.next != nil {
		p.start(t.next)
	} else {
		delete(p.last, t.key)
	}
	if p.stage.unordered {
		p.results.push(t)
	}
}

// collect moves the results that are due into buf, and reports whether any task was.
func (p *keyedPool[A, K, S, B]) collect(buf []B) (n int, due bool) {
	for p.results.len() > 0 && (*p.results.at(0)).settled {
		t := *p.results.at(0)
		switch {
		case t.err == nil:
			buf[n] = t.out.Second
			n++
		case n > 0: // the results before it go first
			return n, true
		case !p.reject(t.in.Second, t.err):
			return 0, true
		}
		*p.results.pop() = task[A, K, S, B]{}
		p.free, due = append(p.free, t), true
	}
	return n, due
}

func (p *keyedPool[A, K, S, B]) await()       { p.stage.lane.park(forInput, p.hasWork) }
func (p *keyedPool[A, K, S, B]) passBarrier() { p.input.passBarrier() }
