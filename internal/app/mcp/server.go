// Package mcp lets agents define, run and steer workflows through the
// Model Context Protocol. Its tools take the arguments of OPCODE's.
package mcp

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"runtime/debug"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/millrace/millrace/internal/app/service"
)

// A Server offers a service to agents, as tools and resources.
//
// It serves any number of clients, over any mix of transports. The end of a call or a client never ends a run.
type Server struct {
	service  *service.Service
	prefix   string
	protocol *mcp.Server
	sessions sessionTable
	audience audience
	streams  atomic.Int32 // of notices, open on the streamable transport

	open  context.Context // ends at Close
	close context.CancelFunc
}

// The protocol allows these characters in a tool's name, and 128 of them.
const longestPrefix = 120 // in the pattern, it would take a millisecond of every start

var validPrefix = regexp.MustCompile(`^[A-Za-z0-9_.-]*$`)

// New makes a server whose tools' names begin with toolPrefix.
func New(s *service.Service, toolPrefix string) (*Server, error) {
	if len(toolPrefix) > longestPrefix || !validPrefix.MatchString(toolPrefix) {
		return nil, fmt.Errorf("%.40q cannot begin a tool's name; "+
			"use up to 120 letters, digits, dots, hyphens and underscores", toolPrefix)
	}
	server := &Server{service: s, prefix: toolPrefix, sessions: sessionTable{byID: map[string]*session{}}}
	server.open, server.close = context.WithCancel(context.Background())
	about := &mcp.Implementation{Name: "millrace", Title: "Millrace", Version: version()}
	server.protocol = mcp.NewServer(about, &mcp.ServerOptions{
		Instructions: server.withToolNames(instructions),
		// The lists never change, so no client need hold a stream open to hear of it.
		Capabilities: &mcp.ServerCapabilities{
			Tools: &mcp.ToolCapabilities{}, Resources: &mcp.ResourceCapabilities{},
			Logging: &mcp.LoggingCapabilities{}, //nolint:staticcheck // clients before 2026-07-28 have nothing else
		},
		InitializedHandler: greet,
		SubscribeHandler:   checkSubscription,
		UnsubscribeHandler: func(context.Context, *mcp.UnsubscribeRequest) error { return nil },
	})
	server.protocol.AddReceivingMiddleware(server.endWithClient, offerSubscriptions)
	server.protocol.AddSendingMiddleware(server.serveSubscriptions)
	tools := []tool{defineTool, validateTool, runTool, statusTool, logsTool, signalTool, queryTool, diagramTool, peekTool}
	for _, t := range tools {
		server.addTool(t)
	}
	server.addResources()
	server.addAgentResource()
	return server, nil
}

const instructions = "Millrace runs durable workflows: " +
	"graphs of steps that call HTTP APIs, run commands, process tables and wait for decisions.\n" +
	"Read the resources millrace://format and millrace://actions before you write one. " +
	"{peek} shows the columns and first rows of a file or a table, and what a stream step would write. " +
	"Check a workflow with {validate}, store it once with {define}, then {run} it as often as you need.\n" +
	"A stored workflow is a template; a workflow_id names one run of it. " +
	"A suspended run lists its pending_decisions and pending_signals: answer them with {signal}.\n" +
	"Runs outlive calls and restarts. {query} finds them, {status} reads one, and {logs} has what its steps printed. " +
	"Give the same agent_id in each call, so that notifications of your runs reach you after a reconnection too."

var toolMention = regexp.MustCompile(`\{(define|validate|run|status|logs|signal|query|diagram|peek)\}`)

// withToolNames replaces each {tool} in a text of this package with the name that clients know.
func (s *Server) withToolNames(text string) string {
	return toolMention.ReplaceAllString(text, "`"+s.prefix+"$1`")
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

var errClosing = errors.New("the server is shutting down")

// Close ends the open sessions and the calls that are waiting. Runs go on.
func (s *Server) Close() { s.close() }

// clientKey holds a context that ends when the client has gone. The SDK hands
// on a context's values, but not its end.
type clientKey struct{}

func withClient(ctx context.Context) context.Context {
	return context.WithValue(ctx, clientKey{}, ctx)
}

func (s *Server) endWithClient(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		if s.open.Err() != nil {
			return nil, errClosing
		}
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		release := context.AfterFunc(s.open, cancel)
		defer release()
		if client, ok := ctx.Value(clientKey{}).(context.Context); ok {
			releaseClient := context.AfterFunc(client, cancel)
			defer releaseClient()
		}
		if current, ok := ctx.Value(sessionKey{}).(*session); ok {
			current.addCalls(1)
			defer current.addCalls(-1)
		}
		return next(ctx, method, req)
	}
}
