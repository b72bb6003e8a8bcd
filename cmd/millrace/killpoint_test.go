//go:build unix

package main

import (
	"bytes"
	"cmp"
	"database/sql"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/millrace/millrace/internal/app/cli"
	"github.com/millrace/millrace/internal/base/killpoint"
	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/internal/testutil/testserver"
)

const trapVariable = "MILLRACE_TEST_TRAP"

// A trap has the command send itself a signal when it comes to a point for the nth time.
type trap struct {
	point  killpoint.Point
	nth    int64
	signal syscall.Signal
}

func killAt(point killpoint.Point, nth int64) trap { return trap{point, nth, syscall.SIGKILL} }

func init() { standIn = runTrapped }

// runTrapped is main with a trap, if the environment describes one.
func runTrapped() {
	var tr trap
	if _, err := fmt.Sscan(os.Getenv(trapVariable), &tr.point, &tr.nth, &tr.signal); err != nil {
		return
	}
	var arrivals atomic.Int64
	killpoint.Hook = func(point killpoint.Point) {
		if point == tr.point && arrivals.Add(1) == tr.nth {
			_ = syscall.Kill(os.Getpid(), tr.signal) // the status tells
			time.Sleep(200 * time.Millisecond)       // for the command to act on a signal that it can catch
		}
	}
	os.Exit(cli.Main(os.Args[1:]))
}

// An ending is how a command ended. The status is -1 after a kill.
type ending struct {
	status         int
	stdout, stderr string
}

