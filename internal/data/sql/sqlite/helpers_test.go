package sqlite_test

import (
	"database/sql"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/data/sql/dialect"
	"github.com/millrace/millrace/internal/data/sql/drivers"
	"github.com/millrace/millrace/internal/data/sql/encoded"
	"github.com/millrace/millrace/internal/data/sql/sqlite"
)

var d = sqlite.Dialect

// A file is a connection to a new database.
type file struct {
	dialect.Conn
	t *testing.T
}

func connect(t *testing.T, db *sql.DB, err error) file {
	check(t, err)
	t.Cleanup(func() { db.Close() })
	conn, err := db.Conn(t.Context())
	check(t, err)
	t.Cleanup(func() { conn.Close() })
	f := file{dialect.Conn{Conn: conn, Syntax: d.Syntax()}, t}
	f.run("PRAGMA foreign_keys = ON; PRAGMA synchronous = OFF")
	return f
}

func newFile(t *testing.T, script string) file {
	db, err := drivers.Open("test.db", t.TempDir(), nil, true)
	f := connect(t, db, err)
	f.run(script)
	return f
}

// withEachBinding runs a test on a workflow's connection, and on one such as a Go program brings.
func withEachBinding(t *testing.T, test func(*testing.T, file)) {
	t.Run("direct", func(t *testing.T) {
		f := newFile(t, "SELECT 1")
		check(t, f.Raw(func(conn any) error {
			_, isDirect := conn.(sqlite.Preparer)
			same(t, isDirect, true)
			return nil
		}))
		test(t, f)
	})
	t.Run("driver", func(t *testing.T) {
		db, err := sql.Open("sqlite", filepath.Join(t.TempDir(), "test.db"))
		test(t, connect(t, db, err))
	})
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func (f file) run(script string) {
	f.t.Helper()
	check(f.t, f.Run(f.t.Context(), script))
}

// ask joins the rows of a query for one column with spaces.
func (f file) ask(query string) string {
	f.t.Helper()
	scan := func(rows *sql.Rows, text *string) error { return rows.Scan(text) }
	all, err := dialect.Collect(f.t.Context(), f.Conn, scan, query)
	check(f.t, err)
	return strings.Join(all, " ")
}

func (f file) describe(name string) *dialect.Description {
	f.t.Helper()
	table, err := d.Describe(f.t.Context(), f.Conn, dialect.Table{Name: name})
	check(f.t, err)
	return table
}

// load has rows for the first columns of a table, of which the very first is the key.
func (f file) load(name string, mode dialect.Mode, columns int, rows ...[]byte) error {
	table := f.describe(name)
	load := dialect.Load{Table: table, Mode: mode, Columns: table.Columns[:columns]}
	if mode != dialect.Insert {
		load.Keys = 1
	}
	return d.NewLoader(load).Load(f.t.Context(), f.Conn, rows)
}

func row(values ...any) (cells []byte) {
	for _, value := range values {
		cells = encoded.AppendScanned(cells, value)
	}
	return cells
}

func (f file) values(query string) []any {
	f.t.Helper()
	scan := func(rows *sql.Rows, value *any) error { return rows.Scan(value) }
	all, err := dialect.Collect(f.t.Context(), f.Conn, scan, query)
	check(f.t, err)
	return all
}
