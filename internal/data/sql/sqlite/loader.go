package sqlite

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/data/sql/dialect"
)

func (sqlite) NewLoader(load dialect.Load) dialect.Loader {
	table := syntax.Name(load.Table.Table)
	insert := fmt.Sprintf("INSERT INTO %s (%s) ", table, syntax.List("%s", dialect.Names(load.Columns)))
	// The update of an upsert would ignore the table's own conflict clauses.
	hasOwnClauses := load.Table.NoCopy && len(load.Reset) == 0
	switch {
	case load.Mode == dialect.Insert:
		return newInserter(insert, len(load.Columns), "")
	case load.Mode == dialect.Delete:
		return steps{"DELETE FROM " + table + whereKey(load)}
	case load.Table.IsView:
		return updateOr(load, insert+unlessThere(load))
	case load.IsPartial() || hasOwnClauses:
		return updateOr(load, insert+unlessThere(load)+load.OnConflict(&syntax))
	}
	return newInserter(insert, len(load.Columns), load.OnConflict(&syntax))
}

// unlessThere selects a row to insert. An update may have found one without counting it, as in a view.
func unlessThere(load dialect.Load) string {
	const format = "SELECT %s WHERE NOT EXISTS (SELECT 1 FROM %s%s)"
	return fmt.Sprintf(format, numbered(len(load.Columns)), syntax.Name(load.Table.Table), whereKey(load))
}

func numbered(count int) string {
	params := make([]string, count)
	for i := range params {
		params[i] = fmt.Sprint("?", i+1)
	}
	return strings.Join(params, ", ")
}

// pairs sets or compares columns with the parameters that follow some others.
func pairs(names []string, others int, separator string) string {
	parts := make([]string, len(names))
	for i, name := range names {
		parts[i] = fmt.Sprintf("%s = ?%d", syntax.Quote(name), others+i+1)
	}
	return strings.Join(parts, separator)
}

func whereKey(load dialect.Load) string { return " WHERE " + pairs(load.Key(), 0, " AND ") }

func updateOr(load dialect.Load, insert string) steps {
	if len(load.Rest()) == 0 {
		return steps{insert}
	}
	update := "UPDATE " + syntax.Name(load.Table.Table) + " SET " + pairs(load.Rest(), load.Keys, ", ")
	return steps{update + whereKey(load), insert}
}

// steps are statements that are run for each row, until one of them has changed the table.
type steps []string

func (s steps) Load(ctx context.Context, c dialect.Conn, rows [][]byte) error {
	return withStatements(ctx, c, s, func(statements []Statement) error {
		for i := range rows {
			if err := runUntilChange(statements, rows[i:i+1]); err != nil {
				return err
			}
			if err := ctx.Err(); err != nil {
				return err
			}
		}
		return nil
	})
}

func runUntilChange(statements []Statement, row [][]byte) error {
	for _, statement := range statements {
		changes, err := statement.Run(row)
		if changes > 0 || err != nil {
			return err
		}
	}
	return nil
}

// An inserter puts many rows into a statement, which spares SQLite opening the table for each.
type inserter struct {
	one, many string
	// atOnce is the number of rows in many.
	atOnce int
}

// mostParams keeps a statement quick to prepare, and within the limit of any version.
const mostParams = 256

func newInserter(head string, columns int, tail string) inserter {
	row := "(?" + strings.Repeat(", ?", columns-1) + ")"
	atOnce := max(mostParams/columns, 1)
	return inserter{
		one:    head + "VALUES " + row + tail,
		many:   head + "VALUES " + row + strings.Repeat(", "+row, atOnce-1) + tail,
		atOnce: atOnce,
	}
}

func (in inserter) Load(ctx context.Context, c dialect.Conn, rows [][]byte) error {
	even := len(rows) - len(rows)%in.atOnce
	if err := runInChunks(ctx, c, in.many, rows[:even], in.atOnce); err != nil {
		return err
	}
	return runInChunks(ctx, c, in.one, rows[even:], 1)
}

func runInChunks(ctx context.Context, c dialect.Conn, query string, rows [][]byte, size int) error {
	if len(rows) == 0 {
		return nil
	}
	return withStatements(ctx, c, []string{query}, func(statements []Statement) error {
		for chunk := range slices.Chunk(rows, size) {
			if _, err := statements[0].Run(chunk); err != nil {
				return err
			}
			if err := ctx.Err(); err != nil {
				return err
			}
		}
		return nil
	})
}
