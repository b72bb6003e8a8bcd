package file

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/millrace/millrace/internal/data/format"
	"github.com/millrace/millrace/internal/data/format/csv"
	jsonformat "github.com/millrace/millrace/internal/data/format/json"
	"github.com/millrace/millrace/internal/data/format/lines"
	"github.com/millrace/millrace/internal/data/storage"
	"github.com/millrace/millrace/stream"
)

// CSVSink writes structs as the rows of a CSV file with a header.
func CSVSink[T any](path string, opts ...Option) stream.Sink[T] {
	return &sink[T]{csv.Format, path, opts, csvAppender[T]}
}

// JSONLSink writes each item as a line of JSON.
func JSONLSink[T any](path string, opts ...Option) stream.Sink[T] {
	return &sink[T]{jsonformat.Lines, path, opts, jsonAppender[T]("", "\n")}
}

// JSONSink writes the items as one JSON array.
func JSONSink[T any](path string, opts ...Option) stream.Sink[T] {
	return &sink[T]{jsonformat.Array, path, opts, jsonAppender[T](",\n", "")}
}

// LinesSink writes each string as a line. One that holds a line break is an error.
func LinesSink(path string, opts ...Option) stream.Sink[string] {
	return &sink[string]{lines.Format, path, opts, func(*settings) ([]byte, appender[string], error) {
		var plain format.WriteOptions
		return nil, func(dst []byte, line *string) ([]byte, error) { return lines.Append(dst, *line, &plain) }, nil
	}}
}

// An appender encodes one item. It is for one goroutine.
type appender[T any] func([]byte, *T) ([]byte, error)

type sink[T any] struct {
	format *format.Format
	path   string
	opts   []Option
	start  func(*settings) (header []byte, _ appender[T], _ error)
}

func csvAppender[T any](s *settings) ([]byte, appender[T], error) {
	columns, render, err := csvRenderer[T]()
	notify := s.read.Notify
	s.write.OnFormula = func(column string) {
		if notify != nil {
			notify(fmt.Sprintf("%s: text in column %q that a spreadsheet would run as a formula "+
				"is written with a leading ' (EscapeFormulas(false) turns this off)", s.target.Path, column), true)
		}
		notify = nil
	}
	encoder := csv.NewEncoder(columns, s.write)
	return encoder.Header(), func(dst []byte, item *T) ([]byte, error) {
		values, err := render(item)
		if err != nil {
			return dst, err
		}
		return encoder.AppendRow(dst, values), nil
	}, err
}

func jsonAppender[T any](before, after string) func(*settings) ([]byte, appender[T], error) {
	return func(*settings) (header []byte, _ appender[T], _ error) {
		var buf bytes.Buffer
		encoder := json.NewEncoder(&buf)
		encoder.SetEscapeHTML(false)
		if before != "" {
			header = []byte("[")
		}
		return header, func(dst []byte, item *T) ([]byte, error) {
			buf.Reset()
			if err := encoder.Encode(item); err != nil {
				return dst, err
			}
			return append(append(append(dst, before...), buf.Bytes()[:buf.Len()-1]...), after...), nil
		}, nil
	}
}

func (s *sink[T]) Makes(path string) bool {
	settings, err := configure(s.format, writes, s.opts)
	settings.target.Path = s.path
	return err == nil && settings.target.Makes(path)
}

func (s *sink[T]) WorkingPrefix(job string) string {
	if s.path == "-" {
		return ""
	}
	return storage.Target{Path: s.path}.WorkingPrefix(job)
}

func (s *sink[T]) Open(_ context.Context, resume stream.Resume) (stream.Writer[T], error) {
	settings, err := configure(s.format, writes, s.opts)
	if err != nil {
		return nil, err
	}
	settings.target.Path = s.path
	if s.path == "" {
		return nil, errors.New("the path to write is empty")
	}
	if notify := settings.read.Notify; notify != nil {
		settings.target.Warn = func(text string) { notify(text, true) }
	}
	header, appendItem, err := s.start(&settings)
	if err != nil {
		return nil, err
	}
	out, err := format.Create(s.format, settings.target, resume)
	if err != nil {
		return nil, err
	}
	out.Header = header
	return &writer[T]{Output: out, path: s.path, appendItem: appendItem}, nil
}

const writeSize = 128 << 10

type writer[T any] struct {
	*format.Output
	path       string
	appendItem appender[T]
	item       T // so that taking an item's address allocates nothing
	buf        []byte
}

func (w *writer[T]) Write(_ context.Context, item T) (err error) {
	w.item = item
	w.buf, err = w.appendItem(w.buf, &w.item)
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

func (w *writer[T]) Prepare(ctx context.Context, final bool) ([]byte, error) {
	if err := w.flush(); err != nil {
		return nil, err
	}
	return w.Output.Prepare(ctx, final)
}
