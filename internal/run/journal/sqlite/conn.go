package sqlite

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"net/url"
	"path/filepath"
	"strings"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/millrace/millrace/internal/base/busy"
	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/internal/run/journal"
)

// A conn is a connection that keeps its statements prepared. It speaks to the
// driver directly, since the pool of database/sql costs as much as an append.
// It is not safe for concurrent use.
type conn struct {
	driver.Conn
	statements map[string]statement
	args       []driver.NamedValue
}

type statement interface {
	driver.Stmt
	driver.StmtExecContext
	driver.StmtQueryContext
}

func connect(path, mode string) (*conn, error) {
	path = filepath.ToSlash(path)
	if !strings.HasPrefix(path, "/") { // a drive letter
		path = "/" + path
	}
	connector, err := sqlite.NewConnector((&url.URL{Scheme: "file", Path: path, RawQuery: "mode=" + mode}).String())
	if err != nil {
		return nil, err
	}
	c, err := connector.Connect(context.Background())
	if err != nil {
		return nil, err
	}
	return &conn{Conn: c, statements: map[string]statement{}}, nil
}

func (c *conn) close() error {
	for _, s := range c.statements {
		_ = s.Close() // it only repeats the statement's last error
	}
	return c.Close()
}

func (c *conn) bind(query string, args []any) (statement, error) {
	s := c.statements[query]
	if s == nil {
		prepared, err := c.Prepare(query)
		if err != nil {
			return nil, err
		}
		s = prepared.(statement)
		c.statements[query] = s
	}
	c.args = c.args[:0]
	for i, arg := range args {
		c.args = append(c.args, driver.NamedValue{Ordinal: i + 1, Value: arg})
	}
	return s, nil
}

// exec takes arguments of type int64, string, []byte and nil.
func (c *conn) exec(query string, args ...any) (driver.Result, error) {
	s, err := c.bind(query, args)
	if err != nil {
		return nil, err
	}
	defer clear(c.args)
	return s.ExecContext(context.Background(), c.args)
}

func (c *conn) do(query string, args ...any) error {
	_, err := c.exec(query, args...)
	return err
}

// doAnew prepares its statements each time, because that is when some pragmas act.
func (c *conn) doAnew(query string) error {
	_, err := c.Conn.(driver.ExecerContext).ExecContext(context.Background(), query, nil)
	return err
}

// A row is one result. A value of the wrong type reads as zero.
type row []driver.Value

func (r row) int(i int) int64 {
	n, _ := r[i].(int64)
	return n
}

func (r row) text(i int) string {
	s, _ := r[i].(string)
	return s
}

func (r row) bytes(i int) []byte {
	b, _ := r[i].([]byte)
	return b
}

// each calls visit with every row of a query. The row is reused.
func (c *conn) each(visit func(row) error, query string, args ...any) error {
	s, err := c.bind(query, args)
	if err != nil {
		return err
	}
	rows, err := s.QueryContext(context.Background(), c.args)
	if err != nil {
		return err
	}
	defer rows.Close()
	r := make(row, len(rows.Columns()))
	for err == nil {
		err = rows.Next(r)
		if err == nil {
			err = visit(r)
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// one returns the row of a query that has at most one, or nil.
func (c *conn) one(query string, args ...any) (found row, err error) {
	err = c.each(func(r row) error {
		found = append(found, r...)
		return nil
	}, query, args...)
	return found, err
}

// transact runs f between begin and a commit. While another connection holds
// the lock it tries again, until ctx ends.
func (c *conn) transact(ctx context.Context, begin string, f func() error) error {
	return patiently(ctx, func() error {
		if err := c.do(begin); err != nil {
			return err
		}
		err := f()
		if err == nil {
			err = c.do("COMMIT")
		}
		if err != nil {
			_ = c.do("ROLLBACK") // SQLite may have done so already
		}
		return err
	})
}

// patiently repeats f while the database is busy.
func patiently(ctx context.Context, f func() error) error {
	isBusy := func(err error) bool {
		return code(err)&0xff == sqlite3.SQLITE_BUSY || code(err) == sqlite3.SQLITE_PROTOCOL
	}
	err := busy.Retry(ctx, isBusy, f)
	if isBusy(err) {
		return fmt.Errorf("another process is writing to it: %w", context.Cause(ctx))
	}
	return err
}

func code(err error) int {
	if e, ok := errors.AsType[*sqlite.Error](err); ok {
		return e.Code()
	}
	return sqlite3.SQLITE_OK
}

// explain names the file, and the cure for the failures that have one.
func explain(path string, err error) error {
	switch code(err) & 0xff {
	case sqlite3.SQLITE_OK:
		return err
	case sqlite3.SQLITE_NOTADB:
		return foreign(path)
	case sqlite3.SQLITE_CORRUPT:
		return damaged(path, err)
	case sqlite3.SQLITE_FULL:
		return failure{fmt.Errorf("database %s: %w; free some space on its disk, "+
			"after which unfinished runs can be resumed", path, err)}
	case sqlite3.SQLITE_IOERR: // as when there is no room for the files beside it, or a quota is used up
		return failure{fmt.Errorf("database %s: %w; if its disk is full, free some space, "+
			"after which unfinished runs can be resumed", path, err)}
	case sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_PERM:
		return failure{fmt.Errorf("database %s: %w; the file and its directory must be writable", path, err)}
	}
	return failure{fmt.Errorf("database %s: %w", path, err)}
}

type failure struct{ error }

func (f failure) Unwrap() []error { return []error{f.error, journal.ErrStorage} }

func foreign(path string) error {
	return fmt.Errorf("%s: %w, and was left as it is; choose another path", path, ErrForeign)
}

func damaged(path string, cause error) error {
	return fmt.Errorf("database %s: %w (%w); restore it from a backup, or move it away to start afresh",
		path, core.ErrDamaged, cause)
}
