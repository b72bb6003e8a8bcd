package main

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/internal/testutil/testserver"
)

// streamSpace returns a workspace whose flow is one stream step.
func streamSpace(t *testing.T, config string, args ...any) string {
	return workspace(t, "steps: [{id: move, type: stream, config: {"+fmt.Sprintf(config, args...)+"}}]")
}

// A liveRun is the program at work in the background.
type liveRun struct {
	t      *testing.T
	cmd    *exec.Cmd
	output bytes.Buffer
	ended  chan struct{}
}

func startRun(t *testing.T, dir string) *liveRun {
	r := &liveRun{t: t, cmd: command(t, dir, "run", "flow.yaml", "--json"), ended: make(chan struct{})}
	r.cmd.Stdout, r.cmd.Stderr = &r.output, &r.output
	check.OK(t, r.cmd.Start())
	go func() {
		defer close(r.ended)
		_ = r.cmd.Wait() // the status tells
	}()
	t.Cleanup(r.kill)
	return r
}

func (r *liveRun) kill() {
	_ = r.cmd.Process.Kill() // it may have ended
	<-r.ended
}

// await fails the test if the program ends first.
func (r *liveRun) await(what string, done func() bool) {
	r.t.Helper()
	testserver.Await(r.t, what, func() bool {
		select {
		case <-r.ended:
			r.t.Fatalf("the program ended before %s: %v\n%s", what, r.cmd.ProcessState, &r.output)
		default:
		}
		return done()
	})
}

// wantExit checks the status, and that the output has the parts and no password.
func (r *liveRun) wantExit(status int, parts ...string) {
	r.t.Helper()
	defer time.AfterFunc(time.Minute, r.kill).Stop()
	<-r.ended
	output := r.output.String()
	if r.cmd.ProcessState.ExitCode() != status || strings.Contains(output, "hunter2") {
		r.t.Fatalf("%v; want the status %d and no password:\n%s", r.cmd.ProcessState, status, output)
	}
	for _, part := range parts {
		if !strings.Contains(output, part) {
			r.t.Errorf("the output lacks %q:\n%s", part, output)
		}
	}
}

func retryOnlyRun(t *testing.T, dir string) {
	t.Helper()
	millrace(t, dir, "retry", decode[[]struct{ ID string }](t, millrace(t, dir, "runs", "--json"))[0].ID)
}

func numberedRows(from, to int) (rows []string) {
	for n := from; n < to; n++ {
		rows = append(rows, fmt.Sprintf(`{"n":%d}`, n))
	}
	return rows
}

func wantNumberedRows(t *testing.T, dir string, count int) {
	t.Helper()
	got, err := os.ReadFile(filepath.Join(dir, "out.jsonl"))
	check.OK(t, err)
	if string(got) != strings.Join(numberedRows(0, count), "\n")+"\n" {
		t.Errorf("out.jsonl has %d lines, and not the rows 0 to %d in order", bytes.Count(got, []byte("\n")), count-1)
	}
}

func serveAPI(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func TestPagesAreReadOnceThroughAKillAndAFailure(t *testing.T) {
	t.Parallel()
	const pages, killAt, failAt = 60, 20, 40
	var firstPages atomic.Int32
	var killed, failed atomic.Bool
	url := serveAPI(t, func(w http.ResponseWriter, r *http.Request) {
		page, _ := strconv.Atoi(r.FormValue("page"))
		time.Sleep(5 * time.Millisecond) // room for checkpoints
		switch {
		case page == 0:
			firstPages.Add(1)
		case page == killAt && !killed.Swap(true):
			<-r.Context().Done()
			return
		case page == failAt && !failed.Swap(true):
			http.Error(w, "down for repairs", http.StatusServiceUnavailable)
			return
		}
		if page < pages-1 {
			w.Header().Set("Link", fmt.Sprintf("<?key=hunter2&page=%d>; rel=next", page+1))
		}
		fmt.Fprintf(w, "[%s]", strings.Join(numberedRows(10*page, 10*page+10), ","))
	})
	dir := streamSpace(t, `from: {http: {url: %q, query: {key: hunter2}, retry: {max: 0}}}, to: {jsonl: out.jsonl}, checkpoint_every: 1ms`, url)
	run := startRun(t, dir)
	run.await("the page that hangs", killed.Load)
	run.kill()
	startRun(t, dir).wantExit(1, "503", "down for repairs")
	before := firstPages.Load()
	retryOnlyRun(t, dir)
	wantNumberedRows(t, dir, 10*pages)
	if firstPages.Load() != before {
		t.Error("the retry began at the first page")
	}
}

func TestRequestsKeepTheirKeysThroughAKill(t *testing.T) {
	t.Parallel()
	rows := numberedRows(0, 200)
	var mu sync.Mutex
	var killed atomic.Bool
	byKey := map[string]string{}
	url := serveAPI(t, func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		mu.Lock()
		byKey[r.Header.Get("Idempotency-Key")] = string(body)
		mu.Unlock()
		if string(body) == rows[150] && !killed.Swap(true) {
			<-r.Context().Done()
		}
	})
	dir := streamSpace(t, `from: {jsonl: in.jsonl}, to: {http: %q}, checkpoint_every: 1ms`, url)
	check.OK(t, os.WriteFile(filepath.Join(dir, "in.jsonl"), []byte(strings.Join(rows, "\n")), 0o666))
	run := startRun(t, dir)
	run.await("the request that hangs", killed.Load)
	run.kill()
	startRun(t, dir).wantExit(0)
	mu.Lock()
	defer mu.Unlock()
	bodies := map[string]bool{}
	for _, body := range byKey {
		bodies[body] = true
	}
	if len(byKey) != len(rows) || len(bodies) != len(rows) {
		t.Errorf("%d rows came as %d bodies with %d keys", len(rows), len(bodies), len(byKey))
	}
}

func TestAnAPIThatRefusesThePassword(t *testing.T) {
	t.Parallel()
	url := serveAPI(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) })
	dir := streamSpace(t, `from: {http: "%s/orders?key=hunter2"}, to: {jsonl: out.jsonl}`, strings.Replace(url, "//", "//me:hunter2@", 1))
	startRun(t, dir).wantExit(1, url+"/orders", "401 Unauthorized")
}
