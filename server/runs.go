package server

import (
	"encoding/json"
	"errors"
	"math"
	"net/http"
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/app/service"
	"github.com/millrace/millrace/workflow"
)

const (
	usualPage    = 50
	maxStepsPage = 10_000
)

var runStates = []workflow.State{
	workflow.Running, workflow.Suspended, workflow.Completed, workflow.Failed, workflow.Cancelled,
}

type runID struct {
	ID string `json:"id"`
}

func (s *Server) runOf(r *request) *workflow.Run { return s.service.Engine.Run(r.PathValue("id")) }

func (s *Server) listRuns(w http.ResponseWriter, r *request) error {
	limit := r.count("limit", usualPage, 1, maxPage)
	filter := workflow.Filter{
		Workflow: r.query.Get("workflow"), Since: r.time("since"),
		Children: r.flag("children"), Before: r.query.Get("before"),
		Labels: map[string]string{}, Limit: limit + 1, // to know whether there are more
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
	runs, err := s.service.Runs(r.Context(), filter)
	if err != nil {
		return err
	}
	page := struct {
		Runs []workflow.RunInfo `json:"runs"`
		Next string             `json:"next,omitempty"`
	}{Runs: runs}
	if len(runs) > limit {
		page.Runs, page.Next = runs[:limit], runs[limit-1].ID
	}
	return reply(w, http.StatusOK, page)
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
	if body.ID != nil { // an empty one is refused, as it would run the work twice
		opts = append(opts, workflow.ID(*body.ID))
	}
	run, err := s.service.Start(r.Context(), service.Launch{
		Workflow: body.Workflow, Version: body.Version, Inputs: body.Inputs, Labels: body.Labels,
	}, opts...)
	if err != nil {
		return err
	}
	if !wait {
		return reply(w, http.StatusCreated, runID{run.ID()})
	}
	ctx, cancel := s.whileOpen(r.Request)
	defer cancel()
	err = run.Wait(ctx, workflow.UntilSuspended())
	if _, atRest := errors.AsType[*workflow.RunError](err); err != nil && !atRest {
		return reply(w, http.StatusCreated, runID{run.ID()}) // it was accepted all the same
	}
	return replyStatus(w, r, run)
}

func (s *Server) showRun(w http.ResponseWriter, r *request) error {
	return replyStatus(w, r, s.runOf(r))
}

func replyStatus(w http.ResponseWriter, r *request, run *workflow.Run) error {
	from := r.count("steps_from", 0, 0, math.MaxInt32)
	limit := r.count("steps_limit", maxPage, 0, maxStepsPage)
	if r.err != nil {
		return r.err
	}
	status, err := run.Status(r.Context())
	if err != nil {
		return err
	}
	total := len(status.Steps)
	status.Steps = status.Steps[min(from, total):min(from+limit, total)]
	return reply(w, http.StatusOK, struct {
		*workflow.Status
		StepsTotal int `json:"steps_total"`
	}{status, total})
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
