package mcp

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"go.temporal.io/sdk/client"

	"github.com/millrace/millrace/internal/spec/compile"
	"github.com/millrace/millrace/internal/spec/yamlnode"
	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/internal/testutil/testserver"
	"github.com/millrace/millrace/workflow"
	"github.com/millrace/millrace/workflow/sqlite"
	"github.com/millrace/millrace/workflow/temporal"
)

const (
	withSessions = "2025-11-25"
	asksAndTells = `steps:
  - {id: before, action: workflow.notify, params: {message: begun, data: {n: 1}}}
  - {id: work, action: test.gate, depends_on: [before]}
  - {id: ask, type: reasoning, depends_on: [work], config: {prompt_context: "Pay?", options: [{id: pay}]}}
  - {id: after, action: workflow.notify, depends_on: [ask], params: {message: paid}}
outputs: {choice: "${{ steps.ask.choice }}"}`
	pay = `"payload": {"choice": "pay"}`
)

// lines are the ways to listen, each as a new client that is known as "night shift".
var lines = map[string]func(*agent) *agent{
	"stdio": func(server *agent) *agent {
		a := server.connect("stdio", withSessions, "")
		a.call("query", `"resource": "workflows", "agent_id": "night shift"`)
		return a
	},
	"sse":                     func(s *agent) *agent { return s.connect("sse", withSessions, "?agent_id=night+shift") },
	"streamable":              func(s *agent) *agent { return s.connect("streamable", withSessions, "?agent_id=night+shift") },
	"stdio subscription":      func(s *agent) *agent { return s.connect("stdio", "", "").subscribe() },
	"streamable subscription": func(s *agent) *agent { return s.connect("streamable", "", "").subscribe() },
}

const shiftURI = agentURIs + "night%20shift"

func (a *agent) subscribe() *agent {
	check.OK(a.T, a.session.Subscribe(a.Context(), &mcp.SubscribeParams{URI: shiftURI}))
	a.until(func(l *listener) bool { return l.isFor("night shift") }, true) // the SDK's client does not wait for the server
	return a
}

// until waits for some listener to match, or for none to.
func (a *agent) until(matches func(*listener) bool, wanted bool) {
	testserver.Await(a.T, "the listeners", func() bool { return slices.ContainsFunc(a.server.audience.all(), matches) == wanted })
}

func (a *agent) hears(kind string, pairs ...string) {
	a.Helper()
	select {
	case text := <-a.notices:
		reply{a.T, check.Must(yamlnode.FromJSON(text))}.has("event_type", kind).has(pairs...)
	case <-time.After(time.Minute):
		a.Fatalf("no %s was told", kind)
	}
}

func (a *agent) launch(id string) {
	a.Helper()
	a.call("run", `"template_name": "flow", "agent_id": "night shift", "wait": "0s", "workflow_id": "`+id+`"`)
}

func onEachLine(t *testing.T, test func(server *agent, listen func(*agent) *agent)) {
	for name, listen := range lines {
		t.Run(name, func(t *testing.T) { test(newServer(t, compile.Config{}, workflow.Memory(), ""), listen) })
	}
}

func TestAClientHearsOfItsRunAndOfItsDescendants(t *testing.T) { onEachLine(t, hearOfDescendants) }

func TestAClientHearsOfARunOnTemporal(t *testing.T) {
	temporalClient, err := client.Dial(client.Options{HostPort: testserver.Temporal(t), Logger: slog.New(slog.DiscardHandler)})
	check.OK(t, err)
	t.Cleanup(temporalClient.Close)
	backend := check.Must(temporal.Connect(temporalClient, testserver.Name()))
	hearOfDescendants(newServer(t, compile.Config{}, backend, ""), lines["stdio"])
}

