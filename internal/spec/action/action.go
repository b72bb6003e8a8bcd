// Package action defines what an action is: a named function with declared
// parameters, which a step of a workflow file or a table's call stage runs.
package action

import (
	"context"

	"github.com/millrace/millrace/internal/base/suggest"
	"github.com/millrace/millrace/internal/spec/decl"
	"github.com/millrace/millrace/internal/spec/yamlnode"
)

// Func runs an action. Its result is anything that encodes as JSON. An error
// is retried, if the step asks for that, unless package policy marks it permanent.
type Func func(ctx context.Context, call *Call) (any, error)

// An Action is something that a step or a call stage can do, such as fs.read. This one declaration gives its
// checks, its part of the JSON Schema and its entry in the MCP catalogue.
type Action struct {
	Name        string // "fs.read"
	Description string // one sentence
	Params      []decl.Key
	// Open lets parameters that Params does not list pass.
	Open bool
	// Output lists the keys of the result, so that a misspelt one is found on
	// loading. Nil means that they are not known.
	Output []string
	// Mentions, if set, lists what the parameter "expression" reads of
	// [Call.Variables]: each a name and, if one is written after it, a key. The
	// steps among them are ordered before this one.
	Mentions func(expression *yamlnode.Node) [][]string

	// Prepare, if set, is called once for each step when a file is loaded, with
	// templates not yet filled. It makes the checks that Params cannot express,
	// and may compile what is constant and return a function to use instead of Run.
	Prepare func(params *yamlnode.Node, problems *yamlnode.Problems) Func
	Run     Func
}

// Names lists the parameters' names.
func (a *Action) Names() []string { return decl.NamesOf(a.Params) }

// Check records how params depart from the declaration. It is called on
// loading, when it passes over templates, and again once they are filled.
func (a *Action) Check(params *yamlnode.Node, problems *yamlnode.Problems) {
	if params.IsTemplate() || !params.Absent() && !problems.Map(params, "params") {
		return
	}
	if params == nil {
		params = &yamlnode.Node{}
	}
	for _, f := range params.Fields {
		if !a.Open && a.Param(f.Key) == nil {
			problems.Add(f.Pos, "%s has no parameter %q%s", a.Name, f.Key, suggest.Tail(f.Key, a.Names()))
		}
	}
	for i := range a.Params {
		p := &a.Params[i]
		value := params.Get(p.Name)
		if p.Required && (value == nil || value.Kind == yamlnode.Null && p.Type != decl.Any) {
			problems.Add(params.Pos, "%s needs the parameter %q", a.Name, p.Name)
		}
		if p.Literal && value.HasTemplate() {
			problems.Add(value.Pos,
				"%q of %s may hold no template; pass values through its other parameters", p.Name, a.Name)
		}
		p.Check(value, problems)
	}
}

// Param returns the declaration of a parameter, or nil.
func (a *Action) Param(name string) *decl.Key {
	for i := range a.Params {
		if a.Params[i].Name == name {
			return &a.Params[i]
		}
	}
	return nil
}
