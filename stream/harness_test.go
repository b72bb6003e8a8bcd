package stream_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/millrace/millrace/stream"
)

var (
	errBoom  = errors.New("boom")
	errCrash = errors.New("crash")
)

// bubble runs a test on a fake clock. It also fails the test on a deadlock, and
// if any goroutine is left when the test returns.
var bubble = synctest.Test

func upTo(n int) []int {
	items := make([]int, n)
	for i := range items {
		items[i] = i
	}
	return items
}

func pure[A, B any](f func(A) B) func(context.Context, A) (B, error) {
	return func(_ context.Context, item A) (B, error) { return f(item), nil }
}

func same[T any](item T) T                    { return item }
func add(a, b int) int                        { return a + b }
func discard[T any](context.Context, T) error { return nil }

func failOn(bad int) func(context.Context, int) (int, error) {
	return func(_ context.Context, n int) (int, error) {
		if n == bad {
			return 0, errBoom
		}
		return n, nil
	}
}

// endless counts from zero.
func endless() stream.Stream[int] {
	return stream.FromSeq(func(yield func(int) bool) {
		for n := 0; yield(n); n++ {
		}
	})
}

// slowly lets the fake clock, and so the checkpoints, go on between items.
func slowly[T any](s stream.Stream[T], gap time.Duration) stream.Stream[T] {
	return s.Tap(func(T) { time.Sleep(gap) })
}

// at streams 0, 1, … at the given times from now, and ends at the last time of all.
func at(times ...time.Duration) stream.Stream[int] {
	return stream.Generate(func(ctx context.Context, yield func(int) bool) error {
		began := time.Now()
		for i, t := range times {
			select {
			case <-time.After(t - time.Since(began)):
			case <-ctx.Done():
				return ctx.Err()
			}
			if i < len(times)-1 && !yield(i) {
				break
			}
		}
		return nil
	})
}

// stamped returns each item as text, with the time at which it came.
func stamped[T any](t *testing.T, s stream.Stream[T]) []string {
	t.Helper()
	began := time.Now()
	return collect(t, stream.Map(s, pure(func(item T) string { return fmt.Sprintf("%v@%v", item, time.Since(began)) })))
}

func collect[T any](t *testing.T, s stream.Stream[T], opts ...stream.RunOption) []T {
	t.Helper()
	items, err := s.Collect(t.Context(), opts...)
	if err != nil {
		t.Fatal(err)
	}
	return items
}

func run(t *testing.T, job stream.Job, opts ...stream.RunOption) stream.Report {
	t.Helper()
	report, err := job.Run(t.Context(), opts...)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func start(t *testing.T, job stream.Job, opts ...stream.RunOption) *stream.Handle {
	t.Helper()
	handle, err := job.Start(t.Context(), opts...)
	if err != nil {
		t.Fatal(err)
	}
	return handle
}

func want[T comparable](t *testing.T, got []T, want ...T) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("got  %.600v\nwant %.600v", fmt.Sprint(got), fmt.Sprint(want))
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func stageOf(t *testing.T, report stream.Report, name string) stream.StageStats {
	t.Helper()
	i := slices.IndexFunc(report.Stages, func(s stream.StageStats) bool { return s.Name == name })
	if i < 0 {
		t.Fatalf("no stage %q in %+v", name, report.Stages)
	}
	return report.Stages[i]
}

// A memStore is a store and its one log. Like a workflow step's, it keeps a done checkpoint.
type memStore struct {
	frames [][]byte
	seq    uint64
	sizes  []int // of every frame ever stored
	// crashAt fails the Append with this number, counted in each run from 1.
	crashAt    int
	crashAfter bool // storing the frame first
	appends    int
}

func (m *memStore) OpenLog(context.Context, string) (stream.Log, error) {
	m.appends = 0
	return m, nil
}

func (m *memStore) Frames(context.Context) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		for _, frame := range m.frames {
			if !yield(slices.Clone(frame), nil) {
				return
			}
		}
	}
}

func (m *memStore) Append(_ context.Context, seq uint64, frame []byte, full bool) error {
	if seq <= m.seq {
		return fmt.Errorf("checkpoint %d is stale", seq)
	}
	m.appends++
	crash := m.appends == m.crashAt
	if !crash || m.crashAfter {
		if full {
			m.frames = nil
		}
		m.frames, m.seq, m.sizes = append(m.frames, slices.Clone(frame)), seq, append(m.sizes, len(frame))
	}
	if crash {
		return errCrash
	}
	return nil
}

