package parse

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/base/suggest"
	"github.com/millrace/millrace/internal/spec/decl"
	"github.com/millrace/millrace/internal/spec/step"
	"github.com/millrace/millrace/internal/spec/template"
	"github.com/millrace/millrace/internal/spec/yamlnode"
)

// bind compiles a step's expressions, now that every step that they may read is known.
func (r *reader) bind(s *Step) {
	stored, used := place{reader: r, step: s}, place{reader: r, step: s, secrets: true}
	r.dependencies(s)
	s.Guard = used.typed(s.node.Get("condition"), "condition", yamlnode.Bool)
	config := s.RawConfig()
	if s.Type != Action && !config.Is(yamlnode.Map) {
		return
	}
	switch s.Type {
	case Action:
		if s.Call != nil {
			used.secrets = s.Call.Action.Name != RunAction
			used.params(s.Call, s.node.Get("params"), s.node.Get("action").Pos)
			r.checkMaxOutput(s.node.Get("params").Get("max_output"))
		}
	case Stream:
		used.stream(config)
	case Condition:
		s.Subject = stored.expression(config.Get("expression"))
	case Loop:
		used.testing = s.Mode == "while" || s.Mode == "until"
		if used.testing {
			s.Subject = used.typed(config.Get("condition"), "condition", yamlnode.Bool)
		} else {
			s.Subject = stored.typed(config.Get("over"), "over", yamlnode.List)
		}
	case Wait:
		ReadWait(config, r.Problems)
		s.Config = stored.tree(config, nil)
	case Reasoning:
		stored.reasoning(config)
	}
}

// call finds the action that name names.
func (r *reader) call(name *yamlnode.Node) *Call {
	name = r.constant(name, "action")
	if name.Absent() {
		return nil
	}
	a, err := r.catalog.Find(r.String(name, "action"))
	if err != nil {
		r.Add(name.Pos, "%v", err)
		return nil
	}
	return &Call{Action: a, Run: a.Run}
}

func (p place) params(call *Call, params *yamlnode.Node, at yamlnode.Pos) {
	a := call.Action
	if params.Absent() {
		params = &yamlnode.Node{Kind: yamlnode.Map, Pos: at}
	}
	a.Check(params, p.Problems)
	if a.Prepare != nil && p.constant(params, "the params of "+a.Name).Is(yamlnode.Map) {
		if run := a.Prepare(params, p.Problems); run != nil {
			call.Run = run
		}
	} else if slices.ContainsFunc(a.Params, func(p decl.Key) bool { return p.Literal }) {
		p.constant(params, "the params of "+a.Name)
	}
	call.Params = p.tree(params, func(keys []string, n *yamlnode.Node) template.Mode {
		if len(keys) > 0 && a.Param(keys[0]) != nil && a.Param(keys[0]).Held {
			return template.Hold
		}
		if len(keys) != 1 {
			return template.Plain
		}
		if keys[0] == "expression" && strings.HasSuffix(a.Name, ".eval") {
			return template.Code
		}
		if keys[0] == "database" { // a custom action's too
			return p.modeOf(decl.Database, n)
		}
		if param := a.Param(keys[0]); param != nil {
			return p.modeOf(param.Type, n)
		}
		return template.Plain
	})
	if expression := params.Get("expression"); a.Mentions != nil && expression.Is(yamlnode.String) {
		for _, path := range a.Mentions(expression) {
			switch err := p.checkVariable(path, params); {
			case err == nil && len(path) > 1 && (path[0] == "steps" || path[0] == "secrets"):
				p.reads(path, expression.Pos)
				call.Reads = append(call.Reads, path)
			case err != nil && !expression.IsTemplate():
				p.Add(expression.Pos, "%v", err)
			}
		}
	}
}

// checkVariable is check for an action's own expression, which also sees its data and each input by name.
func (p place) checkVariable(path template.Path, params *yamlnode.Node) error {
	roots := []string{"inputs", "steps", "secrets", "workflow", "step", "context", "loop", "row", "rows", "error", "vars"}
	name, inputs := path[0], p.file.Inputs
	switch {
	case name == "inputs" || name == "steps" || name == "secrets":
		return p.check(path)
	case name == "data" && params.Get("data") != nil, inputs.Accepts(name):
		return nil
	case name == "data":
		return errors.New(`the expression reads data, but the step has no parameter "data"; add it`)
	case name == "iter":
		return p.check(append(template.Path{"loop"}, path[1:]...))
	case slices.Contains(roots, name):
		return p.check(path)
	}
	return fmt.Errorf("unknown name %q in the expression%s",
		name, suggest.Tail(name, slices.Concat(inputs.Names(), []string{"data"}, roots)))
}

// modeOf says how the templates in a value of a declared type are filled.
func (p place) modeOf(t decl.Type, n *yamlnode.Node) template.Mode {
	isURL := t == decl.URL || t == decl.Database && strings.Contains(n.Text, "://")
	switch {
	case t == decl.PerRow:
		return template.Leave
	case t == decl.Code:
		return template.Code
	case isURL && !p.file.Dialect.RawURLs:
		return template.URL
	}
	return template.Plain
}

func (p place) stream(config *yamlnode.Node) {
	connectors := p.catalog.Connectors()
	connectors.Check(config, p.Problems)
	perRow := p
	perRow.row = true
	p.step.rowCalls = map[rowCallKey]*Call{}
	for _, stage := range step.Calls(config) {
		name, params := stage.Get("action"), stage.Get("params")
		call := p.call(name)
		switch {
		case call == nil:
		case call.Action.Name == RunAction:
			p.Add(name.Pos, "a call stage cannot use %s; start child runs from a loop step", RunAction)
		default:
			perRow.batch = !stage.Get("batch").Absent()
			perRow.params(call, params, name.Pos)
			p.step.rowCalls[keyOf(name.Text, params)] = call
		}
	}
	modes := map[*yamlnode.Node]template.Mode{}
	connectors.Walk(config, func(t decl.Type, n *yamlnode.Node) { modes[n] = max(modes[n], p.modeOf(t, n)) })
	p.cursor = connectors.IsIncremental(config)
	p.step.Config = p.tree(config, func(_ []string, n *yamlnode.Node) template.Mode { return modes[n] })
}

func (p place) reasoning(config *yamlnode.Node) {
	s := p.step
	ReadQuestion(config, p.Problems)
	timeout := p.Duration(p.constant(config.Get("timeout"), "timeout"), "timeout")
	if timeout > 0 && (s.Timeout == 0 || timeout < s.Timeout) {
		s.Timeout = timeout
	}
	if fallback := config.Get("fallback"); !fallback.Absent() && s.Timeout == 0 && config.Get("timeout").Absent() {
		p.Warn(fallback.Pos, `fallback is the choice made at the deadline, so it has no effect without "timeout"`)
	}
	if inject := p.constant(config.Get("data_inject"), "data_inject"); p.Map(inject, "data_inject") {
		s.Inject = map[string]Value{}
		for _, f := range inject.Fields {
			if value := p.expression(f.Value); value != nil {
				s.Inject[f.Key] = value
			}
		}
	}
	s.Config = p.tree(config.With("data_inject", nil).With("timeout", nil), nil)
}
