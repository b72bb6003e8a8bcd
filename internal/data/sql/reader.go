package sql

import (
	"bytes"
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/data/sql/dialect"
	"github.com/millrace/millrace/internal/data/sql/encoded"
	"github.com/millrace/millrace/policy"
	"github.com/millrace/millrace/stream"
)

const positionVersion = 1

// A Reader is a [stream.Reader] of a query's rows. A position is a version, the
// query's digest and the last row's key as encoded cells.
type Reader[T any] struct {
	db      database
	ctx     context.Context // of the cursor, which outlives a Read
	query   Query
	columns []dialect.Column
	decoder Decoder[T]

	conn  dialect.Conn
	rows  Rows[T] // the open cursor, if any
	left  int     // rows that the cursor's limit still allows
	last  []byte  // the key of the last row fetched
	ended bool

	items    []T
	keys     [][]byte
	given    int // of items
	arena    []byte
	position []byte
}

// OpenReader opens a query for one run of a job.
func OpenReader[T any](ctx context.Context, handle *sql.DB, q Query, resume stream.Resume,
	newDecoder func(names []string) (Decoder[T], error),
) (*Reader[T], error) {
	if resume.Durable && q.Key == nil {
		return nil, fmt.Errorf("the query has no key: %w", stream.ErrCannotRewind)
	}
	r, err := newReader(ctx, handle, q, newDecoder)
	if err != nil {
		return nil, err
	}
	last, same := bytes.CutPrefix(resume.Saved, r.position)
	if resume.Saved != nil && (!same || q.Key == nil) {
		return nil, policy.Permanent(errors.New(
			"the query has no key, or it or its arguments are not those that were being read; " +
				"put them back, or start afresh"))
	}
	return r, r.turnTo(ctx, r.query, last)
}

func newReader[T any](ctx context.Context, handle *sql.DB, q Query, newDecoder func(names []string) (Decoder[T], error)) (*Reader[T], error) {
	columns, err := Describe(ctx, handle, q)
	if err != nil {
		return nil, err
	}
	r := &Reader[T]{db: databaseOf(handle), ctx: ctx, query: q, columns: columns, position: append([]byte{positionVersion}, q.Digest()...)}
	r.decoder, err = newDecoder(dialect.Names(columns))
	if err != nil {
		return nil, policy.Permanent(err)
	}
	if q.Key != nil {
		r.query.Key, err = findAll(dialect.Names(columns), q.Key, "the query")
	}
	return r, err
}

// turnTo has a reader that is new, or at its end, go on with a query of the same columns after a key.
func (r *Reader[T]) turnTo(ctx context.Context, q Query, last []byte) error {
	r.query, r.last, r.ended = q, last, false
	if q.Key == nil {
		return nil
	}
	return r.db.transact(ctx, r.db.syntax.BeginRead, func(c dialect.Conn) error { return q.checkKey(ctx, c, r.columns) })
}

// compared returns the rows whose key stands to the last in some way, and the arguments for that.
func (r *Reader[T]) compared(operator string) (rows string, args []any) {
	rows, args = r.query.subquery(), slices.Clone(r.query.Args)
	if len(r.last) == 0 {
		return rows, args
	}
	var params []string
	for kind, cell := range encoded.Cells(r.last) {
		args = append(args, encoded.Argument(kind, cell))
		params = append(params, r.db.syntax.Param(len(args)))
	}
	key := r.db.syntax.List("q.%s", r.query.Key)
	return fmt.Sprintf("%s WHERE (%s) %s (%s)", rows, key, operator, strings.Join(params, ", ")), args
}

// statement selects the key again in a form that the driver leaves as it is, to be bound later.
func (r *Reader[T]) statement() (string, []any) {
	q, syntax := r.query, r.db.syntax
	if q.Key == nil {
		return q.SQL, q.Args
	}
	rows, args := r.compared(">")
	text := fmt.Sprintf("SELECT q.*, %s FROM %s ORDER BY %s", r.plainKeys(), rows, syntax.List("q.%s", q.Key))
	if r.paged() {
		text += fmt.Sprint(" LIMIT ", syntax.PageRows)
	}
	return text, args
}

func (r *Reader[T]) plainKeys() string {
	var keys []string
	for _, name := range r.query.Key {
		column := r.columns[slices.Index(dialect.Names(r.columns), name)]
		keys = append(keys, fmt.Sprintf(cmp.Or(column.PlainKey, r.db.syntax.PlainKey), r.db.syntax.Quote(name)))
	}
	return strings.Join(keys, ", ")
}

