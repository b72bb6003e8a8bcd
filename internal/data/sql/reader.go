package sql

import (
	"bytes"
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace/millrace/internal/data/sql/dialect"
	"github.com/millrace/millrace/internal/data/sql/encoded"
	"github.com/millrace/millrace/policy"
	"github.com/millrace/millrace/stream"
)

// A Query is a SELECT statement and, if it is to be resumed, the columns that tell its rows apart.
type Query struct {
	SQL  string
	Args []any
	Key  []string
}

// SelectAll returns the statement that reads a whole table.
func SelectAll(db *sql.DB, table string) string {
	return "SELECT * FROM " + databaseOf(db).parseTable(table).String()
}

// Digest changes when the query does.
func (q Query) Digest() []byte {
	text := fmt.Appendf(nil, "%q %q", q.SQL, q.Key)
	for _, arg := range q.Args {
		value, _ := json.Marshal(arg) // by value, where %v would give a pointer's address
		text = append(append(text, ' '), value...)
	}
	sum := sha256.Sum256(text)
	return sum[:8]
}

// A Decoder makes items of rows with given columns. Scan fills Into, and then Item is called.
type Decoder[T any] struct {
	Into []any
	Item func() (T, error)
}

const positionVersion = 1

// A Reader is a [stream.Reader] of a query's rows. A position is a version, the
// query's digest and the last row's key as encoded cells.
type Reader[T any] struct {
	db      database
	ctx     context.Context // of the cursor, which outlives a Read
	query   Query
	decoder Decoder[T]
	keyInto []any

	rows *sql.Rows // the open cursor, if any
	left int       // rows that the cursor's limit still allows
	// last is the key of the last row fetched. A cursor starts at that key, not
	// after it, so that a second row with it cannot go unnoticed.
	last    []byte
	repeats bool // the cursor's next row may be that one
	ended   bool

	items    []T
	keys     [][]byte
	arena    []byte
	position []byte
}

// Describe checks a query and returns its columns. It runs it for no rows.
func Describe(ctx context.Context, handle *sql.DB, q Query) ([]*sql.ColumnType, error) {
	db, err := connect(ctx, handle)
	if err != nil {
		return nil, err
	}
	var columns []*sql.ColumnType
	err = WhileBusy(ctx, func() error {
		rows, err := db.QueryContext(ctx, "SELECT * FROM "+q.subquery()+" LIMIT 0", q.Args...)
		if err != nil {
			return err
		}
		defer rows.Close()
		columns, err = rows.ColumnTypes()
		return err
	})
	if err != nil {
		return nil, Classify(fmt.Errorf("the database cannot run the query, which must be one SELECT: %w", err))
	}
	return columns, nil
}

// Names returns the names of columns.
func Names(columns []*sql.ColumnType) []string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.Name()
	}
	return names
}

// subquery ends the line first, in case the statement ends in a comment.
func (q Query) subquery() string { return "(" + strings.TrimRight(q.SQL, "; \t\r\n") + "\n) AS q" }

// OpenReader opens a query for one run of a job.
func OpenReader[T any](ctx context.Context, handle *sql.DB, q Query, resume stream.Resume,
	newDecoder func([]*sql.ColumnType) (Decoder[T], error),
) (*Reader[T], error) {
	if resume.Durable && q.Key == nil {
		return nil, fmt.Errorf("the query has no key: %w", stream.ErrCannotRewind)
	}
	columns, err := Describe(ctx, handle, q)
	if err != nil {
		return nil, err
	}
	r := &Reader[T]{db: databaseOf(handle), ctx: ctx, query: q, position: append([]byte{positionVersion}, q.Digest()...)}
	if resume.Saved != nil {
		var same bool
		r.last, same = bytes.CutPrefix(resume.Saved, r.position)
		if !same || q.Key == nil {
			return nil, policy.Permanent(errors.New(
				"the query has no key, or it or its arguments are not those that were being read; " +
					"put them back, or start afresh"))
		}
	}
	r.decoder, err = newDecoder(columns)
	if err != nil {
		return nil, policy.Permanent(err)
	}
	if q.Key == nil {
		return r, nil
	}
	r.query.Key, err = findAll(Names(columns), q.Key, "the query")
	if err != nil {
		return nil, err
	}
	for range q.Key {
		r.keyInto = append(r.keyInto, new(any))
	}
	return r, r.refuseNullKeys()
}

// refuseNullKeys looks for the rows that a comparison of keys would leave out.
func (r *Reader[T]) refuseNullKeys() error {
	for _, name := range r.query.Key {
		query := fmt.Sprintf("SELECT 1 FROM %s WHERE q.%s IS NULL LIMIT 1", r.query.subquery(), dialect.Quote(name))
		err := WhileBusy(r.ctx, func() error {
			return r.db.QueryRowContext(r.ctx, query, r.query.Args...).Scan(new(int))
		})
		if err == nil {
			return policy.Permanent(fmt.Errorf("the key column %q is null in some row; choose a key that every row has", name))
		}
		if !errors.Is(err, sql.ErrNoRows) {
			return err
		}
	}
	return nil
}

