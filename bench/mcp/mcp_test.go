// Package mcp_test measures a tool call from an agent's side, beside a tool that
// does nothing on the same SDK and transport.
package mcp_test

import (
	"context"
	"encoding/json"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	mcpserver "github.com/millrace/millrace/internal/app/mcp"
	"github.com/millrace/millrace/internal/app/service"
	"github.com/millrace/millrace/internal/spec/compile"
	"github.com/millrace/millrace/workflow"
	"github.com/millrace/millrace/workflow/sqlite"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// endpoints are one server's transports.
type endpoints struct {
	lines           func(net.Conn) error
	streamable, sse http.Handler
}

func (e endpoints) connect(b *testing.B, name string) *mcp.ClientSession {
	listen := func(handler http.Handler) string {
		web := httptest.NewServer(handler)
		b.Cleanup(web.Close)
		return web.URL
	}
	var transport mcp.Transport
	switch name {
	case "Pipe":
		near, far := net.Pipe()
		go func() { _ = e.lines(far) }()
		transport = &mcp.IOTransport{Reader: near, Writer: near}
	case "Streamable":
		transport = &mcp.StreamableClientTransport{Endpoint: listen(e.streamable)}
	case "SSE":
		transport = &mcp.SSEClientTransport{Endpoint: listen(e.sse)}
	}
	session := must(mcp.NewClient(&mcp.Implementation{Name: "bench"}, nil).Connect(b.Context(), transport, nil))
	b.Cleanup(func() { session.Close() })
	return session
}

// millrace has a journal on disk, with synced commits.
func millrace(b *testing.B) endpoints {
	dir, loader := b.TempDir(), must(compile.New(compile.Config{}))
	engine := must(workflow.Open(b.Context(), must(sqlite.Open(filepath.Join(dir, "bench.db"))), loader.Configure))
	b.Cleanup(func() { engine.Close() })
	s := &service.Service{Engine: engine, Loader: loader, Dir: dir}
	must(s.Define(b.Context(), service.Draft{Name: "one", Definition: json.RawMessage(`"steps: [{id: id, action: crypto.uuid}]"`)}))
	if err := must(s.Start(b.Context(), service.Launch{Workflow: "one", ID: "done"})).Wait(b.Context()); err != nil {
		b.Fatal(err)
	}
	server := must(mcpserver.New(s, ""))
	b.Cleanup(server.Close)
	return endpoints{func(c net.Conn) error { return server.Serve(b.Context(), c, c) }, server.Streamable(), server.SSE()}
}

// bare answers with a result that is ready.
func bare(b *testing.B, tool, answer string) endpoints {
	server := mcp.NewServer(&mcp.Implementation{Name: "bare"}, nil)
	server.AddTool(&mcp.Tool{Name: tool, InputSchema: map[string]any{"type": "object"}}, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: answer}}, StructuredContent: json.RawMessage(answer)}, nil
	})
	get := func(*http.Request) *mcp.Server { return server }
	return endpoints{
		func(c net.Conn) error { return server.Run(b.Context(), &mcp.IOTransport{Reader: c, Writer: c}) },
		mcp.NewStreamableHTTPHandler(get, &mcp.StreamableHTTPOptions{Stateless: true}), mcp.NewSSEHandler(get, nil),
	}
}

// roundTrips gives the bare tool the same arguments and the same result as Millrace's.
func roundTrips(b *testing.B, tool, args string) {
	call := func(b *testing.B, session *mcp.ClientSession) string {
		result := must(session.CallTool(b.Context(), &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(args)}))
		text := result.Content[0].(*mcp.TextContent).Text
		if !strings.Contains(text, `"template_name":"one","status":"completed"`) {
			b.Fatalf("got %s", text)
		}
		return text
	}
	ours := millrace(b)
	theirs := bare(b, tool, call(b, ours.connect(b, "Pipe")))
	for _, transport := range []string{"Pipe", "Streamable", "SSE"} {
		measure := func(impl string, server endpoints) {
			b.Run(transport+"/impl="+impl, func(b *testing.B) {
				session := server.connect(b, transport)
				b.ReportAllocs()
				for b.Loop() {
					call(b, session)
				}
			})
		}
		measure("millrace", ours)
		measure("bare", theirs)
	}
}

// Reading a finished run of one step, with its events.
func BenchmarkStatus(b *testing.B) { roundTrips(b, "status", `{"workflow_id": "done"}`) }

// Running a workflow of one step to its end.
func BenchmarkRun(b *testing.B) { roundTrips(b, "run", `{"template_name": "one"}`) }
