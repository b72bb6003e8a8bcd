package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/millrace/millrace/internal/testutil/check"
)

// A served is a running `millrace serve`.
type served struct {
	URL    string `json:"url"`
	SignIn string `json:"sign_in"`
	token  string
	cmd    *exec.Cmd
}

func serveCommand(t *testing.T, dir string, args ...string) *exec.Cmd {
	return command(t, dir, append([]string{"serve", "--json", "--listen", "127.0.0.1:0"}, args...)...)
}

// awaitServer starts a command from serveCommand, and returns once it listens.
func awaitServer(t *testing.T, cmd *exec.Cmd) *served {
	t.Helper()
	stdout, err := cmd.StdoutPipe()
	check.OK(t, err)
	cmd.Stderr = t.Output()
	check.OK(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // the test's context has killed it
	line, err := bufio.NewReader(stdout).ReadBytes('\n')
	check.OK(t, err)
	s := decode[served](t, line)
	_, s.token, _ = strings.Cut(s.SignIn, "token=")
	s.cmd = cmd
	return &s
}

func (s *served) kill() {
	_ = s.cmd.Process.Kill() // it may have gone
	_ = s.cmd.Wait()
}

// try sends a request, with a body as a POST, and takes a refusal for an error.
func (s *served) try(path, body string) ([]byte, error) {
	method := map[bool]string{true: "GET", false: "POST"}[body == ""]
	req, err := http.NewRequest(method, s.URL+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header = http.Header{"Authorization": {"Bearer " + s.token}, "Content-Type": {"application/json"}}
	response, err := http.DefaultClient.Do(req)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode >= 300 {
		err = fmt.Errorf("%s: %s", response.Status, data)
	}
	return data, err
}

// await polls for an answer that holds part.
func (s *served) await(t *testing.T, path, part string) []byte {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		data, err := s.try(path, "")
		check.OK(t, err)
		if bytes.Contains(data, []byte(part)) {
			return data
		}
		if time.Now().After(deadline) {
			t.Fatalf("%s has no %s in %.3000s", path, part, data)
		}
	}
}

func TestAServerKilledUnderLoadFinishesEveryRunThatItAccepted(t *testing.T) {
	const clients, steps, lives, eachLife = 20, 10, 3, 100
	flow := "name: chain\ninputs: { id: { type: string } }\nsteps:\n  - { id: s0, type: wait, config: { duration: 20ms } }\n"
	for i := 1; i < steps; i++ {
		flow += fmt.Sprintf(`  - { id: s%d, depends_on: [s%d], action: fs.append, params: { path: "${{ inputs.id }}.log", content: "%[1]d" } }`+"\n", i, i-1)
	}
	dir := workspace(t, flow)
	millrace(t, dir, "define", "flow.yaml")

	var accepted sync.Map
	var ids atomic.Int64
	for range lives {
		s := awaitServer(t, serveCommand(t, dir))
		var load sync.WaitGroup
		var count atomic.Int64
		for range clients {
			load.Go(func() {
				for {
					id := fmt.Sprint("run-", ids.Add(1))
					if _, err := s.try("api/v1/runs", fmt.Sprintf(`{"workflow": "chain", "id": %q, "inputs": {"id": %[1]q}}`, id)); err != nil {
						return
					}
					if accepted.Store(id, true); count.Add(1) == eachLife {
						s.kill()
					}
				}
			})
		}
		if load.Wait(); count.Load() < eachLife {
			t.Fatalf("the server accepted only %d runs", count.Load())
		}
	}
	type runs []struct{ ID string }
	if len(decode[runs](t, millrace(t, dir, "runs", "--json", "--status", "running"))) == 0 {
		t.Fatal("the kills interrupted no run")
	}

	last := awaitServer(t, serveCommand(t, dir))
	last.await(t, "api/v1/runs?status=running", `"runs":[]`)
	for _, run := range decode[runs](t, millrace(t, dir, "runs", "--json", "--status", "completed", "--limit", "0")) {
		accepted.Delete(run.ID)
		log, err := os.ReadFile(filepath.Join(dir, run.ID+".log"))
		check.OK(t, err)
		if once := slices.Compact(slices.Clone(log)); string(once) != "123456789" || len(log)-len(once) > lives { // a kill may repeat one step
			t.Errorf("%s took the steps %s", run.ID, log)
		}
	}
	for id := range accepted.Range {
		run, _ := last.try(fmt.Sprint("api/v1/runs/", id), "")
		t.Errorf("%s was accepted and has not completed: %s", id, run)
	}
}

func TestAServerTakesOverFromACommandThatIsKilled(t *testing.T) {
	dir := workspace(t, `
steps:
  - { id: nap, type: wait, config: { duration: 1h } }
  - { id: load, type: stream, depends_on: [nap], config: { from: { lines: flow.yaml }, to: { jsonl: out.jsonl } } }`)
	s := awaitServer(t, serveCommand(t, t.TempDir(), "--db", filepath.Join(dir, ".millrace", "millrace.db")))
	run := command(t, dir, "run", "flow.yaml", "--id", "cli")
	check.OK(t, run.Start())
	s.await(t, "api/v1/runs", `"id":"cli"`)
	check.OK(t, run.Process.Kill())
	_ = run.Wait() // it was killed
	_, err := s.try("api/v1/runs/cli/skip", `{"step": "nap"}`)
	check.OK(t, err)
	s.await(t, "api/v1/runs", `"status":"completed"`)
	_, err = os.Stat(filepath.Join(dir, "out.jsonl")) // where the run began, not where the server is
	check.OK(t, err)
	s.await(t, "metrics", `millrace_runs_ended_total{status="completed",workflow="flow"} 1`)
	s.await(t, "metrics", `millrace_stream_items_total{outcome="written",stream="flow/load"}`)
}

func TestAFaultOfTheDiskIsTheServers(t *testing.T) {
	dir := workspace(t, `steps: [{ id: a, action: crypto.uuid }]`)
	millrace(t, dir, "define", "flow.yaml")
	check.OK(t, os.WriteFile(filepath.Join(dir, ".millrace", "millrace.db-owners"), nil, 0o666)) // where a folder belongs
	if _, err := awaitServer(t, serveCommand(t, dir)).try("api/v1/runs", `{"workflow": "flow"}`); err == nil || !strings.HasPrefix(err.Error(), "500") {
		t.Errorf("got %v", err)
	}
}

func TestTheTokenIsKeptForItsUserAlone(t *testing.T) {
	dir := t.TempDir()
	first := awaitServer(t, serveCommand(t, dir))
	if second := awaitServer(t, serveCommand(t, dir)); second.token != first.token || len(first.token) < 26 {
		t.Errorf("the tokens are %q and %q", first.token, second.token)
	}
	refused := func(want string, args ...string) {
		t.Helper()
		if out, err := serveCommand(t, dir, args...).CombinedOutput(); err == nil || !strings.Contains(string(out), want) {
			t.Errorf("got %v: %s", err, out)
		}
	}
	refused("Choose another address", "--listen", strings.Trim(first.URL, "htp:/"))
	file := filepath.Join(dir, ".millrace", "token")
	check.OK(t, os.WriteFile(file, []byte("too short\n"), 0o600))
	refused("token must hold just a token")
	check.OK(t, os.WriteFile(file, []byte("\uFEFFsaved-by-a-Windows-editor\r\n"), 0o600))
	if token := awaitServer(t, serveCommand(t, dir)).token; token != "saved-by-a-Windows-editor" {
		t.Errorf("the token is %q", token)
	}
	if runtime.GOOS != "windows" {
		check.OK(t, os.Chmod(file, 0o640))
		refused("other users can open")
	}
}

func TestARestrictedServerKeepsSecretsAndStopsCleanly(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("it needs an interrupt")
	}
	const secret = "s3cr3t-value"
	var spans bytes.Buffer
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { _, _ = spans.ReadFrom(r.Body) }))
	defer collector.Close()
	dir := workspace(t, `{ name: leaky, steps: [{ id: tell, action: workflow.fail, params: { reason: "it is ${{ secrets.KEY }}" } }] }`)
	millrace(t, dir, "define", "flow.yaml")
	cmd := serveCommand(t, dir, "--no-shell")
	cmd.Env = append(cmd.Env, "MILLRACE_SECRET_KEY="+secret, "OTEL_EXPORTER_OTLP_ENDPOINT="+collector.URL)
	s := awaitServer(t, cmd)

	_, err := s.try("api/v1/workflows", `{"name": "sh", "definition": "steps: [{ id: a, action: shell.exec, params: { command: date } }]"}`)
	if err == nil || !strings.Contains(err.Error(), "shell.exec") {
		t.Errorf("defining a shell step gave %v", err)
	}
	status, err := s.try("api/v1/runs?wait=true", `{"workflow": "leaky", "id": "a"}`)
	check.OK(t, err)
	events := s.await(t, "api/v1/runs/a/events", "run_ended")
	check.OK(t, cmd.Process.Signal(os.Interrupt))
	check.OK(t, cmd.Wait())
	collector.Close()
	for what, data := range map[string][]byte{"status": status, "events": events, "spans": spans.Bytes()} {
		if !bytes.Contains(data, []byte("it is ")) || bytes.Contains(data, []byte(secret)) {
			t.Errorf("the %s: %q", what, data)
		}
	}
}
