package stream

import "fmt"

// Route sends each item down one of n branches: the one whose index pick
// returns. Any other index fails the item, so Route takes [SkipErrors] and
// [DeadLetter]. Items for a branch that the job does not use are counted as dropped.
func (s Stream[T]) Route(n int, pick func(T) int, opts ...Option) []Stream[T] {
	route, nodes := routeNodes(s.node, n, pick != nil, opts, func(s *stage) {
		m, emit := s.input(), output[T](s)
		accept(s, func(item T) bool {
			m.count()
			return emit(item)
		})
	})
	route.build = func(s *stage) {
		edges, pushes := s.edgesTo(nodes), make([]func(T) bool, n)
		for i, e := range edges {
			if e != nil {
				pushes[i] = e.push.(func(T) bool)
			}
		}
		m, failed := s.input(), onFailure(s, rejecter[T](s))
		sampled := timed(m, pick)
		accept(s, func(item T) bool {
			pick := pick
			if m.enter() {
				pick = sampled
			}
			i := pick(item)
			switch {
			case i < 0 || i >= n:
				return failed(item, noSuchBranch(i, n))
			case edges[i] == nil:
				s.dropped.Add(1)
				return true
			default:
				return edges[i].stopped.Load() || pushes[i](item) || !s.run.halted()
			}
		})
	}
	branches := make([]Stream[T], len(nodes))
	for i := range branches {
		branches[i].node = nodes[i]
	}
	return branches
}

func routeNodes(
	input *node, n int, hasPick bool, opts []Option, buildBranch func(*stage),
) (route *node, branches []*node) {
	route = newNode("route", opts, optReject, input)
	route.require(hasPick, nilFunction)
	route.refuse(positive("Route", n))
	route.divides = true
	branches = make([]*node, max(n, 1)) // with n wrong, one is left to carry the refusal
	for i := range branches {
		branches[i] = newNode("branch", nil, 0, route)
		branches[i].build = buildBranch
	}
	return route, branches
}

// edgesTo returns the edge from s to each of the branches, or nil for one that the job does not use.
//
//go:noinline
func (s *stage) edgesTo(branches []*node) []*edge {
	edgeTo := map[*node]*edge{}
	for _, e := range s.outputs {
		edgeTo[e.to.node] = e
	}
	edges := make([]*edge, len(branches))
	for i, branch := range branches {
		edges[i] = edgeTo[branch]
	}
	return edges
}

//go:noinline
func noSuchBranch(i, n int) error {
	return fmt.Errorf("an item was routed to branch %d, and the branches are 0 to %d", i, n-1)
}
