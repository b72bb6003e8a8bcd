package sql

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
)

// A loader puts encoded rows into a table that is known to fit them.
type loader struct {
	db      database
	table   tableName
	columns []string
	key     []string // set for an upsert
	isText  []bool   // of each column, in SQLite
	buf     []byte
}

// try loads all of the rows or none. It returns a refusal if some row is at
// fault, and then the transaction can go on.
func (l *loader) try(ctx context.Context, conn *sql.Conn, rows [][]byte) (refusal, err error) {
	if err := exec(ctx, conn, "SAVEPOINT millrace"); err != nil {
		return nil, err
	}
	switch {
	case !l.db.postgres:
		err = l.insert(ctx, conn, rows)
	case l.key == nil:
		err = l.copy(ctx, conn, l.table, rows, false)
	default:
		err = l.copyAndMerge(ctx, conn, rows)
	}
	if blamesRow(err) {
		// This fails if a conflict clause or a trigger has ended the whole transaction.
		if refusal, err = err, exec(ctx, conn, "ROLLBACK TO millrace"); err != nil {
			err = fmt.Errorf("%w; and the rows before it could not be kept: %w", refusal, err)
		}
	}
	if err != nil {
		return nil, Classify(fmt.Errorf("writing to the table %s: %w", l.table, err))
	}
	return refusal, exec(ctx, conn, "RELEASE millrace")
}

func (l *loader) insert(ctx context.Context, conn *sql.Conn, rows [][]byte) error {
	statement, err := conn.PrepareContext(ctx, fmt.Sprintf("INSERT INTO %s (%s) VALUES (?%s)%s",
		l.table, list("%s", l.columns), strings.Repeat(", ?", len(l.columns)-1), l.onConflict()))
	if err != nil {
		return err
	}
	defer statement.Close()
	quick := context.WithoutCancel(ctx) // or the driver starts a goroutine for each row
	args := make([]any, 0, len(l.columns))
	for _, row := range rows {
		args = args[:0]
		for kind, text := range Cells(row) {
			args = append(args, sqliteValue(kind, text, l.isText[len(args)]))
		}
		if _, err := statement.ExecContext(quick, args...); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (l *loader) onConflict() string {
	if l.key == nil {
		return ""
	}
	action := "NOTHING"
	if rest := slices.DeleteFunc(slices.Clone(l.columns), func(c string) bool { return slices.Contains(l.key, c) }); len(rest) > 0 {
		action = "UPDATE SET " + list("%s = excluded.%[1]s", rest)
	}
	return fmt.Sprintf(" ON CONFLICT (%s) DO %s", list("%s", l.key), action)
}

const ordinal = "millrace_ordinal"

func (l *loader) copy(ctx context.Context, conn *sql.Conn, table tableName, rows [][]byte, numbered bool) error {
	columns, data := list("%s", l.columns), l.buf[:0]
	if numbered {
		columns += ", " + ordinal
	}
	for i, row := range rows {
		if data = appendCopyCells(data, row); numbered {
			data = append(strconv.AppendInt(data, int64(i), 10), '\t')
		}
		data[len(data)-1] = '\n'
	}
	l.buf = data
	return conn.Raw(func(raw any) error {
		_, err := raw.(*stdlib.Conn).Conn().PgConn().CopyFrom(ctx, bytes.NewReader(data), fmt.Sprintf("COPY %s (%s) FROM STDIN", table, columns))
		return err
	})
}

// copyAndMerge goes by way of a temporary table, as COPY cannot update. Of
// several rows with one key the last counts, as it would if each came alone.
func (l *loader) copyAndMerge(ctx context.Context, conn *sql.Conn, rows [][]byte) error {
	batch, columns, key := tableName{"pg_temp", "millrace_batch"}, list("%s", l.columns), list("%s", l.key)
	err := exec(ctx, conn, fmt.Sprintf("CREATE TEMP TABLE %s AS SELECT %s, 0 AS %s FROM %s WITH NO DATA", batch, columns, ordinal, l.table))
	if err == nil {
		err = l.copy(ctx, conn, batch, rows, true)
	}
	if err != nil {
		return err
	}
	// A null is unlike any other, so rows with one in their key are all distinct.
	distinct := fmt.Sprintf("%s, CASE WHEN num_nulls(%[1]s) > 0 THEN %s END", key, ordinal)
	return exec(ctx, conn,
		fmt.Sprintf("INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE SELECT DISTINCT ON (%s) %[2]s FROM %[4]s ORDER BY %[3]s, %[5]s DESC%[6]s",
			l.table, columns, distinct, batch, ordinal, l.onConflict()),
		"DROP TABLE "+batch.String())
}

// explain words a refusal for the one row that caused it.
func explain(refusal error) error {
	details, ok := errors.AsType[*pgconn.PgError](refusal)
	if !ok {
		return fmt.Errorf("the database refused the row: %w", refusal)
	}
	if _, column, found := strings.Cut(details.Where, ", column "); found {
		column, _, _ = strings.Cut(column, ": ")
		return fmt.Errorf("the database refused the row's %s: %w", column, refusal)
	}
	return fmt.Errorf("the database refused the row: %w", refusal)
}
