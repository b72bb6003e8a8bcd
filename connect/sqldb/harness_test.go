package sqldb_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	_ "github.com/go-sql-driver/mysql"
	_ "github.com/jackc/pgx/v5/stdlib"
	_ "modernc.org/sqlite"

	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/internal/testutil/testserver"
	"github.com/millrace/millrace/stream"
)

var errCrash = errors.New("crash")

type entry struct {
	ID   int64
	Name string
}

func entries(n int) []entry {
	rows := make([]entry, n)
	for i := range rows {
		rows[i] = entry{int64(i), fmt.Sprint("name ", i)}
	}
	return rows
}

// An opener returns an empty database.
type opener func(*testing.T) *sql.DB

func open(t *testing.T, driver, address string) *sql.DB {
	db, err := sql.Open(driver, address)
	check.OK(t, err)
	t.Cleanup(func() { db.Close() })
	return db
}

func sqlite(t *testing.T) *sql.DB {
	return open(t, "sqlite", filepath.Join(t.TempDir(), "rows.db")+"?_pragma=synchronous(0)")
}

func postgres(t *testing.T) *sql.DB { return open(t, "pgx", testserver.Postgres(t)) }

// mysql reads "name" and || as the others do.
func mysql(t *testing.T) *sql.DB {
	return open(t, "mysql", testserver.MySQLDSN(t, testserver.MySQL(t))+"?sql_mode=%27ANSI_QUOTES,PIPES_AS_CONCAT%27")
}

func onBoth(t *testing.T, test func(*testing.T, opener)) {
	t.Run("sqlite", func(t *testing.T) { test(t, sqlite) })
	t.Run("postgres", func(t *testing.T) { test(t, postgres) })
	t.Run("mysql", func(t *testing.T) { test(t, mysql) })
}

func exec(t *testing.T, db *sql.DB, statements ...string) {
	t.Helper()
	for _, statement := range statements {
		_, err := db.ExecContext(t.Context(), statement)
		check.OK(t, err)
	}
}

// wantRows compares the one column of a query with values that are separated by bars.
func wantRows(t *testing.T, db *sql.DB, query, want string) {
	t.Helper()
	rows, err := db.QueryContext(t.Context(), query)
	check.OK(t, err)
	defer rows.Close()
	var got []string
	for rows.Next() {
		var text sql.NullString
		check.OK(t, rows.Scan(&text))
		got = append(got, text.String)
	}
	if check.OK(t, rows.Err()); strings.Join(got, "|") != want {
		t.Fatalf("%s gives %q, want %q", query, strings.Join(got, "|"), want)
	}
}

func write[T any](t *testing.T, sink stream.Sink[T], rows ...T) error {
	_, err := stream.FromSlice(rows).To(sink).Run(t.Context(), stream.Checkpoint(stream.Dir(t.TempDir())))
	return err
}

// untilDone runs a job again and again, and ends each run after its first checkpoint.
func untilDone(t *testing.T, job stream.Job, between func()) stream.Report {
	t.Helper()
	store := stream.Checkpoint(stream.Dir(t.TempDir()))
	for crashes := 0; ; crashes++ {
		ctx, crash := context.WithCancelCause(t.Context())
		report, err := job.Run(ctx, store, stream.CheckpointEvery(1), stream.Observe(stream.HookFunc(func(_ context.Context, e stream.Event) {
			if e.Kind == stream.EventCheckpointed && crashes < 8 {
				crash(errCrash)
			}
		})))
		if crash(nil); err == nil && crashes > 0 {
			return report
		}
		if !errors.Is(err, errCrash) {
			t.Fatalf("after %d crashes: %v", crashes, err)
		}
		between()
	}
}
