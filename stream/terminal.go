package stream

import (
	"context"
	"iter"
)

// Collect runs the stream and returns its items, or nil and the error. With
// [Checkpoint] the items are saved too, so a resumed run returns them all.
func (s Stream[T]) Collect(ctx context.Context, opts ...RunOption) ([]T, error) {
	var list savedList[T]
	job := jobOf(newNode("collect", nil, 0, s.node), func(s *stage) {
		s.keepList(&list.items, &list.listChanges)
		s.isResult = true
		m := s.input()
		accept(s, func(item T) bool {
			m.count()
			list.items = append(list.items, item)
			return true
		})
	})
	if _, err := job.Run(ctx, opts...); err != nil {
		return nil, err
	}
	return list.items, nil
}

// First runs the stream up to its first item. It reports false if there is none.
func (s Stream[T]) First(ctx context.Context, opts ...RunOption) (item T, found bool, err error) {
	items, err := s.Take(1).Collect(ctx, opts...)
	if len(items) == 0 {
		return item, false, err
	}
	return items[0], true, nil
}

// Any runs the stream up to the first item that matches, and reports whether there is one.
func (s Stream[T]) Any(ctx context.Context, match func(T) bool, opts ...RunOption) (bool, error) {
	n, err := s.Filter(match).Take(1).Count(ctx, opts...)
	return n > 0, err
}

// Count runs the stream and returns the number of its items, or zero and the error.
func (s Stream[T]) Count(ctx context.Context, opts ...RunOption) (int64, error) {
	report, err := jobOf(newNode("count", nil, 0, s.node), func(s *stage) {
		m := s.input()
		accept(s, func(T) bool {
			m.count()
			return true
		})
	}).Run(ctx, opts...)
	if err != nil {
		return 0, err
	}
	return report.Written, nil
}

// All runs the stream within a range loop. The loop's body is the job's sink,
// fused with the stages before it. A failure comes as a last pair with the
// error.
//
// Leaving the loop is an early stop, as by [Stream.Take]: the job ends in good
// order, and an error in that cannot be reported.
//
//go:noinline
func (s Stream[T]) All(ctx context.Context, opts ...RunOption) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		left := false
		r, err := newRun(ctx, jobOf(newNode("all", nil, 0, s.node), func(s *stage) {
			m := s.input()
			s.run.loopBody = s
			keepFinished(s)
			accept(s, func(item T) bool {
				if m.enter() {
					m.sample()
				}
				left = !yield(item, nil)
				return !left || s.endEarly()
			})
		}), opts)
		if err == nil {
			err = r.runInLoop()
		}
		if err != nil && !left {
			var none T
			yield(none, err)
		}
	}
}

func (r *run) runInLoop() (err error) {
	defer func() { _, err = r.wait() }() // also when the loop's body panics
	launched := r.start()
	if l := r.loopBody.lane; launched && l.main != nil {
		l.work()
	}
	return nil
}
