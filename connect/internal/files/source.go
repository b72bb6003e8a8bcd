// Package files reads and writes files of structs, for the connectors of each format.
package files

import (
	"context"
	"fmt"
	"strings"

	"github.com/millrace/millrace/internal/base/jobstate"
	"github.com/millrace/millrace/internal/base/streamext"
	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/format"
	"github.com/millrace/millrace/internal/data/format/lines"
	"github.com/millrace/millrace/internal/data/storage"
	"github.com/millrace/millrace/stream"
)

// ReadTable streams the rows of a format that has columns as structs.
func ReadTable[T any](kind *format.Format, path string, opts []Option) stream.Stream[T] {
	return read(kind, path, opts, func(options *format.ReadOptions) (parser[T], error) { return tableParser[T](kind, options) })
}

// ReadJSON streams the records of a format that has JSON objects.
func ReadJSON[T any](kind *format.Format, path string, opts []Option) stream.Stream[T] {
	return read(kind, path, opts, jsonParser[T])
}

// ReadLines streams the lines of text files.
func ReadLines(path string, opts []Option) stream.Stream[string] {
	return read(lines.Format, path, opts, lineParser)
}

// A BadRow is the error of a row that could not be read.
type BadRow struct {
	File   string `json:"file"`
	Line   int64  `json:"line"`
	Text   string `json:"text"` // the row as it stands in the file
	Reason string `json:"reason"`
}

// Error returns the place and the reason.
func (b *BadRow) Error() string { return format.Place(b.File, b.Line) + ": " + b.Reason }

// A parser makes items of rows.
type parser[T any] struct {
	// check, if set, refuses columns that cannot make a T.
	check func(*batch.Shape) error
	// bind returns the function for one goroutine and its decoder.
	bind func(*format.RowDecoder) parseFunc[T]
	// asItem, if set, lets a bad row pass among the items.
	asItem func(*BadRow) T
}

// A parseFunc fills in a zero item.
type parseFunc[T any] func(*batch.Row, *T) error

func lineParser(*format.ReadOptions) (parser[string], error) {
	return parser[string]{bind: func(*format.RowDecoder) parseFunc[string] {
		return func(r *batch.Row, line *string) error {
			*line = strings.Clone(r.Values[0].S)
			return nil
		}
	}}, nil
}

type source[T any] struct {
	format   *format.Format
	path     string
	settings Settings
	parser   parser[T]
	mistake  error
}

func read[T any](kind *format.Format, path string, opts []Option,
	newParser func(*format.ReadOptions) (parser[T], error),
) stream.Stream[T] {
	s := &source[T]{format: kind, path: path}
	s.settings, s.mistake = configure(kind, Reads, opts)
	if s.mistake == nil {
		s.parser, s.mistake = newParser(&s.settings.Read)
	}
	if s.mistake == nil && s.settings.DeadLetter != nil {
		return withDeadLetter(s)
	}
	return stream.From(s, s.settings.Stage...)
}

func (s *source[T]) Open(ctx context.Context, resume stream.Resume) (stream.Reader[T], error) {
	if s.mistake != nil {
		return nil, s.mistake
	}
	if s.path == "-" && resume.Durable {
		return nil, fmt.Errorf("standard input: %w", stream.ErrCannotRewind)
	}
	options := s.settings.Read
	options.IsOutput = func(path string) bool { return streamext.IsOutput(ctx, path) }
	if s.settings.IsIncremental {
		state, increment := jobstate.Of(ctx), s.settings.Incremental
		increment.Memory, increment.Position, increment.Repeatable = state.Memory, resume.Saved, state.Repeatable
		options.Incremental = &increment
	}
	in, err := format.Open(ctx, s.format, s.path, options)
	if err != nil {
		return nil, err
	}
	r, err := s.start(ctx, in, resume)
	if err != nil {
		in.Close()
		return nil, err
	}
	return r, nil
}

// StateTraits is called by the stream.
func (s *source[T]) StateTraits() *jobstate.Traits {
	if !s.settings.IsIncremental {
		return nil
	}
	traits := format.LedgerTraits("the files " + storage.Show(s.path))
	if onLoaded, carry := s.settings.OnLoaded, traits.Carry; onLoaded != nil {
		traits.Carry = func(memory, position []byte) ([]byte, string, error) {
			paths, err := format.LoadedFiles(memory, position)
			if err == nil {
				err = onLoaded(paths)
			}
			if err != nil {
				return nil, "", err
			}
			return carry(memory, position)
		}
	}
	return traits
}

func (s *source[T]) start(ctx context.Context, in *format.Input, resume stream.Resume) (*reader[T], error) {
	if resume.Durable && !in.Rewinds() {
		return nil, fmt.Errorf("%s: %w", s.path, stream.ErrCannotRewind)
	}
	if s.parser.check != nil && in.Sample != nil {
		if err := s.parser.check(in.Sample); err != nil {
			return nil, err
		}
	}
	return newReader(ctx, s, in, resume.Saved)
}
