package sqldb

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/millrace/millrace/internal/base/jobstate"
	"github.com/millrace/millrace/internal/data/incremental"
	sqlio "github.com/millrace/millrace/internal/data/sql"
	"github.com/millrace/millrace/policy"
	"github.com/millrace/millrace/stream"
)

// Incremental has a query give only the rows that earlier runs of its job have not. The cursor is a column that grows
// as rows are added or changed, and [Key] tells apart those that share a value of it. A null cursor fails the job.
//
// The job needs [stream.Checkpoint], and its [stream.JobName] names the state. A [Table] keeps that with its rows.
func Incremental(cursor string) QueryOption {
	return func(q *querySettings) { q.Incremental.Cursor, q.isIncremental = cursor, true }
}

// Initial gives the least cursor that the first run of an [Incremental] query reads, such as "2026-01-01T00:00:00Z".
func Initial(value string) QueryOption {
	return func(q *querySettings) { q.Incremental.Initial = incremental.NewValue(value, false) }
}

// Lag has an [Incremental] query read so far back again, for rows that commit late: a
// duration if the cursor is a time, and otherwise a number. Each sink must be a table with [Upsert].
func Lag[T time.Duration | int | int64](back T) QueryOption {
	return func(q *querySettings) { q.Incremental.Lag = incremental.LagOf(back) }
}

// StateTraits is called by the stream.
func (q query[T]) StateTraits() *jobstate.Traits {
	if q.Incremental.Cursor == "" {
		return nil
	}
	return incremental.Traits(fmt.Sprintf("the column %q of %s", q.Incremental.Cursor, sqlio.DescribeStatement(q.SQL)))
}

func (q query[T]) openNewRows(ctx context.Context, resume stream.Resume) (stream.Reader[T], error) {
	if !q.isIncremental {
		return nil, policy.Permanent(errors.New("the options Initial and Lag need Incremental, which names the cursor"))
	}
	if q.Incremental.Cursor == "" {
		return nil, policy.Permanent(errors.New("the option Incremental needs the name of the cursor"))
	}
	if err := q.Incremental.Initial.Check(); err != nil {
		return nil, policy.Permanent(fmt.Errorf("the option Initial: %w", err))
	}
	state := jobstate.Of(ctx)
	if state == nil {
		return nil, incremental.ErrWrapped
	}
	reader, err := sqlio.OpenNewRows(ctx, q.db, q.Query, resume.Saved, sqlio.Increment[T]{
		Options: q.Incremental, State: state, Warn: warner(ctx), Content: contentOf[T],
		Flaw: func(_ *T, reason error) error {
			return policy.Permanent(fmt.Errorf("%w; mend it, or leave such rows out of the query", reason))
		},
	}, newDecoder[T])
	if err != nil {
		return nil, err
	}
	return reader, nil
}

// contentOf goes by the fields, which stay the same when the query gains a column.
func contentOf[T any](item T, _ []int) (content []byte) {
	value := reflect.ValueOf(&item).Elem()
	if !isRow(value.Type()) {
		content, _ = json.Marshal(item) // what fails is told apart by its key alone
		return content
	}
	fields, _ := fieldsOf(value.Type()) // as for the decoder
	for _, f := range fields {
		if longer, err := f.Cell.encode(content, value.FieldByIndex(f.Index)); err == nil {
			content = longer
		}
	}
	return content
}
