package server

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"

	"github.com/millrace/millrace/internal/app/service"
	"github.com/millrace/millrace/workflow"
)

// steering makes a route of something that is done to a run.
func steering[Body any](
	do func(*Server, context.Context, *workflow.Run, Body) error,
) func(*Server, http.ResponseWriter, *request) error {
	return func(s *Server, w http.ResponseWriter, r *request) error {
		body, err := bodyOf[Body](r)
		if err != nil {
			return err
		}
		run := s.runOf(r)
		if err := do(s, r.Context(), run, body); err != nil {
			return err
		}
		return reply(w, http.StatusAccepted, runID{run.ID()})
	}
}

func (s *Server) showSteering(w http.ResponseWriter, r *request) error {
	can, err := s.service.Steering(r.Context(), s.runOf(r))
	if err != nil {
		return err
	}
	return reply(w, http.StatusOK, can)
}

type signalBody struct {
	Name    string          `json:"name"`
	Payload json.RawMessage `json:"payload"`
}

func (s *Server) signal(ctx context.Context, run *workflow.Run, body signalBody) error {
	if body.Name == "" {
		return badRequest(`name the signal, as in {"name": "uploaded"}`)
	}
	return s.service.Signal(ctx, run, body.Name, body.Payload)
}

type decideBody struct {
	Step      string          `json:"step"`
	Choice    string          `json:"choice"`
	Reasoning string          `json:"reasoning"`
	Data      json.RawMessage `json:"data"`
	DecidedBy string          `json:"decided_by"`
}

func (s *Server) decide(ctx context.Context, run *workflow.Run, body decideBody) error {
	if body.Step == "" {
		return badRequest(`name the step that asks, as in {"step": "review", "choice": "approve"}`)
	}
	if body.Choice != "" && strings.TrimSpace(body.Choice) == "" { // the run refuses an empty one, and names its options
		return badRequest("the choice is blank; give an option, or the text of an answer")
	}
	return s.service.Decide(ctx, run, body.Step, workflow.Answer{
		Choice: body.Choice, Reasoning: body.Reasoning, Data: body.Data, DecidedBy: body.DecidedBy,
	})
}

type skipBody struct {
	Step string `json:"step"`
}

func (s *Server) skip(ctx context.Context, run *workflow.Run, body skipBody) error {
	return s.service.Skip(ctx, run, body.Step)
}

type retryBody struct {
	Fresh  bool     `json:"fresh"`
	Update bool     `json:"update"`
	From   []string `json:"from"`
}

type retried struct {
	ID       string   `json:"id"`
	Warnings []string `json:"warnings,omitempty"`
}

func (s *Server) retry(w http.ResponseWriter, r *request) error {
	body, err := bodyOf[retryBody](r)
	if err != nil {
		return err
	}
	run := s.runOf(r)
	warnings, err := s.service.RetryWith(r.Context(), run, service.RetryOptions{
		Fresh: body.Fresh, Update: body.Update, From: body.From,
	})
	if err != nil {
		return err
	}
	return reply(w, http.StatusAccepted, retried{run.ID(), warnings})
}

func (s *Server) resume(ctx context.Context, run *workflow.Run, _ struct{}) error {
	return s.service.Resume(ctx, run)
}

func (s *Server) cancel(ctx context.Context, run *workflow.Run, _ struct{}) error {
	return s.service.Cancel(ctx, run)
}
