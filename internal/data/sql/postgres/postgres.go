// Package postgres is the dialect of PostgreSQL, through the driver pgx.
package postgres

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/binary"
	"errors"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/millrace/millrace/internal/data/sql/dialect"
	"github.com/millrace/millrace/internal/data/sql/fit"
)

// Dialect is that of PostgreSQL.
var Dialect dialect.Dialect = postgres{}

type postgres struct{}

const system = "postgres"

// settings last for one transaction, so they work on a caller's pool and behind PgBouncer. The order of day
// and month in DateStyle is left alone: only a user's own statement, or a position of the first release, has such a date.
const settings = "BEGIN; SET LOCAL client_encoding = 'UTF8'; SET LOCAL TimeZone = 'UTC'; SET LOCAL DateStyle = 'ISO'; " +
	"SET LOCAL IntervalStyle = 'postgres'; SET LOCAL extra_float_digits = 3; SET LOCAL bytea_output = 'hex'; " +
	"SET LOCAL array_nulls = on; " + syncCommit

// syncCommit is needed because what has been committed is taken as done. Any level but off has reached the server's disk.
const syncCommit = "SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'"

var syntax = dialect.Syntax{
	System:    system,
	QuoteMark: `"`,
	Param:     func(n int) string { return "$" + strconv.Itoa(n) },
	// A statement that is kept prepared fails once its table has changed, and PgBouncer may not know it.
	Bind: func(statement string, args []any) (string, []any) {
		return statement, append([]any{pgx.QueryExecModeDescribeExec}, args...)
	},
	Schemas: true,
	// At another level, a job would not see what it has waited for.
	BeginWrite:    []string{strings.Replace(settings, "BEGIN", "BEGIN ISOLATION LEVEL READ COMMITTED", 1)},
	BeginRead:     []string{settings},
	LogColumns:    "(job text NOT NULL, seq bigint NOT NULL, frame bytea NOT NULL, PRIMARY KEY (job, seq))",
	ResultColumns: "(id text PRIMARY KEY, created_at bigint NOT NULL, result bytea)",
	SyncWithin:    []string{syncCommit},
	UnlessLogged:  " ON CONFLICT DO NOTHING",
	ForUpdate:     " FOR UPDATE",
	LockTable:     "LOCK TABLE %s IN EXCLUSIVE MODE",
	PlainKey:      "q.%s::text",
	Instant:       "CAST(CAST({} AS text) AS timestamptz)",
	StoredOrder:   " ORDER BY ctid",
}

func (postgres) Syntax() *dialect.Syntax { return &syntax }

func (postgres) Claims(db *sql.DB) bool {
	_, ours := db.Driver().(*stdlib.Driver)
	return ours
}

func (postgres) Confirm(context.Context, *sql.DB) error { return nil }

func (postgres) CheckWritable(context.Context, *sql.DB) error { return nil }

func (postgres) Fitter(column dialect.Column, from fit.Source) fit.Func {
	return fit.For(column.Type, from)
}

// raw gives f the driver's own connection.
func raw(c dialect.Conn, f func(*pgconn.PgConn) error) error {
	return c.Raw(func(conn any) error { return f(conn.(*stdlib.Conn).Conn().PgConn()) })
}

// lockKey names one of PostgreSQL's advisory locks.
func lockKey(name string) (high, low int32) {
	sum := sha256.Sum256([]byte("millrace " + name))
	return int32(binary.BigEndian.Uint32(sum[:]) >> 1), int32(binary.BigEndian.Uint32(sum[4:]) >> 1)
}

// LockName is needed because IF NOT EXISTS does not see a table that another job has yet to commit.
func (postgres) LockName(ctx context.Context, c dialect.Conn, table dialect.Table) error {
	high, low := lockKey("table " + c.Name(table))
	_, err := c.ExecContext(ctx, "SELECT pg_advisory_xact_lock($1, $2)", high, low)
	return err
}

func (postgres) JoinJob(ctx context.Context, c dialect.Conn, job string) error {
	high, low := lockKey("job " + job)
	_, err := c.ExecContext(ctx, "SELECT pg_advisory_xact_lock_shared($1, $2)", high, low)
	return err
}

// EndJob may lack the right to. The stalled holder is then still refused when it comes to commit.
func (postgres) EndJob(ctx context.Context, c dialect.Conn, job string) {
	high, low := lockKey("job " + job)
	_, _ = c.ExecContext(ctx, `SELECT pg_terminate_backend(pid) FROM pg_locks
		WHERE locktype = 'advisory' AND classid::bigint = $1 AND objid::bigint = $2 AND objsubid = 2
		AND database = (SELECT oid FROM pg_database WHERE datname = current_database())`, high, low)
}

// TryHold ties the lock to a transaction, as PgBouncer keeps no session. The probes free it if the holder's machine is gone.
func (postgres) TryHold(ctx context.Context, c dialect.Conn, name string) (isHeld bool, _ func(), _ error) {
	const query = `SELECT pg_try_advisory_xact_lock($1, $2), set_config('idle_in_transaction_session_timeout', '0', true),
		set_config('tcp_keepalives_idle', '60', true), set_config('tcp_keepalives_interval', '10', true)`
	high, low := lockKey("hold " + name)
	var setting string
	err := c.QueryRowContext(ctx, query, high, low).Scan(&isHeld, &setting, &setting, &setting)
	if err == nil {
		err = c.Run(ctx, "SELECT 1") // ends the statement above, whose snapshot would hold VACUUM back
	}
	return isHeld, nil, err
}

func (postgres) Diagnose(err error) (d dialect.Diagnosis, ours bool) {
	refusal, ours := errors.AsType[*pgconn.PgError](err)
	if !ours {
		return d, false
	}
	switch refusal.Code[:min(2, len(refusal.Code))] {
	// One row updated twice, bad data, a constraint, a view's check, too large, raised by a trigger.
	case "21", "22", "23", "44", "54", "P0":
		d.Blame = dialect.Row
	case "42", "3F", "0A": // syntax, names and rights
		d.Blame = dialect.Statement
	}
	if refusal.Code == "42501" && refusal.Routine == "ExecWithCheckOptions" { // a policy of row security
		d.Blame = dialect.Row
	}
	d.Collided = refusal.Code == "40001" || refusal.Code == "40P01" // not serializable, or a deadlock
	d.LacksParent = refusal.Code == "23503"
	d.NeedsNoTransaction = refusal.Code == "25001" || refusal.Code == "2D000"
	_, column, _ := strings.Cut(refusal.Where, ", column ")
	d.Column, _, _ = strings.Cut(column, ": ")
	return d, true
}
