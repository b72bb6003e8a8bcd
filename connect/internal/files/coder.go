package files

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/format"
	"github.com/millrace/millrace/internal/data/format/lines"
	"github.com/millrace/millrace/stream"
)

// TableSink writes structs as the rows of a format that has columns.
func TableSink[T any](kind *format.Format, path string, opts []Option) stream.Sink[T] {
	return &sink[T]{kind, path, opts, tableCoder[T]}
}

// JSONSink writes items as the records of a format that has JSON values.
func JSONSink[T any](kind *format.Format, path string, opts []Option) stream.Sink[T] {
	return &sink[T]{kind, path, opts, jsonCoder[T]}
}

// LinesSink writes each string as a line.
func LinesSink(path string, opts []Option) stream.Sink[string] {
	return &sink[string]{lines.Format, path, opts, lineCoder}
}

func lineCoder(*format.Format, *Settings) (itemCoder[string], error) {
	var plain format.WriteOptions
	add := func(dst []byte, line *string) ([]byte, error) { return lines.Append(dst, *line, &plain) }
	return itemCoder[string]{add: add}, nil
}

func jsonCoder[T any](kind *format.Format, _ *Settings) (e itemCoder[T], _ error) {
	var buf bytes.Buffer
	encoder := json.NewEncoder(&buf)
	encoder.SetEscapeHTML(false)
	e.header = kind.NewEncoder(nil, format.WriteOptions{}).Header()
	e.add = func(dst []byte, item *T) ([]byte, error) {
		buf.Reset()
		if err := encoder.Encode(item); err != nil {
			return dst, err
		}
		if kind.Separator != "" { // it takes the place of the line break
			buf.Truncate(buf.Len() - 1)
		}
		return append(append(dst, kind.Separator...), buf.Bytes()...), nil
	}
	return e, nil
}

// A rowEncoder is a [format.Encoder] that needs no table.
type rowEncoder interface {
	AppendRow(dst []byte, values []batch.Value) []byte
}

func tableCoder[T any](kind *format.Format, s *Settings) (e itemCoder[T], _ error) {
	shape, render, err := newRenderer[T](kind)
	if err != nil {
		return e, err
	}
	notify := s.Read.Notify
	s.Write.Types = shape.Types
	s.Write.OnFormula = func(column string) {
		if notify != nil {
			notify(fmt.Sprintf("%s: text in column %q that a spreadsheet would run as a formula "+
				"is written with a leading ' (EscapeFormulas(false) turns this off)", s.Target.Path, column), true)
		}
		notify = nil
	}
	encoder := kind.NewEncoder(shape.Names, s.Write)
	e.header = encoder.Header()
	if byRow, ok := encoder.(rowEncoder); ok {
		e.add = func(dst []byte, item *T) ([]byte, error) {
			values, err := render(item)
			if err != nil {
				return dst, err
			}
			return byRow.AppendRow(dst, values), nil
		}
		return e, nil
	}
	held := &heldRows[T]{encoder: encoder, render: render, row: batch.Row{Shape: shape}}
	e.add, e.flush = held.add, held.flush
	return e, nil
}

// heldRows gathers items into tables, for an encoder that works by column.
type heldRows[T any] struct {
	encoder format.Encoder
	render  func(*T) ([]batch.Value, error)
	row     batch.Row
	rows    batch.Builder
	scratch batch.Scratch
}

func (h *heldRows[T]) add(dst []byte, item *T) (_ []byte, err error) {
	const mostRows = 2048
	if h.row.Values, err = h.render(item); err != nil {
		return dst, err
	}
	h.rows.Copy(&h.row)
	if h.rows.Len() < mostRows && len(h.rows.Space) < writeSize {
		return dst, nil
	}
	return h.flush(dst)
}

func (h *heldRows[T]) flush(dst []byte) ([]byte, error) {
	if h.rows.Len() == 0 {
		return dst, nil
	}
	defer h.rows.Reset()
	err := h.rows.Each(&h.scratch, false, func(t *batch.Table) error {
		var failures []batch.Failure
		if dst, failures = h.encoder.Append(dst, t); len(failures) > 0 {
			return failures[0].Err
		}
		return nil
	})
	return dst, err
}
