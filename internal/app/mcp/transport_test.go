package mcp

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/millrace/millrace/internal/app/service"
	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/workflow"
)

const (
	big   = "9007199254740993"
	gated = `steps: [{id: work, action: test.gate}]`
)

func overEachTransport(t *testing.T, test func(*agent)) {
	for _, transport := range transports {
		t.Run(transport, func(t *testing.T) { test(newAgentOn(t, workflow.Memory(), transport, "opcode.")) })
	}
}

func TestIntegersKeepTheirDigits(t *testing.T) {
	overEachTransport(t, func(a *agent) {
		a.call("define", `"definition": {"name": "sum", "inputs": {"n": {"type": "integer"}}, "steps": [
			{"id": "ask", "type": "reasoning", "config": {"prompt_context": "?", "data_inject": {"n": "inputs.n"}}},
			{"id": "hear", "type": "wait", "depends_on": ["ask"], "config": {"signal": "go"}}],
			"outputs": {"all": [`+big+`, "${{ inputs.n }}", "${{ steps.ask.data.n }}", "${{ steps.hear.payload.n }}"]}}`)
		a.call("run", `"template_name": "sum", "workflow_id": "r", "params": {"n": `+big+`}`).has("pending_decisions/0/context/data_inject/n", big)
		a.signal("decision", `"payload": {"choice": "yes", "data": {"n": `+big+`}}`).has("status", "suspended")
		a.signal("data", `"payload": {"n": `+big+`}`).has("status", "completed", "output/all", "["+strings.Repeat(big+",", 3)+big+"]")
		a.call("status", `"workflow_id": "r"`).has("input_params/n", big, "events/0/payload/n", big)

		answer := httptest.NewRecorder()
		a.server.Streamable().ServeHTTP(answer, post("/mcp", `{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "opcode.status", "arguments": {"workflow_id": "r"}}}`))
		if _, structured, _ := strings.Cut(answer.Body.String(), `"structuredContent"`); !strings.Contains(structured, `"input_params":{"n":`+big) {
			a.Errorf("the structured content: %s", answer.Body)
		}
	})
}

func post(target, body string) *http.Request {
	r := httptest.NewRequest(http.MethodPost, target, strings.NewReader(body))
	r.Header.Set("Content-Type", "application/json")
	r.Header.Set("Accept", "application/json, text/event-stream")
	return r
}

// runInBackground returns once the call is waiting for the run r. The channel gets its text or its error.
func (a *agent) runInBackground(ctx context.Context) <-chan string {
	a.define("flow", gated)
	params, ended := a.toolCall("run", `"template_name": "flow", "workflow_id": "r"`), make(chan string, 1)
	params.SetProgressToken("p")
	go func() {
		if result, err := a.session.CallTool(ctx, params); err != nil {
			ended <- err.Error()
		} else {
			ended <- result.Content[0].(*mcp.TextContent).Text
		}
	}()
	if message := <-a.progress; message != "waiting for workflow_id r" {
		a.Errorf("the progress says %q", message)
	}
	return ended
}

func TestACancelledCallLeavesItsRunGoing(t *testing.T) {
	overEachTransport(t, func(a *agent) {
		ctx, cancel := context.WithCancel(a.Context())
		ended := a.runInBackground(ctx)
		cancel()
		<-ended
		a.call("status", `"workflow_id": "r"`).has("status", "active")
		a.gate <- nil
		a.call("status", `"workflow_id": "r", "wait": "1m"`).has("status", "completed")
	})
}

func TestCloseEndsCallsAndLeavesRunsGoing(t *testing.T) {
	overEachTransport(t, func(a *agent) {
		ended := a.runInBackground(a.Context())
		a.server.Close()
		<-ended
		a.gate <- nil
		check.OK(a.T, a.server.service.Engine.Run("r").Wait(a.Context()))
		if _, err := a.session.CallTool(a.Context(), a.toolCall("status", `"workflow_id": "r"`)); err == nil {
			a.Error("a closed server answers")
		}
	})
}

