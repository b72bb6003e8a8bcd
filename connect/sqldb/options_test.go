package sqldb_test

import (
	"testing"

	"github.com/millrace/millrace/connect/sqldb"
	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/stream"
)

func TestEvolveAddsTheColumnOfANewField(t *testing.T) {
	onBoth(t, func(t *testing.T, open opener) {
		db := open(t)
		exec(t, db, "CREATE TABLE t (id BIGINT PRIMARY KEY)", "INSERT INTO t VALUES (1)")
		check.Error(t, write(t, sqldb.Table[entry](db, "t"), entry{2, "b"}), `no column "name"`, "Evolve")
		check.OK(t, write(t, sqldb.Table[entry](db, "t", sqldb.Evolve()), entry{2, "b"}))
		wantRows(t, db, "SELECT id || ':' || coalesce(name, 'null') FROM t ORDER BY id", "1:null|2:b")
	})
}

func TestDeleteWhenFollowsTheOrderOfTheItems(t *testing.T) {
	onBoth(t, func(t *testing.T, open opener) {
		db := open(t)
		sink := sqldb.Table[entry](db, "t", sqldb.Upsert("id"), sqldb.DeleteWhen(func(e entry) bool { return e.Name == "" }))
		check.OK(t, write(t, sink, entry{1, "a"}, entry{2, "b"}, entry{3, "c"}))
		check.OK(t, write(t, sink, entry{1, ""}, entry{2, ""}, entry{2, "back"}, entry{4, "d"}, entry{4, ""}, entry{5, ""}))
		wantRows(t, db, "SELECT id || ':' || name FROM t ORDER BY id", "2:back|3:c")
	})
}

func TestReplaceEmptiesATableWithBadItemsOnlyIfAllowed(t *testing.T) {
	onBoth(t, func(t *testing.T, open opener) {
		db := open(t)
		exec(t, db, "CREATE TABLE t (id BIGINT PRIMARY KEY, name VARCHAR(3) CHECK (length(name) < 4))", "INSERT INTO t VALUES (1, 'old')")
		load := func(opts ...sqldb.TableOption) error {
			_, err := stream.FromSlice(entries(3)).To(sqldb.Table[entry](db, "t", opts...), stream.SkipErrors()).Run(t.Context())
			return err
		}
		check.Error(t, load(sqldb.Replace()), "keeps its old rows", "AllowEmpty")
		wantRows(t, db, "SELECT name FROM t", "old")
		check.OK(t, load(sqldb.Replace(), sqldb.AllowEmpty()))
		wantRows(t, db, "SELECT count(*) FROM t", "0")
	})
}

func TestCheckpointsInNamesTheTableOfCheckpoints(t *testing.T) {
	onBoth(t, func(t *testing.T, open opener) {
		db := open(t)
		job := paced(entries(2000)).To(sqldb.Table[entry](db, "t", sqldb.CheckpointsIn("progress")))
		untilDone(t, job, func() { wantRows(t, db, "SELECT count(*) FROM (SELECT 1 FROM progress LIMIT 1) AS one", "1") })
		wantRows(t, db, "SELECT count(*) || ':' || sum(id) FROM t", "2000:1999000")
		if _, err := db.ExecContext(t.Context(), "SELECT * FROM millrace_checkpoints"); err == nil {
			t.Error("the usual table was made too")
		}
	})
}
