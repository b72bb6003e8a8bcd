package main

import (
	"database/sql"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/millrace/millrace/internal/testutil/check"
)

// A site is a folder with a workflow file, and the database that DB stands for in it.
type site struct {
	*testing.T
	dir, database string
	db            *sql.DB
}

func onEachDatabase(t *testing.T, flow string, test func(site)) {
	for name, database := range databases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := site{T: t, database: database(t)}
			s.dir = workspace(t, strings.ReplaceAll(flow, "DB", fmt.Sprintf("database: %q", s.database)))
			s.db = openDatabase(t, s.database, s.dir)
			test(s)
		})
	}
}

func (s site) write(name, content string) {
	check.OK(s.T, os.WriteFile(filepath.Join(s.dir, name), []byte(content), 0o666))
}

func (s site) wantFile(name, want string) {
	s.Helper()
	if got, err := os.ReadFile(filepath.Join(s.dir, name)); string(got) != want {
		s.Errorf("%s holds %q (error: %v), want %q", name, got, err, want)
	}
}

// exits runs a command, and wants a status and something said.
func (s site) exits(status int, says string, args ...string) string {
	s.Helper()
	cmd := command(s.T, s.dir, args...)
	cmd.Env = append(cmd.Env, "TMPDIR="+s.dir)
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != status || !strings.Contains(string(out), says) {
		s.Fatalf("millrace %v: %v, want status %d and %q\n%s", args, err, status, says, out)
	}
	return string(out)
}

func (s site) exec(statements ...string) {
	s.Helper()
	execute(s.T, s.db, statements...)
}

func (s site) want(statement, want string) {
	s.Helper()
	wantLines(s.T, statement, query(s.T, s.db, statement), want+"\n")
}

// amounts has the ids from 1 to 400, each with an amount of 1 but for the 390th.
func amounts(odd string) string {
	text := "id,amount\n"
	for id := 1; id <= 400; id++ {
		text += fmt.Sprintf("%d,1\n", id)
	}
	return strings.Replace(text, "390,1", "390,"+odd, 1)
}

// The call paces the rows, so that checkpoints come before the one that fails the check.
const (
	pacedCheck = `checkpoint_every: 1ms, from: {csv: in.csv},
    stages: [call: {action: crypto.uuid, rate: 2000/s}, check: {positive: amount * 1 > 0}]`
	pacedInsert = `steps: [{id: load, type: stream, config: {` + pacedCheck + `, to: {sql: {DB, table: t}}}}]`
	summary     = `SELECT count(*), count(DISTINCT id), sum(amount) FROM t`
)

func TestMendedCellIsRetried(t *testing.T) {
	for _, bad := range []string{"0", "many"} { // the second changes the column's type as well
		onEachDatabase(t, pacedInsert, func(s site) {
			s.exec("CREATE TABLE t (id integer, amount integer)")
			s.write("in.csv", amounts(bad))
			s.exits(1, "in.csv:391", "run", "flow.yaml", "--id", "r")

			s.write("in.csv", strings.Replace(amounts("7"), "\n1,1", "\n1,2", 1))
			if said := s.exits(1, "retry r --from load", "retry", "r"); strings.Contains(said, "--fresh") {
				s.Errorf("the advice leads to another refusal:\n%s", said)
			}
			s.write("in.csv", amounts("7"))
			s.exits(0, "", "retry", "r")
			s.want(summary, "400,400,406")
		})
	}
}

func TestKeyAddedToALookupIsRetried(t *testing.T) {
	const lookup = "lookup: {from: {csv: words.csv}, on: amount}"
	onEachDatabase(t, strings.Replace(pacedInsert, "check: {positive: amount * 1 > 0}", lookup, 1), func(s site) {
		s.write("in.csv", amounts("2"))
		s.write("words.csv", "amount,word\n1,one\n")
		s.exits(1, "add one at its end", "run", "flow.yaml", "--id", "r")
		s.write("words.csv", "amount,word\n1,uno\n2,due\n")
		s.exits(1, "words.csv has changed", "retry", "r")
		s.write("words.csv", "amount,word\n1,one\n2,two\n")
		s.exits(0, "", "retry", "r")
		s.want(summary+" WHERE word = 'one'", "399,399,399")
		s.want(summary+" WHERE word = 'two'", "1,1,2")
	})
}

