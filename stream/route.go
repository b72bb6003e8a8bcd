package stream

import "fmt"

// Route sends each item down one of n branches: the one whose index pick
// returns. Any other index fails the item, so Route takes [SkipErrors] and
// [DeadLetter]. Items for a branch that the job does not use are counted as dropped.
func (s Stream[T]) Route(n int, pick func(T) int, opts ...Option) []Stream[T] {
	route := newNode("route", opts, optReject, s.node)
	route.require(pick != nil, nilFunction)
	route.refuse(positive("Route", n))
	route.divides = true

	branches := make([]Stream[T], max(n, 1)) // with n wrong, one is left to carry the refusal
	indexOf := map[*node]int{}
	for i := range branches {
		branches[i] = streamOf[T](newNode("branch", nil, 0, route), func(s *stage) {
			m, emit := s.input(), output[T](s)
			accept(s, func(item T) bool {
				m.count()
				return emit(item)
			})
		})
		indexOf[branches[i].node] = i
	}
	route.build = func(s *stage) {
		edges, pushes := make([]*edge, n), make([]func(T) bool, n)
		for _, e := range s.outputs {
			i := indexOf[e.to.node]
			edges[i], pushes[i] = e, e.push.(func(T) bool)
		}
		m, failed := s.input(), onFailure(s, rejecter[T](s))
		sampled := timed(m, pick)
		accept(s, func(item T) bool {
			pick := pick
			if m.enter() {
				pick = sampled
			}
			switch i := pick(item); {
			case i < 0 || i >= n:
				return failed(item, fmt.Errorf("an item was routed to branch %d, and the branches are 0 to %d", i, n-1))
			case edges[i] == nil:
				s.dropped.Add(1)
				return true
			default:
				return edges[i].stopped.Load() || pushes[i](item) || !s.run.halted()
			}
		})
	}
	return branches
}
