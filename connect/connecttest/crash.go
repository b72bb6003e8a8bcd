package connecttest

import (
	"cmp"
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/millrace/millrace/stream"
)

var errCrash = errors.New("simulated crash")

// rounds is the number of checkpoints that a crashJob takes, the final one included.
const rounds = 3

// A moment is the end of a call in a round.
type moment struct {
	call  string
	round int
}

func moments() (all []moment) {
	for round := range rounds {
		for _, call := range []string{"Write", "Prepare", "Append", "Commit"} {
			all = append(all, moment{call, round})
		}
	}
	return all
}

// A crashJob writes items in rounds, with a checkpoint after each, and fails at a moment.
type crashJob[T any] struct {
	items   []T
	sink    stream.Sink[T]
	store   stream.Store
	crashAt moment

	mu      sync.Mutex
	round   int // of the items last written
	written int
	stored  int // how many items the last checkpoint covers
}

func (j *crashJob[T]) run(ctx context.Context) error {
	job := stream.From[T](pacedSource[T]{j}).To(crashSink[T]{j})
	_, err := job.Run(ctx, stream.Checkpoint(crashStore[T]{j}), stream.CheckpointEvery(time.Hour))
	return err
}

func (j *crashJob[T]) startOf(round int) int { return round * len(j.items) / rounds }

// after notes a call that has ended with err, and returns what the job is to see.
func (j *crashJob[T]) after(call string, err error) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	switch call {
	case "Write":
		if j.written++; j.written > j.startOf(j.round+1) {
			j.round++
		}
		if j.written < j.startOf(j.round+1) {
			return err
		}
	case "Append":
		j.stored = j.written
	}
	if j.written > 0 && j.crashAt == (moment{call, j.round}) {
		return cmp.Or(err, errCrash)
	}
	return err
}

type pacedSource[T any] struct{ *crashJob[T] }

func (s pacedSource[T]) Open(_ context.Context, resume stream.Resume) (stream.Reader[T], error) {
	r := &pacedReader[T]{job: s.crashJob, request: resume.RequestCheckpoint, acked: make(chan int, 2*rounds)}
	if resume.Saved != nil {
		r.round = int(resume.Saved[0])
	}
	r.next, r.allowed = s.startOf(r.round), r.round
	return r, nil
}

// A pacedReader starts a round only when the one before is acknowledged.
type pacedReader[T any] struct {
	job                  *crashJob[T]
	request              func()
	acked                chan int
	next, round, allowed int
}

func (r *pacedReader[T]) Read(ctx context.Context, buf []T) (int, []byte, error) {
	for r.allowed < r.round {
		select {
		case r.allowed = <-r.acked:
		case <-time.After(time.Millisecond):
			// A barrier between two items of a round would miss its position.
			if r.job.hasWritten(r.next) {
				r.request()
			}
		case <-ctx.Done():
			return 0, nil, ctx.Err()
		}
	}
	end := r.job.startOf(r.round + 1)
	n := copy(buf, r.job.items[r.next:end])
	switch r.next += n; {
	case r.next == len(r.job.items):
		return n, nil, io.EOF
	case r.next == end:
		r.round++
		return n, []byte{byte(r.round)}, nil
	}
	return n, nil, nil
}

func (r *pacedReader[T]) Ack(_ context.Context, position []byte) error {
	r.acked <- int(position[0])
	return nil
}

func (r *pacedReader[T]) Close() error { return nil }

func (j *crashJob[T]) hasWritten(count int) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.written >= count
}

type crashSink[T any] struct{ *crashJob[T] }

func (s crashSink[T]) Open(ctx context.Context, resume stream.Resume) (stream.Writer[T], error) {
	s.written, s.round = s.stored, 0
	for s.written > s.startOf(s.round+1) {
		s.round++
	}
	writer, err := s.sink.Open(ctx, resume)
	return crashWriter[T]{writer, s.after}, err
}

type crashWriter[T any] struct {
	stream.Writer[T]
	after func(call string, err error) error
}

func (w crashWriter[T]) Write(ctx context.Context, item T) error {
	return w.after("Write", w.Writer.Write(ctx, item))
}

func (w crashWriter[T]) Prepare(ctx context.Context, final bool) ([]byte, error) {
	token, err := w.Writer.Prepare(ctx, final)
	return token, w.after("Prepare", err)
}

func (w crashWriter[T]) Commit(ctx context.Context) error {
	return w.after("Commit", w.Writer.Commit(ctx))
}

type crashStore[T any] struct{ *crashJob[T] }

func (s crashStore[T]) OpenLog(ctx context.Context, name string) (stream.Log, error) {
	log, err := s.store.OpenLog(ctx, name)
	return crashLog{log, s.after}, err
}

type crashLog struct {
	stream.Log
	after func(call string, err error) error
}

func (l crashLog) Append(ctx context.Context, seq uint64, frame []byte, full bool) error {
	return l.after("Append", l.Log.Append(ctx, seq, frame, full))
}

func (l crashLog) Forget(ctx context.Context) error {
	if log, ok := l.Log.(interface{ Forget(context.Context) error }); ok {
		return log.Forget(ctx)
	}
	return nil
}
