package cli

import (
	"context"
	"errors"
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

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){
		"millrace":   func() { os.Exit(Main(os.Args[1:])) },
		"toolserver": serveTools,
	})
}

// TestScripts runs testdata/script. A script has $REPO, and a server at $URL
// that logs its requests to requests.log.
func TestScripts(t *testing.T) {
	repo, err := filepath.Abs("../../..")
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script", RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			server := httptest.NewServer(fakeService(filepath.Join(env.WorkDir, "requests.log")))
			env.Defer(server.Close)
			env.Setenv("URL", server.URL)
			env.Setenv("REPO", repo)
			env.Setenv("TZ", "UTC")
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "await": await, "nowhere": nowhere},
	})
}

// exits STATUS COMMAND... runs a command that must end with that status, and with no stack trace.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	status := 0
	err := ts.Exec(args[1], args[2:]...)
	if failed, ok := errors.AsType[*exec.ExitError](err); ok {
		status, err = failed.ExitCode(), nil
	}
	ts.Check(err)
	if strconv.Itoa(status) != args[0] || strings.Contains(ts.ReadFile("stderr"), "goroutine ") {
		ts.Fatalf("exit status %d, want %s", status, args[0])
	}
}

// await FILE waits until another process has made a file.
func await(ts *testscript.TestScript, _ bool, args []string) {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		if _, err := os.Stat(ts.MkAbs(args[0])); err == nil {
			return
		}
	}
	ts.Fatalf("%s did not appear", args[0])
}

// nowhere TEXT DIR checks that no file in a directory holds the text.
func nowhere(ts *testscript.TestScript, _ bool, args []string) {
	files, _ := filepath.Glob(filepath.Join(ts.MkAbs(args[1]), "*"))
	if len(files) == 0 {
		ts.Fatalf("%s is empty", args[1])
	}
	for _, name := range files {
		if data, _ := os.ReadFile(name); strings.Contains(string(data), args[0]) {
			ts.Fatalf("%s holds %q", name, args[0])
		}
	}
}

func fakeService(logPath string) http.Handler {
	var (
		mu    sync.Mutex
		log   []byte
		polls atomic.Int32
	)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		mu.Lock()
		log = fmt.Appendf(log, "%s %s %s auth=%s key=%s\n", r.Method, r.URL, body, r.Header.Get("Authorization"), r.Header.Get("Idempotency-Key"))
		_ = os.WriteFile(logPath, log, 0o666) // the script finds out
		mu.Unlock()
		w.Header().Set("Content-Type", "application/json")
		switch r.URL.Path {
		case "/down":
			w.WriteHeader(http.StatusServiceUnavailable)
		case "/echo":
			_, _ = w.Write(body)
		case "/exports":
			fmt.Fprint(w, `{"id": "e 1"}`)
		case "/exports/e 1":
			fmt.Fprintf(w, `{"ready": %t}`, polls.Add(1) >= 3)
		case "/exports/e 1/file":
			fmt.Fprint(w, "a,b\n1,2\n")
		}
	})
}

func serveTools() {
	type counter struct {
		N int `json:"n"`
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "tools", Version: "1"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "double"}, func(_ context.Context, _ *mcp.CallToolRequest, in counter) (*mcp.CallToolResult, counter, error) {
		return nil, counter{2 * in.N}, nil
	})
	_ = server.Run(context.Background(), &mcp.StdioTransport{}) // it ends with its input
}