func (r *Reader[T]) paged() bool { return r.db.syntax.PageRows > 0 && r.query.Key != nil }

func (r *Reader[T]) open() (err error) {
	r.conn, err = r.db.begin(r.ctx, r.db.syntax.BeginRead)
	if err != nil {
		return err
	}
	err = r.checkLast()
	if err == nil {
		statement, args := r.statement()
		r.rows, err = r.decoder.Query(r.ctx, r.db.dialect, r.conn, statement, args, len(r.query.Key))
	}
	if err != nil {
		r.rows = nil
		end(r.conn, "ROLLBACK")
	}
	if rows, ok := r.rows.(dialect.Declarer); ok {
		rows.Declare(r.columns)
	}
	r.left = r.db.syntax.PageRows
	return err
}

// checkLast looks for a second row with the key after which a cursor starts, since that would be passed over.
func (r *Reader[T]) checkLast() error {
	if len(r.last) == 0 {
		return nil
	}
	var count int
	rows, args := r.compared("=")
	err := r.conn.QueryRowContext(r.ctx, "SELECT count(*) FROM "+rows, args...).Scan(&count)
	if count > 1 {
		return r.tie()
	}
	return err
}

func (r *Reader[T]) tie() error {
	_, first, _ := encoded.Cut(r.last)
	return r.query.tie(first)
}

// closeRows commits, as a query may have written.
func (r *Reader[T]) closeRows() error {
	err := r.rows.Close()
	if err == nil {
		err = commit(r.ctx, r.conn)
	}
	if err != nil {
		end(r.conn, "ROLLBACK")
	}
	r.rows = nil
	return err
}

// mostBytes keeps a batch of long rows short.
const mostBytes = 256 << 10

// fetch reads up to n rows into items, or a whole page.
func (r *Reader[T]) fetch(n int) error {
	if r.rows == nil {
		if err := r.open(); err != nil {
			return err
		}
	}
	for r.paged() || len(r.items) < n && r.decoder.Held() < mostBytes {
		if !r.rows.Next() {
			err := r.closeRows()
			r.ended = err == nil && (!r.paged() || r.left > 0)
			return err
		}
		r.left--
		item, err := r.rows.Item()
		if err != nil {
			return policy.Permanent(err)
		}
		if err := r.noteKey(); err != nil {
			return err
		}
		r.items, r.keys = append(r.items, item), append(r.keys, r.last)
		if r.paged() && r.decoder.Held() > mostPageBytes {
			return r.closeRows()
		}
	}
	return nil
}

// mostPageBytes ends a page of long rows early.
const mostPageBytes = 16 << 20

func (r *Reader[T]) noteKey() error {
	if r.query.Key == nil {
		return nil
	}
	start := len(r.arena)
	r.arena = r.rows.AppendKey(r.arena)
	key := r.arena[start:]
	for kind := range encoded.Cells(key) {
		if kind == encoded.Null {
			return policy.Permanent(errors.New("a key is null; choose a key that every row has"))
		}
	}
	if bytes.Equal(key, r.last) {
		return r.tie()
	}
	r.last = key
	return nil
}

// Read implements [stream.Reader].
func (r *Reader[T]) Read(ctx context.Context, buf []T) (n int, position []byte, err error) {
	if r.given == len(r.items) && !r.ended {
		clear(r.items)
		r.last, r.arena, r.items, r.keys, r.given = slices.Clone(r.last), r.arena[:0], r.items[:0], r.keys[:0], 0
		r.decoder.Forget()
		if err := WhileBusy(ctx, func() error { return r.fetch(len(buf)) }); err != nil {
			return 0, nil, classify(fmt.Errorf("reading the query: %w", err))
		}
	}
	n = copy(buf, r.items[r.given:])
	r.given += n
	if n > 0 {
		position = append(slices.Clip(r.position), r.keys[r.given-1]...)
	}
	if r.given == len(r.items) && r.ended {
		err = io.EOF
	}
	return n, position, err
}

// Ack implements [stream.Reader].
func (r *Reader[T]) Ack(context.Context, []byte) error { return nil }

// Close implements [stream.Reader].
func (r *Reader[T]) Close() error {
	if r.rows != nil {
		_ = r.rows.Close() // its error is that of the cancelled context
		end(r.conn, "ROLLBACK")
		r.rows = nil
	}
	return nil
}
