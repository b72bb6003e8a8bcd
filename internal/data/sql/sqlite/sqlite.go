// Package sqlite is the dialect of SQLite. It links no driver, as that is the caller's choice.
package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"

	"github.com/millrace/millrace/internal/data/sql/dialect"
	"github.com/millrace/millrace/policy"
)

// Dialect is that of SQLite.
var Dialect dialect.Dialect = sqlite{}

type sqlite struct{}

const system = "sqlite"

// noTransaction does nothing, but fails if a transaction is open.
const noTransaction = "BEGIN; COMMIT;"

// At a lower level, a power cut can bring back the journal of a transaction that has committed.
const syncFully = "PRAGMA synchronous = EXTRA"

var syntax = dialect.Syntax{
	System:     system,
	QuoteMark:  `"`,
	Param:      func(int) string { return "?" },
	Bind:       guardPragmas,
	BeginWrite: []string{syncFully, "BEGIN IMMEDIATE"},
	BeginRead:  []string{"BEGIN"},
	// A user's script that stops within its own transaction must not leave that in the pool.
	End:           []string{noTransaction},
	InOrder:       true,
	LogColumns:    "(job text NOT NULL, seq bigint NOT NULL, frame BLOB NOT NULL, PRIMARY KEY (job, seq))",
	ResultColumns: "(id text PRIMARY KEY, created_at bigint NOT NULL, result BLOB)",
	SyncBefore:    []string{syncFully},
	UnlessLogged:  " ON CONFLICT DO NOTHING",
	Unchecked:     []string{"PRAGMA defer_foreign_keys = ON", "PRAGMA defer_foreign_keys = OFF"}, // for RESTRICT
	PlainKey:      "+q.%s",
	Instant:       "(unixepoch({}) * 1000000000 + CAST(round(CAST('0' || substr({}, 20) AS REAL) * 1e9) AS INTEGER))",
	PageRows:      10_000, // so that the job can write to the file that it reads
	StoredOrder:   " ORDER BY rowid",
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
		const reason = "the database is the journal of Millrace's own runs; write the rows to another file"
		return policy.Permanent(errors.New(reason))
	}
	return err
}

// guardPragmas makes a script fail in a transaction if one of its pragmas would be ignored there.
func guardPragmas(script string, args []any) (string, []any) {
	for _, statement := range tokensOf(script).split(";") {
		if statement.at(0).is("PRAGMA") && statement.has("foreign_keys", "journal_mode") && statement.has("=", "(") {
			return noTransaction + script, args
		}
	}
	return script, args
}

func (sqlite) CheckName(name string) error {
	if strings.Contains(name, "\x00") {
		return fmt.Errorf("the name %q has a zero byte, at which SQLite would cut it; choose another", name)
	}
	return nil
}

func (sqlite) Homes(_ context.Context, _ dialect.Conn, name, _ string) ([]dialect.Table, error) {
	return []dialect.Table{{Name: name}}, nil
}

// A transaction has the whole file locked, so these have nothing to do.

func (sqlite) LockName(context.Context, dialect.Conn, dialect.Table) error { return nil }
func (sqlite) JoinJob(context.Context, dialect.Conn, string) error         { return nil }
func (sqlite) EndJob(context.Context, dialect.Conn, string)                {}
