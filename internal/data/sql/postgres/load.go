package postgres

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/hex"
	"fmt"
	"strconv"

	"github.com/jackc/pgx/v5/stdlib"

	"github.com/millrace/millrace/internal/data/sql/dialect"
	"github.com/millrace/millrace/internal/data/sql/encoded"
)

// A loader loads by COPY.
type loader struct {
	load         dialect.Load
	columns, key string // quoted lists
	buf          []byte
}

func (postgres) NewLoader(load dialect.Load) dialect.Loader {
	return &loader{load: load, columns: dialect.List("%s", dialect.Names(load.Columns)), key: dialect.List("%s", load.Key)}
}

func (l *loader) Load(ctx context.Context, conn *sql.Conn, rows [][]byte) error {
	if l.load.Key == nil {
		return l.copy(ctx, conn, l.load.Table, rows, false)
	}
	return l.copyAndMerge(ctx, conn, rows)
}

const ordinal = "millrace_ordinal"

func (l *loader) copy(ctx context.Context, conn *sql.Conn, table dialect.Table, rows [][]byte, numbered bool) error {
	columns, data := l.columns, l.buf[:0]
	if numbered {
		columns += ", " + ordinal
	}
	for i, row := range rows {
		data = appendCopyCells(data, row)
		if numbered {
			data = append(strconv.AppendInt(data, int64(i), 10), '\t')
		}
		data[len(data)-1] = '\n'
	}
	l.buf = data
	return conn.Raw(func(raw any) error {
		statement := fmt.Sprintf("COPY %s (%s) FROM STDIN", table, columns)
		_, err := raw.(*stdlib.Conn).Conn().PgConn().CopyFrom(ctx, bytes.NewReader(data), statement)
		return err
	})
}

// copyAndMerge goes by way of a temporary table, as COPY cannot update. Of
// several rows with one key the last counts, as it would if each came alone.
func (l *loader) copyAndMerge(ctx context.Context, conn *sql.Conn, rows [][]byte) error {
	batch, columns, key := dialect.Table{Schema: "pg_temp", Name: "millrace_batch"}, l.columns, l.key
	err := dialect.Exec(ctx, conn,
		fmt.Sprintf("CREATE TEMP TABLE %s AS SELECT %s, 0 AS %s FROM %s WITH NO DATA", batch, columns, ordinal, l.load.Table))
	if err == nil {
		err = l.copy(ctx, conn, batch, rows, true)
	}
	if err != nil {
		return err
	}
	// A null is unlike any other, so rows with one in their key are all distinct.
	distinct := fmt.Sprintf("%s, CASE WHEN num_nulls(%[1]s) > 0 THEN %s END", key, ordinal)
	return dialect.Exec(ctx, conn,
		fmt.Sprintf("INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE "+
			"SELECT DISTINCT ON (%s) %[2]s FROM %[4]s ORDER BY %[3]s, %[5]s DESC%[6]s",
			l.load.Table, columns, distinct, batch, ordinal, l.load.OnConflict()),
		"DROP TABLE "+batch.String())
}

// copyEscapes has the letter that stands for each byte that COPY's text format would read something into.
var copyEscapes = [256]byte{'\\': '\\', '\t': 't', '\n': 'n', '\r': 'r'}

// appendCopyCells writes a row in COPY's text format, with a tab after each cell.
func appendCopyCells(dst, row []byte) []byte {
	for kind, text := range encoded.Cells(row) {
		switch kind {
		case encoded.Null:
			dst = append(dst, `\N`...)
		case encoded.Bytes:
			dst = hex.AppendEncode(append(dst, `\\x`...), []byte(text))
		default:
			plain := 0
			for i := range len(text) {
				if letter := copyEscapes[text[i]]; letter != 0 {
					dst, plain = append(append(dst, text[plain:i]...), '\\', letter), i+1
				}
			}
			dst = append(dst, text[plain:]...)
		}
		dst = append(dst, '\t')
	}
	return dst
}
