// Package sql reads and writes rows in PostgreSQL and SQLite, for the typed
// connector and for workflow files alike.
package sql

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/millrace/millrace/policy"
)

// A database is a handle and what is known of its other end.
type database struct {
	*sql.DB
	postgres bool
}

// JournalID is the application id of the SQLite file that holds workflow runs.
const JournalID = 0x4d6c7263

func dialectOf(db *sql.DB) database {
	_, postgres := db.Driver().(*stdlib.Driver)
	return database{db, postgres}
}

// connect checks that the database answers, and finds out which kind it is.
func connect(ctx context.Context, db *sql.DB) (database, error) {
	if db == nil {
		return database{}, policy.Permanent(errors.New("the database is nil; pass one from sql.Open"))
	}
	if err := WhileBusy(ctx, func() error { return db.PingContext(ctx) }); err != nil {
		return database{}, fmt.Errorf("cannot connect to the database; check its address, user and password: %w", err)
	}
	if known := dialectOf(db); known.postgres {
		return known, nil
	}
	var version string
	if err := db.QueryRowContext(ctx, "SELECT sqlite_version()").Scan(&version); err != nil && !isBusy(err) {
		return database{}, fmt.Errorf("the database is neither SQLite nor PostgreSQL through pgx (github.com/jackc/pgx/v5/stdlib): %w", err)
	}
	return database{DB: db}, nil
}

// refuseJournal keeps a sink's long transactions out of the file in which the run itself must commit.
func (db database) refuseJournal(ctx context.Context) error {
	if db.postgres {
		return nil
	}
	var id int64
	err := WhileBusy(ctx, func() error { return db.QueryRowContext(ctx, "PRAGMA application_id").Scan(&id) })
	if err == nil && id == JournalID {
		return policy.Permanent(errors.New("the database is the journal of Millrace's own runs; write the rows to another file"))
	}
	return err
}

// param returns the placeholder of the nth parameter, counted from 1. For SQLite they must come in order.
func (db database) param(n int) string {
	if db.postgres {
		return "$" + strconv.Itoa(n)
	}
	return "?"
}

// bind writes a statement of our own, which has no other question marks, in the database's dialect.
func (db database) bind(statement string) string {
	for n := 1; db.postgres && strings.Contains(statement, "?"); n++ {
		statement = strings.Replace(statement, "?", db.param(n), 1)
	}
	return statement
}

func quote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// list joins the quoted names, each put into a format.
func list(format string, names []string) string {
	parts := make([]string, len(names))
	for i, name := range names {
		parts[i] = fmt.Sprintf(format, quote(name))
	}
	return strings.Join(parts, ", ")
}

// SQLite's primary result codes.
const (
	sqliteBusy, sqliteLocked                       = 5, 6
	sqliteTooBig, sqliteConstraint, sqliteMismatch = 18, 19, 20
)

// sqliteCode asks the error, since the driver is the caller's choice, and otherwise goes by SQLite's words.
func sqliteCode(err error) int {
	var coded interface{ Code() int }
	switch {
	case err == nil:
	case errors.As(err, &coded):
		return coded.Code() & 0xff
	case strings.Contains(err.Error(), "database is locked"):
		return sqliteBusy
	case strings.Contains(err.Error(), "constraint failed"), strings.Contains(err.Error(), "datatype mismatch"):
		return sqliteConstraint
	}
	return 0
}

func isBusy(err error) bool {
	code := sqliteCode(err)
	return code == sqliteBusy || code == sqliteLocked
}

const (
	busyPatience = time.Minute
	busyPause    = 2 * time.Millisecond
)

// WhileBusy calls f again while another connection has the SQLite file locked.
func WhileBusy(ctx context.Context, f func() error) error {
	for began := time.Now(); ; {
		err := f()
		if !isBusy(err) {
			return err
		}
		if time.Since(began) > busyPatience {
			return fmt.Errorf("the SQLite file has been locked for a minute; close what holds it, and if this job reads it too, give the source a key or switch the file to WAL: %w", err)
		}
		select {
		case <-time.After(busyPause):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// blamesRow reports whether the database refused some row's values, rather than the statement.
func blamesRow(err error) bool {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		switch refusal.Code[:min(2, len(refusal.Code))] {
		case "22", "23", "44", "54": // bad data, a constraint, a view's check, too large
			return true
		}
		return refusal.Code == "P0001" // raised by a trigger
	}
	code := sqliteCode(err)
	return code == sqliteTooBig || code == sqliteConstraint || code == sqliteMismatch
}

// Classify marks an error as permanent if the statement or its values are at fault.
func Classify(err error) error {
	const sqliteError, sqliteAuth = 1, 23
	if sqliteCode(err) == sqliteAuth {
		return policy.Permanent(fmt.Errorf("%w: where files are confined, a statement may name only a file in the allowed folders, by its plain path in quotes", err))
	}
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	if blamesRow(err) || ok && strings.HasPrefix(refusal.Code, "42") || sqliteCode(err) == sqliteError {
		return policy.Permanent(err)
	}
	return err
}
