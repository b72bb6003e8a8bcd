//go:build unix

package main

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/millrace/millrace/internal/base/killpoint"
	"github.com/millrace/millrace/internal/testutil/check"
)

const failingFlow = `steps: [{id: load, action: workflow.fail, params: {reason: no rows}}]`

// notifying writes the settings of a workspace, and returns their path and the bodies that their webhook gets.
func notifying(t *testing.T, dir string) (string, chan string) {
	bodies := make(chan string, 10)
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		bodies <- string(check.Must(io.ReadAll(r.Body)))
	}))
	t.Cleanup(hook.Close)
	path := filepath.Join(dir, ".millrace", "settings.yaml")
	check.OK(t, os.MkdirAll(filepath.Dir(path), 0o777))
	check.OK(t, os.WriteFile(path, []byte("notify: [{on: [failed, suspended], webhook: '"+hook.URL+"'}]"), 0o666))
	return path, bodies
}

func wantParts(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%s lacks %s", text, part)
		}
	}
}

func TestNotificationOutlivesAKill(t *testing.T) {
	for _, point := range []killpoint.Point{killpoint.Ending, killpoint.LastEvent} {
		dir := workspace(t, failingFlow)
		_, bodies := notifying(t, dir)
		killAt(point, 1).run(t, dir, runFlow...).want(t, -1)
		untrapped(t, dir, runFlow...).want(t, 1)
		if len(bodies) != 1 {
			t.Fatalf("a kill at %s led to %d notifications", point, len(bodies))
		}
		wantParts(t, <-bodies, `"error":"no rows"`)
	}
}

func TestServerLogsAFailureAndLinksToIt(t *testing.T) {
	dir := workspace(t, failingFlow)
	_, bodies := notifying(t, dir)
	millrace(t, dir, "schedule", "add", "flow.yaml", "--cron", "@every 1s", "--catch-up", "last")
	var stdout, stderr bytes.Buffer
	cmd := serveCommand(t, dir)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	check.OK(t, cmd.Start())
	body := <-bodies
	check.OK(t, cmd.Process.Signal(syscall.SIGTERM))
	check.OK(t, cmd.Wait())
	wantParts(t, body, `"url":"`+decode[served](t, stdout.Bytes()).URL+"#/runs/flow-")
	wantParts(t, stderr.String(), "error: workflow flow: run flow-", `failed at step "load": no rows`)
}

func TestTemporalWorkerNotifies(t *testing.T) {
	q := newTaskQueue(t)
	dir := workspace(t, `steps:
- {id: ask, type: reasoning, config: {prompt_context: "Go on?"}}
- {id: load, depends_on: [ask], action: workflow.fail, params: {reason: no rows}}`)
	settings, bodies := notifying(t, t.TempDir())
	q.worker(nil, "--settings", settings, "--checkpoints", t.TempDir())
	untrapped(t, dir, q.on("run", "flow.yaml", "--id", q.name)...).want(t, 3)
	wantParts(t, <-bodies, `"prompt":"Go on?"`, "--temporal "+q.address)
	millrace(t, dir, q.on("decide", q.name, "ask", "yes")...)
	wantParts(t, <-bodies, `"error":"no rows"`)
}
