package main

import (
	"database/sql"
	"strings"
	"testing"

	sqlio "github.com/millrace/millrace/internal/data/sql"
	"github.com/millrace/millrace/internal/data/sql/drivers"
	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/internal/testutil/testserver"
)

func sqliteFile(testing.TB) string { return "rows.db" }

// databases has each way to reach a table.
var databases = map[string]func(testing.TB) string{
	"sqlite": sqliteFile, "postgres": testserver.Postgres,
	"pgbouncer": testserver.PgBouncer, "mysql": testserver.MySQL,
}

func openDatabase(t *testing.T, database, dir string) *sql.DB {
	db, err := drivers.Open(database, dir, nil, true)
	check.OK(t, err)
	t.Cleanup(func() { db.Close() })
	return db
}

func execute(t *testing.T, db *sql.DB, statements ...string) {
	t.Helper()
	for _, statement := range statements {
		_, err := db.ExecContext(t.Context(), statement)
		check.OK(t, err)
	}
}

// tryQuery returns a line for each row, with commas between the cells. Its transaction keeps PgBouncer to one server.
func tryQuery(t *testing.T, db *sql.DB, query string) (string, error) {
	tx, err := db.BeginTx(t.Context(), nil)
	if err != nil {
		return "", err
	}
	defer func() { _ = tx.Rollback() }() // it has only read
	rows, err := tx.QueryContext(t.Context(), query)
	if err != nil {
		return "", err
	}
	defer rows.Close()
	var text strings.Builder
	types := check.Must(rows.ColumnTypes())
	cells := make([]any, len(types))
	for i := range cells {
		cells[i] = new(sql.NullString)
	}
	for rows.Next() {
		if err := rows.Scan(cells...); err != nil {
			return "", err
		}
		words := make([]string, len(cells))
		for i, cell := range cells {
			if words[i] = "NULL"; cell.(*sql.NullString).Valid {
				words[i] = cell.(*sql.NullString).String
			}
			if types[i].DatabaseTypeName() == "DECIMAL" && strings.Contains(words[i], ".") { // MySQL pads to the scale
				words[i] = strings.TrimSuffix(strings.TrimRight(words[i], "0"), ".")
			}
		}
		text.WriteString(strings.Join(words, ",") + "\n")
	}
	return text.String(), rows.Err()
}

func query(t *testing.T, db *sql.DB, statement string) (rows string) {
	t.Helper()
	check.OK(t, sqlio.WhileBusy(t.Context(), func() (err error) {
		rows, err = tryQuery(t, db, statement)
		return err
	}))
	return rows
}

// stagingTables is a query that counts the tables in which a replace gathers its rows.
func stagingTables(database string) string {
	const named = "SELECT count(*) FROM information_schema.tables " +
		"WHERE table_name LIKE 'millrace_new%' AND table_schema = "
	switch {
	case drivers.IsFile(database):
		return "SELECT count(*) FROM sqlite_master WHERE type = 'table' AND name LIKE 'millrace_new%'"
	case drivers.IsPostgres(database):
		return named + "current_schema()"
	}
	return named + "DATABASE()"
}

func wantLines(t *testing.T, what, got, want string) {
	t.Helper()
	if got == want {
		return
	}
	gotLines, wantLines := strings.Split(got, "\n"), strings.Split(want, "\n")
	i := 0
	for i < min(len(gotLines), len(wantLines))-1 && gotLines[i] == wantLines[i] {
		i++
	}
	t.Errorf("%s has %d lines, want %d; line %d is %q, want %q",
		what, len(gotLines)-1, len(wantLines)-1, i+1, gotLines[i], wantLines[i])
}
