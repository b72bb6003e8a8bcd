package sql

import (
	"cmp"
	"context"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/sql/dialect"
	"github.com/millrace/millrace/internal/data/sql/encoded"
)

// A Decoder makes items of the rows of a query.
type Decoder[T any] interface {
	// Query is that of a dialect.
	Query(ctx context.Context, d dialect.Dialect, c dialect.Conn, statement string, args []any, keys int) (Rows[T], error)
	// Held returns the bytes that the items so far take, if it knows. Forget ends their life.
	Held() int
	Forget()
}

// Rows is a [dialect.Cursor] of items.
type Rows[T any] interface {
	Next() bool
	// Item comes before AppendKey.
	Item() (T, error)
	AppendKey(dst []byte) []byte
	Close() error
}

// A PackedRow is cells as [batch.Pack] makes them. With a flaw it is a bad row.
type PackedRow struct {
	Cells string
	Flaw  error
}

// A PackingDecoder makes rows for tables. The zero value is ready to use.
type PackingDecoder struct {
	dialect.Cursor
	space []byte
}

// Query implements [Decoder].
func (p *PackingDecoder) Query(
	ctx context.Context, d dialect.Dialect, c dialect.Conn, statement string, args []any, keys int,
) (_ Rows[PackedRow], err error) {
	p.Cursor, err = d.Query(ctx, c, statement, args, keys)
	return p, err
}

// Declare implements [dialect.Declarer].
func (p *PackingDecoder) Declare(columns []dialect.Column) {
	if cursor, ok := p.Cursor.(dialect.Declarer); ok {
		cursor.Declare(columns)
	}
}

// Item implements [Rows].
func (p *PackingDecoder) Item() (row PackedRow, _ error) {
	start := len(p.space)
	p.space, row.Flaw = p.AppendRow(p.space)
	row.Cells = batch.View(p.space[start:])
	return row, nil
}

// Held implements [Decoder].
func (p *PackingDecoder) Held() int { return len(p.space) }

// Forget implements [Decoder].
func (p *PackingDecoder) Forget() { p.space = p.space[:0] }

// A ScanningDecoder makes items by way of package sql. Scan fills Into, and then Take is called.
type ScanningDecoder[T any] struct {
	Into []any
	Take func() T
}

// Query implements [Decoder].
func (s *ScanningDecoder[T]) Query(
	ctx context.Context, d dialect.Dialect, c dialect.Conn, statement string, args []any, keys int,
) (Rows[T], error) {
	rows, err := queryRows(ctx, d, c, statement, args)
	scanned := &scannedRows[T]{Rows: rows, take: s.Take, keys: make([]any, keys), into: s.Into[:len(s.Into):len(s.Into)]}
	for i := range scanned.keys {
		scanned.into = append(scanned.into, &scanned.keys[i])
	}
	return scanned, err
}

func queryRows(ctx context.Context, d dialect.Dialect, c dialect.Conn, statement string, args []any) (dialect.Rows, error) {
	if querier, ok := d.(dialect.RowQuerier); ok {
		return querier.QueryRows(ctx, c, statement, args)
	}
	return c.QueryContext(ctx, statement, args...)
}

// Held implements [Decoder].
func (*ScanningDecoder[T]) Held() int { return 0 }

// Forget implements [Decoder].
func (*ScanningDecoder[T]) Forget() {}

type scannedRows[T any] struct {
	dialect.Rows
	take       func() T
	into, keys []any
}

func (r *scannedRows[T]) Item() (T, error) {
	err := r.Scan(r.into...)
	return r.take(), err
}

func (r *scannedRows[T]) AppendKey(dst []byte) []byte {
	for _, key := range r.keys {
		dst = encoded.AppendScanned(dst, key)
	}
	return dst
}

func (r *scannedRows[T]) Close() error { return cmp.Or(r.Err(), r.Rows.Close()) }
