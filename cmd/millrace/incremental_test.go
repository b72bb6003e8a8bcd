//go:build unix

package main

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/millrace/millrace/internal/base/killpoint"
	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/internal/testutil/testserver"
)

func TestASecondRunOfAStateIsRefused(t *testing.T) {
	t.Parallel()
	const flow = `
name: sync
inputs: {api: {type: string}}
steps: [{id: rows, type: stream, config: {
  from: {http: {url: "${{ inputs.api }}", incremental: {cursor: id}}}, to: %s}}]`
	test := func(s site, otherJournal string) {
		asked, answer := make(chan struct{}), make(chan struct{})
		announce := sync.OnceFunc(func() { close(asked) })
		api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			announce()
			select {
			case <-answer:
			case <-r.Context().Done():
			}
			_, _ = io.WriteString(w, `[{"id": 1}, {"id": 2}]`) // the run's status tells
		}))
		s.Cleanup(api.Close)
		first := command(s.T, s.dir, "run", "flow.yaml", "-i", "api="+api.URL, "--id", "first")
		check.OK(s.T, first.Start())
		<-asked
		second := []string{"run", "flow.yaml", "-i", "api=" + api.URL, "--db", otherJournal}
		s.exits(1, "another run", append(second, "--id", "second")...)
		close(answer)
		check.OK(s.T, first.Wait())
		s.exits(0, ", 0 rows read", append(second, "--id", "third")...)
	}
	onEachDatabase(t, fmt.Sprintf(flow, "{sql: {DB, table: t}}"), func(s site) {
		test(s, "elsewhere.db")
		s.want("SELECT id FROM t ORDER BY id", "1\n2")
	})
	t.Run("journal", func(t *testing.T) {
		t.Parallel()
		s := site{T: t, dir: workspace(t, fmt.Sprintf(flow, "{csv: {path: out.csv, numbered: true}}"))}
		test(s, ".millrace/millrace.db")
		s.wantFile("out-000001.csv", "id\n1\n2\n")
	})
}

func rowsWithIDs(from, to int) (text string) {
	for id := from; id <= to; id++ {
		text += fmt.Sprintf("%d,1\n", id)
	}
	return text
}

// killHalfway leaves a run of the step cut off after a checkpoint, and then adds a file of ten rows.
func killHalfway(t *testing.T, config string) site {
	s := site{T: t, dir: workspace(t, `
name: sync
steps: [{id: rows, type: stream, config: {checkpoint_every: 1ms, from: {csv: {path: "in-*.csv", incremental: true}}, `+config+`}}]`)}
	s.write("in-1.csv", "id,amount\n0,oops,too many\n"+rowsWithIDs(1, 300))
	killAt(killpoint.Committed, 2).run(t, s.dir, "run", "flow.yaml", "--id", "monday").want(t, -1)
	s.write("in-2.csv", "id,amount\n"+rowsWithIDs(301, 310))
	return s
}

// This makes batches of a few rows.
const slowly = `{call: {action: crypto.uuid, into: made, rate: 2000/s}}, {drop: made}`

func TestAnotherRunFinishesHalfDoneWork(t *testing.T) {
	t.Parallel()
	contents := func(s site, pattern string) (text string) {
		for _, path := range check.Must(filepath.Glob(filepath.Join(s.dir, pattern))) {
			text += strings.TrimPrefix(string(check.Must(os.ReadFile(path))), "id,amount\n")
		}
		return text
	}
	for name, isJournalLost := range map[string]bool{"a sum": false, "a sum whose journal is lost": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := killHalfway(t, `on_bad_row: skip, to: {sql: {database: out.db, table: sums}},
  stages: [`+slowly+`, {aggregate: {values: {ids: sum(id), n: count()}}}]`)
			if isJournalLost {
				check.OK(t, os.RemoveAll(filepath.Join(s.dir, ".millrace")))
			}
			s.exits(0, "", "run", "flow.yaml", "--id", "tuesday")
			s.db = openDatabase(t, "out.db", s.dir)
			s.want("SELECT sum(ids), sum(n) FROM sums", fmt.Sprint(310*311/2, ",310"))
		})
	}
	t.Run("a path with the run's id", func(t *testing.T) {
		t.Parallel()
		s := killHalfway(t, `on_bad_row: skip, stages: [`+slowly+`], to: {csv: "out-${{ workflow.run_id }}.csv"}`)
		s.exits(0, "", "run", "flow.yaml", "--id", "tuesday")
		wantLines(t, "the outputs", contents(s, "out-*.csv"), rowsWithIDs(1, 310))
	})
	t.Run("a file of bad rows that is lost", func(t *testing.T) {
		t.Parallel()
		s := killHalfway(t, `on_bad_row: {to: {jsonl: {path: bad/rows.jsonl, create_dirs: true}}}, stages: [`+slowly+`], to: {sql: {database: out.db, table: t}}`)
		check.OK(t, os.RemoveAll(filepath.Join(s.dir, "bad")))
		s.exits(0, "warning", "run", "flow.yaml", "--id", "tuesday")
		s.db = openDatabase(t, "out.db", s.dir)
		s.want("SELECT id, amount FROM t ORDER BY id", strings.TrimSpace(rowsWithIDs(1, 310)))
	})
}

