// Package sqlite is the dialect of SQLite. It links no driver, as that is the caller's choice.
package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"regexp"

	"github.com/millrace/millrace/internal/data/sql/dialect"
	"github.com/millrace/millrace/internal/data/sql/encoded"
	"github.com/millrace/millrace/policy"
)

// Dialect is that of SQLite.
var Dialect dialect.Dialect = sqlite{}

type sqlite struct{}

var syntax = dialect.Syntax{
	Param: func(int) string { return "?" },
	Types: map[encoded.Kind]string{
		encoded.Null:    "TEXT",
		encoded.Bool:    "BOOLEAN",
		encoded.Int:     "INTEGER",
		encoded.Float:   "REAL",
		encoded.Decimal: "NUMERIC",
		encoded.Text:    "TEXT",
		encoded.Time:    "TIMESTAMP",
		encoded.JSON:    "TEXT",
		encoded.Bytes:   "BLOB",
	},
	Begin:    "BEGIN IMMEDIATE",
	PlainKey: "+q.%s",
	PageRows: 10_000, // so that the job can write to the file that it reads
}

func (sqlite) Syntax() *dialect.Syntax { return &syntax }

// Claims takes any driver, since SQLite has many.
func (sqlite) Claims(*sql.DB) bool { return true }

func (sqlite) Confirm(ctx context.Context, db *sql.DB) error {
	err := db.QueryRowContext(ctx, "SELECT sqlite_version()").Scan(new(string))
	if isBusy(err) {
		return nil
	}
	return err
}

// journalID is the application id of the SQLite file that holds workflow runs.
const journalID = 0x4d6c7263

// CheckWritable keeps a sink's long transactions out of the file in which the run itself must commit.
func (sqlite) CheckWritable(ctx context.Context, db *sql.DB) error {
	var id int64
	err := WhileBusy(ctx, func() error { return db.QueryRowContext(ctx, "PRAGMA application_id").Scan(&id) })
	if err == nil && id == journalID {
		return policy.Permanent(errors.New("the database is the journal of Millrace's own runs; write the rows to another file"))
	}
	return err
}

func (sqlite) Describe(ctx context.Context, conn *sql.Conn, table dialect.Table) ([]dialect.Column, error) {
	return dialect.QueryColumns(ctx, conn, "SELECT name, type FROM pragma_table_info(?) ORDER BY cid", table.Name)
}

func (sqlite) CheckName(string) error { return nil }

var createHead = regexp.MustCompile(`(?is)^CREATE\s+TABLE\s+("(?:[^"]|"")*"|'(?:[^']|'')*'|\[[^\]]*\]|` + "`[^`]*`" + `|[^\s(]+)`)

func (sqlite) DefinitionLike(ctx context.Context, conn *sql.Conn, model dialect.Table) (string, error) {
	var create string
	err := conn.QueryRowContext(ctx, "SELECT sql FROM sqlite_master WHERE name = ? COLLATE NOCASE", model.Name).Scan(&create)
	if err != nil {
		return "", err
	}
	head := createHead.FindString(create)
	if head == "" {
		return "", policy.Permanent(fmt.Errorf("%s is not an ordinary table, so its rows cannot be replaced", model))
	}
	return create[len(head):], nil
}

// A transaction has the whole file locked, so these have nothing to do.

func (sqlite) LockName(context.Context, *sql.Conn, dialect.Table) error { return nil }
func (sqlite) JoinJob(context.Context, *sql.Conn, string) error         { return nil }
func (sqlite) EndJob(context.Context, *sql.DB, string)                  {}
