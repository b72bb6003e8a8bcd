package sqldb

import (
	"context"
	"database/sql"
	"fmt"
	"reflect"

	sqlio "github.com/millrace/millrace/internal/data/sql"
	"github.com/millrace/millrace/stream"
)

// A TableOption configures [Table].
type TableOption func(*sqlio.Target)

// Upsert updates the row that has the same key, if there is one. The table
// needs a primary key or a unique index on these columns, and gets one if it is
// created.
func Upsert(key string, more ...string) TableOption {
	return func(t *sqlio.Target) { t.Key = append([]string{key}, more...) }
}

// Replace gathers the rows in a table of their own, and when the job is done
// puts them in place of the table's rows in one transaction.
func Replace() TableOption {
	return func(t *sqlio.Target) { t.Replace = true }
}

// AtLeastOnce lets a job write to a table outside the database that keeps its
// checkpoints. After a crash some rows may be written again, which does no harm
// with [Upsert].
func AtLeastOnce() TableOption {
	return func(t *sqlio.Target) { t.AtLeastOnce = true }
}

// Table is a sink that inserts structs into a table, which it creates if it is
// missing. In PostgreSQL the name may be "schema.table". Rows show at each
// checkpoint. One that the database refuses fails the job, unless
// [stream.Stream.To] is given [stream.SkipErrors] or [stream.DeadLetter].
//
// Unless it is [AtLeastOnce], the sink is also a [stream.Store]. It keeps the
// checkpoints of its job in the table millrace_checkpoints and commits them
// with the rows, so each row is written exactly once. All such tables of a job
// must use the same db.
func Table[T any](db *sql.DB, name string, opts ...TableOption) stream.Sink[T] {
	t := &table[T]{db, sqlio.Target{Table: name}}
	for _, opt := range opts {
		opt(&t.target)
	}
	if t.target.AtLeastOnce {
		return t
	}
	return exactTable[T]{t, store{db}}
}

// Checkpoints is a store in the table millrace_checkpoints, for a job that is to
// keep nothing outside the database. A second run of a job takes over from the
// first, so different jobs need a [stream.JobName] each.
func Checkpoints(db *sql.DB) stream.Store { return store{db} }

type store struct{ db *sql.DB }

func (s store) OpenLog(ctx context.Context, name string) (stream.Log, error) {
	return sqlio.OpenLog(ctx, s.db, name)
}

type exactTable[T any] struct {
	*table[T]
	stream.Store
}

type table[T any] struct {
	db     *sql.DB
	target sqlio.Target
}

func (t *table[T]) Open(ctx context.Context, resume stream.Resume) (stream.Writer[T], error) {
	if !isRow(reflect.TypeFor[T]()) {
		return nil, fmt.Errorf("the rows of a table must be structs with a field for each column, not %s", reflect.TypeFor[T]())
	}
	fields, err := fieldsOf(reflect.TypeFor[T]())
	if err != nil {
		return nil, err
	}
	rows, err := sqlio.OpenWriter[T](ctx, t.db, t.target, resume)
	if err != nil {
		return nil, err
	}
	w := &writer[T]{Writer: rows, fields: fields}
	for _, f := range fields {
		w.Columns = append(w.Columns, sqlio.Column{Name: f.Column, Kind: f.Cell.kind})
		w.values = append(w.values, reflect.ValueOf(&w.item).Elem().FieldByIndex(f.Index))
	}
	return w, nil
}

type writer[T any] struct {
	*sqlio.Writer[T]
	fields []field
	item   T
	values []reflect.Value // the fields of item
	row    []byte
}

func (w *writer[T]) OnRefused(report func(T, error) error) {
	w.Refused = func(item T, _ []byte, reason error) error { return report(item, reason) }
}

func (w *writer[T]) Write(ctx context.Context, item T) (err error) {
	w.item, w.row = item, w.row[:0]
	for i, f := range w.fields {
		w.row, err = f.Cell.encode(w.row, w.values[i])
		if err != nil {
			return w.Refused(item, nil, fmt.Errorf("field %s: %w", f.Name, err))
		}
	}
	return w.Add(ctx, w.row, item)
}
