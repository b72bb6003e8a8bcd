// Package sql reads queries and loads tables exactly once, for the typed connector
// and for workflow files alike. What differs between databases is in a [dialect.Dialect].
package sql

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/millrace/millrace/internal/data/sql/dialect"
	"github.com/millrace/millrace/internal/data/sql/mysql"
	"github.com/millrace/millrace/internal/data/sql/postgres"
	"github.com/millrace/millrace/internal/data/sql/sqlite"
	"github.com/millrace/millrace/policy"
)

// dialects has each kind of database. A handle is of the first that claims it, and the last claims all.
var dialects = []dialect.Dialect{postgres.Dialect, mysql.Dialect, sqlite.Dialect}

// A database is a handle and the dialect of its other end.
type database struct {
	*sql.DB
	dialect dialect.Dialect
	syntax  *dialect.Syntax
}

func databaseOf(handle *sql.DB) database {
	d := dialects[slices.IndexFunc(dialects, func(d dialect.Dialect) bool { return d.Claims(handle) })]
	return database{handle, d, d.Syntax()}
}

var errNilDatabase = policy.Permanent(errors.New("the database is nil; pass one from sql.Open"))

func cannotConnect(err error) error {
	return fmt.Errorf("cannot connect to the database; check its address, user and password: %w", err)
}

// connect checks that the database answers, and finds out which kind it is.
func connect(ctx context.Context, handle *sql.DB) (database, error) {
	if handle == nil {
		return database{}, errNilDatabase
	}
	if err := WhileBusy(ctx, func() error { return handle.PingContext(ctx) }); err != nil {
		return database{}, cannotConnect(err)
	}
	db := databaseOf(handle)
	if err := db.dialect.Confirm(ctx, handle); err != nil {
		const unknown = "the database is not SQLite, PostgreSQL through github.com/jackc/pgx/v5/stdlib, " +
			"or MySQL through github.com/go-sql-driver/mysql"
		return database{}, fmt.Errorf("%s: %w", unknown, err)
	}
	return db, nil
}

func connectToWrite(ctx context.Context, handle *sql.DB) (database, error) {
	db, err := connect(ctx, handle)
	if err != nil {
		return db, err
	}
	return db, db.dialect.CheckWritable(ctx, handle)
}

// begin takes a connection and runs some statements on it, which [end] undoes.
func (db database) begin(ctx context.Context, statements []string) (dialect.Conn, error) {
	c := dialect.Conn{Syntax: db.syntax}
	err := WhileBusy(ctx, func() (err error) { // a driver's set-up may read the file
		c.Conn, err = db.Conn(ctx)
		return err
	})
	if err != nil {
		return c, cannotConnect(err)
	}
	if err := WhileBusy(ctx, func() error { return c.Run(ctx, statements...) }); err != nil {
		end(c, "ROLLBACK")
		return c, err
	}
	return c, nil
}

// end gives a connection back after some last statements. If one fails, it keeps it out of the caller's pool.
func end(c dialect.Conn, statements ...string) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	if c.Run(ctx, slices.Concat(statements, c.End)...) != nil {
		_ = c.Raw(func(any) error { return driver.ErrBadConn })
	}
	c.Close()
}

func commit(ctx context.Context, c dialect.Conn) error {
	if err := WhileBusy(ctx, func() error { return c.Run(ctx, "COMMIT") }); err != nil {
		return fmt.Errorf("committing: %w", err)
	}
	end(c)
	return nil
}

// transact runs f in a short transaction of its own, and again if that finds the database locked.
func (db database) transact(ctx context.Context, begin []string, f func(dialect.Conn) error) error {
	return WhileBusy(ctx, func() error {
		c, err := db.begin(ctx, begin)
		if err != nil {
			return err
		}
		err = f(c)
		if err == nil {
			err = commit(ctx, c)
		}
		if err != nil {
			end(c, "ROLLBACK")
		}
		return err
	})
}

// define runs statements that create, alter or drop, within c's transaction if they can be part of one.
func (db database) define(ctx context.Context, c dialect.Conn, f func(dialect.Conn) error) error {
	switch {
	case !db.syntax.DefinitionsCommit:
		return f(c)
	case db.Stats().MaxOpenConnections == 1:
		return policy.Permanent(errors.New("this database needs a second connection to create or change a table; " +
			"allow one with SetMaxOpenConns"))
	}
	return db.transact(ctx, db.syntax.BeginWrite, f)
}

// bind writes a statement of our own, which has no other question marks, in the database's dialect.
// Its first %s stands for a table.
func (db database) bind(statement string, table dialect.Table) string {
	parts := strings.Split(statement, "?")
	for n := 1; n < len(parts); n++ {
		parts[n] = db.syntax.Param(n) + parts[n]
	}
	return fmt.Sprintf(strings.Join(parts, ""), db.syntax.Name(table))
}

// WhileBusy calls f again while the database says that it is locked. Only SQLite does; the others wait by themselves.
func WhileBusy(ctx context.Context, f func() error) error { return sqlite.WhileBusy(ctx, f) }

func diagnose(err error) dialect.Diagnosis {
	for _, d := range dialects {
		if diagnosis, ours := d.Diagnose(err); ours {
			return diagnosis
		}
	}
	return dialect.Diagnosis{}
}

// classify marks an error as permanent if the statement or its values are at fault.
func classify(err error) error {
	switch diagnosis := diagnose(err); {
	case diagnosis.Blame == dialect.Circumstances:
		return err
	case diagnosis.Hint != "":
		return policy.Permanent(fmt.Errorf("%w: %s", err, diagnosis.Hint))
	}
	return policy.Permanent(err)
}
