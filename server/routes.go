package server

import (
	_ "embed"
	"encoding/json"
	"net/http"
	"strings"
	"sync"

	"github.com/millrace/millrace/internal/app/webui"
	"github.com/millrace/millrace/internal/spec/yamlnode"
	"github.com/millrace/millrace/workflow"
)

const api = "/api/v1"

// A route is one method on one path of the API. Its function writes nothing if it returns an error.
type route struct {
	method, path string
	query        []string // the parameters that it takes
	serve        func(*Server, http.ResponseWriter, *request) error
}

var routes = []route{
	{"GET", "/health", nil, (*Server).health},
	{"GET", api + "/openapi.json", nil, (*Server).describeAPI},

	{"GET", api + "/workflows", nil, (*Server).listWorkflows},
	{"POST", api + "/workflows", nil, (*Server).define},
	{"POST", api + "/validate", nil, (*Server).validate},
	{"GET", api + "/workflows/{name}", []string{"version"}, (*Server).showWorkflow},
	{"GET", api + "/workflows/{name}/graph", []string{"version", "format"}, (*Server).drawWorkflow},

	{
		"GET", api + "/runs",
		[]string{"workflow", "status", "label", "since", "until", "children", "before", "limit"}, (*Server).listRuns,
	},
	{"POST", api + "/runs", []string{"wait"}, (*Server).start},
	{"GET", api + "/runs/{id}", []string{"steps_from", "steps_limit", "steps_only"}, (*Server).showRun},
	{"GET", api + "/runs/{id}/events", []string{"after", "limit"}, (*Server).events},
	{"GET", api + "/runs/{id}/steps/{step}", nil, (*Server).showStep},
	{"GET", api + "/runs/{id}/logs", []string{"step", "cursor", "limit"}, (*Server).logs},
	{"GET", api + "/runs/{id}/steering", nil, (*Server).showSteering},
	{"GET", api + "/runs/{id}/streams", nil, (*Server).runStreams},
	{"GET", api + "/runs/{id}/graph", []string{"format"}, (*Server).drawRun},
	{"POST", api + "/runs/{id}/signal", nil, steering((*Server).signal)},
	{"POST", api + "/runs/{id}/decide", nil, steering((*Server).decide)},
	{"POST", api + "/runs/{id}/skip", nil, steering((*Server).skip)},
	{"POST", api + "/runs/{id}/retry", nil, (*Server).retry},
	{"POST", api + "/runs/{id}/resume", nil, steering((*Server).resume)},
	{"POST", api + "/runs/{id}/cancel", nil, steering((*Server).cancel)},
	{"GET", api + "/decisions", []string{"before", "limit"}, (*Server).listDecisions},
	{
		"GET", api + "/events",
		[]string{"workflow", "run", "kind", "status", "agent", "since", "until", "before", "limit"}, (*Server).searchEvents,
	},
	{"GET", api + "/agents", nil, (*Server).listAgents},
	{"GET", api + "/streams", nil, (*Server).listStreams},
	{"POST", api + "/streams/{name}/pause", nil, pausingStream(true)},
	{"POST", api + "/streams/{name}/resume", nil, pausingStream(false)},

	{"GET", api + "/schedules", nil, (*Server).listSchedules},
	{"POST", api + "/schedules", nil, (*Server).addSchedule},
	{"POST", api + "/schedules/{name}/pause", nil, pausing(true)},
	{"POST", api + "/schedules/{name}/resume", nil, pausing(false)},
	{"GET", api + "/schedules/{name}", nil, (*Server).showSchedule},
	{"PATCH", api + "/schedules/{name}", nil, (*Server).editSchedule},
	{"DELETE", api + "/schedules/{name}", nil, (*Server).removeSchedule},
}

func (s *Server) newMux() *http.ServeMux {
	mux, methods := http.NewServeMux(), map[string][]string{}
	for _, route := range routes {
		methods[route.path] = append(methods[route.path], route.method)
		mux.HandleFunc(route.method+" "+route.path, func(w http.ResponseWriter, r *http.Request) {
			req, err := newRequest(r, route.query)
			if err == nil {
				err = route.serve(s, w, req)
			}
			if err != nil {
				s.logFailure(r, err)
				fail(w, err)
			}
		})
	}
	for path, allowed := range methods {
		mux.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Allow", strings.Join(allowed, ", "))
			fail(w, refuse(http.StatusMethodNotAllowed, "%s takes %s, not %s",
				path, strings.Join(allowed, " or "), r.Method))
		})
	}
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		fail(w,
			refuse(http.StatusNotFound, "there is nothing at %.100q; %s/openapi.json lists the routes", r.URL.Path, api))
	})
	pages := webui.Handler()
	mux.Handle("GET /{$}", pages)
	mux.Handle("GET /assets/", pages)
	mux.HandleFunc("POST /sign-out", s.guard.signOut)
	mux.Handle("/mcp", s.mcp.Streamable())
	mux.Handle("/sse", s.mcp.SSE())
	if s.metrics != nil {
		mux.Handle("GET /metrics", s.metrics)
	}
	return mux
}

func (s *Server) health(w http.ResponseWriter, r *request) error {
	_, err := s.service.Runs(r.Context(), workflow.Filter{Limit: 1})
	if err != nil { // anyone may ask, so the cause stays here
		return refuse(http.StatusServiceUnavailable, "the journal cannot be read")
	}
	return reply(w, http.StatusOK, map[string]string{"status": "ok"})
}

//go:embed openapi.yaml
var openAPIText []byte

var openAPI = sync.OnceValues(func() (json.RawMessage, error) {
	var problems yamlnode.Problems
	return yamlnode.Parse("openapi.yaml", openAPIText, &problems).AppendJSON(nil), problems.Err()
})

func (s *Server) describeAPI(w http.ResponseWriter, _ *request) error {
	document, err := openAPI()
	if err != nil {
		return err
	}
	return reply(w, http.StatusOK, document)
}
