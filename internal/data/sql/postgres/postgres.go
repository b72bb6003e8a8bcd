// Package postgres is the dialect of PostgreSQL, through the driver pgx.
package postgres

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/binary"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/millrace/millrace/internal/data/sql/dialect"
	"github.com/millrace/millrace/internal/data/sql/encoded"
)

// Dialect is that of PostgreSQL.
var Dialect dialect.Dialect = postgres{}

type postgres struct{}

var syntax = dialect.Syntax{
	Param: func(n int) string { return "$" + strconv.Itoa(n) },
	Types: map[encoded.Kind]string{
		encoded.Null:    "text",
		encoded.Bool:    "boolean",
		encoded.Int:     "bigint",
		encoded.Float:   "double precision",
		encoded.Decimal: "numeric",
		encoded.Text:    "text",
		encoded.Time:    "timestamptz",
		encoded.JSON:    "json",
		encoded.Bytes:   "bytea",
	},
	Schemas:      true,
	Begin:        "BEGIN",
	ForUpdate:    " FOR UPDATE",
	LockTable:    "LOCK TABLE %s IN EXCLUSIVE MODE",
	KeepIdentity: " OVERRIDING SYSTEM VALUE",
	PlainKey:     "q.%s::text",
}

func (postgres) Syntax() *dialect.Syntax { return &syntax }

func (postgres) Claims(db *sql.DB) bool {
	_, ours := db.Driver().(*stdlib.Driver)
	return ours
}

func (postgres) Confirm(context.Context, *sql.DB) error { return nil }

func (postgres) CheckWritable(context.Context, *sql.DB) error { return nil }

func (postgres) Describe(ctx context.Context, conn *sql.Conn, table dialect.Table) ([]dialect.Column, error) {
	return dialect.QueryColumns(ctx, conn, `SELECT attname, '' FROM pg_attribute
		WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT attisdropped ORDER BY attnum`, table.String())
}

// longestName is the limit at which the server would cut a name without a word.
const longestName = 63

func (postgres) CheckName(name string) error {
	if len(name) > longestName {
		return fmt.Errorf("the column name %q is longer than the %d bytes that PostgreSQL keeps; rename it", name, longestName)
	}
	return nil
}

func (postgres) DefinitionLike(_ context.Context, _ *sql.Conn, model dialect.Table) (string, error) {
	return fmt.Sprintf(" (LIKE %s INCLUDING ALL)", model), nil
}

// lockKey names one of PostgreSQL's advisory locks.
func lockKey(name string) (high, low int32) {
	sum := sha256.Sum256([]byte("millrace " + name))
	return int32(binary.BigEndian.Uint32(sum[:]) >> 1), int32(binary.BigEndian.Uint32(sum[4:]) >> 1)
}

// LockName is needed because IF NOT EXISTS does not see a table that another job has yet to commit.
func (postgres) LockName(ctx context.Context, conn *sql.Conn, table dialect.Table) error {
	high, low := lockKey("table " + table.String())
	_, err := conn.ExecContext(ctx, "SELECT pg_advisory_xact_lock($1, $2)", high, low)
	return err
}

func (postgres) JoinJob(ctx context.Context, conn *sql.Conn, job string) error {
	high, low := lockKey("job " + job)
	_, err := conn.ExecContext(ctx, "SELECT pg_advisory_xact_lock_shared($1, $2)", high, low)
	return err
}

// EndJob may lack the right to. The stalled holder is then still refused when it comes to commit.
func (postgres) EndJob(ctx context.Context, db *sql.DB, job string) {
	high, low := lockKey("job " + job)
	_, _ = db.ExecContext(ctx, `SELECT pg_terminate_backend(pid) FROM pg_locks
		WHERE locktype = 'advisory' AND classid::bigint = $1 AND objid::bigint = $2 AND objsubid = 2
		AND database = (SELECT oid FROM pg_database WHERE datname = current_database())`, high, low)
}

func (postgres) Diagnose(err error) (d dialect.Diagnosis, ours bool) {
	refusal, ours := errors.AsType[*pgconn.PgError](err)
	if !ours {
		return d, false
	}
	switch refusal.Code[:min(2, len(refusal.Code))] {
	case "22", "23", "44", "54": // bad data, a constraint, a view's check, too large
		d.Blame = dialect.Row
	case "42": // syntax, names and rights
		d.Blame = dialect.Statement
	}
	if refusal.Code == "P0001" { // raised by a trigger
		d.Blame = dialect.Row
	}
	_, column, _ := strings.Cut(refusal.Where, ", column ")
	d.Column, _, _ = strings.Cut(column, ": ")
	return d, true
}
