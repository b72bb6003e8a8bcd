package connecttest

import (
	"cmp"
	"context"
	"errors"
	"io"
	"strconv"
	"sync"
	"sync/atomic"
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
	written int
	stored  int // how many items the last checkpoint covers
}

func (j *crashJob[T]) run(ctx context.Context) error {
	var sink stream.Sink[T] = crashSink[T]{j}
	var store stream.Store = crashStore{j.store, j.after}
	if own, ok := j.sink.(stream.Store); ok {
		sink, store = hostingSink[T]{sink, crashStore{own, j.after}}, j.store
	}
	_, err := stream.From[T](pacedSource[T]{j}).To(sink).Run(ctx,
		stream.Checkpoint(store), stream.CheckpointEvery(time.Hour))
	return err
}

func (j *crashJob[T]) startOf(round int) int { return round * len(j.items) / rounds }

func (j *crashJob[T]) roundOf(index int) (round int) {
	for round < rounds-1 && index >= j.startOf(round+1) {
		round++
	}
	return round
}

// after notes a call that has ended with err, and returns what the job is to see.
func (j *crashJob[T]) after(call string, err error) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	switch call {
	case "Write":
		j.written++
	case "Append":
		j.stored = j.written
	}
	if j.crashAt.call == call && j.written == j.startOf(j.crashAt.round+1) {
		return cmp.Or(err, errCrash)
	}
	return err
}

type pacedSource[T any] struct{ *crashJob[T] }

func (s pacedSource[T]) Open(_ context.Context, resume stream.Resume) (stream.Reader[T], error) {
	next, _ := strconv.Atoi(string(resume.Saved)) // 0 at the start
	return &pacedReader[T]{job: s.crashJob, request: resume.RequestCheckpoint, next: next}, nil
}

// A pacedReader starts a round only when the one before is acknowledged.
type pacedReader[T any] struct {
	job     *crashJob[T]
	request func()
	next    int
	acked   atomic.Int64
}

func (r *pacedReader[T]) Read(ctx context.Context, buf []T) (n int, _ []byte, err error) {
	round := r.job.roundOf(r.next)
	for int(r.acked.Load()) < r.job.startOf(round) {
		select {
		case <-time.After(time.Millisecond):
			r.request()
		case <-ctx.Done():
			return 0, nil, ctx.Err()
		}
	}
	n = copy(buf, r.job.items[r.next:r.job.startOf(round+1)])
	r.next += n
	if r.next == len(r.job.items) {
		err = io.EOF
	}
	return n, strconv.AppendInt(nil, int64(r.next), 10), err
}

func (r *pacedReader[T]) Ack(_ context.Context, position []byte) error {
	count, err := strconv.ParseInt(string(position), 10, 64)
	r.acked.Store(count)
	return err
}

func (r *pacedReader[T]) Close() error { return nil }

type crashSink[T any] struct{ *crashJob[T] }

func (s crashSink[T]) Open(ctx context.Context, resume stream.Resume) (stream.Writer[T], error) {
	s.written = s.stored
	if log, ok := resume.Log.(crashLog); ok {
		resume.Log = log.Log // the sink must know it for its own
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

type hostingSink[T any] struct {
	stream.Sink[T]
	stream.Store
}

type crashStore struct {
	stream.Store
	after func(call string, err error) error
}

func (s crashStore) OpenLog(ctx context.Context, name string) (stream.Log, error) {
	log, err := s.Store.OpenLog(ctx, name)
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
