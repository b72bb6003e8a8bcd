package sqldb_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/millrace/millrace/connect/sqldb"
	"github.com/millrace/millrace/fp"
	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/internal/testutil/testserver"
	"github.com/millrace/millrace/policy"
	"github.com/millrace/millrace/stream"
	journal "github.com/millrace/millrace/workflow/sqlite"
)

type stamp struct{ CreatedAt time.Time }

type everything struct {
	stamp
	UserID   int64
	Text     string `db:"odd \"name\"; DROP TABLE x?"`
	Flag     bool   `json:"is_set,omitempty"`
	Ratio    float64
	Blob     []byte
	Tags     []string
	Address  netip.Addr
	Count    *int32
	Note     fp.Option[string]
	Sizes    fp.Option[map[string]int]
	Nullable sql.NullString
	Skipped  func() `db:"-"`
}

func TestEveryTypeComesBack(t *testing.T) {
	onBoth(t, func(t *testing.T, open opener) {
		db, at := open(t), time.Date(2026, 3, 8, 2, 30, 0, 123456000, time.UTC)
		rows := []everything{
			{stamp: stamp{at}, UserID: math.MinInt64, Address: netip.MustParseAddr("::1")},
			{
				stamp{at}, 9007199254740993, "tab\t, line\r\n, \\N \\. 'é' 007", true, 0.1, []byte{0, '\\', 255}, []string{"a\"b"},
				netip.MustParseAddr("192.0.2.1"), new(int32(0)), fp.Some(""), fp.Some(map[string]int{"a": 1}), sql.NullString{String: "x", Valid: true}, nil,
			},
		}
		check.OK(t, write(t, sqldb.Table[everything](db, `My "Table"`), rows...))
		got, err := stream.From(sqldb.Query[everything](db, `SELECT * FROM "My ""Table""" ORDER BY user_id;`)).Collect(t.Context())
		check.OK(t, err)
		for i := range got {
			got[i].CreatedAt = got[i].CreatedAt.UTC()
		}
		if !reflect.DeepEqual(got, rows) {
			t.Fatalf("got  %+v\nwant %+v", got, rows)
		}
	})
}

func paced(rows []entry) stream.Stream[entry] {
	return stream.FromSlice(rows).Tap(func(e entry) {
		if e.ID%100 == 0 {
			time.Sleep(time.Millisecond)
		}
	})
}

func TestTablesOfOneDatabaseCommitTogetherExactlyOnce(t *testing.T) {
	onBoth(t, func(t *testing.T, open opener) {
		db, rows := open(t), paced(entries(5000))
		exec(t, db, "CREATE TABLE a (id bigint, name text)", "CREATE TABLE b (id bigint, name text)", "CREATE TABLE c (id bigint, name text)", "INSERT INTO c VALUES (-1, 'old')")
		report := untilDone(t, stream.Together(
			rows.To(sqldb.Table[entry](db, "a")),
			rows.Buffer(64, stream.Block).To(sqldb.Table[entry](db, "b")),
			rows.To(sqldb.Table[entry](db, "c", sqldb.Replace())),
		), func() {
			wantRows(t, db, "SELECT (SELECT count(*) FROM a) - (SELECT count(*) FROM b)", "0")
			wantRows(t, db, "SELECT name FROM c", "old")
		})
		for _, table := range []string{"a", "b", "c"} {
			wantRows(t, db, "SELECT count(*) || ' ' || count(DISTINCT id) || ' ' || min(id) FROM "+table, "5000 5000 0")
		}
		wantRows(t, db, "SELECT count(*) FROM millrace_checkpoints", "0")
		if report.Written != 15000 {
			t.Fatalf("the report says %d written", report.Written)
		}
	})
}

func TestTablesShareATransactionWithoutCheckpointsToo(t *testing.T) {
	onBoth(t, func(t *testing.T, open opener) {
		db, rows := open(t), paced(entries(1000))
		exec(t, db, "CREATE TABLE a (id bigint, name text)", "CREATE TABLE b (id bigint, name text)")
		db.SetMaxOpenConns(1)
		_, err := stream.Together(rows.To(sqldb.Table[entry](db, "a")), rows.To(sqldb.Table[entry](db, "b"))).Run(t.Context(), stream.CheckpointEvery(1))
		check.OK(t, err)
		wantRows(t, db, "SELECT count(*) FROM a JOIN b USING (id)", "1000")
	})
}

