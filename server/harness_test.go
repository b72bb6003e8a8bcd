package server

import (
	"bytes"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/workflow"
	"github.com/millrace/millrace/workflow/spec"
)

const testToken = "0123456789abcdef"

// A rig is a server with a client. Every exchange is checked against the OpenAPI document.
type rig struct {
	*testing.T
	dir     string
	backend *workflow.Backend
	loader  *spec.Loader
	engine  *workflow.Engine
	server  *Server
	url     string
}

func newRig(t *testing.T, opts ...Option) *rig {
	r := &rig{T: t, dir: t.TempDir(), backend: workflow.Memory(), loader: check.Must(spec.NewLoader())}
	r.engine = r.openEngine()
	r.serve(opts...)
	return r
}

func (r *rig) openEngine(opts ...workflow.EngineOption) *workflow.Engine {
	engine := check.Must(workflow.Open(r.Context(), r.backend, append(opts, r.loader.EngineOption(), workflow.Logger(slog.New(slog.DiscardHandler)))...))
	r.Cleanup(func() { engine.Close() })
	return engine
}

// serve mounts the server under a prefix, as a program may.
func (r *rig) serve(opts ...Option) {
	server := check.Must(New(r.engine, r.loader, testToken, append(opts, Dir(r.dir))...))
	web := httptest.NewServer(http.StripPrefix("/jobs", server))
	r.server, r.url = server, web.URL+"/jobs"
	r.Cleanup(web.Close)
	r.Cleanup(func() { server.Close() })
}

// open sends a request with the token. Headers come in pairs, and an empty value removes one.
func (r *rig) open(line, body string, headers ...string) *http.Response {
	method, path, _ := strings.Cut(line, " ")
	if !strings.HasPrefix(path, "/") {
		path = api + "/" + path
	}
	req := check.Must(http.NewRequestWithContext(r.Context(), method, r.url+path, strings.NewReader(body)))
	headers = append([]string{"Authorization", "Bearer " + testToken, "Content-Type", "application/json"}, headers...)
	for i := 0; i < len(headers); i += 2 {
		if req.Header.Set(headers[i], headers[i+1]); headers[i+1] == "" {
			req.Header.Del(headers[i])
		}
	}
	req.Host = req.Header.Get("Host")
	return check.Must(http.DefaultTransport.RoundTrip(req))
}

type answer struct {
	*testing.T
	header http.Header
	body   string
}

func (r *rig) do(status int, line, body string, headers ...string) answer {
	r.Helper()
	response := r.open(line, body, headers...)
	defer response.Body.Close()
	data := check.Must(io.ReadAll(response.Body))
	if response.StatusCode != status {
		r.Fatalf("%s: got status %d, want %d: %.500s", line, response.StatusCode, status, data)
	}
	checkContract(r.T, response, body, data)
	return answer{r.T, response.Header, string(data)}
}

func (a answer) has(parts ...string) answer {
	a.Helper()
	for _, part := range parts {
		if !strings.Contains(a.body, part) {
			a.Errorf("no %s in %.2000s", part, a.body)
		}
	}
	return a
}

func (a answer) lacks(part string) {
	a.Helper()
	if strings.Contains(a.body, part) {
		a.Errorf("%s is in %.2000s", part, a.body)
	}
}

func decode[T any](a answer) (value T) {
	check.MustOK(json.NewDecoder(bytes.NewReader([]byte(a.body))).Decode(&value))
	return value
}

func draft(text string) string {
	return string(check.Must(json.Marshal(map[string]string{"definition": text})))
}

func (r *rig) define(text string) { r.Helper(); r.do(201, "POST workflows", draft(text)) }

// until polls for an answer that holds part.
func (r *rig) until(line, part string) answer {
	r.Helper()
	for deadline := time.Now().Add(20 * time.Second); ; time.Sleep(5 * time.Millisecond) {
		if a := r.do(200, line, ""); strings.Contains(a.body, part) || time.Now().After(deadline) {
			return a.has(part)
		}
	}
}

func (r *rig) reaches(id string, state workflow.State) answer {
	r.Helper()
	r.until("GET runs/"+id+"?steps_limit=0", `"status":"`+string(state))
	return r.do(200, "GET runs/"+id, "")
}

const approval = `
name: approval
description: Asks first.
inputs:
  amount: { type: integer, default: 1 }
steps:
  - id: ask
    type: reasoning
    config: { prompt_context: "Pay?", options: [{ id: yes }, { id: no }], timeout: 1h }
  - id: paid
    type: wait
    depends_on: [ask]
    config: { signal: paid }
outputs:
  amount: ${{ inputs.amount }}
  by: ${{ steps.ask.output.decided_by }}
  receipt: ${{ steps.paid.output.payload }}
`

const quick = "name: quick\nsteps: [{ id: only, action: crypto.uuid }]"
