package dialect

import (
	"context"
	"database/sql"
	"errors"
)

// A Conn is a connection whose statements go through [Syntax.Bind].
type Conn struct {
	*sql.Conn
	*Syntax
}

func (c Conn) bind(statement string, args []any) (string, []any) {
	if c.Bind == nil {
		return statement, args
	}
	return c.Bind(statement, args)
}

// Run runs statements that have no arguments, until one fails.
func (c Conn) Run(ctx context.Context, statements ...string) error {
	for _, statement := range statements {
		if _, err := c.Conn.ExecContext(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// ExecContext is that of package sql.
func (c Conn) ExecContext(ctx context.Context, statement string, args ...any) (sql.Result, error) {
	statement, args = c.bind(statement, args)
	return c.Conn.ExecContext(ctx, statement, args...)
}

// QueryContext is that of package sql.
func (c Conn) QueryContext(ctx context.Context, statement string, args ...any) (*sql.Rows, error) {
	statement, args = c.bind(statement, args)
	return c.Conn.QueryContext(ctx, statement, args...)
}

// QueryRowContext is that of package sql.
func (c Conn) QueryRowContext(ctx context.Context, statement string, args ...any) *sql.Row {
	statement, args = c.bind(statement, args)
	return c.Conn.QueryRowContext(ctx, statement, args...)
}

// HasRow reports whether a query gives one. It must select a single column.
func (c Conn) HasRow(ctx context.Context, query string, args ...any) (bool, error) {
	err := c.QueryRowContext(ctx, query+" LIMIT 1", args...).Scan(new(any))
	if errors.Is(err, sql.ErrNoRows) {
		return false, nil
	}
	return err == nil, err
}

// Collect returns what scan makes of each row of a query.
func Collect[T any](
	ctx context.Context, c Conn, scan func(*sql.Rows, *T) error, query string, args ...any,
) (all []T, _ error) {
	rows, err := c.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var item T
		if err := scan(rows, &item); err != nil {
			return nil, err
		}
		all = append(all, item)
	}
	return all, rows.Err()
}

// ScanTable is for [Collect], and a query that selects a schema and a name.
func ScanTable(rows *sql.Rows, t *Table) error { return rows.Scan(&t.Schema, &t.Name) }

// ScanBaseTable is for [Collect], and a query that selects the fields of a [BaseTable].
func ScanBaseTable(rows *sql.Rows, t *BaseTable) error {
	return rows.Scan(&t.Schema, &t.Name, &t.IsNear)
}
