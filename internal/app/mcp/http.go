package mcp

import (
	"context"
	"crypto/rand"
	"fmt"
	"iter"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	maxSessions = 256
	maxIdle     = 30 * time.Minute
	pingEvery   = 30 * time.Second
)

// Streamable serves the streamable HTTP transport. It keeps no sessions, so a
// client outlives a restart. The caller checks tokens, Host, Origin and sizes.
func (s *Server) Streamable() http.Handler {
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return s.protocol },
		&mcp.StreamableHTTPOptions{Stateless: true, DisableLocalhostProtection: true, MaxRequestBodyBytes: -1})
	return s.whileOpen(func(w http.ResponseWriter, r *http.Request) {
		if agent := agentIn(r); agent != "" && r.Method == http.MethodGet {
			s.serveNotices(w, r, agent)
			return
		}
		handler.ServeHTTP(w, r.WithContext(withAgent(withClient(r.Context()), agentIn(r))))
	})
}

// SSE serves the older transport: a GET opens a session, and is told to POST
// its messages to the same path. The caller checks what it does for Streamable.
func (s *Server) SSE() http.Handler {
	return s.whileOpen(func(w http.ResponseWriter, r *http.Request) {
		switch r.Method {
		case http.MethodGet:
			s.serveSession(w, r)
		case http.MethodPost:
			if found := s.sessions.find(r.URL.Query().Get("sessionid")); found != nil {
				found.transport.ServeHTTP(w, r)
			} else {
				http.Error(w, "there is no such session; open one with a GET", http.StatusNotFound)
			}
		default:
			w.Header().Set("Allow", "GET, POST")
			http.Error(w, "use GET to open a session, and POST to send to it", http.StatusMethodNotAllowed)
		}
	})
}

func (s *Server) whileOpen(serve http.HandlerFunc) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if s.open.Err() != nil {
			http.Error(w, errClosing.Error(), http.StatusServiceUnavailable)
			return
		}
		serve(w, r)
	})
}

func (s *Server) serveSession(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	release := context.AfterFunc(s.open, cancel)
	defer release()
	id := rand.Text()
	current := &session{idle: time.AfterFunc(maxIdle, cancel), ready: make(chan struct{})}
	defer current.idle.Stop()
	current.transport = &mcp.SSEServerTransport{
		Endpoint: requestedPath(r) + "?sessionid=" + id, Response: w, MaxRequestBodyBytes: -1,
	}
	if !s.sessions.add(id, current) {
		w.Header().Set("Retry-After", "10")
		http.Error(w, fmt.Sprintf("%d sessions are open; close one, or use the streamable transport",
			maxSessions), http.StatusServiceUnavailable)
		return
	}
	defer s.sessions.remove(id)

	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("Cache-Control", "no-store")
	connected, err := s.connect(context.WithValue(withAgent(ctx, agentIn(r)), sessionKey{}, current), current.transport, current)
	close(current.ready)
	if err != nil {
		return // the first event could not be written, so the client has gone
	}
	go keepAlive(ctx, connected)
	go func() {
		_ = connected.Wait()
		cancel()
	}()
	<-ctx.Done()
	// Close waits for the last answers, which a client that has stopped reading would hold up.
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(time.Second))
	_ = connected.Close()
}

// keepAlive pings, since clients and proxies drop a stream that is silent for minutes.
func keepAlive(ctx context.Context, client *mcp.ServerSession) {
	for range ticks(ctx, pingEvery) {
		ping, cancel := context.WithTimeout(ctx, pingEvery)
		_ = client.Ping(ping, nil) // simple clients never answer
		cancel()
	}
}

// ticks yields the time since its start, at intervals, until ctx ends.
func ticks(ctx context.Context, interval time.Duration) iter.Seq[time.Duration] {
	return func(yield func(time.Duration) bool) {
		began := time.Now()
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(interval):
				if !yield(time.Since(began)) {
					return
				}
			}
		}
	}
}

// requestedPath is the path as the client wrote it, before any prefix was stripped.
func requestedPath(r *http.Request) string {
	if u, err := url.ParseRequestURI(r.RequestURI); err == nil {
		return u.EscapedPath()
	}
	return r.URL.EscapedPath()
}

type sessionKey struct{}

// A session of the SSE transport ends when it has had no call, and no run to hear of, for maxIdle.
type session struct {
	transport *mcp.SSEServerTransport
	ready     chan struct{} // closed once the transport takes messages

	mu    sync.Mutex
	calls int
	idle  *time.Timer
}

func (s *session) addCalls(n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.calls += n
	if s.calls == 0 {
		s.idle.Reset(maxIdle)
	} else {
		s.idle.Stop()
	}
}

// A sessionTable holds the open sessions of the SSE transport, at most maxSessions.
type sessionTable struct {
	mu   sync.Mutex
	byID map[string]*session
}

func (t *sessionTable) add(id string, s *session) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.byID) >= maxSessions {
		return false
	}
	t.byID[id] = s
	return true
}

func (t *sessionTable) remove(id string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.byID, id)
}

func (t *sessionTable) find(id string) *session {
	t.mu.Lock()
	s := t.byID[id]
	t.mu.Unlock()
	if s != nil {
		<-s.ready
	}
	return s
}