func TestUpsertKeepsTheLastOfAKey(t *testing.T) {
	onBoth(t, func(t *testing.T, open opener) {
		db := open(t)
		sink := sqldb.Table[entry](db, "t", sqldb.Upsert("ID"))
		check.OK(t, write(t, sink, entry{1, "a"}, entry{2, "b"}))
		check.OK(t, write(t, sink, entry{2, "c"}, entry{3, "d"}, entry{2, "e"}))
		wantRows(t, db, "SELECT name FROM t ORDER BY id", "a|e|d")

		exec(t, db, "CREATE TABLE plain (id bigint, name text)")
		check.Error(t, write(t, sqldb.Table[entry](db, "plain", sqldb.Upsert("id")), entry{}), `"plain"`, "no primary key or unique index")
		check.Error(t, write(t, sqldb.Table[entry](db, "t", sqldb.Upsert("key")), entry{}), `no column "key"`)
	})
}

func TestReplace(t *testing.T) {
	onBoth(t, func(t *testing.T, open opener) {
		db := open(t)
		exec(t, db, `CREATE TABLE "a (b)" (id bigint PRIMARY KEY, name text, kept text DEFAULT 'default')`, `CREATE VIEW v AS SELECT * FROM "a (b)"`)
		sink := sqldb.Table[entry](db, "a (b)", sqldb.Replace())
		check.OK(t, write(t, sink, entry{1, "a"}, entry{2, "b"}))
		check.OK(t, write(t, sink, entry{2, "c"}))
		wantRows(t, db, "SELECT name || kept FROM v", "cdefault")

		_, err := stream.FromSlice([]entry{{5, "x"}, {5, "y"}}).To(sink).Run(t.Context())
		check.Error(t, err, "refused the row")
		wantRows(t, db, "SELECT name FROM v", "c")

		check.OK(t, write(t, sink))
		wantRows(t, db, "SELECT name FROM v", "")
	})
}

func TestARefusedRowDoesNotTakeItsBatch(t *testing.T) {
	onBoth(t, func(t *testing.T, open opener) {
		db := open(t)
		exec(t, db, "CREATE TABLE t (id bigint PRIMARY KEY CHECK (id % 1000 <> 999), name text)")
		rows := append(entries(3000), entry{7, "again"})
		dead := sqldb.Table[stream.Rejected[entry]](db, "dead")
		report := untilDone(t, paced(rows).To(sqldb.Table[entry](db, "t"), stream.DeadLetter(dead)), func() {})
		wantRows(t, db, "SELECT count(*) FROM t", "2997")
		wantRows(t, db, "SELECT name FROM t WHERE id = 7", "name 7")
		id := "item ->> 'ID'"
		if strings.HasSuffix(t.Name(), "mysql") {
			id = "JSON_VALUE(item, '$.ID')"
		}
		wantRows(t, db, "SELECT "+id+" FROM dead WHERE reason LIKE 'the database refused the row%' "+
			"ORDER BY CAST("+id+" AS decimal)", "7|999|1999|2999")
		if report.Written != 2997 || report.Rejected != 4 {
			t.Fatalf("%d written and %d rejected", report.Written, report.Rejected)
		}
		check.Error(t, write(t, sqldb.Table[entry](db, "t"), entry{1, "again"}), "the database refused the row")
	})
}

func TestAConflictThatEndsTheTransactionFailsTheJob(t *testing.T) {
	db := sqlite(t)
	exec(t, db, "CREATE TABLE t (id INTEGER PRIMARY KEY ON CONFLICT ROLLBACK, name TEXT)")
	_, err := stream.FromSlice([]entry{{1, "a"}, {1, "b"}, {2, "c"}}).To(sqldb.Table[entry](db, "t"), stream.SkipErrors()).Run(t.Context())
	check.Error(t, err, "could not be kept")
	wantRows(t, db, "SELECT count(*) FROM t", "0")
}

func TestASecondDatabaseMustBeAtLeastOnce(t *testing.T) {
	onBoth(t, func(t *testing.T, open opener) {
		first, second, rows := open(t), sqlite(t), paced(entries(2000))
		both := func(opts ...sqldb.TableOption) stream.Job {
			return stream.Together(rows.To(sqldb.Table[entry](second, "t", opts...)), rows.To(sqldb.Table[entry](first, "t")))
		}
		_, err := both().Run(t.Context(), stream.Checkpoint(stream.Dir(t.TempDir())))
		check.Error(t, err, "second database", "at least once")
		untilDone(t, both(sqldb.AtLeastOnce(), sqldb.Upsert("id")), func() {})
		wantRows(t, first, "SELECT count(*) FROM t", "2000")
		wantRows(t, second, "SELECT count(*) FROM t", "2000")
	})
}

