package testserver

import (
	"context"
	"database/sql"
	"net/url"
	"strings"
	"testing"

	"github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5"

	"github.com/millrace/millrace/internal/testutil/check"
)

// Postgres returns the URL of an empty database, which is dropped after the test.
func Postgres(t testing.TB) string {
	t.Helper()
	server, name := address(t, "postgres"), Name()
	executeOnPostgres(t, server, "CREATE DATABASE "+name)
	t.Cleanup(func() { executeOnPostgres(t, server, "DROP DATABASE "+name+" WITH (FORCE)") })
	return withPath(t, server, "/"+name)
}

// PgBouncer is [Postgres] through a pooler in transaction mode that does not support prepared statements.
func PgBouncer(t testing.TB) string {
	t.Helper()
	pooler := address(t, "pgbouncer")
	return withPath(t, pooler, parseURL(t, Postgres(t)).Path)
}

// MySQL returns the URL of an empty database, which is dropped after the test.
// The server's defaults are hostile: no strict mode, latin1, and a time zone other than UTC.
func MySQL(t testing.TB) string {
	t.Helper()
	server, name := address(t, "mysql"), Name()
	executeOnMySQL(t, server, "CREATE DATABASE "+name)
	t.Cleanup(func() { executeOnMySQL(t, server, "DROP DATABASE "+name) })
	return withPath(t, server, "/"+name)
}

// MySQLDSN returns a URL of [MySQL] in the form that sql.Open("mysql", ...) takes. It has no parameters.
func MySQLDSN(t testing.TB, database string) string {
	t.Helper()
	parsed := parseURL(t, database)
	config := mysql.NewConfig()
	config.User = parsed.User.Username()
	config.Passwd, _ = parsed.User.Password()
	config.Net, config.Addr = "tcp", parsed.Host
	config.DBName = strings.TrimPrefix(parsed.Path, "/")
	return config.FormatDSN()
}

func parseURL(t testing.TB, database string) *url.URL {
	t.Helper()
	parsed, err := url.Parse(database)
	if err != nil {
		t.Fatal("the address of the database server is not a URL")
	}
	return parsed
}

func withPath(t testing.TB, server, path string) string {
	t.Helper()
	parsed := parseURL(t, server)
	parsed.Path = path
	return parsed.String()
}

func executeOnPostgres(t testing.TB, server, statement string) {
	t.Helper()
	ctx := context.WithoutCancel(t.Context()) // which has ended when cleanups run
	conn, err := pgx.Connect(ctx, server)
	check.OK(t, err)
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, statement)
	if err != nil {
		t.Fatalf("%s: %v", statement, err)
	}
}

func executeOnMySQL(t testing.TB, server, statement string) {
	t.Helper()
	pool, err := sql.Open("mysql", MySQLDSN(t, server))
	check.OK(t, err)
	defer pool.Close()
	_, err = pool.ExecContext(context.WithoutCancel(t.Context()), statement)
	if err != nil {
		t.Fatalf("%s: %v", statement, err)
	}
}
