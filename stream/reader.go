package stream

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/millrace/millrace/internal/base/jobstate"
	"github.com/millrace/millrace/internal/base/streamext"
)

// From streams the items of a connector's source. The reader runs on a
// goroutine of its own, at most two batches ahead. It takes [Restart].
func From[T any](source Source[T], opts ...Option) Stream[T] {
	n := newNode("source", opts, optRestart)
	n.require(source != nil, "its source is nil")
	n.boundary = "reader that may block"
	return streamOf[T](n, func(s *stage) {
		r := &reading[T]{
			stage: s, source: source, push: outputMany[T](s),
			empty: make(chan *readBatch[T], readAhead), filled: make(chan *readBatch[T], readAhead),
		}
		s.open = func(resume Resume) error {
			r.position = slices.Clone(s.token)
			r.resume = resume
			if s.opensLate {
				return nil // fetch opens it, where a failure can be caught
			}
			return r.open()
		}
		s.close, s.ack, s.traits = r.close, r.ack, traitsOf(source)
		if s.traits != nil && s.opensLate {
			s.refuse(errIncrementalCaught)
		}
		s.lane.main, s.newHelper().main = r.deliver, r.fetch
	})
}

var errIncrementalCaught = errors.New("an incremental source must be read to its end, so it cannot come before " +
	"Catch or Materialize; take that stage out, and run the job again when it fails")

const (
	readAhead    = 2
	maxReadBatch = 4096
	// A position exists only between batches, so this is how long a batch should delay a barrier.
	readBatchTime = 2 * time.Millisecond
)

type readBatch[T any] struct {
	items    []T
	position []byte
	moved    bool // position is set
	err      error
}

// reading is a source in one run. A helper fetches batches and the stage's lane delivers them.
type reading[T any] struct {
	stage         *stage
	source        Source[T]
	resume        Resume
	push          func([]T) (n int, wanted bool)
	empty, filled chan *readBatch[T]
	position      []byte // after the last batch fetched

	mu     sync.Mutex // keeps an Ack from meeting a restart
	reader Reader[T]
	acked  []byte
}

func (r *reading[T]) open() error {
	resume := r.resume
	resume.Saved = r.stage.wholePosition(r.position)
	reader, err := r.source.Open(r.stage.openingContext(), resume)
	if err != nil {
		return err
	}
	if reporter, ok := reader.(progressReporter); ok {
		r.stage.progress.Store(&reporter)
	}
	if abbreviator, ok := reader.(streamext.Abbreviator); ok {
		r.stage.abbreviator.Store(&abbreviator)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.reader = reader
	return nil
}

func (s *stage) openingContext() context.Context {
	ctx := streamext.WithSinks(s.intake, s.run.fileSinks())
	if s.traits != nil {
		return jobstate.With(ctx, s.run.journal.state)
	}
	return ctx
}

// wholePosition returns a copy of a reader's position, or of a writer's token, that is fit for storing.
func (s *stage) wholePosition(position []byte) []byte {
	if abbreviator := s.abbreviator.Load(); abbreviator != nil && position != nil {
		position = (*abbreviator).WholePosition(position)
	}
	return slices.Clone(position)
}

func (r *reading[T]) close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	reader := r.reader
	r.reader = nil
	if reader == nil {
		return nil
	}
	return reader.Close()
}

// ack does nothing while the source restarts; the next checkpoint makes up for it.
func (r *reading[T]) ack(ctx context.Context, position []byte) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.reader == nil || r.acked != nil && bytes.Equal(position, r.acked) {
		return nil
	}
	if err := r.reader.Ack(ctx, position); err != nil {
		return fmt.Errorf("acknowledging: %w", err)
	}
	r.acked = position
	return nil
}

func (r *reading[T]) fetch() {
	s := r.stage
	failures := 0
	for batch := range r.empty {
		buf := batch.items
		batch.items, batch.moved, batch.err = buf[:0], false, s.intake.Err()
		if batch.err == nil && r.reader == nil {
			batch.err = r.open()
		}
		if batch.err == nil {
			r.read(batch, buf)
		}
		err, last := batch.err, batch.err != nil
		if len(batch.items) > 0 {
			failures = 0
		}
		restart := last && !isEnd(err) && s.intake.Err() == nil
		if restart {
			failures++
			_, restart = s.restart.Next(failures, err, 0)
			if restart {
				batch.err, last = nil, false
			}
		}
		r.filled <- batch
		if last {
			return
		}
		if restart {
			_ = r.close() // it has failed already
			s.backOff(s.intake, s.restart, failures, err)
		}
	}
}

func (r *reading[T]) read(batch *readBatch[T], buf []T) {
	n, position, err := r.reader.Read(r.stage.intake, buf)
	if n < 0 || n > len(buf) {
		batch.err = fmt.Errorf("its reader claims %d items in a buffer of %d", n, len(buf))
		return
	}
	batch.items, batch.err = buf[:n], err
	batch.moved = position != nil
	if batch.moved {
		batch.position = append(batch.position[:0], position...)
		r.position = append(r.position[:0], position...)
	}
}

func (r *reading[T]) deliver() {
	defer close(r.empty)
	s, l := r.stage, r.stage.lane
	if !l.attend() { // a source that starts on hold reads nothing yet
		return
	}
	for range readAhead {
		r.empty <- &readBatch[T]{items: make([]T, 1)}
	}
	size := 1
	for l.attend() {
		var batch *readBatch[T]
		l.publish()
		select {
		case batch = <-r.filled:
		case <-l.wake:
			continue
		}
		l.batchBegan = s.run.clock()
		if !r.pushAll(batch.items) {
			return
		}
		if batch.moved {
			s.token = append(s.token[:0], batch.position...)
		}
		if isEnd(batch.err) || l.draining() && errors.Is(batch.err, context.Canceled) {
			s.endSource()
			return
		}
		if batch.err != nil {
			s.fail(batch.err)
			return
		}
		if took := s.run.clock() - l.batchBegan; took > readBatchTime {
			size = max(int(time.Duration(len(batch.items))*readBatchTime/took), 1)
		} else if len(batch.items) == size {
			size = min(2*size, maxReadBatch)
		}
		clear(batch.items)
		batch.items = slices.Grow(batch.items[:0], size)[:size]
		r.empty <- batch
	}
}

func (r *reading[T]) pushAll(items []T) bool {
	l := r.stage.lane
	for len(items) > 0 {
		if l.attention.Load() != 0 && !l.respond(false) {
			return false
		}
		n, wanted := r.push(items)
		if !wanted {
			return false
		}
		items = items[n:]
	}
	return true
}

// isEnd does not unwrap, or a connection that was cut would end the input as a success.
func isEnd(err error) bool { return err == io.EOF } //nolint:errorlint // see above
