package postgres

import (
	"context"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/millrace/millrace/internal/data/sql/dialect"
	"github.com/millrace/millrace/internal/data/sql/encoded"
)

// An arrayLoader does what COPY cannot. It sends each column as an array of text. Unlike
// a temporary table, that takes no lock and needs no right, so an attempt costs little.
type arrayLoader struct {
	statements []string
	arrays     [][]byte
}

func newArrayLoader(load dialect.Load) *arrayLoader {
	var params, casts []string
	for i, c := range load.Columns {
		params = append(params, fmt.Sprintf("$%d::text[]", i+1))
		casts = append(casts, fmt.Sprintf("%s::%s AS %[1]s", syntax.Quote(c.Name), c.Cast))
	}
	table, columns := syntax.Name(load.Table.Table), syntax.List("%s", dialect.Names(load.Columns))
	rows := fmt.Sprintf("(SELECT %s FROM unnest(%s) u (%s)) r", strings.Join(casts, ", "), strings.Join(params, ", "), columns)
	insert := fmt.Sprintf("INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE SELECT * FROM %s", table, columns, rows)
	sameKey := syntax.Join("t.%s = r.%[1]s", " AND ", load.Key())

	l := &arrayLoader{arrays: make([][]byte, len(load.Columns))}
	switch {
	case load.Mode == dialect.Insert:
		l.statements = []string{insert}
	case load.Mode == dialect.Delete:
		l.statements = []string{fmt.Sprintf("DELETE FROM %s t USING %s WHERE %s", table, rows, sameKey)}
	case !load.IsPartial() && !load.Table.IsView:
		l.statements = []string{insert + load.OnConflict(&syntax)}
	default:
		// Two keys that are spelt differently may find one row, which UPDATE would change only once.
		// The first statement then fails, as a value of two rows, and the caller parts them.
		if rest := load.Rest(); len(rest) > 0 {
			l.statements = append(l.statements,
				fmt.Sprintf("SELECT (SELECT 1 UNION ALL SELECT 2 WHERE EXISTS (SELECT FROM %s WHERE %s GROUP BY %s HAVING count(*) > 1))",
					rows, syntax.Join("%s IS NOT NULL", " AND ", load.Key()), syntax.List("%s", load.Key())),
				fmt.Sprintf("UPDATE %s t SET %s FROM %s WHERE %s", table, syntax.List("%s = r.%[1]s", rest), rows, sameKey))
		}
		insert += fmt.Sprintf(" WHERE NOT EXISTS (SELECT FROM %s t WHERE %s)", table, sameKey)
		if !load.Table.IsView { // another transaction may be inserting the same key
			insert += load.OnConflict(&syntax)
		}
		l.statements = append(l.statements, insert)
	}
	return l
}

func (l *arrayLoader) Load(ctx context.Context, c dialect.Conn, rows [][]byte) error {
	l.fill(rows)
	var statements pgconn.Batch
	types := slices.Repeat([]uint32{pgtype.TextArrayOID}, len(l.arrays))
	for _, statement := range l.statements {
		statements.ExecParams(statement, l.arrays, types, []int16{pgtype.BinaryFormatCode}, nil)
	}
	return raw(c, func(conn *pgconn.PgConn) error { return conn.ExecBatch(ctx, &statements).Close() })
}

// fill writes the arrays in their binary form, which needs no escapes.
func (l *arrayLoader) fill(rows [][]byte) {
	const dimensions, mayHaveNulls, firstIndex, null = 1, 1, 1, 1<<32 - 1
	for i := range l.arrays {
		l.arrays[i] = l.arrays[i][:0]
		for _, word := range []uint32{dimensions, mayHaveNulls, pgtype.TextOID, uint32(len(rows)), firstIndex} {
			l.arrays[i] = binary.BigEndian.AppendUint32(l.arrays[i], word)
		}
	}
	for _, row := range rows {
		for i, array := range l.arrays {
			kind, text, rest := encoded.Cut(row)
			if kind == encoded.Bytes {
				text = `\x` + hex.EncodeToString([]byte(text))
			}
			size := uint32(len(text))
			if kind == encoded.Null {
				size = null
			}
			l.arrays[i], row = append(binary.BigEndian.AppendUint32(array, size), text...), rest
		}
	}
}
