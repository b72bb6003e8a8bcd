package testserver

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// A Server belongs to one test, which may stop and start it. It keeps its
// address and data meanwhile. Call its methods on the test's goroutine.
type Server struct {
	// Address is what [Postgres], [NATS], [Kafka] or [Temporal] would return.
	Address string

	t                 testing.TB
	script, name, dir string
}

// Private starts a server of its own for the test: "postgres", "nats", "kafka"
// or "temporal". The test is skipped where the shared one is absent.
func Private(t testing.TB, name string) *Server {
	t.Helper()
	address(t, name)
	// PostgreSQL's account could not reach into t.TempDir.
	dir, err := os.MkdirTemp("", "millrace-"+name+"-")
	if err != nil {
		t.Fatal(err)
	}
	s := &Server{t: t, script: findScript(t), name: name, dir: dir}
	t.Cleanup(func() {
		defer os.Remove(dir)
		s.run("clean")
	})
	s.Start()
	firstLine, _, _ := strings.Cut(s.run("env"), "\n")
	_, quoted, _ := strings.Cut(firstLine, "=")
	s.Address = strings.Trim(quoted, "'")
	return s
}

// Start returns when the server is ready.
func (s *Server) Start() { s.run("start") }

// Stop cuts the clients off and returns when the server has ended.
func (s *Server) Stop() { s.run("stop") }

// Restart stops and starts the server.
func (s *Server) Restart() { s.run("restart") }

func (s *Server) run(command string) string {
	s.t.Helper()
	var stderr strings.Builder
	cmd := exec.Command(s.script, command, s.name)
	cmd.Env = append(os.Environ(), "MILLRACE_SERVERS_DIR="+s.dir)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		s.t.Fatalf("%v: %v\n%s", cmd, err, &stderr)
	}
	return string(out)
}

// startDir is the package's directory, even after a test has left it.
var startDir, _ = os.Getwd()

func findScript(t testing.TB) string {
	t.Helper()
	for dir := startDir; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		script := filepath.Join(dir, ".ci", "servers")
		if _, err := os.Stat(script); err == nil {
			return script
		}
	}
	t.Fatalf("found no .ci/servers above %s", startDir)
	return ""
}
