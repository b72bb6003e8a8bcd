package server

import (
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/app/service"
	"github.com/millrace/millrace/workflow"
)

const usualPage = 50

var runStates = []workflow.State{
	workflow.Running, workflow.Suspended, workflow.Completed, workflow.Failed, workflow.Cancelled,
}

type runID struct {
	ID string `json:"id"`
}

func (s *Server) runOf(r *request) *workflow.Run { return s.service.Engine.Run(r.PathValue("id")) }

func (s *Server) listRuns(w http.ResponseWriter, r *request) error {
	since, until := r.period()
	filter := workflow.Filter{
		Workflow: r.query.Get("workflow"), Since: since,
		Children: r.flag("children"), Before: r.query.Get("before"),
		Labels: map[string]string{}, Limit: r.count("limit", usualPage, 1, maxPage),
	}
	for state := range strings.FieldsFuncSeq(strings.Join(r.query["status"], ","), func(c rune) bool { return c == ',' }) {
		if !slices.Contains(runStates, workflow.State(state)) {
			r.mistake("status", "running, suspended, completed, failed or cancelled", state)
		}
		filter.States = append(filter.States, workflow.State(state))
	}
	for _, label := range r.query["label"] {
		name, value, ok := strings.Cut(label, "=")
		filter.Labels[name] = value
		if !ok {
			r.mistake("label", "name=value", label)
		}
	}
	if r.err != nil {
		return r.err
	}
	runs, next, err := s.service.RunsUntil(r.Context(), filter, until)
	if err != nil {
		return err
	}
	return reply(w, http.StatusOK, struct {
		Runs []workflow.RunInfo `json:"runs"`
		Next string             `json:"next,omitempty"`
	}{runs, next})
}

func (s *Server) start(w http.ResponseWriter, r *request) error {
	wait := r.flag("wait")
	body, err := bodyOf[struct {
		Workflow string            `json:"workflow"`
		Version  int               `json:"version"`
		ID       *string           `json:"id"`
		Inputs   json.RawMessage   `json:"inputs"`
		Labels   map[string]string `json:"labels"`
	}](r)
	if err != nil {
		return err
	}
	if body.Workflow == "" {
		return badRequest(`name the workflow to start, as in {"workflow": "orders"}`)
	}
	var opts []workflow.StartOption
	var repeated bool
	if body.ID != nil { // an empty one is refused, as it would run the work twice
		opts = append(opts, workflow.ID(*body.ID))
		repeated = !wait && s.hasRun(r, *body.ID)
	}
	run, err := s.service.Start(r.Context(), service.Launch{
		Workflow: body.Workflow, Version: body.Version, Inputs: body.Inputs, Labels: body.Labels,
	}, opts...)
	if err != nil {
		return err
	}
	if !wait {
		return reply(w, http.StatusCreated, struct {
			runID
			Repeated bool `json:"repeated,omitempty"`
		}{runID{run.ID()}, repeated})
	}
	ctx, cancel := s.whileOpen(r.Request)
	defer cancel()
	err = run.Wait(ctx, workflow.UntilSuspended())
	if _, atRest := errors.AsType[*workflow.RunError](err); err != nil && !atRest {
		return reply(w, http.StatusCreated, runID{run.ID()}) // it was accepted all the same
	}
	return replyStatus(w, r, run)
}

// hasRun reads no further than the run's first event.
func (s *Server) hasRun(r *request, id string) bool {
	for _, err := range s.service.Engine.Run(id).Events(r.Context()) {
		return err == nil
	}
	return false
}

func (s *Server) showRun(w http.ResponseWriter, r *request) error {
	return replyStatus(w, r, s.runOf(r))
}

func (s *Server) logs(w http.ResponseWriter, r *request) error {
	query := service.LogQuery{
		Run: r.PathValue("id"), Step: r.query.Get("step"), Cursor: r.query.Get("cursor"),
		Limit: r.count("limit", service.UsualLogLines, 1, service.MostLogLines),
	}
	if r.err != nil {
		return r.err
	}
	page, err := s.service.Logs(r.Context(), query)
	if err != nil {
		return err
	}
	return reply(w, http.StatusOK, page)
}

func (s *Server) drawRun(w http.ResponseWriter, r *request) error {
	status, err := s.runOf(r).Status(r.Context())
	if err != nil {
		return err
	}
	return replyDrawing(w, r, s.service.RunDiagram(status))
}

func (s *Server) listDecisions(w http.ResponseWriter, r *request) error {
	limit := r.count("limit", maxPage, 1, maxPage)
	if r.err != nil {
		return r.err
	}
	decisions, next, err := s.service.Decisions(r.Context(), r.query.Get("before"), limit)
	if err != nil {
		return err
	}
	return reply(w, http.StatusOK, struct {
		Decisions []service.Decision `json:"decisions"`
		Next      string             `json:"next,omitempty"`
	}{decisions, next})
}