func endingOf(t *testing.T, cmd *exec.Cmd) ending {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	check.OK(t, cmd.Start())
	_ = cmd.Wait() // the status tells
	return ending{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

func (e ending) want(t *testing.T, status int, parts ...string) {
	t.Helper()
	if e.status != status {
		t.Fatalf("exit status %d, want %d:\n%s%s", e.status, status, e.stdout, e.stderr)
	}
	for _, part := range parts {
		if !strings.Contains(e.stdout+e.stderr, part) {
			t.Fatalf("want %q in:\n%s%s", part, e.stdout, e.stderr)
		}
	}
}

// run runs the command in this test binary, since the released one has no hook.
func (tr trap) run(t *testing.T, dir string, args ...string) ending {
	t.Helper()
	self, err := os.Executable()
	check.OK(t, err)
	cmd := command(t, dir, args...)
	cmd.Path = self
	cmd.Env = append(cmd.Env, fmt.Sprintf("%s=%s %d %d", trapVariable, tr.point, tr.nth, tr.signal), "GORACE=atexit_sleep_ms=0")
	return endingOf(t, cmd)
}

func untrapped(t *testing.T, dir string, args ...string) ending {
	t.Helper()
	return endingOf(t, command(t, dir, args...))
}

// A copyJob copies the rows "1,name 1" and so on to files, to tables or to both.
type copyJob struct {
	dir, database string
	files, tables []string
	rows          int
	// mode, if set, is that of the tables, which then have old rows to begin with.
	mode string
	db   *sql.DB
}

// newCopyJob takes only the last checkpoint unless often is set. A call stage then makes its batches small.
func newCopyJob(t *testing.T, job copyJob, often bool) copyJob {
	var outputs []string
	for _, name := range job.files {
		outputs = append(outputs, fmt.Sprintf("{csv: out/%s}", name))
	}
	for _, name := range job.tables {
		outputs = append(outputs, fmt.Sprintf("{sql: {database: %q, table: %s, mode: %s}}",
			job.database, name, cmp.Or(job.mode, "insert")))
	}
	pace := "checkpoint_every: 1h"
	if job.rows = 300; often {
		pace = "checkpoint_every: 1ms, stages: [{call: {action: crypto.uuid, into: made}}, {drop: made}]"
		job.rows = 10_000
	}
	job.dir = workspace(t, fmt.Sprintf(`
steps: [{id: copy, type: stream, config: {from: {csv: in.csv}, to: [%s], %s}}]
outputs: {read: "${{ steps.copy.output.read }}"}`, strings.Join(outputs, ", "), pace))
	check.OK(t, os.Mkdir(filepath.Join(job.dir, "out"), 0o777))
	check.OK(t, os.WriteFile(filepath.Join(job.dir, "in.csv"), []byte(job.text()), 0o666))
	if job.tables != nil {
		job.db = openDatabase(t, job.database, job.dir)
	}
	if job.mode != "" {
		job.createTables(t)
	}
	return job
}

// oldRows has one id that the input lacks, and two that it has.
const oldRows = "id,name\n0,old\n1,old\n300,old\n"

func (job copyJob) createTables(t *testing.T) {
	key := " PRIMARY KEY"
	if job.mode == "insert" { // so that a row can be there twice
		key = ""
	}
	for _, name := range job.tables {
		execute(t, job.db, fmt.Sprintf("CREATE TABLE %s (id bigint%s, name text)", name, key),
			fmt.Sprintf("INSERT INTO %s VALUES (0, 'old'), (1, 'old'), (300, 'old')", name))
	}
}

// finalTable is what readTable must give in the end.
func (job copyJob) finalTable() string {
	switch job.mode {
	case "insert":
		return strings.NewReplacer("id,name\n", "id,name\n0,old\n", ",name 1\n", ",name 1\n1,old\n",
			",name 300\n", ",name 300\n300,old\n").Replace(job.text())
	case "upsert":
		return strings.Replace(job.text(), "\n", "\n0,old\n", 1)
	}
	return job.text()
}

// checkAfterKill wants a replace to have happened wholly or not at all.
func (job copyJob) checkAfterKill(t *testing.T) {
	t.Helper()
	if job.mode != "replace" {
		return
	}
	for _, name := range job.tables {
		if got := job.readTable(t, name); got != oldRows {
			wantLines(t, "after a kill, the table "+name, got, job.finalTable())
		}
	}
}

func (job copyJob) text() string {
	text := []byte("id,name\n")
	for id := 1; id <= job.rows; id++ {
		text = fmt.Appendf(text, "%d,name %[1]d\n", id)
	}
	return string(text)
}

func (job copyJob) readTable(t *testing.T, name string) string {
	return "id,name\n" + query(t, job.db, "SELECT id, name FROM "+name+" ORDER BY id, name")
}

// check wants one run, and every row once in every output.
func (job copyJob) check(t *testing.T) {
	t.Helper()
	want := job.text()
	for _, name := range job.files {
		if got, _ := os.ReadFile(filepath.Join(job.dir, "out", name)); string(got) != want {
			t.Errorf("the file %s differs from the input: %d bytes, want %d", name, len(got), len(want))
		}
	}
	for _, name := range job.tables {
		wantLines(t, "the table "+name, job.readTable(t, name), job.finalTable())
	}
	if job.mode == "replace" {
		wantLines(t, "the count of staging tables", query(t, job.db, stagingTables(job.database)), "0\n")
	}
	if left, _ := os.ReadDir(filepath.Join(job.dir, "out")); len(left) != len(job.files) {
		t.Errorf("the outputs' folder holds %v", left)
	}
	if marks, _ := filepath.Glob(filepath.Join(job.dir, ".millrace", "*-unreported", "*")); marks != nil {
		t.Errorf("the run is still marked as unreported: %v", marks)
	}
	if runs := decode[[]any](t, millrace(t, job.dir, "runs", "--json")); len(runs) != 1 {
		t.Errorf("there are %d runs", len(runs))
	}
}

func TestKilledAtEachPoint(t *testing.T) {
	targets := map[string]struct {
		database      func(testing.TB) string
		files, tables []string
	}{
		"file":               {sqliteFile, []string{"a.csv"}, nil},
		"files":              {sqliteFile, []string{"a.csv", "b.csv"}, nil},
		"sqlite":             {sqliteFile, nil, []string{"a"}},
		"sqlite and files":   {sqliteFile, []string{"a.csv", "b.csv"}, []string{"a", "b"}},
		"postgres":           {testserver.Postgres, nil, []string{"a"}},
		"mysql and files":    {testserver.MySQL, []string{"a.csv", "b.csv"}, []string{"a", "b"}},
		"postgres and files": {testserver.Postgres, []string{"a.csv", "b.csv"}, []string{"a", "b"}},
	}
	inCheckpoint := []killpoint.Point{killpoint.Prepared, killpoint.Appended, killpoint.Output, killpoint.Committed}
	atEnd := []killpoint.Point{killpoint.Retired, killpoint.Ending, killpoint.LastEvent, killpoint.Printed}
	for name, target := range targets {
		try := func(when string, tr trap, often bool) {
			t.Run(fmt.Sprintf("%s/%s/%s", name, when, tr.point), func(t *testing.T) {
				t.Parallel()
				job := newCopyJob(t, copyJob{database: target.database(t), files: target.files, tables: target.tables}, often)
				tr.run(t, job.dir, "run", "flow.yaml").want(t, -1)
				untrapped(t, job.dir, "run", "flow.yaml").want(t, 0, fmt.Sprintf("read: %d\n", job.rows))
				job.check(t)
			})
		}
		for _, point := range inCheckpoint {
			try("midway", killAt(point, 2), true)
			try("last", killAt(point, 1), false)
		}
		for _, point := range atEnd {
			try("last", killAt(point, 1), false)
		}
	}
}
