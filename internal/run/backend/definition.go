package backend

import (
	"errors"
	"sync"
	"sync/atomic"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/internal/run/journal"
)

// A Definition is a workflow. It must not change once Graph has been called.
type Definition struct {
	Name, Version string
	Root          *core.Node
	OnTimeout     core.Expiry
	// MaxRuns limits the runs of this name that an engine has under way; 0 does not.
	MaxRuns int
	// MaxRunsPerKey limits those with the same key, over all engines; 0 does not.
	MaxRunsPerKey int
	// Source is nil for a workflow written in Go.
	Source []byte
	// Accept, if set, checks an input and returns it as the run is to keep it,
	// with defaults filled in. It is not applied to the input of a child run.
	Accept func(input []byte) ([]byte, error)
	// AcceptSignal, if set, may refuse a signal before it is recorded.
	AcceptSignal func(name string, payload []byte) error
	// MaskSecrets, if set, is called before a step in a process that may not have
	// run the earlier ones, and so has not met the secrets that they read.
	MaskSecrets func()
	// SendsKeys, if set, reports whether the step with a full id sends rows under
	// idempotency keys that a fresh retry changes.
	SendsKeys func(step string) bool
	// Content, if set, returns the Source without its comments and layout.
	Content func() string
	// InputsAfter, if set, returns warnings for a run with this input that comes from an earlier definition.
	InputsAfter func(earlier *Definition, input []byte) (warnings []string)
	// Strict stops a run at a stored value that no longer fits its type, where otherwise there is a warning.
	Strict bool
	// Mistakes holds what the front end found wrong. Graph reports it.
	Mistakes error

	outline bool        // it has no code
	origin  *Definition // whose code it has, if it was made to fit an older run; see [FitAny]
	once    sync.Once
	frozen  atomic.Bool
	graph   *core.Graph
	plan    journal.Plan
	err     error
}

// NewRoot returns the root of a workflow with no steps or hooks.
func NewRoot() *core.Node {
	return &core.Node{Kind: core.Root, Lists: []*core.List{{}, {InOrder: true}, {InOrder: true}}}
}

// Graph checks the definition, once, and returns its linked graph.
func (d *Definition) Graph() (*core.Graph, error) {
	d.once.Do(func() {
		d.frozen.Store(true)
		if err := d.link(); err != nil {
			d.err = fault.Invalid.Errorf("workflow %q: %w", d.Name, err)
		}
	})
	return d.graph, d.err
}

func (d *Definition) link() (err error) {
	switch {
	case d.Mistakes != nil:
		return d.Mistakes
	case d.Name == "":
		return errors.New("it needs a name")
	}
	d.graph, err = core.NewGraph(d.Root, d.OnTimeout)
	if err != nil {
		return err
	}
	d.plan = journal.Plan{Workflow: d.Name, Version: d.Version, Shape: d.graph.Shape(), Source: d.Source}
	d.plan.Hash = d.plan.Sum()
	return nil
}

// Frozen reports whether Graph has been called.
func (d *Definition) Frozen() bool { return d.frozen.Load() }

// Plan returns what runs keep of the definition. Graph must have succeeded.
func (d *Definition) Plan() *journal.Plan { return &d.plan }

// Sealed hides a definition. It is the underlying type of workflow.Workflow.
type Sealed struct{ definition *Definition }

// Seal hides d.
func Seal(d *Definition) *Sealed { return &Sealed{d} }

// Definition returns what was sealed.
func (s *Sealed) Definition() *Definition { return s.definition }

// Outline returns a definition that has a stored plan's shape and no code.
func Outline(plan *journal.Plan, graph *core.Graph) *Definition {
	d := &Definition{Name: plan.Workflow, Version: plan.Version, Root: graph.Root, graph: graph, plan: *plan, outline: true}
	d.once.Do(func() { d.frozen.Store(true) })
	return d
}
