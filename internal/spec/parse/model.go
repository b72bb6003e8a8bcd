// Package parse reads a workflow file into a checked model, with its
// templates and expressions compiled. It reports every mistake, and runs nothing.
package parse

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/millrace/millrace/internal/spec/action"
	"github.com/millrace/millrace/internal/spec/parse/inputs"
	"github.com/millrace/millrace/internal/spec/template"
	"github.com/millrace/millrace/internal/spec/yamlnode"
	"github.com/millrace/millrace/policy"
)

// A File is a workflow file that has been read and checked. In one without problems, templates are compiled,
// every step that is named exists, and no steps wait for each other in a circle.
type File struct {
	Name, Description string
	Metadata          *yamlnode.Node
	Inputs            *inputs.Schema
	Steps             *List
	// The hooks are lists of no step or one.
	OnComplete, OnError *List
	Outputs             *template.Tree // nil if there are none
	Timeout             time.Duration
	OnTimeout           string
	Dialect             Dialect
	SecretReads         []SecretRead
}

// Dialect holds the rules that a translated file cannot state in the file's own terms.
type Dialect struct {
	RawURLs     bool // values are not percent-encoded
	Forgiving   bool // an absent input or a skipped step reads as empty
	StopAtMax   bool // reaching max_iter is a warning
	EmptyBranch bool // a branch may have no steps
}

// A List is a set of sibling steps: those at the top of a file, of a branch, or of a loop's body. Their ids
// are unique within it, and a step is ordered only after its own siblings.
type List struct {
	Name    string // of a condition's branch
	Default bool
	Steps   []*Step

	parent *Step // nil at the top
	byID   map[string]*Step
}

// The types of step.
const (
	Action    = "action"
	Stream    = "stream"
	Condition = "condition"
	Loop      = "loop"
	Parallel  = "parallel"
	Wait      = "wait"
	Reasoning = "reasoning"
)

// RunAction is the action that starts a child run. The engine carries it out.
const RunAction = "workflow.run"

// Value computes an expression or a template. Its errors say where that stands.
type Value func(context.Context, template.Scope) (any, error)

// A Step is one step of a file. Its Type decides which of the fields from Call on are set.
type Step struct {
	ID, Type string
	Pos      yamlnode.Pos
	After    []string // the siblings that it depends on or reads
	Guard    Value    // gives a bool; nil if the step always runs
	Timeout  time.Duration
	Retry    policy.Retry
	Ignore   bool
	Fallback string

	Call *Call // of an action step
	// Config is that of a stream, wait or reasoning step.
	Config *template.Tree
	// Subject is a condition's expression, or a loop's list or test.
	Subject              Value
	Mode                 string // of a loop or a parallel step
	MaxIter, Concurrency int
	Lists                []*List
	Inject               map[string]Value // a reasoning step's data

	node     *yamlnode.Node
	list     *List
	index    int
	reasons  map[string]yamlnode.Pos // where each of After is asked for
	rowCalls map[rowCallKey]*Call
}

// Call is the use of an action by a step or by a call stage.
type Call struct {
	Action *action.Action
	Run    action.Func
	Params *template.Tree
	// Reads lists the steps and secrets that the action's own expression names.
	Reads []template.Path
}

type rowCallKey struct {
	action string
	params yamlnode.Pos
}

func keyOf(name string, params *yamlnode.Node) rowCallKey {
	if params == nil {
		return rowCallKey{action: name}
	}
	return rowCallKey{name, params.Pos}
}

// RowCall returns the call stage of a stream step that has this action and params, or nil.
func (s *Step) RowCall(name string, params *yamlnode.Node) *Call {
	return s.rowCalls[keyOf(name, params)]
}

// RawConfig returns the step's config as it was written.
func (s *Step) RawConfig() *yamlnode.Node { return s.node.Get("config") }

// Walk calls visit with each step of the file, before those nested in it.
func (f *File) Walk(visit func(*Step)) {
	for _, l := range []*List{f.Steps, f.OnComplete, f.OnError} {
		l.walk(visit)
	}
}

func (l *List) walk(visit func(*Step)) {
	for _, s := range l.Steps {
		visit(s)
		for _, inner := range s.Lists {
			inner.walk(visit)
		}
	}
}

// Find returns the step that a full id names, or nil.
func (f *File) Find(id string) *Step {
	return cmp.Or(f.Steps.find(id), f.OnComplete.find(id), f.OnError.find(id))
}

// Around returns the lists whose steps s can name by their short ids, innermost first.
func (f *File) Around(s *Step) []*List {
	var lists []*List
	for ; s != nil && s.list != f.Steps; s = s.list.parent {
		lists = append(lists, s.list)
	}
	return append(lists, f.Steps)
}

// Detail says in a word what the step does: its action, or else its type.
func (s *Step) Detail() string {
	if s.Call != nil {
		return s.Call.Action.Name
	}
	return strings.TrimSpace(s.Type + " " + s.Mode)
}
