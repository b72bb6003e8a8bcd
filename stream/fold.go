package stream

// Scan folds the items into a state, and streams the state after each. Every
// run starts from the same initial value, so f must not change what that
// refers to: to fold into a map, start from nil. It takes [Encoding].
//
// A checkpoint saves the state whole. For large state, see [MapKeyed].
func Scan[A, S any](s Stream[A], initial S, f func(S, A) S, opts ...Option) Stream[S] {
	n := newNode("scan", opts, optEncoding, s.node)
	n.require(f != nil, nilFunction)
	return streamOf[S](n, func(s *stage) {
		state, emit := new(initial), output[S](s)
		s.keepValue(state)
		m := s.input()
		sampled := timedFold(m, f)
		accept(s, func(item A) bool {
			f := f
			if m.enter() {
				f = sampled
			}
			*state = f(*state, item)
			return emit(*state)
		})
	})
}

// Reduce is [Scan] that streams only the last state, at the end of input. That
// is initial if there were no items.
func Reduce[A, S any](s Stream[A], initial S, f func(S, A) S, opts ...Option) Stream[S] {
	n := newNode("reduce", opts, optEncoding, s.node)
	n.require(f != nil, nilFunction)
	return streamOf[S](n, func(s *stage) {
		state, emit := new(initial), output[S](s)
		s.keepValue(state)
		m := s.input()
		sampled := timedFold(m, f)
		s.holding = func() bool { return m.total() > 0 }
		s.flush = func() { emit(*state) }
		accept(s, func(item A) bool {
			f := f
			if m.enter() {
				f = sampled
			}
			*state = f(*state, item)
			return true
		})
	})
}

func timedFold[A, S any](m *meter, f func(S, A) S) func(S, A) S {
	return func(state S, item A) S {
		defer m.stop(m.start())
		return f(state, item)
	}
}
