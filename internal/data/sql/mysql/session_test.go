package mysql_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/millrace/millrace/connect/sqldb"
	sqlio "github.com/millrace/millrace/internal/data/sql"
	"github.com/millrace/millrace/internal/data/sql/dialect"
	"github.com/millrace/millrace/internal/data/sql/mysql"
	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/policy"
	"github.com/millrace/millrace/stream"
)

func (t tester) list(statement string, args ...any) string {
	t.Helper()
	list, err := sqlio.List(t.Context(), t.db, statement, args, func([]byte) error { return nil })
	check.OK(t, err)
	return string(list)
}

func TestPlaceholders(test *testing.T) {
	t := newTester(test)
	const statement = "SELECT $2 a$1, '$1\\'?' `$2`, /* $3 ' */ $1 b, -- $3 '\n $2 c, 1--$3 d # $1"
	t.want(t.list(statement, "x", int64(2), json.Number("0.10000000000000000001")),
		`[{"a$1":2,"$2":"$1'?","b":"x","c":2,"d":1.10000000000000000001}]`)
	t.want(t.list("SELECT ? a, ? b, $3 c", int64(1), nil, "z"), `[{"a":1,"b":null,"c":"z"}]`)
}

func TestAUsersStatementIsStrictAndInUTC(test *testing.T) {
	t := newTester(test)
	t.exec("CREATE TABLE t (s varchar(1))")
	_, err := sqlio.Exec(t.Context(), t.db, "INSERT INTO t VALUES ($1)", []any{"ab"})
	t.wantError(err, "too long")
	t.want(t.list("SELECT FROM_UNIXTIME(1) t"), `[{"t":"1970-01-01T00:00:01Z"}]`)
	_, err = sqlio.Exec(t.Context(), t.db, "SELEKT", nil)
	if !policy.IsPermanent(err) {
		t.Errorf("%v is not permanent", err)
	}
}

func TestAnyPoolGivesTheSameAndIsLeftAsItWas(test *testing.T) {
	type row struct {
		At    time.Time
		ID    uint64
		Text  string
		Ratio float32
		Flag  bool
		Data  []byte
	}
	at := time.Date(2026, 3, 4, 5, 6, 7, 8000, time.UTC)
	rows := []row{{at, 1<<64 - 1, `😀\' "`, 1.2345678, true, []byte{0, 255}}, {At: at.Add(time.Hour)}}
	const session = "SELECT CONCAT_WS(' ', @@sql_mode, @@time_zone, @@character_set_client, @@collation_connection, " +
		"@@character_set_results, @@foreign_key_checks, @@sql_select_limit, @@net_write_timeout)"
	for _, parameters := range []string{
		"parseTime=true&loc=America%2FNew_York&clientFoundRows=true",
		"interpolateParams=true&charset=latin1&autocommit=0&foreign_key_checks=0&sql_select_limit=1",
		"interpolateParams=true&sql_mode=%27ANSI,NO_BACKSLASH_ESCAPES%27&time_zone=%27-08:00%27",
	} {
		test.Run(parameters, func(test *testing.T) {
			t := withPool(test, parameters)
			t.exec("CREATE TABLE t (at timestamp(6) PRIMARY KEY, id bigint unsigned, text text charset utf8mb4, " +
				"ratio float, flag boolean, data blob)")
			t.db.SetMaxOpenConns(2)
			before := t.ask(session)
			_, err := stream.FromSlice(rows).To(sqldb.Table[row](t.db, "t")).Run(t.Context())
			check.OK(t, err)
			t.want(t.ask("SELECT UNIX_TIMESTAMP(min(at)) FROM t"), fmt.Sprint(at.Unix(), ".000008"))
			query := sqldb.Query[row](t.db, "SELECT * FROM t WHERE at >= $1", sqldb.Args(at), sqldb.Key("at"))
			got, err := stream.From(query).Collect(t.Context())
			check.OK(t, err)
			if !reflect.DeepEqual(got, rows) {
				t.Errorf("got  %v\nwant %v", got, rows)
			}
			t.want(t.ask(session), before)
		})
	}
}

func TestATimeThatThePoolsZoneSkipsIsNotMoved(test *testing.T) {
	t := withPool(test, "parseTime=true&loc=America%2FNew_York")
	query := sqldb.Query[struct{ At time.Time }](t.db, "SELECT TIMESTAMP '2026-03-08 02:30:00' at")
	_, err := stream.From(query).Collect(t.Context())
	t.wantError(err, "without loc")
}

func TestANewHolderEndsAStalledOne(test *testing.T) {
	t := newTester(test)
	first, err := sqlio.OpenLog(t.Context(), t.db, "job", sqlio.Home{})
	check.OK(t, err)
	defer first.Close()
	check.OK(t, first.Append(t.Context(), 1, make([]byte, 6<<20), true))

	conn, err := t.db.Conn(t.Context())
	check.OK(t, err)
	defer conn.Close()
	stalled := dialect.Conn{Conn: conn, Syntax: mysql.Dialect.Syntax()}
	check.OK(t, stalled.Run(t.Context(), stalled.BeginWrite...))
	check.OK(t, mysql.Dialect.JoinJob(t.Context(), stalled, "job"))
	check.OK(t, stalled.Run(t.Context(), "DELETE FROM millrace_checkpoints"))

	for _, job := range []string{"job", "JOB", "job "} {
		next, err := sqlio.OpenLog(t.Context(), t.db, job, sqlio.Home{})
		check.OK(t, err)
		next.Close()
	}
	t.want(t.ask("SELECT count(*) FROM millrace_checkpoints"), "4")
	t.wantError(first.Append(t.Context(), 2, nil, false), "taken over")
}

func TestNoURLReadsAFileOrShowsItsPassword(test *testing.T) {
	t := tester{T: test}
	for address, want := range map[string]string{
		"mysql://u:secret@127.0.0.1/db?allowAllFiles=true": "allowAllFiles",
		"mysql://u:secret@127.0.0.1/db?tls=maybe":          "skip-verify",
		"mysql://u:secret@127.0.0.1/db?timeout=soon":       "30s",
		"mysql://u:secret@tcp(127.0.0.1:1)/db":             "percent-encoded",
		"mysql://u:1?secret@127.0.0.1/db":                  "percent-encoded",
		"mysql://u:secret/@127.0.0.1/db":                   "percent-encoded",
	} {
		_, err := mysql.Open(address)
		t.wantError(err, want)
		if strings.Contains(fmt.Sprint(err), "secret") {
			t.Errorf("%v shows the password", err)
		}
	}
}
