//go:build unix

package main

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/millrace/millrace/internal/data/sql/drivers"
	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/internal/testutil/testserver"
)

// Each row passes a gate, which is told the worker's name.
const spreadFlow = `
steps:
  - { id: files, action: fs.list, params: { path: ., pattern: "*.csv" } }
  - id: each
    type: loop
    config:
      over: steps.files.entries
      concurrency: 6
      body:
        - id: load
          type: stream
          config:
            from: { csv: "${{ loop.item.path }}" }
            stages:
              - call: { action: http.get, params: { url: "${{ secrets.GATE }}?row=${{ row.n }}", timeout: 10m }, into: passed }
              - drop: passed
            to: { sql: { database: "${{ secrets.TARGET }}", table: loaded } }
            checkpoint_every: 10ms`

func TestTemporalLoadsEachRowOnceThoughAWorkerDiesAndOneStalls(t *testing.T) {
	t.Parallel()
	const files, rows = 20, 60
	q, database, dir := newTaskQueue(t), testserver.Postgres(t), workspace(t, spreadFlow)
	for file := range files {
		data := []byte("file,n\n")
		for n := range rows {
			data = fmt.Appendf(data, "%d,%d\n", file, n)
		}
		check.OK(t, os.WriteFile(filepath.Join(dir, fmt.Sprint(file, ".csv")), data, 0o666))
	}
	db, err := drivers.Open(database, dir, nil, true)
	check.OK(t, err)
	defer db.Close()
	number := func(query string) (n int) {
		check.OK(t, db.QueryRowContext(t.Context(), query).Scan(&n))
		return n
	}
	_, err = db.ExecContext(t.Context(), "CREATE TABLE loaded (file bigint, n bigint)")
	check.OK(t, err)

	// The gate holds two workers before the last row of their first files.
	open := make(chan struct{})
	release := sync.OnceFunc(func() { close(open) })
	gate := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/sound":
		case r.FormValue("row") == fmt.Sprint(rows-1):
			<-open
		default: // a checkpoint must fall due before the last row, or it would wait behind that
			time.Sleep(10 * time.Millisecond)
		}
	}))
	defer gate.Close()
	defer release()
	worker := func(name, steps string) *os.Process {
		return q.worker([]string{"TARGET=" + database, "GATE=" + gate.URL + "/" + name}, "--max-steps", steps)
	}
	killed, paused := worker("killed", "1"), worker("paused", "2")
	var output bytes.Buffer
	run := command(t, dir, q.on("run", "flow.yaml", "--id", "load", "--heartbeat-timeout", "5s")...)
	run.Stdout, run.Stderr = &output, &output
	check.OK(t, run.Start())
	q.until("three files in part", func() bool { return number("SELECT count(DISTINCT file) FROM loaded") >= 3 })
	progress := regexp.MustCompile(`(?m)^each\.iter_\d\.load: [1-9]\d* rows read`)
	q.until("progress in show", func() bool { return progress.Match(millrace(t, dir, q.on("show", "load")...)) })

	check.OK(t, killed.Kill())
	check.OK(t, paused.Signal(syscall.SIGSTOP))
	release()
	worker("sound", "6")
	q.until("the files of the lost workers", func() bool {
		return number(fmt.Sprint("SELECT count(*) FROM loaded WHERE n = ", rows-1)) >= files-1
	})
	check.OK(t, paused.Signal(syscall.SIGCONT))
	if err := run.Wait(); err != nil {
		t.Fatalf("%v\n%s", err, &output)
	}
	check.OK(t, paused.Signal(syscall.SIGTERM)) // it first waits for its steps
	_, err = paused.Wait()
	check.OK(t, err)

	if all, distinct := number("SELECT count(*) FROM loaded"), number("SELECT count(DISTINCT (file, n)) FROM loaded"); all != files*rows || distinct != all {
		t.Errorf("the table has %d rows, %d of them distinct; want %d", all, distinct, files*rows)
	}
	shown := decode[struct {
		Steps map[string]struct{ Attempts int }
	}](t, millrace(t, dir, q.on("show", "load", "--json")...))
	for id, step := range shown.Steps {
		if step.Attempts != 1 {
			t.Errorf("%s took %d attempts", id, step.Attempts)
		}
	}
	if history := q.history("load"); !bytes.Contains(history, []byte("Heartbeat timeout")) || bytes.Contains(history, []byte(database)) {
		t.Error("the history should show a heartbeat timeout, and not the database's URL")
	}
}
