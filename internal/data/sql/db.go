// Package sql reads queries and loads tables exactly once, for the typed connector
// and for workflow files alike. What differs between databases is in a [dialect.Dialect].
package sql

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/data/sql/dialect"
	"github.com/millrace/millrace/internal/data/sql/postgres"
	"github.com/millrace/millrace/internal/data/sql/sqlite"
	"github.com/millrace/millrace/policy"
)

// dialects has each kind of database. A handle is of the first that claims it, and the last claims all.
var dialects = []dialect.Dialect{postgres.Dialect, sqlite.Dialect}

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

// connect checks that the database answers, and finds out which kind it is.
func connect(ctx context.Context, handle *sql.DB) (database, error) {
	if handle == nil {
		return database{}, policy.Permanent(errors.New("the database is nil; pass one from sql.Open"))
	}
	if err := WhileBusy(ctx, func() error { return handle.PingContext(ctx) }); err != nil {
		return database{}, fmt.Errorf("cannot connect to the database; check its address, user and password: %w", err)
	}
	db := databaseOf(handle)
	if err := db.dialect.Confirm(ctx, handle); err != nil {
		const unknown = "the database is neither SQLite nor PostgreSQL through pgx (github.com/jackc/pgx/v5/stdlib)"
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

// bind writes a statement of our own, which has no other question marks, in the database's dialect.
func (db database) bind(statement string) string {
	parts := strings.Split(statement, "?")
	for n := 1; n < len(parts); n++ {
		parts[n] = db.syntax.Param(n) + parts[n]
	}
	return strings.Join(parts, "")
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

// Classify marks an error as permanent if the statement or its values are at fault.
func Classify(err error) error {
	switch diagnosis := diagnose(err); {
	case diagnosis.Blame == dialect.Circumstances:
		return err
	case diagnosis.Hint != "":
		return policy.Permanent(fmt.Errorf("%w: %s", err, diagnosis.Hint))
	}
	return policy.Permanent(err)
}
