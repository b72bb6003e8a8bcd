package postgres

import (
	"context"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/sql/dialect"
	"github.com/millrace/millrace/internal/data/sql/encoded"
)

// A cursor takes values as the server spells them, which is exact for every type. It uses the
// driver's connection beyond the call that has lent it. That is safe while nothing else has the [dialect.Conn].
type cursor struct {
	result  *pgconn.ResultReader
	names   []string
	packers []packer
	buf     []byte
}

// A packer appends a value that is not null.
type packer func(c *cursor, dst []byte, text string) []byte

// Query takes arguments that are text or nil.
func (postgres) Query(ctx context.Context, c dialect.Conn, statement string, args []any, keys int) (dialect.Cursor, error) {
	params := make([][]byte, len(args))
	for i, arg := range args {
		if arg != nil {
			params[i] = fmt.Append([]byte{}, arg)
		}
	}
	rows := new(cursor)
	err := raw(c, func(conn *pgconn.PgConn) error {
		rows.result = conn.ExecParams(ctx, statement, params, nil, nil, nil)
		return nil
	})
	if err != nil {
		return nil, err
	}
	fields := rows.result.FieldDescriptions()
	for _, f := range fields[:max(len(fields)-keys, 0)] {
		rows.names, rows.packers = append(rows.names, f.Name), append(rows.packers, packerFor(f))
	}
	return rows, nil
}

func (c *cursor) Names() []string { return c.names }
func (c *cursor) Next() bool      { return c.result.NextRow() }

func (c *cursor) Close() error {
	_, err := c.result.Close()
	return err
}

func (c *cursor) AppendRow(dst []byte) ([]byte, error) {
	for i, value := range c.result.Values()[:len(c.packers)] {
		if value == nil {
			dst = batch.Pack(dst, batch.Null, "")
		} else {
			dst = c.packers[i](c, dst, batch.View(value))
		}
	}
	return dst, nil
}

func (c *cursor) AppendKey(dst []byte) []byte {
	for _, value := range c.result.Values()[len(c.packers):] {
		if value == nil {
			dst = encoded.AppendCell(dst, encoded.Null, "")
		} else {
			dst = encoded.AppendCell(dst, encoded.Text, value)
		}
	}
	return dst
}

func packerFor(f pgconn.FieldDescription) packer {
	switch t := typeOf(f.DataTypeOID, f.TypeModifier); t.Class {
	case batch.BoolClass:
		return func(_ *cursor, dst []byte, text string) []byte { return batch.OfBool(text == "t").Pack(dst) }
	case batch.IntClass:
		return packAs(batch.Int)
	case batch.DecimalClass:
		return func(_ *cursor, dst []byte, text string) []byte { return batch.Pack(dst, t.KindOfDecimal(text), text) }
	case batch.FloatClass:
		return packFloat
	case batch.BytesClass:
		return packBytes
	case batch.DateClass, batch.LocalTimeClass, batch.InstantClass:
		return packTime
	case batch.JSONClass:
		if f.DataTypeOID == pgtype.JSONBOID {
			return packBinaryJSON
		}
		return packAs(batch.Document)
	}
	return packAs(batch.Text)
}

func packAs(kind batch.Kind) packer {
	return func(_ *cursor, dst []byte, text string) []byte { return batch.Pack(dst, kind, text) }
}

func packFloat(_ *cursor, dst []byte, text string) []byte {
	v, isFinite := batch.ParseFloat(text)
	switch {
	case !isFinite:
		return batch.Pack(dst, batch.Text, text)
	case strings.Contains(text, "e"):
		return batch.OfFloat(v.Float()).Pack(dst)
	}
	return batch.Pack(dst, batch.Float, text)
}

func packBytes(c *cursor, dst []byte, text string) []byte {
	c.buf, _ = hex.AppendDecode(c.buf[:0], []byte(text[len(`\x`):])) // the server has written it
	size := len(c.buf)
	c.buf = base64.StdEncoding.AppendEncode(c.buf, c.buf)
	return batch.Pack(dst, batch.Bytes, batch.View(c.buf[size:]))
}

// packTime leaves as text what lies outside the years 1 to 9999.
func packTime(c *cursor, dst []byte, text string) []byte {
	const dateSize = len("2026-03-04")
	switch {
	case len(text) < dateSize || text[4] != '-' || strings.HasSuffix(text, "BC"):
		return batch.Pack(dst, batch.Text, text)
	case len(text) == dateSize:
		return batch.Pack(dst, batch.Time, text)
	}
	c.buf = append(append(c.buf[:0], strings.TrimSuffix(text, "+00")...), 'Z')
	c.buf[dateSize] = 'T'
	return batch.Pack(dst, batch.Time, batch.View(c.buf))
}

// packBinaryJSON drops the spaces that the server has put in.
func packBinaryJSON(_ *cursor, dst []byte, text string) []byte {
	if v, ok := batch.ParseJSON(text); ok && v.Kind == batch.Nested {
		return v.Pack(dst)
	}
	return batch.Pack(dst, batch.Document, text)
}
