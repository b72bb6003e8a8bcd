package connecttest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"testing"
	"time"

	"github.com/millrace/millrace/stream"
)

// Source describes a [stream.Source] to be tested.
type Source[T any] struct {
	// New returns a source of Items that nothing has read. It is called for each subtest.
	New func(t *testing.T) stream.Source[T]
	// Items are ten or more different items, in the order in which they are read.
	Items []T
	// Equal compares items. The default is reflect.DeepEqual.
	Equal func(a, b T) bool
	// Endless says that Read waits for more after Items, rather than giving io.EOF.
	Endless bool
	// AtLeastOnce says that the source has no position of its own: it gives
	// again, in any order, what was not acknowledged.
	AtLeastOnce bool
}

// Test checks reading with buffers of several sizes, the end of input,
// cancellation, acknowledgements, and resuming from the positions given.
func (s Source[T]) Test(t *testing.T) {
	t.Helper()
	needItems(t, len(s.Items))
	for _, size := range []int{1, 3, 1000} {
		check(t, fmt.Sprintf("reads %d at a time", size), func(ctx context.Context, t *testing.T) error {
			return s.readsAll(ctx, s.New(t), size)
		})
	}
	for _, after := range []int{1, len(s.Items) / 2, len(s.Items)} {
		check(t, fmt.Sprintf("resumes after %d", after), func(ctx context.Context, t *testing.T) error {
			return s.resumes(ctx, s.New(t), after)
		})
	}
}

// A session is a reader and what it has given.
type session[T any] struct {
	stream.Reader[T]
	items    []T
	position []byte
	ended    bool
}

func open[T any](ctx context.Context, source stream.Source[T], saved []byte) (*session[T], error) {
	reader, err := source.Open(ctx, stream.Resume{
		Job: "connecttest", Stage: "source", Saved: slices.Clone(saved), Durable: true, RequestCheckpoint: func() {},
	})
	if err != nil {
		return nil, fmt.Errorf("opening at position %q: %w", saved, err)
	}
	return &session[T]{Reader: reader, position: saved}, nil
}

// readUntil reads until done says so or the input ends.
func (s *session[T]) readUntil(ctx context.Context, size int, done func() bool) error {
	buf := make([]T, size)
	for !s.ended && !done() {
		n, position, err := s.Read(ctx, buf)
		if n < 0 || n > size {
			return fmt.Errorf("a Read claims %d items in a buffer of %d", n, size)
		}
		s.items = append(s.items, buf[:n]...)
		if position != nil {
			s.position = slices.Clone(position)
		}
		s.ended = err == io.EOF //nolint:errorlint // a wrapped one is a failure
		if err != nil && !s.ended {
			return fmt.Errorf("reading after %d items: %w", len(s.items), err)
		}
	}
	return nil
}

func (s *session[T]) has(count int) func() bool { return func() bool { return len(s.items) >= count } }

func (s Source[T]) readsAll(ctx context.Context, source stream.Source[T], size int) (err error) {
	in, err := open(ctx, source, nil)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, in.Close()) }()
	if err := in.readUntil(ctx, size, in.has(len(s.Items))); err != nil {
		return err
	}
	if err := s.reachesEnd(ctx, in); err != nil {
		return err
	}
	return s.compare(in.items, s.Items)
}

// reachesEnd reads on to io.EOF or, if there is no end, until a Read is cancelled.
func (s Source[T]) reachesEnd(ctx context.Context, in *session[T]) error {
	if !s.Endless {
		return in.readUntil(ctx, 1, in.has(3*len(s.Items)))
	}
	brief, cancel := context.WithCancel(ctx)
	defer time.AfterFunc(50*time.Millisecond, cancel).Stop()
	defer cancel()
	result := make(chan error, 1)
	go func() { result <- in.readUntil(brief, 1, in.has(3*len(s.Items))) }()
	select {
	case err := <-result:
		if !errors.Is(err, context.Canceled) {
			return errors.Join(errors.New("a Read that waits must end with its context's error"), err)
		}
		return nil
	case <-ctx.Done():
		return errors.New("a Read that waits does not return when its context ends")
	}
}

func (s Source[T]) compare(got, want []T) error {
	equal := equality[T](s.Equal)
	if err := equal.compare(got, want, s.AtLeastOnce); err != nil {
		return err
	}
	if !s.AtLeastOnce && !slices.EqualFunc(got, want, equal.same) {
		return errors.New("the items are out of order")
	}
	return nil
}

func (s Source[T]) resumes(ctx context.Context, source stream.Source[T], after int) (err error) {
	handled, position, err := s.crashAfter(ctx, source, after)
	if err != nil {
		return err
	}
	in, err := open(ctx, source, position)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, in.Close()) }()
	if err := in.Ack(ctx, position); err != nil {
		return fmt.Errorf("repeating the Ack after a resume: %w", err)
	}
	equal := equality[T](s.Equal)
	rest := equal.without(s.Items, handled)
	if err := in.readUntil(ctx, 3, func() bool { return len(equal.without(rest, in.items)) == 0 }); err != nil {
		return fmt.Errorf("what was read but not acknowledged must come again: %w", err)
	}
	if err := s.reachesEnd(ctx, in); err != nil {
		return err
	}
	if err := s.compare(slices.Concat(handled, in.items), s.Items); err != nil {
		return fmt.Errorf("after a resume: %w", err)
	}
	return nil
}

// crashAfter acknowledges count items while it reads a few more, which it then drops.
func (s Source[T]) crashAfter(
	ctx context.Context, source stream.Source[T], count int,
) (handled []T, position []byte, err error) {
	in, err := open(ctx, source, nil)
	if err != nil {
		return nil, nil, err
	}
	defer func() { err = errors.Join(err, in.Close()) }()
	if err := in.readUntil(ctx, 1, in.has(count)); err != nil {
		return nil, nil, err
	}
	handled = slices.Clone(in.items)
	position = in.position
	if position == nil {
		return nil, nil, errors.New("the reader gives no position; " +
			"a source that has none must refuse Resume.Durable with stream.ErrCannotRewind")
	}
	acked := make(chan error, 1)
	go func() { acked <- in.Ack(ctx, position) }()
	err = in.readUntil(ctx, 2, in.has(min(count+3, len(s.Items))))
	return handled, position, errors.Join(err, <-acked, in.Ack(ctx, position))
}
