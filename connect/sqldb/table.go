package sqldb

import (
	"context"
	"database/sql"
	"fmt"
	"log/slog"
	"reflect"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/base/jobstate"
	"github.com/millrace/millrace/internal/base/streamext"
	sqlio "github.com/millrace/millrace/internal/data/sql"
	"github.com/millrace/millrace/internal/data/sql/fit"
	"github.com/millrace/millrace/policy"
	"github.com/millrace/millrace/stream"
)

// A TableOption configures [Table].
type TableOption func(*sqlio.Target)

// Upsert updates the row that has the same key, if there is one. The table
// needs a primary key or a unique index on these columns, and gets one if it is
// created.
func Upsert(key string, more ...string) TableOption {
	return func(t *sqlio.Target) { t.Upsert, t.Key = true, append([]string{key}, more...) }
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

// Evolve adds the columns that the table lacks, and widens a column's type where nothing is lost by that.
func Evolve() TableOption {
	return func(t *sqlio.Target) { t.Evolve = true }
}

// DeleteWhen has an item for which test is true delete the row with its key. It needs [Upsert].
func DeleteWhen[T any](test func(T) bool) TableOption {
	return func(t *sqlio.Target) { t.DeleteWhen = test }
}

// AllowEmpty lets [Replace] empty the table when every item has been refused. Otherwise that fails the job.
func AllowEmpty() TableOption {
	return func(t *sqlio.Target) { t.AllowEmpty = true }
}

// CheckpointsIn names the table in which the sink keeps the checkpoints of its job, such as "etl.checkpoints",
// in place of millrace_checkpoints. [Checkpoints] does not look there, so give [stream.ResetState] the sink itself.
func CheckpointsIn(table string) TableOption {
	return func(t *sqlio.Target) { t.Checkpoints = table }
}

// Table is a sink that inserts structs into a table, which it creates if it is
// missing. In PostgreSQL and MySQL the name may be "schema.table". Rows show at each
// checkpoint. One that the database refuses fails the job, unless
// [stream.Stream.To] is given [stream.SkipErrors] or [stream.DeadLetter].
//
// Unless it is [AtLeastOnce], the sink is also a [stream.Store]. It keeps the
// checkpoints of its job in the table millrace_checkpoints and commits them
// with the rows, so each row is written exactly once. All such tables of a job
// must use the same db.
func Table[T any](db *sql.DB, name string, opts ...TableOption) stream.Sink[T] {
	t := &table[T]{db, sqlio.Target{Table: name, Wording: inGo}}
	for _, opt := range opts {
		opt(&t.target)
	}
	if t.target.AtLeastOnce {
		return t
	}
	return exactTable[T]{t, store{db, t.target.Home()}}
}

// inGo spells the options that a table's messages name.
func inGo(option fault.Option) string {
	names := map[string]string{"evolve": "Evolve", "allow_empty": "AllowEmpty", "on_bad_row": "SkipErrors and DeadLetter"}
	return names[option.Key]
}

// Checkpoints is a store in the table millrace_checkpoints, for a job that is to
// keep nothing outside the database. A second run of a job takes over from the
// first, so different jobs need a [stream.JobName] each.
func Checkpoints(db *sql.DB) stream.Store { return store{db: db} }

type store struct {
	db   *sql.DB
	home sqlio.Home
}

func (s store) OpenLog(ctx context.Context, name string) (stream.Log, error) {
	if holder, isState := jobstate.HolderOf(ctx); isState {
		return sqlio.States{DB: s.db, Home: s.home}.OpenState(ctx, name, holder)
	}
	return sqlio.OpenLog(ctx, s.db, name, s.home)
}

type exactTable[T any] struct {
	*table[T]
	stream.Store
}

type table[T any] struct {
	db     *sql.DB
	target sqlio.Target
}

func (t *table[T]) Upserts() bool  { return t.target.Upsert }
func (t *table[T]) Replaces() bool { return t.target.Replace }

func (t *table[T]) Open(ctx context.Context, resume stream.Resume) (stream.Writer[T], error) {
	if !isRow(reflect.TypeFor[T]()) {
		return nil, fmt.Errorf("the rows of a table must be structs with a field for each column, not %s", reflect.TypeFor[T]())
	}
	fields, err := fieldsOf(reflect.TypeFor[T]())
	if err != nil {
		return nil, err
	}
	w := &writer[T]{fields: fields, header: new(sqlio.Header)}
	var isTest bool
	w.deletes, isTest = t.target.DeleteWhen.(func(T) bool)
	if t.target.DeleteWhen != nil && !isTest {
		return nil, fmt.Errorf("DeleteWhen needs a func(%s) bool, not a %T", reflect.TypeFor[T](), t.target.DeleteWhen)
	}
	for _, f := range fields {
		w.header.Names = append(w.header.Names, f.Column)
		w.values = append(w.values, reflect.ValueOf(&w.item).Elem().FieldByIndex(f.Index))
	}
	feed := sqlio.Feed{Columns: w.header.Names, Regular: true, Source: w.sourceOf, Warn: warner(ctx)}
	tags := sqlio.Tags[T]{
		Refused: func(_ T, _ sqlio.Row, reason error) error { return policy.Permanent(reason) },
		Pack:    func(dst []byte, _ T) []byte { return dst },
		Unpack:  func(_ []byte, row sqlio.Row) T { return itemOf[T](fields, row) },
	}
	w.Writer, err = sqlio.OpenWriter(ctx, t.db, t.target, feed, tags, resume)
	if err != nil {
		return nil, err
	}
	return w, nil
}

// warner tells the run that the job belongs to, or else the default logger.
func warner(ctx context.Context) func(string) {
	if warn := streamext.OriginOf(ctx).Warn; warn != nil {
		return warn
	}
	return func(text string) { slog.WarnContext(ctx, text) }
}

type writer[T any] struct {
	*sqlio.Writer[T]
	fields  []field
	header  *sqlio.Header
	deletes func(T) bool // or nil
	item    T
	values  []reflect.Value // the fields of item
	row     []byte
}

func (w *writer[T]) sourceOf(column string) fit.Source {
	source := fit.Source{RoundsTime: true}
	if i := sqlio.Find(w.header.Names, column); i >= 0 {
		source.Type = w.fields[i].Cell.declared
	}
	return source
}

func (w *writer[T]) OnRefused(report func(T, error) error) {
	w.Refused = func(item T, _ sqlio.Row, reason error) error { return report(item, reason) }
}

func (w *writer[T]) Write(ctx context.Context, item T) (err error) {
	w.item, w.row = item, w.row[:0]
	for i, f := range w.fields {
		w.row, err = f.Cell.encode(w.row, w.values[i])
		if err != nil {
			return w.Refused(item, sqlio.Row{}, fmt.Errorf("field %s: %w", f.Name, err))
		}
	}
	return w.Add(ctx, sqlio.Row{Header: w.header, Cells: w.row, Deletes: w.deletes != nil && w.deletes(item)}, item)
}
