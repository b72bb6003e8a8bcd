package backend

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/internal/run/journal"
)

// Rebuild returns the definition of a plan that has a source.
func (c *Config) Rebuild(p *journal.Plan) (*Definition, error) {
	if c.Load == nil {
		return nil, fmt.Errorf("%w: %q is a file, and the engine was opened without the option that loads files",
			ErrMismatch, p.Workflow)
	}
	def, err := c.Load(p.Source)
	if err == nil {
		_, err = def.Graph()
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("%w: its file no longer loads: %w", ErrMismatch, err)
	case !bytes.Equal(def.Plan().Shape, p.Shape):
		return nil, fmt.Errorf("%w: its file now gives other steps; "+
			"finish the run with the version of the program that began it, or cancel it", ErrMismatch)
	}
	return def, nil
}

// UpdatedPlan returns the plan that a retry has given a run in place of its first, or nil.
func UpdatedPlan(state *core.Run) *journal.Plan {
	revision := state.Updated()
	if revision == nil {
		return nil
	}
	p := &journal.Plan{Workflow: revision.Workflow, Shape: revision.Shape, Source: revision.Source}
	p.Hash = p.Sum()
	return p
}

// Registered reports whether a workflow of that name is registered.
func (c *Config) Registered(name string) bool {
	return slices.ContainsFunc(c.Workflows, func(d *Definition) bool { return d.Name == name })
}

// Known returns the definition of a plan if it is the one offered or a registered one.
func (c *Config) Known(hash journal.Hash, offer *Definition) *Definition {
	if offer != nil {
		if _, err := offer.Graph(); err == nil && offer.Plan().Hash == hash {
			return offer
		}
	}
	for _, def := range c.Workflows {
		if def.Plan().Hash == hash {
			return def
		}
	}
	return nil
}

// Missing says why there is no code for a plan that has no source.
func (c *Config) Missing(p *journal.Plan, offered bool) error {
	if offered || c.Registered(p.Workflow) {
		return fmt.Errorf("%w: the version or the steps of %q have changed; "+
			"register the old workflow too (version %q), or cancel the run",
			ErrMismatch, p.Workflow, p.Version)
	}
	return fmt.Errorf("%w: %q is written in Go, and only a program that registers it can run it", ErrMismatch, p.Workflow)
}

// FitAny returns a definition for the runs of a plan, with the code of the first
// candidate that differs from it only by the hooks that it has gained since, or nil.
func FitAny(p *journal.Plan, candidates []*Definition) *Definition {
	for _, d := range candidates {
		if fitted := d.fit(p); fitted != nil {
			return fitted
		}
	}
	return nil
}

func (d *Definition) fit(p *journal.Plan) *Definition {
	if d == nil || d.Name != p.Workflow || d.Version != p.Version || d.Source != nil || d.outline || d.origin != nil {
		return nil
	}
	graph, err := d.Graph()
	old, damage := core.ParseShape(p.Shape)
	if err != nil || damage != nil {
		return nil
	}
	if graph = graph.WithHooksOf(old); graph == nil {
		return nil
	}
	fitted := Outline(p, graph)
	fitted.outline, fitted.origin = false, d
	fitted.OnTimeout, fitted.Strict = d.OnTimeout, d.Strict
	fitted.MaxRuns, fitted.MaxRunsPerKey = d.MaxRuns, d.MaxRunsPerKey
	fitted.Accept, fitted.AcceptSignal = d.Accept, d.AcceptSignal
	return fitted
}