func hearOfDescendants(server *agent, listen func(*agent) *agent) {
	a, other := listen(server), server.connect("sse", withSessions, "?agent_id=day")
	a.define("inner", asksAndTells)
	a.define("middle", `steps: [{id: deep, action: workflow.run, params: {template_name: inner}}]`)
	a.define("flow", "steps: [{id: bill, action: workflow.run, params: {template_name: middle}}]\noutputs: {done: true}")
	a.launch("r")
	a.hears("notification", "workflow_id", "r", "step_id", "bill~deep~before", "message", "begun", "payload/data/n", "1",
		"child_workflow_id", "r~bill~deep")
	a.gate <- nil
	a.hears("decision_requested", "workflow_id", "r", "step_id", "bill~deep~ask", "payload/options/0/id", "pay",
		"message", "run r needs a decision at bill~deep~ask: Pay?")
	other.signal("decision", `"step_id": "bill~deep~ask", `+pay)
	a.hears("notification", "message", "paid")
	a.hears("workflow_completed", "workflow_id", "r", "payload/done", "true", "message", "run r of flow completed")

	other.define("own", `steps: [{id: a, action: workflow.fail, params: {reason: no stock}}]`)
	other.call("run", `"template_name": "own", "workflow_id": "its own"`)
	other.hears("workflow_failed", "workflow_id", "its own") // and of nothing before it
}

func TestAClientWithoutANameHearsOfEachEnd(t *testing.T) {
	a := newServer(t, compile.Config{}, workflow.Memory(), "").connect("stdio", withSessions, "")
	a.define("flow", gated)
	a.call("run", `"template_name": "flow", "workflow_id": "r", "wait": "0s"`)
	a.gate <- errors.New("no stock")
	a.hears("workflow_failed", "payload/error", "no stock", "message", "run r of flow failed: no stock")
	a.signal("retry", `"wait": "0s"`)
	a.signal("cancel", "")
	a.hears("workflow_cancelled", "workflow_id", "r")
	a.define("slow", "timeout: 1ms\non_timeout: suspend\n"+gated)
	a.call("run", `"template_name": "slow", "workflow_id": "late"`)
	a.hears("workflow_timed_out", "workflow_id", "late")
}

func TestAClientThatComesBackAfterARestartHearsOfItsUnfinishedRuns(t *testing.T) {
	for name, listen := range lines {
		t.Run(name, func(t *testing.T) {
			journal := filepath.Join(t.TempDir(), "journal.db")
			first := newAgentOn(t, check.Must(sqlite.Open(journal)), "stdio", "")
			first.define("flow", asksAndTells)
			first.launch("over")
			first.call("signal", `"workflow_id": "over", "signal_type": "cancel"`)
			first.launch("r")
			first.gate <- nil
			first.call("status", `"workflow_id": "r", "wait": "1m"`).has("status", "suspended")
			first.server.Close()
			check.OK(t, first.server.service.Engine.Close())

			a := listen(newServer(t, compile.Config{}, check.Must(sqlite.Open(journal)), ""))
			a.hears("decision_requested", "workflow_id", "r", "step_id", "ask")
			a.signal("decision", pay)
			a.hears("notification", "message", "paid")
			a.hears("workflow_completed", "workflow_id", "r", "payload/choice", "pay")
		})
	}
}

func watchers() int {
	stacks := make([]byte, 4<<20)
	all := string(stacks[:runtime.Stack(stacks, true)])
	return strings.Count(all, "mcp.(*watch)") + strings.Count(all, "mcp.(*reader)") + strings.Count(all, "mcp.(*listener)")
}

func TestNothingIsLeftOfAFinishedRunOrAClosedLine(t *testing.T) {
	onEachLine(t, func(server *agent, listen func(*agent) *agent) {
		a := listen(server)
		a.define("inner", `steps: [{id: ask, type: reasoning, config: {prompt_context: "?"}}]`)
		a.define("flow", `steps: [{id: bill, action: workflow.run, params: {template_name: inner}}]`)
		untilNoWatchers := func() { testserver.Await(a.T, "the end of the goroutines", func() bool { return watchers() == 0 }) }
		a.launch("r")
		a.hears("decision_requested")
		if watchers() == 0 {
			a.Fatal("the test cannot see the goroutines")
		}
		a.signal("decision", pay)
		a.hears("workflow_completed")
		untilNoWatchers()
		a.until(func(l *listener) bool {
			l.mu.Lock()
			defer l.mu.Unlock()
			return len(l.runs) > 0
		}, false)

		a.launch("left")
		a.hears("decision_requested", "workflow_id", "left")
		_ = a.session.Close() // a subscription ends with an error
		a.until(func(*listener) bool { return true }, false)
		untilNoWatchers()
	})
}

