package sqlite

import (
	"context"
	"database/sql/driver"

	"github.com/millrace/millrace/internal/data/sql/dialect"
	"github.com/millrace/millrace/internal/data/sql/encoded"
)

// A Statement is a prepared one that gives no rows.
type Statement interface {
	// Run binds the encoded cells of some rows in turn, and returns how many rows of the table have changed.
	Run(rows [][]byte) (changes int64, _ error)
	Close() error
}

// A Preparer is a driver's connection that has a faster way to bind cells than as [driver.Value]s.
type Preparer interface {
	PrepareForCells(query string) (Statement, error)
}

// withStatements prepares on the driver's own connection, since package sql would copy and check each argument.
func withStatements(ctx context.Context, c dialect.Conn, queries []string, f func([]Statement) error) error {
	return c.Raw(func(conn any) error {
		statements := make([]Statement, len(queries))
		for i, query := range queries {
			statement, err := prepare(ctx, conn.(driver.Conn), query)
			if err != nil {
				return err
			}
			defer statement.Close()
			statements[i] = statement
		}
		return f(statements)
	})
}

func prepare(ctx context.Context, conn driver.Conn, query string) (Statement, error) {
	if fast, ok := conn.(Preparer); ok {
		return fast.PrepareForCells(query)
	}
	prepared, err := conn.Prepare(query)
	// A driver starts a goroutine for each call that can be cancelled.
	return &driverStatement{Stmt: prepared, ctx: context.WithoutCancel(ctx)}, err
}

type driverStatement struct {
	driver.Stmt
	ctx  context.Context
	args []driver.NamedValue
}

func (s *driverStatement) Run(rows [][]byte) (int64, error) {
	s.args = s.args[:0]
	for _, row := range rows {
		for kind, text := range encoded.Cells(row) {
			s.args = append(s.args, driver.NamedValue{Ordinal: len(s.args) + 1, Value: argument(kind, text)})
		}
	}
	result, err := s.exec()
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

func (s *driverStatement) exec() (driver.Result, error) {
	if modern, ok := s.Stmt.(driver.StmtExecContext); ok {
		return modern.ExecContext(s.ctx, s.args)
	}
	values := make([]driver.Value, len(s.args))
	for i, arg := range s.args {
		values[i] = arg.Value
	}
	return s.Exec(values)
}

func argument(kind encoded.Kind, text string) any {
	if kind == encoded.Text {
		return text // with no copy, as the driver makes one
	}
	return encoded.Argument(kind, text)
}
