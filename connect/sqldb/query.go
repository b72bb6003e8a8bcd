package sqldb

import (
	"context"
	"database/sql"
	"fmt"
	"reflect"

	"github.com/millrace/millrace/internal/data/incremental"
	sqlio "github.com/millrace/millrace/internal/data/sql"
	"github.com/millrace/millrace/stream"
)

// A QueryOption configures [Query].
type QueryOption func(*querySettings)

type querySettings struct {
	sqlio.Query
	// isIncremental is set even if the cursor's name is empty, which must not pass for a plain query.
	isIncremental bool
}

// Key names the columns by which a query is ordered and resumed. Together they
// must be unique and never null, or the job fails. An index on them keeps a
// resume quick, and in SQLite the reading itself.
func Key(column string, more ...string) QueryOption {
	return func(q *querySettings) { q.Key = append([]string{column}, more...) }
}

// Args gives the values of a query's placeholders.
func Args(values ...any) QueryOption {
	return func(q *querySettings) { q.Args = values }
}

// Query is a source of the rows of a SELECT statement, for [stream.From]. T is
// a struct with a column for each field, or the type of the only column. Without
// a [Key] it cannot resume.
func Query[T any](db *sql.DB, statement string, opts ...QueryOption) stream.Source[T] {
	q := query[T]{db, querySettings{Query: sqlio.Query{SQL: statement}}}
	for _, opt := range opts {
		opt(&q.querySettings)
	}
	return q
}

type query[T any] struct {
	db *sql.DB
	querySettings
}

func (q query[T]) Open(ctx context.Context, resume stream.Resume) (stream.Reader[T], error) {
	if q.isIncremental || q.Incremental != (incremental.Options{}) {
		return q.openNewRows(ctx, resume)
	}
	reader, err := sqlio.OpenReader(ctx, q.db, q.Query, resume, newDecoder[T])
	if err != nil {
		return nil, err
	}
	return reader, nil
}

func newDecoder[T any](names []string) (sqlio.Decoder[T], error) {
	var scanned T
	d := &sqlio.ScanningDecoder[T]{Take: func() (item T) {
		item, scanned = scanned, item // so that no item shares a pointer with the next
		return item
	}}
	value := reflect.ValueOf(&scanned).Elem()
	if !isRow(value.Type()) {
		if len(names) != 1 {
			return d, fmt.Errorf("a %s holds one column, and the query has %d; use a struct", value.Type(), len(names))
		}
		d.Into = []any{scanInto(value)}
		return d, nil
	}
	fields, err := fieldsOf(value.Type())
	if err != nil {
		return d, err
	}
	for range names {
		d.Into = append(d.Into, scanFunc(func(any) error { return nil }))
	}
	for _, f := range fields {
		i := sqlio.Find(names, f.Column)
		if i < 0 {
			return d, fmt.Errorf(`the query has no column %q for the field %s, only %q; `+
				`select it, or tag the field db:"-"`, f.Column, f.Name, names)
		}
		d.Into[i] = scanInto(value.FieldByIndex(f.Index))
	}
	return d, nil
}
