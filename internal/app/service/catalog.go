package service

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/millrace/millrace/internal/app/diagram"
	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/base/suggest"
	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/internal/spec/compile"
	"github.com/millrace/millrace/workflow"
)

// A Workflow can be started by name: one registered with the engine, whose
// Version is 0, or else a stored one.
type Workflow struct {
	workflow.Stored
	// Latest is the highest stored version.
	Latest int
	// File is nil for Go code, and for a stored file that has a Problem.
	File *compile.Workflow
	// Problem says why a stored file does not load here. Only lists have such entries.
	Problem error

	registered *backend.Definition
}

// Description returns the file's description, if there is one.
func (w *Workflow) Description() string {
	if w.File == nil {
		return ""
	}
	return w.File.File.Description
}

// Diagram describes the workflow for drawing.
func (w *Workflow) Diagram() diagram.Graph {
	if w.File != nil {
		return diagram.OfFile(w.File.File)
	}
	g := diagram.Graph{Title: w.Name}
	for _, n := range w.registered.Root.Lists[core.MainList].Nodes {
		g.Steps = append(g.Steps, diagram.Step{ID: n.ID, Detail: n.Kind.String(), After: n.After})
	}
	return g
}

// RunDiagram describes a run for drawing.
func (s *Service) RunDiagram(status *workflow.Status) diagram.Graph {
	w, err := s.Loader.Restore(status.Source)
	if err != nil { // a run of Go code has no file
		return diagram.OfRun(status, nil)
	}
	return diagram.OfRun(status, w.File)
}

func (s *Service) restore(stored workflow.Stored, latest int) *Workflow {
	w := &Workflow{Stored: stored, Latest: latest}
	if stored.Source != nil {
		w.File, w.Problem = s.Loader.Restore(stored.Source)
	}
	return w
}

func (s *Service) describeRegistered(def *backend.Definition) *Workflow {
	w := s.restore(workflow.Stored{Name: def.Name, Source: def.Source}, 0)
	w.registered, w.Problem = def, nil // another loader's file runs as Go code does
	return w
}

// Workflows lists the latest version of each workflow, in order of name.
func (s *Service) Workflows(ctx context.Context) ([]*Workflow, error) {
	stored, err := s.Engine.Definitions(ctx, "")
	var all []*Workflow
	for _, def := range slices.Backward(s.config().Workflows) {
		all = append(all, s.describeRegistered(def))
	}
	for _, d := range stored {
		all = append(all, s.restore(d, d.Version))
	}
	slices.SortStableFunc(all, func(a, b *Workflow) int { return cmp.Compare(a.Name, b.Name) })
	return slices.CompactFunc(all, func(a, b *Workflow) bool { return a.Name == b.Name }), err
}

// Workflow finds one version. For version 0 it takes the one that Engine.Start would.
func (s *Service) Workflow(ctx context.Context, name string, version int) (*Workflow, error) {
	if def := s.registered(name); def != nil && version == 0 {
		return s.describeRegistered(def), nil
	}
	versions, err := s.Engine.Definitions(ctx, name)
	switch {
	case err != nil:
		return nil, err
	case name == "" || len(versions) == 0:
		return nil, s.unknown(ctx, name)
	case version < 0 || version > len(versions):
		return nil, fmt.Errorf("version %d of workflow %q: %w; the latest is %d",
			version, name, workflow.ErrNotFound, len(versions))
	}
	w := s.restore(versions[cmp.Or(version, len(versions))-1], len(versions))
	if w.Problem != nil {
		return nil, fault.Conflict.Errorf("version %d of workflow %q cannot be used here:\n%w", w.Version, name, w.Problem)
	}
	return w, nil
}

func (s *Service) registered(name string) *backend.Definition {
	for _, def := range slices.Backward(s.config().Workflows) {
		if def.Name == name {
			return def
		}
	}
	return nil
}

func (s *Service) unknown(ctx context.Context, name string) error {
	all, _ := s.Workflows(ctx) // only for a hint
	names := make([]string, len(all))
	for i, w := range all {
		names[i] = w.Name
	}
	if near := suggest.Nearest(name, names); near != "" {
		return fmt.Errorf("workflow %q: %w; did you mean %q?", name, workflow.ErrNotFound, near)
	}
	return fmt.Errorf("workflow %q: %w; define it first", name, workflow.ErrNotFound)
}
