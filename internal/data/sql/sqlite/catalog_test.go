package sqlite_test

import (
	"fmt"
	"testing"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/sql/dialect"
)

func TestDescribe(t *testing.T) {
	f := newFile(t, `CREATE TABLE t (id INTEGER PRIMARY KEY, [a, b] TEXT /* ( */ COLLATE NOCASE UNIQUE, n DEFAULT 1,
		g AS (n + 1)); CREATE UNIQUE INDEX p ON t (n) WHERE n > 1; CREATE UNIQUE INDEX e ON t (n, abs(n))`)
	table := f.describe("t")
	same(t, table.Unique, [][]string{{"id"}, {"a, b"}})
	var traits []string
	for _, c := range table.Columns {
		traits = append(traits, fmt.Sprint(c.NotNull, c.HasDefault, c.Ties, c.Generated))
	}
	same(t, traits, []string{
		"true true false false", "false false true false", "false true false false", "false false false true",
	})
	same(t, f.describe("T"), nil)

	set, drop, err := d.NewKeySet(t.Context(), f.Conn, "keys", table.Table, []string{"a, b"})
	check(t, err)
	diagnosis, _ := d.Diagnose(f.Run(t.Context(), "INSERT INTO "+f.Name(set)+" VALUES ('a'), ('A')"))
	same(t, diagnosis.Blame, dialect.Row)
	f.run(drop)
}

func TestReferences(t *testing.T) {
	f := newFile(t, `CREATE TABLE p (id INTEGER PRIMARY KEY, a, b, up CONSTRAINT "own key" REFERENCES p,
		UNIQUE (a, b));
		CREATE TABLE c (x REFERENCES P, y, CONSTRAINT pair FOREIGN KEY (x, y) REFERENCES p (A, B))`)
	references, err := d.References(t.Context(), f.Conn, dialect.Table{Name: "p"})
	check(t, err)
	same(t, fmt.Sprint(references),
		`[{c(x) "c" false [x] [id]} {pair "c" false [x y] [a b]} {own key "p" true [up] [id]}]`)
}

func TestANewColumnTellsItsClass(t *testing.T) {
	f := newFile(t, "SELECT 1")
	for class := batch.BoolClass; class < batch.ListClass; class++ {
		column, err := d.ColumnFor(t.Context(), f.Conn, "v", batch.Type{Class: class}, 0)
		check(t, err)
		f.run("DROP TABLE IF EXISTS t; CREATE TABLE t (v " + column.Type.Name + ")")
		same(t, f.describe("t").Columns[0].Type.Class, class)
	}
}

func TestADeclaredTypeStaysAType(t *testing.T) {
	for _, declared := range []string{"", "varchar(20)", "INT NOT NULL", "TEXT, other TEXT", `a") --`, "money"} {
		f := newFile(t, "SELECT 1")
		column, err := d.ColumnFor(t.Context(), f.Conn, "v", batch.Type{System: "sqlite", Name: declared}, 0)
		check(t, err)
		f.run("CREATE TABLE t (v " + column.Type.Name + ")")
		same(t, f.ask(`SELECT type || "notnull" FROM pragma_table_info('t')`), declared+"0")
	}
}

func (f file) widen(name string) bool {
	table := f.describe("t")
	to, err := d.ColumnFor(f.t.Context(), f.Conn, name, batch.Type{Class: batch.TextClass}, 0)
	check(f.t, err)
	done, err := d.Widen(f.t.Context(), f.Conn, table, table.Column(name), to)
	check(f.t, err)
	return done
}

func TestWidenKeepsAllElse(t *testing.T) {
	f := newFile(t, `CREATE TABLE t ("n" NUMERIC(12,2) NOT NULL, "ok" BOOLEAN, PRIMARY KEY ("n"));
		CREATE INDEX i ON t (ok DESC); CREATE VIEW v AS SELECT * FROM t;
		INSERT INTO t VALUES (0.1 + 0.2, 1), (7, 0), ('n/a', NULL), (9e999, 2)`)
	same(t, f.widen("n") && f.widen("ok"), true)
	same(t, f.ask("SELECT quote(n) || quote(ok) FROM v"),
		"'0.30000000000000004''true' '7''false' 'n/a'NULL 'Infinity''2'")
	same(t, f.ask("SELECT sql FROM sqlite_master WHERE tbl_name <> 'v' AND sql NOT NULL"),
		`CREATE TABLE t ("n" TEXT NOT NULL, "ok" TEXT, PRIMARY KEY ("n")) CREATE INDEX i ON t (ok DESC)`)
}

func TestWidenDeclines(t *testing.T) {
	for _, script := range []string{
		"CREATE TABLE t (n INTEGER PRIMARY KEY)",
		"CREATE TABLE t (n INT CHECK (n > 5))",
		"CREATE TABLE t (n INT) STRICT",
		"CREATE TABLE t (n INT); CREATE INDEX i ON t (n) WHERE n IN (1)",
		"CREATE TABLE t (n INT PRIMARY KEY); CREATE TABLE c (n REFERENCES t ON DELETE CASCADE)",
		"CREATE TABLE t (n INT); CREATE TRIGGER g AFTER INSERT ON T BEGIN SELECT 1; END",
		"CREATE VIEW t AS SELECT 1 n",
	} {
		if newFile(t, script).widen("n") {
			t.Errorf("widened after %s", script)
		}
	}
}

func TestWhatNeedsNoTransaction(t *testing.T) {
	for _, script := range []string{
		"VACUUM", "BEGIN; COMMIT", "PRAGMA journal_mode = WAL", "PRAGMA synchronous = FULL", "pragma foreign_keys(0)",
	} {
		f := newFile(t, "BEGIN")
		_, err := f.ExecContext(t.Context(), script)
		if diagnosis, _ := d.Diagnose(err); !diagnosis.NeedsNoTransaction {
			t.Errorf("%s gave %v", script, err)
		}
		f.run("ROLLBACK")
		_, err = f.ExecContext(t.Context(), script)
		check(t, err)
	}
}
