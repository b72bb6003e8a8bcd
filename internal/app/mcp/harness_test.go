package mcp

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/millrace/millrace/internal/app/service"
	"github.com/millrace/millrace/internal/spec/action"
	"github.com/millrace/millrace/internal/spec/compile"
	"github.com/millrace/millrace/internal/spec/yamlnode"
	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/workflow"
)

var transports = []string{"stdio", "streamable", "sse"}

// An agent is a client of a server of its own, whose action test.gate takes its error from gate.
type agent struct {
	*testing.T
	server  *Server
	session *mcp.ClientSession
	gate    chan error
	// progress gets the messages of progress notifications.
	progress chan string
	// notices gets those of the log and of subscriptions.
	notices chan []byte
}

func newAgent(t *testing.T) *agent { return newAgentOn(t, workflow.Memory(), "stdio", "") }

func newAgentOn(t *testing.T, backend *workflow.Backend, transport, prefix string, opts ...workflow.EngineOption) *agent {
	return newServer(t, compile.Config{}, backend, prefix, opts...).connect(transport, "", "")
}

// newServer returns an agent that has yet to connect.
func newServer(t *testing.T, config compile.Config, backend *workflow.Backend, prefix string, opts ...workflow.EngineOption) *agent {
	a := &agent{T: t, gate: make(chan error)}
	quiet := slog.New(slog.DiscardHandler)
	config.Logger = quiet
	config.Actions = []action.Action{{
		Name: "test.gate", Run: func(ctx context.Context, _ *action.Call) (any, error) {
			select {
			case err := <-a.gate:
				return "passed", err
			case <-ctx.Done():
				return nil, ctx.Err()
			}
		},
	}}
	loader, err := compile.New(config)
	check.OK(t, err)
	engine, err := workflow.Open(t.Context(), backend, append(opts, loader.Configure, workflow.Logger(quiet))...)
	check.OK(t, err)
	t.Cleanup(func() { check.OK(t, engine.Close()) })
	a.server, err = New(&service.Service{Engine: engine, Loader: loader, Dir: t.TempDir()}, prefix)
	check.OK(t, err)
	t.Cleanup(a.server.Close)
	return a
}

// connect returns another client of the same server. The protocol's version and the URL's query may be empty.
func (a agent) connect(transport, protocol, query string) *agent {
	a.progress, a.notices = make(chan string, 100), make(chan []byte, 1000)
	client := mcp.NewClient(&mcp.Implementation{Name: "test"}, &mcp.ClientOptions{
		ProgressNotificationHandler: func(_ context.Context, r *mcp.ProgressNotificationClientRequest) { a.progress <- r.Params.Message },
		//nolint:staticcheck // as older clients do
		LoggingMessageHandler: func(_ context.Context, r *mcp.LoggingMessageRequest) { a.notices <- encode(r.Params.Data) },
		ResourceUpdatedHandler: func(_ context.Context, r *mcp.ResourceUpdatedNotificationRequest) {
			a.notices <- encode(r.Params.Meta[noticeKey])
		},
	})
	var err error
	a.session, err = client.Connect(a.Context(), a.transport(transport, query), &mcp.ClientSessionOptions{ProtocolVersion: protocol})
	check.OK(a.T, err)
	a.Cleanup(func() { a.server.Close(); a.session.Close() })
	return &a
}

func (a *agent) transport(name, query string) mcp.Transport {
	if name == "stdio" {
		requests, send := io.Pipe()
		replies, reply := io.Pipe()
		go func() { _ = a.server.Serve(a.Context(), requests, reply) }()
		return &mcp.IOTransport{Reader: replies, Writer: send}
	}
	routes := http.NewServeMux()
	routes.Handle("/mcp", a.server.Streamable())
	routes.Handle("/sse", a.server.SSE())
	web := httptest.NewServer(http.StripPrefix("/my jobs", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.Host = "jobs.example" // as behind a proxy, which the SDK refuses by default
		routes.ServeHTTP(w, r)
	})))
	a.Cleanup(web.Close)
	if name == "sse" {
		return &mcp.SSEClientTransport{Endpoint: web.URL + "/my%20jobs/sse" + query}
	}
	return &mcp.StreamableClientTransport{Endpoint: web.URL + "/my%20jobs/mcp" + query}
}

// toolCall takes the members of a JSON object.
func (a *agent) toolCall(name, args string) *mcp.CallToolParams {
	return &mcp.CallToolParams{Name: a.server.prefix + name, Arguments: json.RawMessage("{" + args + "}")}
}

func (a *agent) try(name, args string) (result *mcp.CallToolResult, text string) {
	a.Helper()
	result, err := a.session.CallTool(a.Context(), a.toolCall(name, args))
	check.OK(a.T, err)
	return result, result.Content[len(result.Content)-1].(*mcp.TextContent).Text
}

// call reads the result's text, since the SDK's client rounds structured content.
func (a *agent) call(name, args string) reply {
	a.Helper()
	result, text := a.try(name, args)
	node, err := yamlnode.FromJSON([]byte(text))
	if result.IsError || err != nil || result.StructuredContent == nil {
		a.Fatalf("%s {%.200s}: %s", name, args, text)
	}
	return reply{a.T, node}
}

func (a *agent) refused(name, args string, parts ...string) {
	a.Helper()
	result, text := a.try(name, args)
	if !result.IsError {
		a.Errorf("%s {%s} was not refused: %s", name, args, text)
	}
	for _, part := range parts {
		if !strings.Contains(text, part) {
			a.Errorf("%s {%s} does not say %q: %s", name, args, part, text)
		}
	}
}

func (a *agent) define(name, file string) {
	a.Helper()
	a.call("define", `"name": "`+name+`", "definition": `+string(encode(file)))
}

// start defines a file and runs it under the id r.
func (a *agent) start(file string) reply {
	a.Helper()
	a.define("flow", file)
	return a.call("run", `"template_name": "flow", "workflow_id": "r"`)
}

func (a *agent) signal(kind, args string) reply {
	a.Helper()
	return a.call("signal", strings.TrimSuffix(`"workflow_id": "r", "signal_type": "`+kind+`",`+args, ","))
}

type reply struct {
	t *testing.T
	*yamlnode.Node
}

// at follows keys and indexes that are joined by slashes.
func (r reply) at(path string) *yamlnode.Node {
	n := r.Node
	for key := range strings.SplitSeq(path, "/") {
		if i, err := strconv.Atoi(key); err == nil && n.Is(yamlnode.List) && i < len(n.Items) {
			n = n.Items[i]
		} else {
			n = n.Get(key)
		}
	}
	return n
}

// text is a scalar's text, any other value's JSON, or "" for none.
func (r reply) text(path string) string {
	n := r.at(path)
	if n == nil {
		return ""
	} else if n.Is(yamlnode.String) {
		return n.Text
	}
	return string(n.AppendJSON(nil))
}

// has takes pairs of a path and its text.
func (r reply) has(pairs ...string) reply {
	r.t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		if got := r.text(pairs[i]); got != pairs[i+1] {
			r.t.Errorf("%s is %.200q, want %q, in %.2000s", pairs[i], got, pairs[i+1], r.AppendJSON(nil))
		}
	}
	return r
}

// column returns one key of each item in a list.
func (r reply) column(list, key string) (texts []string) {
	for _, item := range r.at(list).Items {
		texts = append(texts, reply{r.t, item}.text(key))
	}
	return texts
}
