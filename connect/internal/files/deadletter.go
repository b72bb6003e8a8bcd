package files

import (
	"context"

	"github.com/millrace/millrace/internal/base/streamext"
	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/format"
	"github.com/millrace/millrace/stream"
)

// An outcome is a row of a source that has a DeadLetter sink. Bad rows travel
// as items, so that each is on one side of a checkpoint.
type outcome[T any] struct {
	item T
	bad  *BadRow
}

func withDeadLetter[T any](s *source[T]) stream.Stream[T] {
	outcomes := &source[outcome[T]]{format: s.format, path: s.path, settings: s.settings, parser: parser[outcome[T]]{
		check: s.parser.check,
		bind: func(decoder *format.RowDecoder) parseFunc[outcome[T]] {
			parse := s.parser.bind(decoder)
			return func(r *batch.Row, o *outcome[T]) error { return parse(r, &o.item) }
		},
		asItem: func(bad *BadRow) outcome[T] { return outcome[T]{bad: bad} },
	}}
	return stream.Map(stream.From(outcomes, s.settings.Stage...), func(_ context.Context, o outcome[T]) (T, error) {
		if o.bad != nil {
			return o.item, o.bad
		}
		return o.item, nil
	}, stream.DeadLetter(adaptBadRows[T](s.settings.DeadLetter)))
}

func adaptBadRows[T any](sink stream.Sink[BadRow]) stream.Sink[stream.Rejected[outcome[T]]] {
	if store, ok := sink.(stream.Store); ok { // a table, which must still keep the job's log
		return struct {
			badRowSink[T]
			stream.Store
		}{badRowSink[T]{sink}, store}
	}
	if files, ok := sink.(streamext.FileSink); ok {
		return struct {
			badRowSink[T]
			streamext.FileSink
		}{badRowSink[T]{sink}, files}
	}
	return badRowSink[T]{sink}
}

type badRowSink[T any] struct{ sink stream.Sink[BadRow] }

func (s badRowSink[T]) Open(ctx context.Context, resume stream.Resume) (stream.Writer[stream.Rejected[outcome[T]]], error) {
	w, err := s.sink.Open(ctx, resume)
	if err != nil {
		return nil, err
	}
	return badRowWriter[T]{w}, nil
}

type badRowWriter[T any] struct{ stream.Writer[BadRow] }

func (w badRowWriter[T]) Write(ctx context.Context, rejected stream.Rejected[outcome[T]]) error {
	return w.Writer.Write(ctx, *rejected.Item.bad)
}
