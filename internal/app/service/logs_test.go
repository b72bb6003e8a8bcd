package service

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/workflow"
)

func (r *rig) logs(q LogQuery) (string, *LogPage) {
	r.t.Helper()
	page, err := r.Logs(r.t.Context(), q)
	check.OK(r.t, err)
	var texts []string
	for _, line := range page.Lines {
		texts = append(texts, line.Step+" "+line.Text)
	}
	return strings.Join(texts, ", "), page
}

func (r *rig) write(name, text string) {
	check.OK(r.t, os.WriteFile(filepath.Join(r.Dir, name), []byte(text), 0o600))
}

// awaitStream returns the first report of a run's one stream that meets a condition.
func (r *rig) awaitStream(run *workflow.Run, holds func(workflow.StreamStatus) bool) workflow.StreamStatus {
	r.t.Helper()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		if streams := check.Must(run.Streams(r.t.Context())); len(streams) == 1 && holds(streams[0]) {
			return streams[0]
		}
	}
	r.t.Fatalf("no such report came, and the run is %+v", r.status(run.ID()))
	return workflow.StreamStatus{}
}

func TestLogsArePagedAcrossASuspensionAndPruned(t *testing.T) {
	r := newRig(t)
	run := r.run("talks", `
steps:
  - { id: one, action: workflow.log, params: { message: "a\nb" } }
  - { id: gate, type: wait, depends_on: [one], config: { signal: open } }
  - id: both
    type: parallel
    depends_on: [gate]
    config: { branches: [[{ id: two, action: workflow.log, params: { message: c } }]] }`)
	text, page := r.logs(LogQuery{Run: "talks", Limit: 1})
	equal(t, fmt.Sprint(text, page.More, page.Live), "one atrue false")
	text, page = r.logs(LogQuery{Run: "talks", Cursor: page.Next})
	equal(t, fmt.Sprint(text, page.More), "one bfalse")
	text, _ = r.logs(LogQuery{Run: "talks", Step: "two"}) // it has not begun
	equal(t, text, "")

	check.OK(t, run.Signal(t.Context(), "open", nil))
	check.OK(t, run.Wait(t.Context()))
	for _, step := range []string{"", "both", "two", "both.branch_0.two"} {
		text, _ = r.logs(LogQuery{Run: "talks", Step: step, Cursor: page.Next})
		equal(t, text, "both.branch_0.two c")
	}
	r.refused(errorOf(r.Logs(t.Context(), LogQuery{Run: "talks", Cursor: "x"})), fault.Invalid, "is not a cursor")
	r.refused(errorOf(r.Logs(t.Context(), LogQuery{Run: "talks", Limit: -1})), fault.Invalid, "count of lines")
	check.Error(t, errorOf(r.Logs(t.Context(), LogQuery{Run: "talks", Step: "both.too"})), `did you mean "both.two"`)

	r.restart()
	equal(t, check.Must(r.Engine.Prune(t.Context(), time.Now().Add(time.Hour))), 1)
	check.Error(t, errorOf(r.Logs(t.Context(), LogQuery{Run: "talks"})), "not found")
	r.run("talks", greets)
	text, _ = r.logs(LogQuery{Run: "talks"})
	equal(t, text, "")
}

func TestAStreamReportsARetryingCallAndKeepsItsBadRowsAcrossARestart(t *testing.T) {
	const token = "s3cr3t-value"
	t.Setenv("MILLRACE_SECRET_TOKEN", token)
	var isMended atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if req.URL.Path == "/last" && !isMended.Load() {
			http.Error(w, "down for "+token, http.StatusServiceUnavailable)
		} else if req.URL.Path == "/slow" && !isMended.Load() {
			time.Sleep(5 * time.Millisecond) // so that checkpoints come between the bad rows and the last one
		}
	}))
	defer server.Close()
	r := newRig(t, workflow.Breakers(1_000_000, time.Millisecond))
	bad := "{" + token + strings.Repeat("x", 600) + "\n"
	slow := `{"path": "slow", "filler": "` + strings.Repeat("x", 300) + "\"}\n"
	r.write("in.jsonl", slow+strings.Repeat(bad, 7)+strings.Repeat(slow, 40)+`{"path": "last"}`+"\n")
	r.define("calls", `
steps:
  - id: rows
    type: stream
    config:
      from: { jsonl: in.jsonl }
      stages:
        - call:
            action: http.get
            params: { url: "`+server.URL+`/${{ row.path }}", headers: { X-Token: "${{ secrets.TOKEN }}" } }
            retry: { max: 100, delay: 100ms }
      to: { jsonl: out.jsonl }
      on_bad_row: skip
      checkpoint_every: 1ms`)
	run := check.Must(r.Start(t.Context(), Launch{Workflow: "calls", ID: "calls"}))
	live := r.awaitStream(run, func(s workflow.StreamStatus) bool { return s.LastError != nil })
	if e := live.LastError; e.Stage != "call" || e.Retrying != 1 || !strings.Contains(e.Message, "down for ***") {
		t.Errorf("the last error is %+v", e)
	}
	text, page := r.logs(LogQuery{Run: "calls"})
	if !page.Live || !strings.Contains(text, "call: attempt 1 failed, and another follows") || strings.Contains(text, token) {
		t.Errorf("the log is %q, and live: %t", text, page.Live)
	}

	r.restart()
	isMended.Store(true)
	run = r.Engine.Run("calls")
	check.OK(t, run.Resume(t.Context()))
	check.OK(t, run.Wait(t.Context()))
	ended := r.awaitStream(run, func(s workflow.StreamStatus) bool { return s.State == workflow.Completed })
	if !ended.Resumed || len(ended.BadRows) != 5 {
		t.Fatalf("the report is %+v", ended)
	}
	first := ended.BadRows[0]
	equal(t, first.Place+" "+first.Stage, "in.jsonl:2 read")
	equal(t, first.Row, "{***"+strings.Repeat("x", 496)+"…")
}

func TestTheRowThatFailsAStreamIsInItsReport(t *testing.T) {
	r := newRig(t)
	r.write("in.csv", "n\n1\n-2\n")
	run := r.run("strict", `
steps: [{ id: rows, type: stream, config: { from: { csv: in.csv }, stages: [{ check: { positive: n > 0 } }], to: { csv: out.csv } } }]`)
	report := r.awaitStream(run, func(s workflow.StreamStatus) bool { return s.State == workflow.Failed })
	if rows := report.BadRows; len(rows) != 1 || rows[0].Row != `{"n":-2}` || !strings.Contains(rows[0].Reason, "positive") {
		t.Errorf("the bad rows are %+v", rows)
	}
}