func TestLostJournalDoublesNoRow(t *testing.T) {
	onEachDatabase(t, pacedInsert, func(s site) {
		loseJournal := func() { check.OK(s.T, os.RemoveAll(filepath.Join(s.dir, ".millrace"))) }
		s.write("in.csv", amounts("0"))
		s.exits(1, "in.csv:391", "run", "flow.yaml", "--id", "r")
		loseJournal()
		s.write("in.csv", amounts("7"))
		said := s.exits(1, "this journal has no record", "run", "flow.yaml", "--id", "r")
		s.exits(1, "this journal has no record", "retry", "r", "--fresh")
		s.want("SELECT count(*) - count(DISTINCT id) FROM t", "0")

		s.exec("DELETE FROM t", regexp.MustCompile(`DELETE FROM .*'`).FindString(said))
		s.exits(0, "", "retry", "r")
		s.want(summary, "400,400,406")

		// A container without a disk of its own may use one id every night.
		loseJournal()
		s.exits(0, "they are now there twice", "run", "flow.yaml", "--id", "r", "--quiet")
		s.want(summary, "800,400,812")
	})
}

func TestPruneWarnsOfHalfALoad(t *testing.T) {
	onEachDatabase(t, pacedInsert, func(s site) {
		s.write("in.csv", amounts("0"))
		s.exits(1, "retry --update goes on after them", "run", "flow.yaml")
		s.exits(0, "stay in this step's table", "prune", "--older-than", "0s", "--quiet")
		s.want("SELECT count(*) FROM millrace_checkpoints", "0")
	})
}

func TestConflictAfterACrashIsRetried(t *testing.T) {
	first, dir := make(chan struct{}), t.TempDir()
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch requests.Add(1) {
		case 1:
			close(first)
			<-r.Context().Done()
		case 2:
			w.WriteHeader(http.StatusConflict)
		}
	}))
	defer server.Close()
	s := site{T: t, dir: dir}
	s.write("flow.yaml", `steps: [{id: pay, action: http.post, retry: {max: 1, delay: 0s},
  params: {url: "`+server.URL+`", headers: {Idempotency-Key: "${{ step.idempotency_key }}"}}}]`)
	cmd := command(t, dir, "run", "flow.yaml")
	check.OK(t, cmd.Start())
	<-first
	check.OK(t, cmd.Process.Kill())
	_ = cmd.Wait() // it was killed
	s.exits(0, "completed", "run", "flow.yaml")
}

func TestFailedStepLeavesEveryOutputAsItWas(t *testing.T) {
	const flow = `steps: [{id: load, type: stream, config: {from: {csv: in.csv},
    to: [csv: out.csv, sql: {DB, table: other, mode: replace}, sql: {DB, table: t, mode: replace}]}}]`
	onEachDatabase(t, flow, func(s site) {
		s.exec("CREATE TABLE t (id integer PRIMARY KEY)", "CREATE TABLE other (id integer)",
			"CREATE TABLE child (parent integer, FOREIGN KEY (parent) REFERENCES t (id))",
			"INSERT INTO t VALUES (9)", "INSERT INTO other VALUES (9)", "INSERT INTO child VALUES (9)")
		s.write("in.csv", "id\n1\n")
		s.write("out.csv", "earlier")
		s.exits(1, "unchanged", "run", "flow.yaml", "--id", "r")
		s.wantFile("out.csv", "earlier")
		s.want("SELECT t.id, other.id FROM t, other", "9,9")

		s.exec("DELETE FROM child")
		s.exits(0, "", "retry", "r")
		s.wantFile("out.csv", "id\n1\n")
		s.want("SELECT t.id, other.id FROM t, other", "1,1")
	})
}

func TestPruneRemovesLeftovers(t *testing.T) {
	const flow = `steps:
  - {id: done, type: stream, config: {from: {csv: in.csv}, to: {sql: {DB, table: copied, mode: upsert, key: id}}}}
  - id: each
    type: loop
    depends_on: [done]
    config:
      mode: for_each
      over: "['out']"
      body:
        - {id: load, type: stream, config: {` + pacedCheck + `,
            to: [sql: {DB, table: t, mode: replace}, csv: "${{ loop.item }}.csv"]}}`
	onEachDatabase(t, flow, func(s site) {
		staging := stagingTables(s.database)
		wantHidden := func(want int) {
			s.Helper()
			if hidden, _ := filepath.Glob(filepath.Join(s.dir, ".*.millrace-*")); len(hidden) != want {
				s.Errorf("the hidden files are %q, want %d", hidden, want)
			}
		}
		s.write("in.csv", amounts("0"))
		s.exits(1, "positive", "run", "flow.yaml", "--id", "old")
		s.exits(1, "positive", "retry", "old", "--fresh")
		s.exits(1, "positive", "run", "flow.yaml", "--id", "new")
		s.want(staging, "2")
		wantHidden(2)

		s.exits(0, "runs deleted: 0", "prune")
		s.write("in.csv", amounts("7"))
		s.exits(0, "", "retry", "new")
		s.exits(0, "runs deleted: 2", "prune", "--older-than", "0s")
		s.want(staging, "0")
		s.want("SELECT count(*) FROM millrace_checkpoints", "0")
		s.want(summary, "400,400,406")
		wantHidden(0)
	})
}
