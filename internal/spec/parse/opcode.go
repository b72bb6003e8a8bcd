package parse

import (
	"context"
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/spec/action"
	"github.com/millrace/millrace/internal/spec/yamlnode"
)

// This file holds all that Millrace knows of the OPCODE engine. One of its
// files becomes a native one with OPCODE's defaults spelled out, and the nodes
// keep their places, so that mistakes are reported where they were written.

var opcodeDialect = Dialect{RawURLs: true, Forgiving: true, StopAtMax: true, EmptyBranch: true}

func isOPCODE(root *yamlnode.Node) bool { return root.Get("definition") != nil }

func (r *reader) translateOPCODE(root *yamlnode.Node) *yamlnode.Node {
	out := root.With("definition", nil).With("category", nil).With("features", nil)
	definition := root.Get("definition")
	if r.Map(r.constant(definition, "definition"), "definition") {
		for _, f := range definition.Fields {
			switch f.Key {
			case "steps":
				f.Value = mapItems(f.Value, r.opcodeStep)
			case "on_complete", "on_error":
				f.Value = r.opcodeStep(f.Value)
			case "inputs":
				out = opcodeDefaults(out, f.Value)
				continue
			}
			if root.Get(f.Key) != nil {
				r.Add(f.Pos, `%q stands both inside and outside "definition"; keep one`, f.Key)
			}
			out.Fields = append(out.Fields, f)
		}
	}
	if out.Get("input_schema").Absent() && out.Get("inputs").Absent() {
		out = out.With("input_schema", &yamlnode.Node{Kind: yamlnode.Map, Pos: root.Pos})
	}
	if schema := out.Get("input_schema"); schema.Is(yamlnode.Map) && schema.Get("additionalProperties") == nil {
		out = out.With("input_schema", withDefault(schema, "additionalProperties", true))
	}
	return withoutEmpty(out, "timeout", "on_timeout")
}

// opcodeDefaults turns a definition's inputs, which are values, into defaults.
func opcodeDefaults(root, values *yamlnode.Node) *yamlnode.Node {
	schema := root.Get("input_schema")
	for _, f := range values.Fields {
		properties := schema.Get("properties")
		schema = schema.With("properties", properties.With(f.Key, properties.Get(f.Key).With("default", f.Value)))
	}
	return root.With("input_schema", schema)
}

func (r *reader) opcodeStep(step *yamlnode.Node) *yamlnode.Node {
	if !step.Is(yamlnode.Map) {
		return step
	}
	step = withoutEmpty(step, "type", "action", "condition", "timeout")
	if name := step.Get("action"); name.Is(yamlnode.String) {
		step = step.With("params", r.opcodeParams(name, step.Get("params")))
	}
	config := step.Get("config")
	if !config.Is(yamlnode.Map) {
		return step
	}
	config = withoutEmpty(config, "fallback", "mode", "over", "condition", "duration", "signal", "timeout")
	if limit := config.Get("max_iter"); limit != nil && limit.Text == "0" {
		config = config.With("max_iter", nil)
	}
	steps := func(list *yamlnode.Node) *yamlnode.Node { return mapItems(list, r.opcodeStep) }
	config = config.With("body", steps(config.Get("body"))).With("default", steps(config.Get("default")))
	return step.With("config", config.With("branches", mapItems(config.Get("branches"), steps)))
}

func (r *reader) opcodeParams(name, params *yamlnode.Node) *yamlnode.Node {
	a, err := r.catalog.Find(name.Text)
	if params.Absent() {
		params = &yamlnode.Node{Kind: yamlnode.Map, Pos: name.Pos}
	}
	if err != nil || params.Kind != yamlnode.Map {
		return params // reported when the translation is read
	}
	for _, f := range params.Fields {
		if !a.Open && a.Param(f.Key) == nil {
			r.Warn(f.Pos, "%s has no parameter %q, so it is ignored", a.Name, f.Key)
			params = params.With(f.Key, nil)
		}
	}
	switch {
	case strings.HasPrefix(a.Name, "http."):
		return withDefault(params, "fail_on_error_status", false)
	case a.Name == "shell.exec":
		return withDefault(withDefault(params, "fail_on_error_exit", false), "cwd", "${{ workflow.dir }}")
	}
	return params
}

// comparingText returns assert.equals as OPCODE has it: 200 equals "200".
func comparingText(equals action.Func) action.Func {
	return func(ctx context.Context, call *action.Call) (any, error) {
		asText := *call
		asText.Params = mapItems(call.Params, func(n *yamlnode.Node) *yamlnode.Node {
			if n.Kind == yamlnode.Number || n.Kind == yamlnode.Bool {
				return yamlnode.FromValue(n.Text, n.Pos)
			}
			return n
		})
		if _, err := equals(ctx, &asText); err == nil {
			return map[string]bool{"pass": true}, nil
		}
		return equals(ctx, call) // 1.0 also equals 1
	}
}

// finishOPCODE makes the one change that has no spelling in a native file.
func finishOPCODE(s *Step) {
	if s.Call != nil && s.Call.Action.Name == "assert.equals" {
		s.Call.Run = comparingText(s.Call.Run)
	}
}

func withDefault(n *yamlnode.Node, key string, value any) *yamlnode.Node {
	if !n.Get(key).Absent() {
		return n
	}
	written := yamlnode.FromValue(value, n.Pos)
	written.Data = false
	return n.With(key, written)
}

// withoutEmpty removes those of the keys whose value is "", which means none.
func withoutEmpty(n *yamlnode.Node, keys ...string) *yamlnode.Node {
	for _, key := range keys {
		if value := n.Get(key); value.Is(yamlnode.String) && value.Text == "" {
			n = n.With(key, nil)
		}
	}
	return n
}

// mapItems applies change to the items of a list or the values of a map.
func mapItems(n *yamlnode.Node, change func(*yamlnode.Node) *yamlnode.Node) *yamlnode.Node {
	if n == nil {
		return nil
	}
	out := *n
	out.Items = slices.Clone(n.Items)
	out.Fields = slices.Clone(n.Fields)
	for i, item := range out.Items {
		out.Items[i] = change(item)
	}
	for i, f := range out.Fields {
		out.Fields[i].Value = change(f.Value)
	}
	return &out
}
