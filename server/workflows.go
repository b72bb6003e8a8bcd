package server

import (
	"cmp"
	"encoding/json"
	"errors"
	"math"
	"net/http"
	"time"

	"github.com/millrace/millrace/internal/app/diagram"
	"github.com/millrace/millrace/internal/app/service"
	"github.com/millrace/millrace/internal/spec/yamlnode"
)

type workflowEntry struct {
	Name        string    `json:"name"`
	Version     int       `json:"version"`
	Latest      int       `json:"latest"`
	Description string    `json:"description"`
	Defined     time.Time `json:"defined_at,omitzero"`
	By          string    `json:"defined_by,omitempty"`
	Problem     string    `json:"problem,omitempty"`
}

type workflowDetail struct {
	workflowEntry
	InputSchema json.RawMessage    `json:"input_schema"`
	Text        string             `json:"text"`
	Warnings    []yamlnode.Problem `json:"warnings"`
}

func entryOf(w *service.Workflow) workflowEntry {
	entry := workflowEntry{
		Name: w.Name, Version: w.Version, Latest: w.Latest, Description: w.Description(), Defined: w.Defined, By: w.By,
	}
	if w.Problem != nil {
		entry.Problem = w.Problem.Error()
	}
	return entry
}

func detailOf(w *service.Workflow) workflowDetail {
	detail := workflowDetail{workflowEntry: entryOf(w), Warnings: []yamlnode.Problem{}}
	if w.File != nil {
		detail.InputSchema, detail.Text = w.File.File.Inputs.JSON(), w.File.Text()
		detail.Warnings = append(detail.Warnings, w.File.Warnings...)
	}
	return detail
}

func (s *Server) listWorkflows(w http.ResponseWriter, r *request) error {
	all, err := s.service.Workflows(r.Context())
	if err != nil {
		return err
	}
	entries := make([]workflowEntry, len(all))
	for i, found := range all {
		entries[i] = entryOf(found)
	}
	return reply(w, http.StatusOK, map[string][]workflowEntry{"workflows": entries})
}

func (s *Server) findWorkflow(r *request) (*service.Workflow, error) {
	version := r.count("version", 0, 0, math.MaxInt32)
	if r.err != nil {
		return nil, r.err
	}
	return s.service.Workflow(r.Context(), r.PathValue("name"), version)
}

func (s *Server) showWorkflow(w http.ResponseWriter, r *request) error {
	found, err := s.findWorkflow(r)
	if err != nil {
		return err
	}
	return reply(w, http.StatusOK, detailOf(found))
}

func (s *Server) drawWorkflow(w http.ResponseWriter, r *request) error {
	found, err := s.findWorkflow(r)
	if err != nil {
		return err
	}
	return replyDrawing(w, r, found.Diagram())
}

func replyDrawing(w http.ResponseWriter, r *request, g diagram.Graph) error {
	format := cmp.Or(r.query.Get("format"), "svg")
	drawing, err := diagram.Draw(g, format)
	if err != nil {
		return badRequest("%v", err)
	}
	return reply(w, http.StatusOK, map[string]string{"format": format, "graph": drawing})
}

func (s *Server) define(w http.ResponseWriter, r *request) error {
	draft, err := bodyOf[service.Draft](r)
	if err != nil {
		return err
	}
	defined, err := s.service.Define(r.Context(), draft)
	if err != nil {
		return err
	}
	return reply(w, http.StatusCreated, detailOf(defined))
}

func (s *Server) validate(w http.ResponseWriter, r *request) error {
	draft, err := bodyOf[service.Draft](r)
	if err == nil {
		draft, err = s.service.Locate(r.Context(), draft)
	}
	if err != nil {
		return err
	}
	file, err := s.service.Check(draft)
	problems, invalid := errors.AsType[yamlnode.Error](err)
	switch {
	case err == nil:
		problems = file.Warnings
	case !invalid:
		return err
	}
	return reply(w, http.StatusOK, struct {
		Valid    bool               `json:"valid"`
		Problems []yamlnode.Problem `json:"problems"`
	}{!invalid, append([]yamlnode.Problem{}, problems...)})
}
