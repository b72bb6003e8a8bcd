package stream

import (
	"cmp"
	"context"
	"slices"
)

// Finally streams the items of s, and has cleanUp called once for each run,
// however that ends: complete, stopped early, drained, cancelled, failed, or
// refused before its start. Only the death of the process prevents it.
//
// It is called when every goroutine has ended and every source and sink is
// closed, with the job's error and a context that is not cancelled. Of several,
// the one furthest downstream is called first. Its own error or panic becomes
// the job's if that has none, although the sinks have published by then.
func Finally[T any](s Stream[T], cleanUp func(ctx context.Context, err error) error, opts ...Option) Stream[T] {
	n := newNode("finally", opts, 0, s.node)
	n.require(cleanUp != nil, nilFunction)
	n.cleanUp = cleanUp
	return streamOf[T](n, func(s *stage) {
		m, emit := s.input(), output[T](s)
		accept(s, func(item T) bool {
			m.count()
			return emit(item)
		})
	})
}

// cleanUp calls the job's functions of Finally, and returns its outcome. It
// goes by nodes, since a job that is refused has no stages.
func (j Job) cleanUp(ctx context.Context, outcome error) error {
	var due []*node
	seen := map[*node]bool{}
	var visit func(*node)
	visit = func(n *node) {
		if n == nil || seen[n] {
			return
		}
		seen[n] = true
		visit(n.replaces)
		for _, input := range n.inputs {
			visit(input)
		}
		if n.cleanUp != nil {
			due = append(due, n)
		}
	}
	for _, sink := range j.sinks {
		visit(sink)
	}
	for _, n := range slices.Backward(due) {
		err := closeSafely(func() error { return n.cleanUp(context.WithoutCancel(ctx), outcome) })
		if err != nil && outcome == nil {
			outcome = &StageError{Stage: cmp.Or(n.name, n.kind), Err: err}
		}
	}
	return outcome
}