func TestAFileWithoutItsEndWaits(t *testing.T) {
	t.Parallel()
	for ending, format := range map[string]string{
		"parquet": "parquet", "xlsx": "xlsx", "json": "json", "csv.gz": "csv", "jsonl.zst": "jsonl",
	} {
		t.Run(ending, func(t *testing.T) {
			t.Parallel()
			s := site{T: t, dir: workspace(t, fmt.Sprintf(`steps: [{id: rows, type: stream, config: {
  from: {%s: {path: "in-*.%s", incremental: true}}, to: {sql: {database: out.db, table: t}}}}]`, format, ending))}
			made := func(rows string) []byte {
				s.write("rows.csv", "id,amount\n"+rows)
				s.exits(0, "", "copy", "rows.csv", "whole."+ending)
				return check.Must(os.ReadFile(filepath.Join(s.dir, "whole."+ending)))
			}
			s.write("in-1."+ending, string(made(rowsWithIDs(1, 10))))
			whole := made(rowsWithIDs(11, 500))
			s.write("in-2."+ending, string(whole[:len(whole)*2/3]))
			s.exits(0, "in-2."+ending, "run", "flow.yaml")
			s.db = openDatabase(t, "out.db", s.dir)
			s.want("SELECT count(*) FROM t", "10")
			s.write("in-2."+ending, string(whole))
			s.exits(0, "", "run", "flow.yaml")
			s.want("SELECT id, amount FROM t ORDER BY id", strings.TrimSpace(rowsWithIDs(1, 500)))
		})
	}
}

func TestTemporalLoadsOnlyWhatIsNew(t *testing.T) {
	t.Parallel()
	q, target := newTaskQueue(t), testserver.Postgres(t)
	s := site{T: t, dir: workspace(t, fmt.Sprintf(`
name: sync
steps:
  - {id: table, type: stream, config: {from: {csv: {path: "in-*.csv", incremental: true}}, to: {sql: {database: %q, table: t}}}}
  - {id: files, type: stream, config: {from: {csv: {path: "in-*.csv", incremental: true}}, to: {csv: {path: out.csv, numbered: true}}}}`,
		target))}
	s.db = openDatabase(t, target, s.dir)
	shared := t.TempDir()
	for night := 1; night <= 2; night++ {
		worker := q.worker(nil, "--checkpoints", shared)
		rows := "id,amount\n" + rowsWithIDs(night*10-9, night*10)
		s.write(fmt.Sprintf("in-%d.csv", night), rows)
		q.exits(0, "", s.dir, "run", "flow.yaml")
		s.wantFile(fmt.Sprintf("out-%06d.csv", night), rows)
		s.want("SELECT id, amount FROM t ORDER BY id", strings.TrimSpace(rowsWithIDs(1, night*10)))
		q.exits(0, "", s.dir, "prune", "--older-than", "0s", "--checkpoints", shared)
		check.OK(t, worker.Kill())
	}
	if listed := millrace(t, s.dir, "state", "list", "--checkpoints", shared); !bytes.Contains(listed, []byte("sync/files/in-*.csv")) {
		t.Errorf("the states are\n%s", listed)
	}
}
