package sqlite_test

import (
	"testing"

	"github.com/millrace/millrace/internal/data/sql/dialect"
)

func TestUpsertAndDelete(t *testing.T) {
	withEachBinding(t, func(t *testing.T, f file) {
		f.run("CREATE TABLE t (k TEXT PRIMARY KEY, a, b NOT NULL)")
		check(t, f.load("t", dialect.Upsert, 3, row("x", "1", "1"), row("y", "2", "2"), row("x", "3", "3")))
		check(t, f.load("t", dialect.Upsert, 2, row("y", "4")))
		check(t, f.load("t", dialect.Upsert, 1, row("y")))
		same(t, f.ask("SELECT k || a || b FROM t"), "x33 y42")
		diagnosis, _ := d.Diagnose(f.load("t", dialect.Upsert, 2, row("z", "5")))
		same(t, diagnosis.Blame, dialect.Row)
		check(t, f.load("t", dialect.Delete, 1, row("x"), row("z")))
		same(t, f.ask("SELECT k FROM t"), "y")
	})
}

func TestUpsertIntoAView(t *testing.T) {
	withEachBinding(t, func(t *testing.T, f file) {
		f.run(`CREATE TABLE t (k, a); CREATE VIEW v AS SELECT * FROM t;
			CREATE TRIGGER i INSTEAD OF INSERT ON v BEGIN INSERT INTO t VALUES (new.k, new.a); END;
			CREATE TRIGGER u INSTEAD OF UPDATE ON v BEGIN UPDATE t SET a = new.a WHERE k = old.k; END`)
		check(t, f.load("v", dialect.Upsert, 2, row("x", "1"), row("x", "2"), row("y", "3")))
		same(t, f.ask("SELECT k || a FROM t"), "x2 y3")
	})
}

func TestUpsertHeedsConflictClauses(t *testing.T) {
	f := newFile(t, "CREATE TABLE t (k TEXT PRIMARY KEY, a UNIQUE ON CONFLICT IGNORE)")
	check(t, f.load("t", dialect.Upsert, 2, row("x", "1"), row("y", "2"), row("y", "1"), row("z", "1")))
	same(t, f.ask("SELECT k || a FROM t"), "x1 y2")
}

func TestAMissingParentIsDiagnosed(t *testing.T) {
	withEachBinding(t, func(t *testing.T, f file) {
		f.run("CREATE TABLE t (up REFERENCES t, k PRIMARY KEY)")
		diagnosis, _ := d.Diagnose(f.load("t", dialect.Insert, 2, row("a", "b")))
		same(t, diagnosis, dialect.Diagnosis{Blame: dialect.Row, LacksParent: true})
	})
}

func TestTextThatIsNotUTF8IsAFlaw(t *testing.T) {
	f := newFile(t, "CREATE TABLE t (v TEXT)")
	cursor, err := d.Query(t.Context(), f.Conn, "INSERT INTO t VALUES (CAST(x'ff' AS TEXT)) RETURNING v", nil, 0)
	check(t, err)
	same(t, cursor.Next(), true)
	_, flaw := cursor.AppendRow(nil)
	same(t, flaw != nil, true)
	check(t, cursor.Close())
}
