package sqldb_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace/millrace/connect/sqldb"
	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/stream"
)

// A shop has a table of orders, of which jobs load what is new.
type shop struct {
	*testing.T
	db    *sql.DB
	store stream.Store
}

func newShop(t *testing.T, db *sql.DB, cursorType string) *shop {
	exec(t, db, "CREATE TABLE orders (id BIGINT PRIMARY KEY, name TEXT, changed "+cursorType+")")
	return &shop{t, db, stream.Dir(t.TempDir())}
}

func inEachShop(t *testing.T, test func(*shop)) {
	onBoth(t, func(t *testing.T, open opener) {
		t.Parallel() // they mostly wait for their servers
		test(newShop(t, open(t), "BIGINT"))
	})
}

func (s *shop) add(values string) {
	s.Helper()
	exec(s.T, s.db, "INSERT INTO orders VALUES "+values)
}

func (s *shop) orders(opts ...sqldb.QueryOption) stream.Stream[entry] {
	opts = append([]sqldb.QueryOption{sqldb.Key("id"), sqldb.Incremental("changed")}, opts...)
	return stream.From(sqldb.Query[entry](s.db, "SELECT * FROM orders", opts...))
}

// load has no table sink, so the store keeps its state.
func (s *shop) load(opts ...sqldb.QueryOption) (string, error) {
	var names []string
	_, err := s.orders(opts...).ForEach(func(_ context.Context, e entry) error {
		names = append(names, e.Name)
		return nil
	}).Run(s.Context(), stream.Checkpoint(s.store))
	slices.Sort(names)
	return strings.Join(names, " "), err
}

func (s *shop) wantNew(want string, opts ...sqldb.QueryOption) {
	s.Helper()
	if got, err := s.load(opts...); err != nil || got != want {
		s.Fatalf("got %q, %v; want %q", got, err, want)
	}
}

// wantCopied gives each run an empty store, so that only the table sink can have the state.
func (s *shop) wantCopied(job stream.Job, read int64, want string) {
	s.Helper()
	report, err := job.Run(s.Context(), stream.Checkpoint(stream.Dir(s.TempDir())))
	if err != nil || report.Read != read {
		s.Fatalf("read %d rows, %v; want %d", report.Read, err, read)
	}
	wantRows(s.T, s.db, "SELECT name FROM copied ORDER BY id", want)
}

func TestIncrementalGivesEachRowOnce(t *testing.T) {
	inEachShop(t, func(s *shop) {
		s.wantNew("")
		s.add("(5, 'a', 8), (6, 'b', 9), (7, 'c', 9)")
		s.wantNew("a b c")
		s.wantNew("")
		s.add("(1, 'tie', 9)") // its key is below those that share its cursor
		s.wantNew("tie")
		s.add("(2, 'tie2', 9), (3, 'd', 10), (4, 'missed', 8)")
		exec(s.T, s.db, "UPDATE orders SET name = 'a2', changed = 11 WHERE id = 5")
		s.wantNew("a2 d tie2")
		s.wantNew("")
	})
}

func TestTableKeepsTheStateUntilItIsReset(t *testing.T) {
	inEachShop(t, func(s *shop) {
		sink := sqldb.Table[entry](s.db, "copied", sqldb.Upsert("id"))
		job := s.orders().To(sink)
		s.add("(1, 'a', 1), (2, 'b', 2)")
		s.wantCopied(job, 2, "a|b")
		s.wantCopied(job, 0, "a|b")
		exec(s.T, s.db, "UPDATE orders SET name = 'b2' WHERE id = 2") // the cursor stays
		s.wantCopied(job, 1, "a|b2")
		for _, store := range []stream.Store{sink.(stream.Store), sqldb.Checkpoints(s.db)} {
			check.OK(s, stream.ResetState(s.Context(), store, "job"))
			s.wantCopied(job, 2, "a|b2")
		}
	})
}

func TestIncrementalRunThatFailedIsFinishedByTheNext(t *testing.T) {
	inEachShop(t, func(s *shop) {
		var names []string
		add := func(count int) {
			var values []string
			for range count {
				id := len(names)
				names, values = append(names, fmt.Sprint(id)), append(values, fmt.Sprintf("(%d, '%[1]d', %d)", id, id/7))
			}
			s.add(strings.Join(values, ", "))
		}
		add(60)
		failAt := int64(45)
		job := stream.Map(s.orders(), func(_ context.Context, e entry) (entry, error) {
			time.Sleep(200 * time.Microsecond) // for checkpoints to fall between rows that share a cursor
			if e.ID == failAt {
				return e, errCrash
			}
			return e, nil
		}).To(sqldb.Table[entry](s.db, "copied"))
		_, err := job.Run(s.Context(), stream.Checkpoint(s.store), stream.CheckpointEvery(time.Millisecond))
		if !errors.Is(err, errCrash) {
			s.Fatalf("got %v", err)
		}
		failAt = -1
		add(10)
		s.wantCopied(job, 70, strings.Join(names, "|"))
		s.wantCopied(job, 0, strings.Join(names, "|"))
	})
}

