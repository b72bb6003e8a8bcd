package mcp

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// This file has notices as messages of the protocol's log, which is how clients before firstWithoutSessions get them.

// firstWithoutSessions is the version of the protocol from which a server may send only what a client has subscribed to.
const firstWithoutSessions = "2026-07-28"

func hasSession(client *mcp.ServerSession) bool {
	params := client.InitializeParams()
	return params != nil && params.ProtocolVersion < firstWithoutSessions
}

//nolint:staticcheck // the log is deprecated only for the clients that subscribe
func (n notice) logged() *mcp.LoggingMessageParams {
	return &mcp.LoggingMessageParams{Level: mcp.LoggingLevel(n.level), Logger: "millrace", Data: encode(n)}
}

type (
	listenerKey struct{}
	agentKey    struct{}
)

func agentIn(r *http.Request) string { return r.URL.Query().Get("agent_id") }

func withAgent(ctx context.Context, agent string) context.Context {
	return context.WithValue(ctx, agentKey{}, agent)
}

// agentOf returns the name in the URL that the client was given, if any.
func agentOf(ctx context.Context) string {
	agent, _ := ctx.Value(agentKey{}).(string)
	return agent
}

// listenerOf returns nil unless the caller's connection can carry a message after the call.
func listenerOf(ctx context.Context, client *mcp.ServerSession) *listener {
	if l, ok := ctx.Value(listenerKey{}).(*listener); ok && hasSession(client) {
		return l
	}
	return nil
}

// connect serves a transport that stays open until ctx ends. Only that of SSE has a session.
func (s *Server) connect(ctx context.Context, transport mcp.Transport, current *session) (*mcp.ServerSession, error) {
	var client *mcp.ServerSession
	connected := make(chan struct{})
	defer close(connected)
	l := s.listen(ctx, current, func(n notice) {
		<-connected
		_ = client.Log(ctx, n.logged()) //nolint:staticcheck // as for logged; a client that has gone ends ctx
	})
	// Few clients choose a level, and without one the SDK would send nothing.
	options := &mcp.ServerSessionOptions{State: &mcp.ServerSessionState{LogLevel: "info"}}
	client, err := s.protocol.Connect(context.WithValue(withClient(ctx), listenerKey{}, l), transport, options)
	return client, err
}

// greet has a client whose URL names an agent hear of that one's runs before it makes any call.
func greet(ctx context.Context, req *mcp.InitializedRequest) {
	if l := listenerOf(ctx, req.Session); l != nil {
		l.adopt(agentOf(ctx))
	}
}

// serveNotices answers the GET of the streamable transport, which the SDK offers only with
// sessions. The name in the URL does their job, and means the same after a restart.
func (s *Server) serveNotices(w http.ResponseWriter, r *http.Request, agent string) {
	defer s.streams.Add(-1)
	if s.streams.Add(1) > maxSessions {
		w.Header().Set("Allow", "POST") // with any other status, a client would give up its calls too
		http.Error(w, fmt.Sprintf("%d streams of notifications are open; close one, or ask for the status of runs",
			maxSessions), http.StatusMethodNotAllowed)
		return
	}
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	release := context.AfterFunc(s.open, cancel)
	defer release()
	notices := make(chan notice)
	s.listen(ctx, nil, func(n notice) {
		select {
		case notices <- n:
		case <-ctx.Done():
		}
	}).adopt(agent)

	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("Cache-Control", "no-store")
	const heartbeat = ":\n\n"
	for text := heartbeat; sendNow(w, text) == nil; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pingEvery):
			text = heartbeat
		case n := <-notices:
			message := map[string]any{"jsonrpc": "2.0", "method": "notifications/message", "params": n.logged()}
			text = fmt.Sprintf("event: message\ndata: %s\n\n", encode(message))
		}
	}
}

func sendNow(w http.ResponseWriter, text string) error {
	if _, err := fmt.Fprint(w, text); err != nil {
		return err
	}
	return http.NewResponseController(w).Flush()
}
