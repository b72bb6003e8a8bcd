//go:build unix

package main

import (
	"bytes"
	"database/sql"
	"fmt"
	"math/rand/v2"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/millrace/millrace/internal/data/sql/drivers"
	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/internal/testutil/testserver"
)

// The call stage makes batches small, so that a short input sees many checkpoints.
const loadFlow = `
steps:
  - id: load
    type: stream
    config:
      from: { csv: in.csv }
      stages: [{ call: { action: crypto.uuid, into: made } }, { drop: made }]
      to: { sql: { database: "${{ secrets.TARGET }}", table: loaded } }
      checkpoint_every: 1ms
outputs: { written: "${{ steps.load.output.written }}" }`

// A sqlLoad is a workspace in which the ids from 1 to rows are to be loaded into a table.
type sqlLoad struct {
	*testing.T
	dir, database string
	db            *sql.DB
	rows          int
}

func newSQLLoad(t *testing.T, database string, rows int) sqlLoad {
	l := sqlLoad{T: t, dir: workspace(t, loadFlow), database: database, rows: rows}
	input := []byte("id,name\n")
	for id := 1; id <= rows; id++ {
		input = fmt.Appendf(input, "%d,name %[1]d\n", id)
	}
	check.OK(t, os.WriteFile(filepath.Join(l.dir, "in.csv"), input, 0o666))
	l.db = openDatabase(t, database, l.dir)
	return l
}

// start returns the process, and a channel that gives what it printed once it has ended.
func (l sqlLoad) start(args ...string) (*os.Process, chan string) {
	var output bytes.Buffer
	cmd := command(l.T, l.dir, args...)
	cmd.Env = append(cmd.Env, "MILLRACE_SECRET_TARGET="+l.database)
	cmd.Stdout, cmd.Stderr = &output, &output
	check.OK(l.T, cmd.Start())
	ended := make(chan string, 1)
	go func() {
		err := cmd.Wait()
		ended <- fmt.Sprint(&output, err)
	}()
	return cmd.Process, ended
}

func (l sqlLoad) run(args ...string) string {
	_, ended := l.start(args...)
	return <-ended
}

// awaitRow returns when a row is committed or the process has ended.
func (l sqlLoad) awaitRow(id int, ended chan string) {
	for last := 0; last < id && len(ended) == 0; time.Sleep(200 * time.Microsecond) {
		_ = l.db.QueryRowContext(l.Context(), "SELECT max(id) FROM loaded").Scan(&last) // the table may be locked
	}
}

func (l sqlLoad) createTable() {
	allowLookingIn(l.T, l.db, l.database)
	execute(l.T, l.db, "CREATE TABLE loaded (id bigint, name text)", "CREATE INDEX by_id ON loaded (id)")
}

// allowLookingIn lets a test read a SQLite file while a job writes to it.
func allowLookingIn(t *testing.T, db *sql.DB, database string) {
	if drivers.IsFile(database) {
		execute(t, db, "PRAGMA journal_mode = WAL")
	}
}

func (l sqlLoad) wantEachRowOnce(output string) {
	l.Helper()
	got := query(l.T, l.db, "SELECT count(*), count(DISTINCT id) FROM loaded WHERE name = concat('name ', id)")
	if got != fmt.Sprintf("%d,%[1]d\n", l.rows) || !strings.Contains(output, fmt.Sprint(l.rows)) ||
		!strings.HasSuffix(output, "<nil>") {
		l.Errorf("the table's rows, and the distinct ones: %swant %d\n%s", got, l.rows, output)
	}
}

func TestSQLLoadKilledTwentyTimes(t *testing.T) {
	const kills, rows = 20, 60_000
	for _, name := range []string{"sqlite", "postgres", "mysql"} {
		t.Run(name, func(t *testing.T) {
			l, random := newSQLLoad(t, databases[name](t), rows), rand.New(rand.NewPCG(3, 0))
			l.createTable()
			for kill := range kills {
				process, ended := l.start("run", "flow.yaml")
				l.awaitRow((kill+1)*rows/(3*kills), ended)
				time.Sleep(time.Duration(random.IntN(3000)) * time.Microsecond)
				_ = process.Signal(syscall.SIGKILL) // the status tells
				if output := <-ended; !strings.HasSuffix(output, "signal: killed") {
					t.Fatalf("attempt %d was not killed:\n%s", kill, output)
				}
			}
			l.wantEachRowOnce(l.run("run", "flow.yaml"))
		})
	}
}

func TestPostgresRestartsInMidJob(t *testing.T) {
	server := testserver.Private(t, "postgres")
	l := newSQLLoad(t, server.Address, 40_000)
	l.createTable()
	process, ended := l.start("run", "flow.yaml", "--id", "load")
	l.awaitRow(1, ended)
	check.OK(t, process.Signal(syscall.SIGSTOP))
	l.db.SetMaxIdleConns(0) // the driver would reuse a dead connection that is under a second old
	server.Stop()
	check.OK(t, process.Signal(syscall.SIGCONT))
	if output := <-ended; !strings.Contains(output, "retry load") || !strings.HasSuffix(output, "exit status 1") {
		t.Fatalf("the failure does not lead to retry:\n%s", output)
	}
	server.Start()
	l.wantEachRowOnce(l.run("retry", "load"))
}

func TestPostgresRefusalsHideThePassword(t *testing.T) {
	right, err := url.Parse(testserver.Postgres(t))
	check.OK(t, err)
	password, _ := right.User.Password()
	closed, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	check.OK(t, err)
	closed.Close()
	for want, database := range map[string]string{
		"password authentication failed": strings.Replace(right.String(), password, password+"x", 1),
		"connection refused":             strings.Replace(right.String(), right.Host, closed.Addr().String(), 1),
		`"nowhere" does not exist`:       strings.Replace(right.String(), right.Path, "/nowhere", 1),
		`reading the table "t"`:          right.String(),
		"URL is not valid":               strings.Replace(right.String(), password, password+"%", 1),
	} {
		dir := workspace(t, fmt.Sprintf(`steps: [{id: a, type: stream, config: {from: {sql: {database: %q, table: t}}, to: {csv: out}}}]`, database))
		output, _ := command(t, dir, "run", "flow.yaml").CombinedOutput()
		if !bytes.Contains(output, []byte(want)) || bytes.Contains(output, []byte(password)) {
			t.Errorf("want %q and no password in:\n%s", want, output)
		}
	}
}
