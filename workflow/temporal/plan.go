package temporal

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/internal/run/journal"
	"github.com/millrace/millrace/policy"
)

// A plan is all of a workflow but its code. With it in the history, a run
// replays the same whatever has been deployed since, and on any worker.
type plan struct {
	Workflow  string          `json:"workflow"`
	Version   string          `json:"version,omitempty"`
	Shape     json.RawMessage `json:"shape"`
	Source    []byte          `json:"source,omitempty"`
	Rules     []rules         `json:"rules"` // for each node, parents first
	OnTimeout core.Expiry     `json:"on_timeout,omitempty"`
	MaxRuns   int             `json:"max_runs,omitempty"`
	// Warns is not set by the first release, whose runs must be replayed without the later warnings.
	Warns bool `json:"warns,omitempty"`
}

// rules are the fields of a [core.Node] that its shape leaves out.
type rules struct {
	Guarded     bool          `json:"guarded,omitempty"`
	Dynamic     bool          `json:"dynamic,omitempty"`
	Optional    bool          `json:"optional,omitempty"`
	Retry       policy.Retry  `json:"retry,omitzero"`
	Timeout     time.Duration `json:"timeout_ns,omitempty"`
	Duration    time.Duration `json:"duration_ns,omitempty"`
	Concurrency int           `json:"concurrency,omitempty"`
	MaxIter     int           `json:"max_iter,omitempty"`
	StopAtMax   bool          `json:"stop_at_max,omitempty"`
	Undoes      bool          `json:"undoes,omitempty"`
}

func walk(n *core.Node, visit func(*core.Node)) {
	visit(n)
	for _, list := range n.Lists {
		for _, inner := range list.Nodes {
			walk(inner, visit)
		}
	}
}

func planOf(def *backend.Definition) plan {
	p := plan{
		Workflow: def.Name, Version: def.Version, Shape: def.Plan().Shape, Source: def.Source,
		OnTimeout: def.OnTimeout, MaxRuns: def.MaxRuns, Warns: true,
	}
	walk(def.Root, func(n *core.Node) {
		p.Rules = append(p.Rules, rules{
			n.Guarded, n.Dynamic, n.Optional, n.Retry, n.Timeout, n.Duration, n.Concurrency, n.MaxIter, n.StopAtMax,
			n.Undoes,
		})
	})
	return p
}

func (p *plan) stored() *journal.Plan {
	stored := &journal.Plan{Workflow: p.Workflow, Version: p.Version, Shape: p.Shape, Source: p.Source}
	stored.Hash = stored.Sum()
	return stored
}

// initial returns the graph with which a replay of the journal begins. After the replay, bind must follow.
func (l *launch) initial() (*core.Graph, error) {
	if l.FirstShape != nil {
		return core.ParseShape(l.FirstShape)
	}
	return l.graph()
}

// bind gives the launch's rules to a run that has been replayed past a change of its plan.
func (l *launch) bind(state *core.Run) error {
	if l.FirstShape == nil {
		return nil
	}
	graph, err := l.graph()
	if err == nil {
		state.Bind(graph)
	}
	return err
}

// graph returns the graph of a launch, which decides as the definition's does.
func (l *launch) graph() (*core.Graph, error) {
	graph, err := core.ParseShape(l.Plan.Shape)
	if err != nil {
		return nil, err
	}
	graph.OnTimeout, graph.Quiet = l.Plan.OnTimeout, !l.Plan.Warns
	nodes := 0
	walk(graph.Root, func(n *core.Node) {
		nodes++
		if nodes <= len(l.Plan.Rules) {
			r := l.Plan.Rules[nodes-1]
			n.Guarded = r.Guarded
			n.Dynamic = r.Dynamic
			n.Optional = r.Optional
			n.Retry = r.Retry
			n.Timeout = r.Timeout
			n.Duration = r.Duration
			n.Concurrency = r.Concurrency
			n.MaxIter = r.MaxIter
			n.StopAtMax = r.StopAtMax
			n.Undoes = r.Undoes
		}
	})
	if nodes != len(l.Plan.Rules) {
		return nil, fmt.Errorf("%w: its plan does not fit its steps", core.ErrDamaged)
	}
	return graph, nil
}
