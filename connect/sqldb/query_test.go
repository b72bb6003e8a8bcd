package sqldb_test

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/millrace/millrace/connect/sqldb"
	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/stream"
)

func TestAKeyedQueryFeedsATableInItsOwnDatabase(t *testing.T) {
	type event struct {
		At   time.Time
		Tag  string
		Size float64
	}
	onBoth(t, func(t *testing.T, open opener) {
		db, events := open(t), make([]event, 25_000)
		for i := range events {
			events[i] = event{time.UnixMicro(int64(i/3) * 1001).UTC(), []string{"c", "a\t", "b"}[i%3], float64(i)}
		}
		check.OK(t, write(t, sqldb.Table[event](db, "events", sqldb.Upsert("at", "tag")), events...))
		source := sqldb.Query[event](db, "SELECT * FROM events WHERE size >= $1 -- all but ten", sqldb.Args(10), sqldb.Key("at", "TAG"))
		untilDone(t, stream.From(source).To(sqldb.Table[event](db, "copy")), func() {})
		wantRows(t, db, "SELECT count(*) || ' ' || count(DISTINCT size) FROM copy", "24990 24990")
	})
}

func TestAKeyMustTellRowsApart(t *testing.T) {
	onBoth(t, func(t *testing.T, open opener) {
		db := open(t)
		// The repeat lies across the end of SQLite's first page.
		check.OK(t, write(t, sqldb.Table[entry](db, "t"), append(entries(12_000), entry{9_999, "again"})...))
		exec(t, db, "UPDATE t SET name = NULL WHERE id = 5")
		for key, text := range map[string]string{"id": `two rows have the key "id" = 9999`, "name": `"name" is null`, "other": `no column "other"`} {
			_, err := stream.From(sqldb.Query[struct{ ID int }](db, "SELECT * FROM t", sqldb.Key(key))).Count(t.Context())
			check.Error(t, err, text)
		}
	})
}

func TestQueryMistakes(t *testing.T) {
	onBoth(t, func(t *testing.T, open opener) {
		db := open(t)
		check.OK(t, write(t, sqldb.Table[entry](db, "t"), entries(3)...))
		ids, err := stream.From(sqldb.Query[int](db, "SELECT id FROM t ORDER BY id DESC")).Collect(t.Context())
		if check.OK(t, err); !slices.Equal(ids, []int{2, 1, 0}) {
			t.Fatal(ids)
		}
		for query, text := range map[string]string{
			"SELECT * FROM missing":           "missing",
			"DELETE FROM t":                   "must be one SELECT",
			"SELECT id FROM t":                `no column "name" for the field Name`,
			"SELECT name AS id, name FROM t ": `"id"`,
		} {
			_, err := stream.From(sqldb.Query[entry](db, query)).Count(t.Context())
			check.Error(t, err, text)
		}
		_, err = stream.From(sqldb.Query[entry](db, "SELECT * FROM t")).Count(t.Context(), stream.Checkpoint(stream.Dir(t.TempDir())))
		if check.Error(t, err, "no key"); !errors.Is(err, stream.ErrCannotRewind) {
			t.Fatal(err)
		}
	})
}

func TestAChangedQueryIsRefused(t *testing.T) {
	db := sqlite(t)
	check.OK(t, write(t, sqldb.Table[entry](db, "t"), entries(3)...))
	from := func(least int) stream.Source[entry] {
		return sqldb.Query[entry](db, "SELECT * FROM t WHERE id >= ?", sqldb.Args(&least), sqldb.Key("id"))
	}
	reader, err := from(0).Open(t.Context(), stream.Resume{Durable: true})
	check.OK(t, err)
	defer reader.Close()
	_, position, err := reader.Read(t.Context(), make([]entry, 1))
	check.OK(t, err)
	_, err = from(0).Open(t.Context(), stream.Resume{Durable: true, Saved: position})
	check.OK(t, err)
	_, err = from(1).Open(t.Context(), stream.Resume{Durable: true, Saved: position})
	check.Error(t, err, "not those that were being read")
}
