package stream

// Take streams the first n items. Then it stops whatever feeds only this
// branch of the job; other branches go on.
func (s Stream[T]) Take(n int, opts ...Option) Stream[T] {
	take := newNode("take", opts, 0, s.node)
	take.require(n >= 0, "Take needs a count that is not negative")
	if n == 0 && take.mistake == nil {
		return Stream[T]{node: emptySource(s.node, opts)} // so that nothing upstream is opened or waited for
	}
	return streamOf[T](take, func(s *stage) {
		m, emit := s.input(), output[T](s)
		taken := new(int)
		s.keepValue(taken)
		accept(s, func(item T) bool {
			m.count()
			if *taken >= n { // the count was lowered before a resume
				return s.endEarly()
			}
			*taken++
			return emit(item) && (*taken < n || s.endEarly())
		})
	})
}

// emptySource is FromSlice without items, and so without their type.
//
//go:noinline
func emptySource(replaced *node, opts []Option) *node {
	n := newNode("slice", opts, 0)
	n.replaces = replaced
	n.build = func(s *stage) { s.readSlice(0, nil) }
	return n
}

// TakeWhile streams items up to the first for which keep is false, and then
// stops as [Stream.Take] does.
func (s Stream[T]) TakeWhile(keep func(T) bool, opts ...Option) Stream[T] {
	n := newNode("takewhile", opts, 0, s.node)
	n.require(keep != nil, nilFunction)
	return streamOf[T](n, func(s *stage) {
		m, emit := s.input(), output[T](s)
		keepFinished(s)
		sampled := timed(m, keep)
		accept(s, func(item T) bool {
			keep := keep
			if m.enter() {
				keep = sampled
			}
			if !keep(item) {
				return s.endEarly()
			}
			return emit(item)
		})
	})
}

// Drop streams all but the first n items.
func (s Stream[T]) Drop(n int, opts ...Option) Stream[T] {
	drop := newNode("drop", opts, 0, s.node)
	drop.require(n >= 0, "Drop needs a count that is not negative")
	return streamOf[T](drop, func(s *stage) {
		m, emit := s.input(), output[T](s)
		dropped := new(int)
		s.keepValue(dropped)
		accept(s, func(item T) bool {
			m.count()
			if *dropped < n {
				*dropped++
				return true
			}
			return emit(item)
		})
	})
}

// DropWhile streams the items from the first for which drop is false.
func (s Stream[T]) DropWhile(drop func(T) bool, opts ...Option) Stream[T] {
	n := newNode("dropwhile", opts, 0, s.node)
	n.require(drop != nil, nilFunction)
	return streamOf[T](n, func(s *stage) {
		m, emit := s.input(), output[T](s)
		passing := false
		s.keepFlag(&passing)
		sampled := timed(m, drop)
		accept(s, func(item T) bool {
			if passing {
				m.count()
				return emit(item)
			}
			drop := drop
			if m.enter() {
				drop = sampled
			}
			passing = !drop(item)
			return !passing || emit(item)
		})
	})
}