// statement selects the key again in a form that the driver leaves as it is, to be bound later.
func (r *Reader[T]) statement() (string, []any) {
	q := r.query
	if q.Key == nil {
		return q.SQL, q.Args
	}
	plain, key, args := dialect.List(r.db.syntax.PlainKey, q.Key), dialect.List("q.%s", q.Key), slices.Clone(q.Args)
	text := fmt.Sprintf("SELECT q.*, %s FROM %s", plain, q.subquery())
	if len(r.last) > 0 {
		var params []string
		for kind, cell := range encoded.Cells(r.last) {
			args = append(args, encoded.Argument(kind, cell, false))
			params = append(params, r.db.syntax.Param(len(args)))
		}
		text += fmt.Sprintf(" WHERE (%s) >= (%s)", key, strings.Join(params, ", "))
	}
	text += " ORDER BY " + key
	if r.paged() {
		text += fmt.Sprint(" LIMIT ", r.db.syntax.PageRows)
	}
	return text, args
}

func (r *Reader[T]) paged() bool { return r.db.syntax.PageRows > 0 && r.query.Key != nil }

// fetch reads up to n rows into items, or a whole page.
func (r *Reader[T]) fetch(n int) (err error) {
	if r.rows == nil {
		statement, args := r.statement()
		r.rows, err = r.db.QueryContext(r.ctx, statement, args...)
		if err != nil {
			return err
		}
		r.left, r.repeats = r.db.syntax.PageRows, len(r.last) > 0
	}
	into := slices.Concat(r.decoder.Into, r.keyInto)
	for r.paged() || len(r.items) < n {
		if !r.rows.Next() {
			err := errors.Join(r.rows.Err(), r.rows.Close())
			r.rows, r.ended = nil, err == nil && (!r.paged() || r.left > 0)
			return err
		}
		r.left--
		if err := r.rows.Scan(into...); err != nil {
			return policy.Permanent(err)
		}
		if isNew, err := r.noteKey(); err != nil {
			return err
		} else if !isNew {
			continue
		}
		item, err := r.decoder.Item()
		if err != nil {
			return policy.Permanent(err)
		}
		r.items, r.keys = append(r.items, item), append(r.keys, r.last)
	}
	return nil
}

func (r *Reader[T]) noteKey() (isNew bool, err error) {
	start := len(r.arena)
	for _, into := range r.keyInto {
		switch value := (*into.(*any)).(type) {
		case int64:
			r.arena = encoded.AppendCell(r.arena, encoded.Int, strconv.FormatInt(value, 10))
		case float64:
			r.arena = encoded.AppendCell(r.arena, encoded.Float, strconv.FormatFloat(value, 'g', -1, 64))
		case string:
			r.arena = encoded.AppendCell(r.arena, encoded.Text, value)
		case []byte:
			r.arena = encoded.AppendCell(r.arena, encoded.Bytes, value)
		default:
			return false, policy.Permanent(fmt.Errorf("a key is %v; choose a key that every row has", value))
		}
	}
	key, mayRepeat := r.arena[start:], r.repeats
	r.repeats = false
	if len(key) == 0 || !bytes.Equal(key, r.last) {
		r.last = key
		return true, nil
	}
	if mayRepeat {
		return false, nil
	}
	return false, policy.Permanent(fmt.Errorf("two rows have the key %s = %v, so a resume could lose one; "+
		"add columns to the key until it is unique", dialect.List("%s", r.query.Key), *r.keyInto[0].(*any)))
}

// Read implements [stream.Reader].
func (r *Reader[T]) Read(ctx context.Context, buf []T) (n int, position []byte, err error) {
	if len(r.items) == 0 && !r.ended {
		r.last, r.arena, r.items, r.keys = slices.Clone(r.last), r.arena[:0], nil, nil
		if err := WhileBusy(ctx, func() error { return r.fetch(len(buf)) }); err != nil {
			return 0, nil, fmt.Errorf("reading the query: %w", err)
		}
	}
	n = copy(buf, r.items)
	if n > 0 {
		position = append(slices.Clip(r.position), r.keys[n-1]...)
	}
	r.items, r.keys = r.items[n:], r.keys[n:]
	if len(r.items) == 0 && r.ended {
		err = io.EOF
	}
	return n, position, err
}

// Ack implements [stream.Reader].
func (r *Reader[T]) Ack(context.Context, []byte) error { return nil }

// Close implements [stream.Reader].
func (r *Reader[T]) Close() error {
	if r.rows != nil {
		r.rows.Close() // its error is that of the cancelled context
	}
	return nil
}