func TestMistakesAreNamed(t *testing.T) {
	onBoth(t, func(t *testing.T, open opener) {
		db := open(t)
		exec(t, db, "CREATE TABLE t (id bigint, title text)")
		err := write(t, sqldb.Table[entry](db, "t"), entry{})
		check.Error(t, err, `the table "t"`, `no column "name"`, `"id", "title"`)
		if !policy.IsPermanent(err) {
			t.Fatal("a retry would not help")
		}
		check.Error(t, write(t, sqldb.Table[int](db, "t"), 1), "must be structs")
		check.Error(t, write(t, sqldb.Table[struct{ C chan int }](db, "t")), "field C", `db:"-"`)
		check.Error(t, write(t, sqldb.Table[entry](db, "t", sqldb.Replace(), sqldb.Upsert("id"))), "choose one")
		check.Error(t, write(t, sqldb.Table[entry](nil, "t")), "the database is nil")
	})
}

func TestTheJournalIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "runs.db")
	_, err := journal.Open(path)
	check.OK(t, err)
	check.Error(t, write(t, sqldb.Table[entry](open(t, "sqlite", path), "t"), entry{}), "journal", "another file")
}

func TestAWrongPasswordIsNotShown(t *testing.T) {
	address := testserver.Postgres(t)
	user, rest, _ := strings.Cut(strings.TrimPrefix(address, "postgres://"), ":")
	_, host, _ := strings.Cut(rest, "@")
	err := write(t, sqldb.Table[entry](open(t, "pgx", fmt.Sprintf("postgres://%s:hunter2@%s", user, host)), "t"), entry{})
	if check.Error(t, err, "cannot connect", "password authentication failed"); strings.Contains(err.Error(), "hunter2") {
		t.Fatal(err)
	}
}

// The first run stalls with a row in its transaction that the second needs to write too.
func TestAReplacedRunCannotWrite(t *testing.T) {
	db, rows := postgres(t), entries(100_000)
	exec(t, db, "CREATE TABLE t (id bigint PRIMARY KEY, name text)")
	stalled, wake := make(chan struct{}), make(chan struct{})
	opts := []stream.RunOption{stream.Checkpoint(sqldb.Checkpoints(db)), stream.CheckpointEvery(time.Hour)}
	first, err := stream.FromSlice(rows).Tap(func(e entry) {
		if e.ID == 99_999 {
			close(stalled)
			<-wake
		}
	}).To(sqldb.Table[entry](db, "t")).Start(t.Context(), opts...)
	check.OK(t, err)
	<-stalled
	_, err = stream.FromSlice(rows).To(sqldb.Table[entry](db, "t")).Run(t.Context(), opts...)
	close(wake)
	check.OK(t, err)
	if _, err := first.Wait(); err == nil {
		t.Fatal("the first run completed too")
	}
	wantRows(t, db, "SELECT count(*) FROM t", "100000")
}

func TestJobsThatCreateOneTableAtOnce(t *testing.T) {
	onBoth(t, func(t *testing.T, open opener) {
		db := open(t)
		var jobs sync.WaitGroup
		errs := make([]error, 6)
		for i := range errs {
			jobs.Go(func() { errs[i] = write(t, sqldb.Table[entry](db, "t"), entries(10)...) })
		}
		jobs.Wait()
		check.OK(t, errors.Join(errs...))
		wantRows(t, db, "SELECT count(*) FROM t", "60")
	})
}

func TestARestartedServerFailsTheJobAndARerunCompletesIt(t *testing.T) {
	server := testserver.Private(t, "postgres")
	db, store := open(t, "pgx", server.Address), stream.Checkpoint(stream.Dir(t.TempDir()))
	halfway, restarted := make(chan struct{}), make(chan struct{})
	pause := sync.OnceFunc(func() {
		close(halfway)
		<-restarted
	})
	job := paced(entries(20_000)).Where(func(_ context.Context, e entry) (bool, error) {
		if e.ID == 10_000 {
			pause()
		}
		return true, nil
	}).To(sqldb.Table[entry](db, "t"))
	handle, err := job.Start(t.Context(), store, stream.CheckpointEvery(time.Millisecond))
	check.OK(t, err)
	<-halfway
	server.Restart()
	close(restarted)
	if _, err = handle.Wait(); err != nil {
		if policy.IsPermanent(err) {
			t.Fatalf("%v is marked as permanent", err)
		}
		db.SetMaxIdleConns(0) // the driver would reuse a dead connection that is under a second old
		db.SetMaxIdleConns(2)
		_, err = job.Run(t.Context(), store)
	}
	check.OK(t, err)
	wantRows(t, db, "SELECT count(*) || ' ' || count(DISTINCT id) FROM t", "20000 20000")
}
