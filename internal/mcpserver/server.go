// Package mcpserver lets agents define, run and steer workflows through the
// Model Context Protocol. Its tools take the arguments of OPCODE's.
package mcpserver

import (
	"context"
	"errors"
	"fmt"
	"regexp"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/millrace/millrace/internal/service"
)

// A Server serves any number of clients, over any mix of transports.
type Server struct {
	service  *service.Service
	prefix   string
	protocol *mcp.Server
	sessions sessionTable

	open  context.Context // ends at Close
	close context.CancelFunc
}

// The protocol allows these characters in a tool's name, and 128 of them.
var validPrefix = regexp.MustCompile(`^[A-Za-z0-9_.-]{0,120}$`)

// New makes a server whose tools' names begin with toolPrefix.
func New(s *service.Service, toolPrefix string) (*Server, error) {
	if !validPrefix.MatchString(toolPrefix) {
		return nil, fmt.Errorf("%.40q cannot begin a tool's name; use up to 120 letters, digits, dots, hyphens and underscores", toolPrefix)
	}
	server := &Server{service: s, prefix: toolPrefix, sessions: sessionTable{byID: map[string]*session{}}}
	server.open, server.close = context.WithCancel(context.Background())
	server.protocol = mcp.NewServer(&mcp.Implementation{Name: "millrace"}, nil)
	server.protocol.AddReceivingMiddleware(server.endWithClient)
	return server, nil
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
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(s.open, cancel)()
		if client, ok := ctx.Value(clientKey{}).(context.Context); ok {
			defer context.AfterFunc(client, cancel)()
		}
		if this, ok := ctx.Value(sessionKey{}).(*session); ok {
			this.addCalls(1)
			defer this.addCalls(-1)
		}
		return next(ctx, method, req)
	}
}