func (m *memStore) Close() error { return nil }

// A memSink is exactly-once, and fails a job that breaks the protocol.
type memSink[T any] struct {
	mu        sync.Mutex
	items     []T
	prepared  int
	committed int
	pending   bool // between a Prepare and its Commit
	final     bool
	published bool
	open      bool
	job       string
}

func (m *memSink[T]) Open(_ context.Context, resume stream.Resume) (stream.Writer[T], error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	length, _ := strconv.Atoi(string(resume.Saved))
	if m.open || length < m.committed || length > len(m.items) || m.job != "" && m.job != resume.Job {
		return nil, fmt.Errorf("opened at %d with %d committed of %d, by job %s after %s", length, m.committed, len(m.items), resume.Job, m.job)
	}
	m.items, m.prepared, m.open, m.job = m.items[:length], length, true, resume.Job
	m.pending, m.final = resume.Saved != nil, resume.Final
	return m, nil
}

func (m *memSink[T]) Write(_ context.Context, item T) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.pending || m.final {
		return errors.New("a Write came after a Prepare")
	}
	m.items = append(m.items, item)
	return nil
}

func (m *memSink[T]) Prepare(_ context.Context, final bool) ([]byte, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.pending || m.final {
		return nil, errors.New("a Prepare came after a Prepare")
	}
	m.prepared, m.pending, m.final = len(m.items), true, final
	return []byte(strconv.Itoa(m.prepared)), nil
}

func (m *memSink[T]) Commit(context.Context) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.pending {
		return errors.New("a Commit came without a Prepare")
	}
	m.committed, m.pending, m.published = m.prepared, false, m.final
	return nil
}

func (m *memSink[T]) Close() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.open = false
	return nil
}

func (m *memSink[T]) visible() []T {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.items[:m.committed])
}

// A memSource is a broker's log of items, whose positions are offsets.
type memSource[T any] struct {
	items []T
	// endless makes a reader block after the last item.
	endless bool
	// maxUnacked makes it block at that many, and ask for a checkpoint at half.
	maxUnacked int
	// fail is asked before each item.
	fail func(offset int) error

	mu     sync.Mutex
	acked  int
	opened []int // the offset of each Open
}

type memReader[T any] struct {
	source *memSource[T]
	resume stream.Resume
	next   int
	acks   chan struct{}
}

func (m *memSource[T]) Open(_ context.Context, resume stream.Resume) (stream.Reader[T], error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	next := m.acked
	if resume.Saved != nil {
		next, _ = strconv.Atoi(string(resume.Saved))
	}
	m.opened = append(m.opened, next)
	return &memReader[T]{source: m, resume: resume, next: next, acks: make(chan struct{}, 1)}, nil
}

func (m *memSource[T]) ackedUpTo() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.acked
}

func (r *memReader[T]) Read(ctx context.Context, buf []T) (n int, position []byte, err error) {
	m := r.source
	for r.next == len(m.items) && m.endless || m.maxUnacked > 0 && r.next-m.ackedUpTo() >= m.maxUnacked {
		select {
		case <-r.acks:
		case <-ctx.Done():
			return 0, nil, ctx.Err()
		}
	}
	if m.maxUnacked > 0 {
		buf = buf[:1]
	}
	for n < len(buf) && r.next < len(m.items) && err == nil {
		if m.fail != nil {
			err = m.fail(r.next)
		}
		if err == nil {
			buf[n] = m.items[r.next]
			n, r.next = n+1, r.next+1
		}
	}
	if m.maxUnacked > 0 && r.next-m.ackedUpTo() >= m.maxUnacked/2 {
		r.resume.RequestCheckpoint()
	}
	if err == nil && r.next == len(m.items) && !m.endless {
		err = io.EOF
	}
	return n, []byte(strconv.Itoa(r.next)), err
}

func (r *memReader[T]) Ack(_ context.Context, position []byte) error {
	r.source.mu.Lock()
	defer r.source.mu.Unlock()
	r.source.acked, _ = strconv.Atoi(string(position))
	select {
	case r.acks <- struct{}{}:
	default:
	}
	return nil
}

func (r *memReader[T]) Close() error { return nil }