func TestAClientThatDoesNotReadHoldsNobodyUp(t *testing.T) {
	a := lines["stdio"](newServer(t, compile.Config{}, workflow.Memory(), ""))
	events, body := io.Pipe()
	defer events.Close()
	go a.server.Streamable().ServeHTTP(streamedResponse{httptest.NewRecorder(), body},
		httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/mcp?agent_id=night+shift", nil))
	_, err := io.ReadFull(events, make([]byte, len(":\n\n")))
	check.OK(t, err)
	a.define("flow", `steps: [{id: all, type: loop, config: {over: "lists.range(50)", body: [
		{id: say, action: workflow.notify, params: {message: "number ${{ loop.index }}"}}]}}]`)
	a.launch("r")
	for i := range 50 {
		a.hears("notification", "message", fmt.Sprint("number ", i))
	}
	a.hears("workflow_completed")
}

func TestServingEndsWithItsInputThoughTheClientDoesNotRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newServer(t, compile.Config{}, workflow.Memory(), "")
		requests, send := io.Pipe()
		replies, reply := io.Pipe()
		served := make(chan error)
		go func() { served <- s.server.Serve(t.Context(), requests, reply) }()
		answers := bufio.NewScanner(replies)
		for _, message := range opening {
			fmt.Fprintln(send, `{"jsonrpc": "2.0", "id": 1, `+message+`}`)
			answers.Scan()
			synctest.Wait()
		}
		s.gate <- nil
		synctest.Wait() // the notice is now being written
		check.OK(t, send.Close())
		check.OK(t, <-served)
	})
}

// opening has the messages by which a client without an SDK starts a gated run.
var opening = []string{
	`"method": "initialize", "params": {"protocolVersion": "2024-11-05"}`,
	`"method": "tools/call", "params": {"name": "define", "arguments": {"name": "flow", "definition": "` + gated + `"}}`,
	`"method": "tools/call", "params": {"name": "run", "arguments": {"template_name": "flow", "wait": "0s"}}`,
}

func TestASessionThatWaitsForARunDoesNotExpire(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newServer(t, compile.Config{}, workflow.Memory(), "")
		endpoint, _ := openSession(s.server)
		send := func(message string) int {
			answer := httptest.NewRecorder()
			s.server.SSE().ServeHTTP(answer, post(endpoint, `{"jsonrpc": "2.0", "id": 1, `+message+`}`))
			synctest.Wait()
			return answer.Code
		}
		for _, message := range opening {
			send(message)
		}
		time.Sleep(2 * maxIdle)
		if code := send(`"method": "ping"`); code != http.StatusAccepted {
			t.Fatalf("the waiting session answers %d", code)
		}
		s.gate <- nil
		time.Sleep(2 * maxIdle)
		if code := send(`"method": "ping"`); code != http.StatusNotFound {
			t.Errorf("after its run, the idle session answers %d", code)
		}
	})
}

func TestWhatEachProtocolIsOffered(t *testing.T) {
	server := newServer(t, compile.Config{}, workflow.Memory(), "")
	old := server.connect("streamable", withSessions, "?agent_id=night+shift")
	if old.session.InitializeResult().Capabilities.Resources.Subscribe {
		t.Error("a client with a session is offered subscriptions")
	}
	check.Error(t, old.session.Subscribe(t.Context(), &mcp.SubscribeParams{URI: shiftURI}), "notifications/message")
	old.start(`steps: [{id: a, action: workflow.log, params: {message: hello}}]`)

	recent := server.connect("streamable", "", "")
	if !recent.session.InitializeResult().Capabilities.Resources.Subscribe {
		t.Error("a recent client is offered no subscriptions")
	}
	read, err := recent.session.ReadResource(t.Context(), &mcp.ReadResourceParams{URI: shiftURI})
	check.OK(t, err)
	reply{t, check.Must(yamlnode.FromJSON([]byte(read.Contents[0].Text)))}.
		has("workflows/0/id", "r", "workflows/0/status", "completed", "workflows/0/agent_id", "night shift")

	answer := httptest.NewRecorder()
	server.server.Streamable().ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "/mcp", nil))
	if answer.Code != http.StatusMethodNotAllowed {
		t.Errorf("a GET without a name gets %d", answer.Code)
	}
}
