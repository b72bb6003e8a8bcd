// Package service holds what the commands, the HTTP API, the MCP tools and the
// scheduler have in common: finding and defining workflows by name, starting and
// steering runs, and taking over those that no process owns.
package service

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/spec/compile"
	"github.com/millrace/millrace/workflow"
)

// AgentLabel is the label that names the agent which started a run.
const AgentLabel = "agent_id"

// A Service carries out what a user asks of an engine, by whichever way the request came.
//
// It keeps no state of its own, is safe for concurrent use, and closes neither the engine
// nor the loader. A refusal matches an error of package workflow, or has a [fault.Kind].
type Service struct {
	Engine *workflow.Engine
	Loader *compile.Loader
	// Dir is absolute. Relative paths start there, in runs and in defined workflows.
	Dir string
	// HasStdio says that steps may use this process's standard input and output, as under `millrace run`.
	HasStdio bool
}

func (s *Service) config() *backend.Config { return (*backend.Engine)(s.Engine).Config() }

// Logger returns the engine's logger.
func (s *Service) Logger() *slog.Logger { return s.config().Logger }

// A Launch describes a run to start.
type Launch struct {
	Workflow string
	Version  int // 0 for the latest
	// ID makes the start idempotent. It may be empty.
	ID     string
	Inputs json.RawMessage
	Labels map[string]string
}

// Start returns once the run is durable. Options apply last.
func (s *Service) Start(ctx context.Context, l Launch, opts ...workflow.StartOption) (*workflow.Run, error) {
	w, err := s.Workflow(ctx, l.Workflow, l.Version)
	if err != nil {
		return nil, err
	}
	all := []workflow.StartOption{
		workflow.Label(compile.DirLabel, s.Dir), workflow.Label(compile.TimeLabel, time.Now().Format(time.RFC3339)),
	}
	if w.File != nil {
		all = append(all, w.File.VarLabels()...)
	}
	for name, value := range l.Labels {
		if name == compile.DirLabel || name == compile.TimeLabel {
			return nil, fault.Invalid.Errorf("the label %q is set by the server; choose another name", name)
		}
		all = append(all, workflow.Label(name, value))
	}
	if l.ID != "" {
		all = append(all, workflow.ID(l.ID))
	}
	all = append(all, opts...)
	if w.File == nil {
		return s.Engine.Start(ctx, w.Name, l.Inputs, all...)
	}
	return w.File.Public().Start(ctx, s.Engine, l.Inputs, all...)
}

// StartFile starts a file that need not be stored, in the current directory.
func (s *Service) StartFile(
	ctx context.Context, file *compile.Workflow, inputs map[string]any, opts ...workflow.StartOption,
) (*workflow.Run, error) {
	return file.Start(ctx, s.Engine, inputs, opts...)
}

// Runs is [workflow.Engine.Runs], except that a page after a run that is not
// there is an error, which no client can take for the end of the list.
func (s *Service) Runs(ctx context.Context, filter workflow.Filter) ([]workflow.RunInfo, error) {
	runs, err := s.Engine.Runs(ctx, filter)
	if err == nil && len(runs) == 0 && filter.Before != "" {
		if _, err := s.Engine.Run(filter.Before).Status(ctx); errors.Is(err, workflow.ErrNotFound) {
			return nil, fmt.Errorf("paging from %w; it may have been pruned, so begin again with the first page", err)
		}
	}
	return runs, err
}
