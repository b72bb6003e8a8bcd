package main

import (
	"flag"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/millrace/millrace/internal/testutil/check"
)

var recordOwed = flag.String("record-owed", "", "write a failed run with its log and an unsent notification to this zip file")

// hookAnswering makes a webhook the secret HOOK, and returns the bodies that it gets.
func hookAnswering(t *testing.T, status int) chan string {
	bodies := make(chan string, 100)
	hook := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		bodies <- string(check.Must(io.ReadAll(r.Body)))
		w.WriteHeader(status)
	}))
	t.Cleanup(hook.Close)
	t.Setenv("MILLRACE_SECRET_HOOK", hook.URL)
	return bodies
}

func writeOwed(t *testing.T, path string) {
	if _, err := os.Stat(path); err == nil {
		t.Fatalf("%s exists, and is never rewritten", path)
	}
	s := site{T: t, dir: workspace(t, `steps:
  - {id: say, action: shell.exec, params: {command: "echo printed $((6 * 7))", shell: true}}
  - {id: load, depends_on: [say], action: workflow.fail, params: {reason: no rows}}`)}
	check.OK(t, os.Mkdir(filepath.Join(s.dir, ".millrace"), 0o777))
	s.write(".millrace/settings.yaml", `notify: [{webhook: "${{ secrets.HOOK }}"}]`)
	hookAnswering(t, http.StatusServiceUnavailable)
	movable(s.dir).exits(t, 1, "run", "flow.yaml", "--id", "old")
	check.OK(t, os.WriteFile(path, archiveOf(t, s.dir), 0o666))
}

func TestStoredLogsAreReadAndOwedNotificationsSent(t *testing.T) {
	if *recordOwed != "" {
		writeOwed(t, *recordOwed)
	}
	paths, _ := filepath.Glob("testdata/owed-*.zip")
	if len(paths) == 0 {
		t.Fatal("there are no fixtures")
	}
	for _, path := range paths {
		in, bodies := movable(unpacked(t, path)), hookAnswering(t, http.StatusOK)
		wantParts(t, in.exits(t, 0, "logs", "old"), "printed 42")
		in.exits(t, 0, "define", "flow.yaml") // a command that stores something sends what is owed
		if len(bodies) != 1 {
			t.Fatalf("%s led to %d notifications", path, len(bodies))
		}
		wantParts(t, <-bodies, `"run":"old"`, `"step":"load"`, `"error":"no rows"`)
	}
}
