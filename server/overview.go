package server

import (
	"net/http"

	"github.com/millrace/millrace/internal/app/service"
	"github.com/millrace/millrace/workflow"
)

// This file has the routes that look across runs.

const usualEvents = 100

var (
	eventKinds = []workflow.EventKind{
		workflow.RunStarted, workflow.RunEnded, workflow.RunRetried, workflow.StepStarted, workflow.StepResumed,
		workflow.StepRetrying, workflow.StepRecovering, workflow.StepEnded, workflow.SignalReceived,
		workflow.ContextSet, workflow.Emitted, workflow.Warning,
	}
	endStates = []workflow.State{workflow.Completed, workflow.Failed, workflow.Cancelled, workflow.Suspended, workflow.Skipped}
)

func (s *Server) searchEvents(w http.ResponseWriter, r *request) error {
	query := service.EventQuery{
		Workflow: r.query.Get("workflow"), Run: r.query.Get("run"), Agent: r.query.Get("agent"),
		Kind: oneOf(r, "kind", eventKinds), State: oneOf(r, "status", endStates),
		Cursor: r.query.Get("before"), Limit: r.count("limit", usualEvents, 1, maxPage),
	}
	query.Since, query.Until = r.period()
	if r.err != nil {
		return r.err
	}
	events, next, err := s.service.SearchEvents(r.Context(), query)
	if err != nil {
		return err
	}
	return reply(w, http.StatusOK, struct {
		Events []workflow.Event `json:"events"`
		Next   string           `json:"next,omitempty"`
	}{events, next})
}

func (s *Server) listAgents(w http.ResponseWriter, r *request) error {
	agents, partial, err := s.service.Agents(r.Context())
	if err != nil {
		return err
	}
	return reply(w, http.StatusOK, struct {
		Agents  []*service.Agent `json:"agents"`
		Partial bool             `json:"partial"`
	}{agents, partial})
}
