package main

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/testutil/check"
)

func TestAClientOfAnotherSDKAnswersADecision(t *testing.T) {
	installation, err := filepath.Abs("../../bin/mcp-client/node_modules")
	check.OK(t, err)
	if _, err := os.Stat(installation); err != nil {
		stop := t.Skip
		if os.Getenv("MILLRACE_REQUIRE_SERVERS") != "" {
			stop = t.Fatal
		}
		stop("the TypeScript SDK is not installed: run .ci/mcp-client")
	}
	script, err := filepath.Abs("testdata/agent.cjs")
	check.OK(t, err)
	dir := t.TempDir()
	server := awaitServer(t, serveCommand(t, dir, "--tool-prefix", "opcode."))
	agent := exec.CommandContext(t.Context(), "node", script, installation, binary, server.URL, server.token)
	agent.Dir, agent.Stderr = dir, t.Output()
	got, err := agent.Output()
	check.OK(t, err)
	var want string
	for _, transport := range []string{"stdio", "streamable", "sse"} {
		want += fmt.Sprintf(`%s {"order":9007199254740993,"verdict":"refund by %[1]s"}`+"\n", transport)
	}
	if string(got) != want {
		t.Errorf("got:\n%swant:\n%s", got, want)
	}
}

// A stdioClient talks to `millrace mcp`, one line at a time.
type stdioClient struct {
	*testing.T
	cmd      *exec.Cmd
	requests io.WriteCloser
	replies  *bufio.Reader
	calls    int
}

func startMCP(t *testing.T, dir string, args ...string) *stdioClient {
	cmd := command(t, dir, append([]string{"mcp"}, args...)...)
	requests, err := cmd.StdinPipe()
	check.OK(t, err)
	replies, err := cmd.StdoutPipe()
	check.OK(t, err)
	cmd.Stderr = t.Output()
	check.OK(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // the test's context has killed it
	c := &stdioClient{T: t, cmd: cmd, requests: requests, replies: bufio.NewReader(replies)}
	fmt.Fprintln(requests, `{"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}}`)
	c.expect("millrace://format")
	fmt.Fprintln(requests, `{"jsonrpc": "2.0", "method": "notifications/initialized"}`)
	return c
}

func (c *stdioClient) call(tool, args string) *stdioClient {
	c.calls++
	fmt.Fprintf(c.requests, `{"jsonrpc": "2.0", "id": %d, "method": "tools/call", "params": {"name": %q, "arguments": {%s}, "_meta": {"progressToken": 1}}}`+"\n", c.calls, tool, args)
	return c
}

// expect reads past notifications, unless one has the part.
func (c *stdioClient) expect(part string) {
	c.Helper()
	line, err := c.replies.ReadString('\n')
	check.OK(c.T, err)
	if message := decode[struct{ Method string }](c.T, []byte(line)); !strings.Contains(line, part) {
		if !strings.HasPrefix(message.Method, "notifications/") {
			c.Fatalf("want %s in %s", part, line)
		}
		c.expect(part)
	}
}

func TestTheNextMCPCommandFinishesTheRunOfOneThatWasLeft(t *testing.T) {
	dir := t.TempDir()
	first := startMCP(t, dir)
	first.call("define", `"name": "watch", "definition": "steps: [{id: look, action: fs.stat, params: {path: ready}, retry: {max: 10000, backoff: constant, delay: 20ms}}]"`).expect(`"v1"`)
	first.call("run", `"template_name": "watch", "workflow_id": "r"`).expect("waiting for workflow_id r")
	check.OK(t, first.requests.Close())
	check.OK(t, first.cmd.Wait())

	check.OK(t, os.WriteFile(filepath.Join(dir, "ready"), nil, 0o666))
	second := startMCP(t, dir, "--no-shell")
	second.call("status", `"workflow_id": "r", "wait": "1m"`).expect(`"template_name":"watch","status":"completed"`)
	second.call("validate", `"definition": "steps: [{id: a, action: shell.exec, params: {command: ls}}]"`).expect(`"valid":false`)
}

func TestStepsCannotReachTheStreamsOfTheProtocol(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("no path leads to them")
	}
	c := startMCP(t, t.TempDir())
	c.call("define", `"name": "chatty", "definition": {"steps": [`+
		`{"id": "say", "action": "fs.append", "params": {"path": "/dev/stdout", "content": "not JSON-RPC\n"}},`+
		`{"id": "hear", "action": "fs.read", "params": {"path": "/dev/stdin"}}]}`).expect(`"v1"`)
	c.call("run", `"template_name": "chatty", "wait": "1m"`).expect(`"template_name":"chatty","status":"completed"`)
}

func TestMCPKeepsItsErrorsOffStandardOutput(t *testing.T) {
	cmd := command(t, t.TempDir(), "mcp", "--json", "--tool-prefix", "my tools")
	var stderr strings.Builder
	cmd.Stderr = &stderr
	if out, _ := cmd.Output(); len(out) > 0 || cmd.ProcessState.ExitCode() != 2 || !strings.Contains(stderr.String(), "--tool-prefix") {
		t.Errorf("%v, with %q and %q", cmd.ProcessState, out, &stderr)
	}
}
