package sqldb_test

import (
	"testing"

	"github.com/millrace/millrace/connect/connecttest"
	"github.com/millrace/millrace/connect/sqldb"
	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/stream"
)

func TestConformance(t *testing.T) {
	const all = "SELECT id, name FROM t"
	items := entries(12)
	onBoth(t, func(t *testing.T, open opener) {
		db := open(t)
		empty := func(t *testing.T) {
			exec(t, db, "DROP TABLE IF EXISTS t", "DROP TABLE IF EXISTS millrace_checkpoints", "CREATE TABLE t (id bigint PRIMARY KEY, name text)")
		}
		t.Run("source", connecttest.Source[entry]{Items: items, New: func(t *testing.T) stream.Source[entry] {
			empty(t)
			check.OK(t, write(t, sqldb.Table[entry](db, "t"), items...))
			return sqldb.Query[entry](db, all, sqldb.Key("id"))
		}}.Test)
		t.Run("store", connecttest.Store{New: func(t *testing.T) stream.Store {
			empty(t)
			return sqldb.Checkpoints(db)
		}}.Test)
		for mode, opts := range map[string][]sqldb.TableOption{
			"insert": nil, "replace": {sqldb.Replace()}, "at least once": {sqldb.Upsert("id"), sqldb.AtLeastOnce()},
		} {
			t.Run(mode, connecttest.Sink[entry]{Items: items, AtLeastOnce: len(opts) == 2, New: func(t *testing.T) (stream.Sink[entry], func() []entry) {
				empty(t)
				return sqldb.Table[entry](db, "t", opts...), func() []entry {
					rows, err := stream.From(sqldb.Query[entry](db, all)).Collect(t.Context())
					check.OK(t, err)
					return rows
				}
			}}.Test)
		}
	})
}
