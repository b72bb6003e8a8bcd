package files

import (
	"context"
	"errors"
	"fmt"

	"github.com/millrace/millrace/internal/data/format"
	"github.com/millrace/millrace/internal/data/storage"
	"github.com/millrace/millrace/stream"
)

// An itemCoder turns items into the bytes of a format. It is for one goroutine.
type itemCoder[T any] struct {
	header []byte
	// add appends an item. If flush is set, it may hold items back until that is called.
	add   func([]byte, *T) ([]byte, error)
	flush func([]byte) ([]byte, error)
}

type sink[T any] struct {
	format *format.Format
	path   string
	opts   []Option
	start  func(*format.Format, *Settings) (itemCoder[T], error)
}

func (s *sink[T]) configure() (Settings, error) {
	settings, err := configure(s.format, Writes, s.opts)
	settings.Target.Path = s.path
	return settings, err
}

func (s *sink[T]) Makes(path string) bool {
	settings, err := s.configure()
	return err == nil && settings.Target.Makes(path)
}

func (s *sink[T]) WorkingPrefix(job string) string {
	if s.path == "-" {
		return ""
	}
	return storage.Target{Path: s.path}.WorkingPrefix(job)
}

func (s *sink[T]) Open(ctx context.Context, resume stream.Resume) (stream.Writer[T], error) {
	settings, err := s.configure()
	if err != nil {
		return nil, err
	}
	if s.path == "" {
		return nil, errors.New("the path to write is empty")
	}
	coder, err := s.start(s.format, &settings)
	if err != nil {
		return nil, err
	}
	out, err := format.Create(ctx, s.format, settings.Target, settings.Write, resume)
	if err != nil {
		return nil, err
	}
	out.Header = coder.header
	return &writer[T]{Output: out, path: s.path, coder: coder}, nil
}

const writeSize = 128 << 10

type writer[T any] struct {
	*format.Output
	path  string
	coder itemCoder[T]
	item  T // so that taking an item's address allocates nothing
	buf   []byte
}

func (w *writer[T]) Write(_ context.Context, item T) (err error) {
	w.item = item
	w.buf, err = w.coder.add(w.buf, &w.item)
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", w.path, err)
	}
	if len(w.buf) < writeSize {
		return nil
	}
	return w.flush()
}

func (w *writer[T]) flush() error {
	rows := w.buf
	w.buf = w.buf[:0]
	return w.WriteRows(rows)
}

func (w *writer[T]) Prepare(ctx context.Context, final bool) (_ []byte, err error) {
	if w.coder.flush != nil {
		if w.buf, err = w.coder.flush(w.buf); err != nil {
			return nil, fmt.Errorf("cannot write %s: %w", w.path, err)
		}
	}
	if err := w.flush(); err != nil {
		return nil, err
	}
	return w.Output.Prepare(ctx, final)
}