func TestInitialAndLagOfNumbers(t *testing.T) {
	inEachShop(t, func(s *shop) {
		s.add("(1, 'early', 9), (2, 'a', 10), (3, 'b', 100)")
		job := s.orders(sqldb.Initial("10"), sqldb.Lag(5)).To(sqldb.Table[entry](s.db, "copied", sqldb.Upsert("id")))
		s.wantCopied(job, 2, "a|b")
		s.add("(4, 'late', 95), (5, 'too late', 94)")
		_, err := job.Run(s.Context(), stream.Checkpoint(s.store))
		check.OK(s, err)
		wantRows(s.T, s.db, "SELECT name FROM copied ORDER BY id", "a|b|late")
	})
}

func TestInitialAndLagOfTimes(t *testing.T) {
	onBoth(t, func(t *testing.T, open opener) {
		s := newShop(t, open(t), "TIMESTAMP NULL")
		// MySQL would take a time in a statement to be in the server's zone.
		type order struct {
			ID      int
			Name    string
			Changed time.Time
		}
		orders, first := sqldb.Table[order](s.db, "orders"), time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
		last := first.AddDate(0, 0, 1)
		check.OK(t, write(t, orders, order{1, "early", first.Add(-time.Second)}, order{2, "a", first}, order{3, "b", last}))
		job := s.orders(sqldb.Initial("2026-01-01T00:00:00Z"), sqldb.Lag(time.Hour)).
			To(sqldb.Table[entry](s.db, "copied", sqldb.Upsert("id")))
		s.wantCopied(job, 2, "a|b")
		check.OK(t, write(t, orders, order{4, "late", last.Add(-time.Hour)}, order{5, "too late", last.Add(-time.Hour - time.Second)}))
		_, err := job.Run(t.Context(), stream.Checkpoint(s.store))
		check.OK(t, err)
		wantRows(t, s.db, "SELECT name FROM copied ORDER BY id", "a|b|late")
	})
}

func TestSecondRunOfAStateIsRefused(t *testing.T) {
	inEachShop(t, func(s *shop) {
		s.add("(1, 'a', 1)")
		sink := sqldb.Table[entry](s.db, "copied")
		var second error
		first := s.orders().Filter(func(entry) bool {
			_, second = s.orders().To(sink).Run(s.Context(), stream.Checkpoint(s.store))
			return true
		})
		s.wantCopied(first.To(sink), 1, "a")
		check.Error(s, second, "another run is using it")
	})
}

func TestNullCursorFailsUntilItIsMended(t *testing.T) {
	inEachShop(t, func(s *shop) {
		s.add("(1, 'a', 1)")
		s.wantNew("a")
		s.add("(2, 'b', NULL)")
		for range 2 {
			_, err := s.load()
			check.Error(s, err, `"changed"`, "null")
		}
		exec(s.T, s.db, "UPDATE orders SET changed = 2 WHERE id = 2")
		s.wantNew("b")
	})
}

func TestChangedCursorIsRefusedUntilAReset(t *testing.T) {
	s := newShop(t, sqlite(t), "BIGINT")
	s.add("(1, 'a', 5)")
	s.wantNew("a")
	_, err := s.load(sqldb.Incremental("id"))
	check.Error(t, err, `"changed"`, `"id"`, "ResetState")
	s.wantNew("")
	check.OK(t, stream.ResetState(t.Context(), s.store, "job"))
	s.wantNew("a", sqldb.Incremental("id"))
}

func TestIncrementalMistakesAreRefused(t *testing.T) {
	s := newShop(t, sqlite(t), "BIGINT")
	s.add("(1, 'a', 5)")
	copied := sqldb.Table[entry](s.db, "copied")
	for want, job := range map[string]stream.Job{
		"upserted":           s.orders(sqldb.Lag(1)).To(copied),
		"replacing":          s.orders().To(sqldb.Table[entry](s.db, "copied", sqldb.Replace())),
		"need Incremental":   stream.From(sqldb.Query[entry](s.db, "SELECT * FROM orders", sqldb.Initial("1"))).To(copied),
		"name of the cursor": s.orders(sqldb.Incremental("")).To(copied),
		"not a clear date":   s.orders(sqldb.Initial("03/04/2026")).To(copied),
		"no column":          s.orders(sqldb.Incremental("missing")).To(copied),
	} {
		t.Run(want, func(t *testing.T) {
			_, err := job.Run(t.Context(), stream.Checkpoint(s.store), stream.JobName(want))
			check.Error(t, err, want)
		})
	}
}