func TestACallEndsWhenItsClientGoes(t *testing.T) {
	a := newAgent(t)
	a.define("flow", gated)
	ctx, leave := context.WithCancel(t.Context())
	served := make(chan struct{})
	go func() {
		defer close(served)
		call := post("/mcp", `{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "run", "arguments": {"template_name": "flow", "workflow_id": "r"}}}`)
		a.server.Streamable().ServeHTTP(httptest.NewRecorder(), call.WithContext(ctx))
	}()
	for result, _ := a.try("status", `"workflow_id": "r"`); result.IsError; result, _ = a.try("status", `"workflow_id": "r"`) {
		time.Sleep(time.Millisecond)
	}
	leave()
	<-served
	a.gate <- nil
	check.OK(t, a.server.service.Engine.Run("r").Wait(t.Context()))
}

type streamedResponse struct {
	*httptest.ResponseRecorder
	body io.Writer
}

func (s streamedResponse) Write(p []byte) (int, error) { return s.body.Write(p) }

// openSession returns a new session's endpoint, and a function that counts the lines sent after it.
func openSession(s *Server) (endpoint string, linesUntilEnd func() int) {
	events, body := io.Pipe()
	go func() {
		s.SSE().ServeHTTP(streamedResponse{httptest.NewRecorder(), body}, httptest.NewRequest(http.MethodGet, "/sse", nil))
		body.Close()
	}()
	lines, counted := bufio.NewScanner(events), make(chan int, 1)
	for endpoint == "" && lines.Scan() {
		_, endpoint, _ = strings.Cut(lines.Text(), "data: ")
	}
	go func() {
		n := 0
		for ; lines.Scan(); n++ {
		}
		counted <- n
	}()
	return endpoint, func() int { return <-counted }
}

func TestSessionsAreBoundedAndExpire(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, err := New(&service.Service{}, "")
		check.OK(t, err)
		defer s.Close()
		ping := func(endpoint string) int {
			answer := httptest.NewRecorder()
			s.SSE().ServeHTTP(answer, post(endpoint, `{"jsonrpc": "2.0", "id": 1, "method": "ping"}`))
			return answer.Code
		}
		busy, _ := openSession(s)
		idle, linesUntilEnd := openSession(s)
		time.Sleep(maxIdle - time.Second)
		ping(busy)
		for range maxSessions - 2 {
			openSession(s)
		}
		if endpoint, _ := openSession(s); endpoint != "" {
			t.Error("one session too many was opened")
		}
		if linesUntilEnd() < int(maxIdle/pingEvery) {
			t.Error("an idle session was not kept alive until it expired")
		}
		if stays, gone := ping(busy), ping(idle); stays != http.StatusAccepted || gone != http.StatusNotFound {
			t.Errorf("the busy session answers %d, and the idle one %d", stays, gone)
		}
		if endpoint, _ := openSession(s); endpoint == "" {
			t.Error("an expired session has kept its place")
		}
	})
}

func TestToolsAndTheirPrefix(t *testing.T) {
	for _, prefix := range []string{"my tools/", "ö", strings.Repeat("x", 121)} {
		if _, err := New(&service.Service{}, prefix); err == nil {
			t.Errorf("the prefix %q was accepted", prefix)
		}
	}
	a := newAgentOn(t, workflow.Memory(), "stdio", "opcode.")
	var got []string
	for tool, err := range a.session.Tools(t.Context(), nil) {
		check.OK(t, err)
		if got = append(got, tool.Name); tool.Annotations.ReadOnlyHint {
			got = append(got, "(reads)")
		}
	}
	if want := "opcode.define opcode.diagram (reads) opcode.logs (reads) opcode.peek opcode.query (reads) opcode.run opcode.signal opcode.status (reads) opcode.validate (reads)"; strings.Join(got, " ") != want {
		t.Errorf("the tools are %v", got)
	}
	if text := a.session.InitializeResult().Instructions; !strings.Contains(text, "`opcode.define`") {
		t.Errorf("the instructions: %s", text)
	}
}
