package stream

import (
	"context"
	"slices"
)

// To ends the stream in a sink.
func (s Stream[T]) To(sink Sink[T], opts ...Option) Job {
	n := newNode("sink", opts, 0, s.node)
	n.require(sink != nil, "its sink is nil")
	return jobOf(n, func(s *stage) {
		m, write := s.input(), attachSink(s, sink)
		timedWrite := timed(m, write)
		accept(s, func(item T) bool {
			if m.enter() {
				return timedWrite(item)
			}
			return write(item)
		})
	})
}

// An openSink is a stage's sink or dead-letter sink in one run.
type openSink struct {
	open   func(Resume) error
	writer interface {
		Prepare(ctx context.Context, final bool) ([]byte, error)
		Commit(context.Context) error
		Close() error
	}
	written     bool // since the last Prepare
	uncommitted bool
	final       bool // the token came from a final Prepare
}

// attachSink makes s the owner of sink and returns the function that writes to
// it. The writer gets the run's context, since a stage that is stopped early
// must still publish its dead letters.
func attachSink[T any](s *stage, sink Sink[T]) func(T) bool {
	var writer Writer[T]
	ctx := s.run.ctx
	open := &openSink{}
	open.open = func(resume Resume) (err error) {
		if writer, err = sink.Open(ctx, resume); err == nil {
			open.writer = writer
		}
		return err
	}
	s.sink = open
	return func(item T) bool {
		open.written = true
		if err := writer.Write(ctx, item); err != nil {
			s.abort(err)
			return false
		}
		return true
	}
}

func (s *stage) openSink() error {
	resume := s.resumePoint()
	resume.Saved, resume.Final = slices.Clone(s.token), s.sink.final
	s.sink.uncommitted = resume.Saved != nil || resume.Final
	return s.sink.open(resume)
}

// prepare leaves an idle writer alone: its last token still holds.
func (s *stage) prepare(final bool) error {
	if !final && !s.sink.written {
		return nil
	}
	token, err := s.sink.writer.Prepare(s.run.ctx, final)
	s.token, s.sink.written = slices.Clone(token), false
	if final {
		s.sink.final = true
	} else {
		s.sink.uncommitted, s.lane.prepared = true, true
	}
	return err
}

// commit publishes what the stage's writer has prepared, if anything.
func (s *stage) commit(ctx context.Context, final bool) error {
	if s.sink == nil || !final && !s.sink.uncommitted {
		return nil
	}
	s.sink.uncommitted = false
	return s.run.onBehalfOf(s, func() error { return s.sink.writer.Commit(ctx) })
}
