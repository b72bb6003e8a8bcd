// Package custom adapts a program's own sources and sinks of package stream to
// stream steps. Package workflow/spec is its public face.
package custom

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/base/jsontype"
	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/pipeline"
	"github.com/millrace/millrace/internal/spec/connector/message"
	"github.com/millrace/millrace/internal/spec/yamlnode"
	"github.com/millrace/millrace/policy"
	"github.com/millrace/millrace/stream"
)

// Source makes a row of each item of what open returns, by way of its JSON. The columns may be unknown.
func Source[T any](
	name string, columns []string, open func(context.Context, *pipeline.Job) (stream.Source[T], error),
) pipeline.Source {
	return &source[T]{name, columns, open}
}

type source[T any] struct {
	name    string
	columns []string
	open    func(context.Context, *pipeline.Job) (stream.Source[T], error)
}

func (s *source[T]) Open(ctx context.Context, j *pipeline.Job, use pipeline.Use) (pipeline.Input, error) {
	items, err := s.open(ctx, j)
	if err != nil {
		return nil, err
	}
	if items == nil {
		return nil, policy.Permanent(fmt.Errorf("the connector %s has given no source", s.name))
	}
	in := &message.Input[encoded]{
		Source: encodedSource[T]{s.name, items}, HangUp: func() {},
		Unwrap: func(e *encoded) ([]byte, int32, int64) { return e.text, 0, 0 },
		Flaw:   func(e *encoded) error { return e.flaw },
		Origin: func(int32) string { return s.name },
	}
	if len(s.columns) > 0 {
		in.Columns = &batch.Shape{Names: s.columns, File: s.name}
	}
	return in, nil
}

// An encoded item is its JSON or, if it has a flaw, as much of it as can be shown.
type encoded struct {
	text []byte
	flaw error
}

// begun is the position of a source that has none, once it has given items.
const begun = "millrace: the source cannot rewind"

type encodedSource[T any] struct {
	name  string
	items stream.Source[T]
}

// Open lets a source that cannot rewind run to its end, and refuses to go on from its middle.
func (s encodedSource[T]) Open(ctx context.Context, resume stream.Resume) (stream.Reader[encoded], error) {
	if string(resume.Saved) == begun {
		return nil, fault.Stalef("", "the source %s cannot rewind, so the step cannot go on from its checkpoint", s.name)
	}
	reader, err := s.items.Open(ctx, resume)
	oneWay := errors.Is(err, stream.ErrCannotRewind) && resume.Saved == nil
	if oneWay {
		resume.Durable = false
		reader, err = s.items.Open(ctx, resume)
	}
	if err != nil {
		return nil, err
	}
	return &encodingReader[T]{Reader: reader, name: s.name, oneWay: oneWay}, nil
}

// An encodingReader turns the items of a program's own source into JSON, from which rows are made.
type encodingReader[T any] struct {
	stream.Reader[T]
	name       string
	oneWay     bool
	positioned bool // the source has given a position
	buf        []T
}

func (r *encodingReader[T]) Read(ctx context.Context, out []encoded) (int, []byte, error) {
	r.buf = slices.Grow(r.buf[:0], len(out))[:len(out)]
	defer clear(r.buf)
	n, position, readErr := r.Reader.Read(ctx, r.buf)
	for i := range n {
		object, err := encode(&r.buf[i])
		out[i] = encoded{text: object}
		if err != nil {
			out[i] = encoded{fmt.Appendf(nil, "%+v", r.buf[i]), fmt.Errorf("the item cannot be written as JSON: %w", err)}
		}
	}
	if readErr != nil && readErr != io.EOF { //nolint:errorlint // only the bare one ends the input
		readErr = fmt.Errorf("the source %s: %w", r.name, readErr)
	}
	// Without a mark, a resume would start such a source again and repeat its rows.
	if n > 0 && (r.oneWay || position == nil && !r.positioned) {
		return n, []byte(begun), readErr
	}
	r.positioned = r.positioned || position != nil
	return n, position, readErr
}

func (r *encodingReader[T]) Ack(ctx context.Context, position []byte) error {
	if string(position) == begun {
		return nil
	}
	return r.Reader.Ack(ctx, position)
}

var errNotUTF8 = errors.New("it has a string that is not UTF-8; keep such bytes in a []byte")

func encode[T any](item *T) ([]byte, error) {
	if raw, ok := any(item).(*json.RawMessage); ok {
		return bytes.Clone(*raw), nil
	}
	object, err := yamlnode.EncodeJSON(item)
	if err != nil {
		return nil, err
	}
	// This is how encoding/json spells a byte that it has replaced, and no character that was there.
	replaced := []byte(`\ufffd`)
	if bytes.Contains(object, replaced) && bytes.Contains(bytes.ReplaceAll(object, []byte(`\\`), nil), replaced) {
		return nil, errNotUTF8
	}
	return object, jsontype.CheckValue(item)
}
