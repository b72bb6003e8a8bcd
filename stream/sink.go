package stream

import (
	"context"
	"slices"

	"github.com/millrace/millrace/internal/base/streamext"
)

// To ends the stream in a sink. It takes [SkipErrors] and [DeadLetter], for
// single items that the destination refuses; any other error fails the job.
func (s Stream[T]) To(sink Sink[T], opts ...Option) Job {
	n := newNode(kindSink, opts, optReject, s.node)
	n.require(sink != nil, "its sink is nil")
	job := jobOf(n, func(s *stage) { acceptWrites(s, attachSink(s, sink, rejecter[T](s))) })
	if n.deadLetter == nil {
		return job
	}
	// A stage has one sink, and this one must be prepared after the other.
	return jobOf(newNode("deadletter", nil, 0, n), func(s *stage) {
		s.handled = noneHandled
		if deadLetterFits[T](s, n.deadLetter) {
			n.deadLetter.buildStage(s)
		}
	})
}

func noneHandled() int64 { return 0 }

const kindSink = "sink"

//go:noinline
func acceptWrites[T any](s *stage, write func(T) bool) {
	m := s.input()
	sampled := timed(m, write)
	accept(s, func(item T) bool {
		if m.enter() {
			return sampled(item)
		}
		return write(item)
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
	store       Store               // set if the sink is one
	files       streamext.FileSink  // set if the sink is one
	table       streamext.TableSink // set if the sink is one
	written     bool                // since the last Prepare
	uncommitted bool
	final       bool // the token came from a final Prepare
}

// attachSink makes s the owner of sink and returns the function that writes to
// it. The writer gets the run's context, since a stage that is stopped early
// must still publish its dead letters.
//
//go:noinline
func attachSink[T any](s *stage, sink Sink[T], reject func(T, error) bool) func(T) bool {
	var writer Writer[T]
	ctx := s.run.ctx
	open := s.ownSink(sink)
	open.open = func(resume Resume) (err error) {
		writer, err = sink.Open(ctx, resume)
		if err != nil {
			return err
		}
		open.writer = writer
		if w, ok := writer.(interface{ OnRefused(func(T, error) error) }); ok {
			w.OnRefused(func(item T, reason error) error {
				if reject == nil || !reject(item, reason) {
					return reason
				}
				return nil
			})
		}
		return nil
	}
	return func(item T) bool {
		open.written = true
		if err := writer.Write(ctx, item); err != nil {
			s.abort(err)
			return false
		}
		return true
	}
}

//go:noinline
func (s *stage) ownSink(sink any) *openSink {
	s.sink = &openSink{}
	s.sink.store, _ = sink.(Store)
	s.sink.files, _ = sink.(streamext.FileSink)
	s.sink.table, _ = sink.(streamext.TableSink)
	return s.sink
}

func (s *stage) openSink() error {
	resume := s.resumePoint()
	resume.Saved, resume.Final = slices.Clone(s.token), s.sink.final
	s.sink.uncommitted = resume.Saved != nil || resume.Final
	if store, inStep := s.run.store.(streamext.FileReporter); inStep && s.sink.files != nil {
		store.ReportWorkingFiles(s.sink.files.WorkingPrefix(resume.Job))
	}
	return s.sink.open(resume)
}

// prepare leaves an idle writer alone, since its last token still holds, unless
// the Append could commit what it is given next.
func (s *stage) prepare(final bool) error {
	if !final && !s.sink.written && !s.run.hosted {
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

// commitOrder lists the stages that have a sink. Files come last, so that they
// stay as they were if a commit that is more likely to fail does.
func (r *run) commitOrder() []*stage {
	var others, files []*stage
	for _, s := range r.stages {
		switch {
		case s.sink == nil:
		case s.sink.files == nil:
			others = append(others, s)
		default:
			files = append(files, s)
		}
	}
	return append(others, files...)
}

func (r *run) fileSinks() (sinks []streamext.FileSink) {
	for _, s := range r.stages {
		if s.sink != nil && s.sink.files != nil {
			sinks = append(sinks, s.sink.files)
		}
	}
	return sinks
}

// commit publishes what the stage's writer has prepared, if anything.
func (s *stage) commit(ctx context.Context, final bool) error {
	if s.sink == nil || !final && !s.sink.uncommitted {
		return nil
	}
	s.sink.uncommitted = false
	return s.run.onBehalfOf(s, func() error { return s.sink.writer.Commit(ctx) })
}
