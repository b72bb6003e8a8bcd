package database

import (
	"slices"
	"strings"
	"testing"

	sqlio "github.com/millrace/millrace/internal/data/sql"
	"github.com/millrace/millrace/internal/data/sql/drivers"
	"github.com/millrace/millrace/internal/testutil/actiontest"
	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/internal/testutil/testserver"
)

var kinds = map[string]func(testing.TB) string{
	"sqlite":   func(t testing.TB) string { return t.TempDir() + "/shop.db" },
	"postgres": testserver.Postgres,
	"mysql":    testserver.MySQL,
}

// define runs statements, in which a name stands in backquotes.
func define(t *testing.T, database string, statements ...string) {
	t.Helper()
	db, err := drivers.Open(database, "", nil, true)
	check.OK(t, err)
	defer db.Close()
	for _, statement := range statements {
		if !drivers.IsMySQL(database) {
			statement = strings.NewReplacer(`"`, `""`, "`", `"`).Replace(statement)
		}
		_, err := db.ExecContext(t.Context(), statement)
		check.OK(t, err)
	}
}

func TestTablesComeAfterTheirParents(t *testing.T) {
	for kind, create := range kinds {
		t.Run(kind, func(t *testing.T) {
			database := create(t)
			define(t, database,
				"CREATE TABLE staff (id int PRIMARY KEY, boss int, team int, FOREIGN KEY (boss) REFERENCES staff (id))",
				"CREATE TABLE orders (id int PRIMARY KEY, seller int, FOREIGN KEY (seller) REFERENCES staff (id))",
				"CREATE TABLE items (n int, o int, PRIMARY KEY (o, n), FOREIGN KEY (o) REFERENCES orders (id))",
				"CREATE TABLE teams (id int PRIMARY KEY, head int, FOREIGN KEY (head) REFERENCES staff (id))",
				"CREATE TABLE audit (note text)",
				"CREATE TABLE millrace_checkpoints (job int)",
				"CREATE VIEW big AS SELECT * FROM orders")
			if kind == "sqlite" {
				define(t, database, "ALTER TABLE staff ADD COLUMN unit int REFERENCES teams (id)",
					"CREATE VIRTUAL TABLE words USING fts5(body)")
			} else {
				define(t, database, "ALTER TABLE staff ADD FOREIGN KEY (team) REFERENCES teams (id)")
			}
			r := actiontest.New(t, Actions())
			r.Inputs = map[string]any{"db": database}
			r.Want("sql.tables", `{database: "${{ inputs.db }}"}`, `{tables: [
				{name: audit, table: audit, key: []}, {name: teams, table: teams, key: [id]}, {name: staff, table: staff, key: [id]},
				{name: orders, table: orders, key: [id]}, {name: items, table: items, key: [o, "n"]}]}`)
			r.Want("sql.tables", `{database: "${{ inputs.db }}", pattern: "?RDER*"}`, `{tables: [{name: orders, table: orders, key: [id]}]}`)
			r.Want("sql.tables", `{database: "${{ inputs.db }}", pattern: "order"}`, `{tables: []}`)
		})
	}
}

func TestTablesOfSchemas(t *testing.T) {
	database := testserver.Postgres(t)
	define(t, database,
		"CREATE SCHEMA `z.1`",
		"CREATE TABLE `z.1`.days (id int PRIMARY KEY) PARTITION BY RANGE (id)",
		"CREATE TABLE days_1 PARTITION OF `z.1`.days FOR VALUES FROM (0) TO (9)",
		"CREATE TABLE sales (day int REFERENCES `z.1`.days)",
		"CREATE MATERIALIZED VIEW totals AS SELECT 1")
	r := actiontest.New(t, Actions())
	r.Inputs = map[string]any{"db": database}
	const days, sales = `{name: '"z.1".days', table: days, key: [id]}`, `{name: public.sales, table: sales, key: []}`
	r.Want("sql.tables", `{database: "${{ inputs.db }}", pattern: "*.*"}`, `{tables: [`+days+`, `+sales+`]}`)
	r.Want("sql.tables", `{database: "${{ inputs.db }}", pattern: "public.*"}`, `{tables: [`+sales+`]}`)
	r.Want("sql.tables", `{database: "${{ inputs.db }}", pattern: '"z.1".*'}`, `{tables: [`+days+`]}`)
}

func TestEachListedNameFindsItsTable(t *testing.T) {
	names := []string{"a.b", `"a.b"`, `"q"`, `"open`, `shut"`, "a b", "a_b", "100%", "x?", "größe", `back\*`, ".", "$1"}
	for kind, create := range kinds {
		t.Run(kind, func(t *testing.T) {
			database := create(t)
			for _, name := range names { // the key tells which table it is
				define(t, database, "CREATE TABLE `"+name+"` (`"+name+"` int PRIMARY KEY)")
			}
			db, err := drivers.Open(database, "", nil, false)
			check.OK(t, err)
			defer db.Close()
			patterns := map[string][]string{"postgres": {"public.*"}, "mysql": {database[strings.LastIndex(database, "/")+1:] + ".*"}}
			for _, pattern := range append(patterns[kind], "*") {
				tables, err := sqlio.Tables(t.Context(), db, pattern)
				check.OK(t, err)
				if len(tables) != len(names) {
					t.Fatalf("%s lists %v, want %q", pattern, tables, names)
				}
				for _, table := range tables {
					for _, name := range []string{table.Name, table.Table} {
						_, key, err := sqlio.WholeTable(t.Context(), db, name)
						check.OK(t, err)
						if !slices.Equal(key, table.Key) {
							t.Errorf("%s finds the table %q, want %q", name, key, table.Key)
						}
					}
				}
			}
		})
	}
}
