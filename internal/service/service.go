// Package service holds what the HTTP API, the MCP tools and the scheduler have
// in common: finding and defining workflows by name, starting them, and taking
// over the runs that no process owns.
package service

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/millrace/millrace/internal/flow"
	"github.com/millrace/millrace/internal/flowrun"
	"github.com/millrace/millrace/workflow"
)

// AgentLabel is the label that names the agent which started a run.
const AgentLabel = "agent_id"

// Service is safe for concurrent use. It closes neither the engine nor the loader.
type Service struct {
	Engine *workflow.Engine
	Loader *flowrun.Loader
	// Dir is absolute. Relative paths start there, in runs and in defined workflows.
	Dir string
}

func (s *Service) config() *flow.Config { return (*flow.Engine)(s.Engine).Config() }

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
	all := []workflow.StartOption{workflow.Label(flowrun.DirLabel, s.Dir), workflow.Label(flowrun.TimeLabel, time.Now().Format(time.RFC3339))}
	for name, value := range l.Labels {
		if name == flowrun.DirLabel || name == flowrun.TimeLabel {
			return nil, fmt.Errorf("the label %q is set by the server; choose another name", name)
		}
		all = append(all, workflow.Label(name, value))
	}
	if l.ID != "" {
		all = append(all, workflow.ID(l.ID))
	}
	if all = append(all, opts...); w.File == nil {
		return s.Engine.Start(ctx, w.Name, l.Inputs, all...)
	}
	return w.File.Public().Start(ctx, s.Engine, l.Inputs, all...)
}
