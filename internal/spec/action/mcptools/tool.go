package mcptools

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/millrace/millrace/internal/base/suggest"
	"github.com/millrace/millrace/internal/spec/action"
	"github.com/millrace/millrace/internal/spec/action/internal/params"
	"github.com/millrace/millrace/internal/spec/action/internal/payload"
	"github.com/millrace/millrace/internal/spec/yamlnode"

	"github.com/millrace/millrace/internal/spec/decl"
	"github.com/millrace/millrace/policy"
)

// action describes a tool as the server does. If the server cannot be started
// now, the file still loads, with a warning, and the step tries again.
func (s *server) action(name string) (*action.Action, error) {
	a := &action.Action{Name: s.name + "." + name, Open: true}
	a.Run = func(ctx context.Context, call *action.Call) (any, error) { return s.call(ctx, name, call.Params) }
	p, err := s.running(context.Background())
	if err != nil {
		a.Prepare = func(params *yamlnode.Node, problems *yamlnode.Problems) action.Func {
			problems.Warn(params.Pos, "%s is not checked: %v", a.Name, err)
			return nil
		}
		return a, nil
	}
	tool, err := s.find(p, name)
	if err != nil {
		return nil, err
	}
	a.Description = tool.Description
	declare(a, yamlnode.FromValue(tool.InputSchema, yamlnode.Pos{}))
	return a, nil
}

func (s *server) find(p *process, name string) (*mcp.Tool, error) {
	if tool := p.tools[name]; tool != nil {
		return tool, nil
	}
	return nil, policy.Permanent(fmt.Errorf("the MCP server %s has no tool %q%s",
		s.name, name, suggest.Tail(name, slices.Sorted(maps.Keys(p.tools)))))
}

// declare takes the parameters from a tool's schema. Their types are left to the server.
func declare(a *action.Action, schema *yamlnode.Node) {
	var ignored yamlnode.Problems
	required := ignored.Strings(schema.Get("required"), "required")
	for _, f := range params.Fields(schema.Get("properties")) {
		a.Params = append(a.Params, decl.Key{
			Name: f.Key, Required: slices.Contains(required, f.Key),
			Description: ignored.String(f.Value.Get("description"), "description"),
		})
	}
	others := schema.Get("additionalProperties")
	a.Open = !others.Is(yamlnode.Bool) || others.Text == "true"
}

func (s *server) call(ctx context.Context, name string, arguments *yamlnode.Node) (any, error) {
	p, err := s.running(ctx)
	if err != nil {
		return nil, err
	}
	tool, err := s.find(p, name)
	if err != nil {
		return nil, err
	}
	ctx, raw, done := tapped(ctx)
	defer done()
	_, err = p.session.CallTool(ctx, &mcp.CallToolParams{Name: name, Arguments: encodeArguments(tool, arguments)})
	switch refusal, _ := errors.AsType[*jsonrpc.Error](err); {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case err == nil:
		return decodeResult(*raw.Load())
	case raw.Load() == nil:
		// The tool may have done its work, so only the step's retry calls it again.
		return nil, fmt.Errorf("the MCP server %s was lost during the call (%w); it %s", s.name, err, p.stop())
	case refusal != nil && (refusal.Code == jsonrpc.CodeInvalidParams || refusal.Code == jsonrpc.CodeMethodNotFound):
		return nil, policy.Permanent(err)
	}
	return nil, err
}

// encodeArguments turns a scalar into text where the tool wants text, as for any action.
func encodeArguments(tool *mcp.Tool, arguments *yamlnode.Node) json.RawMessage {
	if arguments.Absent() {
		return json.RawMessage("{}")
	}
	properties := yamlnode.FromValue(tool.InputSchema, yamlnode.Pos{}).Get("properties")
	for _, f := range arguments.Fields {
		wanted := properties.Get(f.Key).Get("type")
		wantsText := wanted.Is(yamlnode.String) && wanted.Text == "string"
		if wantsText && (f.Value.Is(yamlnode.Number) || f.Value.Is(yamlnode.Bool)) {
			arguments = arguments.With(f.Key, yamlnode.FromValue(f.Value.Text, f.Pos))
		}
	}
	return arguments.AppendJSON(nil)
}

// decodeResult gives the tool's structured result, or else its text if that is
// a JSON object, or else {text, content}.
func decodeResult(raw json.RawMessage) (any, error) {
	var result struct {
		Content    []map[string]json.RawMessage `json:"content"`
		Structured json.RawMessage              `json:"structuredContent"`
		IsError    bool                         `json:"isError"`
	}
	if err := json.Unmarshal(raw, &result); err != nil {
		return nil, err
	}
	var texts []string
	for _, part := range result.Content {
		var text string
		if json.Unmarshal(part["text"], &text) == nil {
			texts = append(texts, text)
		}
	}
	text := strings.Join(texts, "\n")
	if result.IsError {
		return nil, fmt.Errorf("the tool failed: %s", suggest.FirstOf([]byte(text)))
	}
	if structured, _ := payload.JSON(result.Structured); structured != nil {
		return structured, nil
	}
	value, _ := payload.JSON([]byte(text))
	if object, ok := value.(map[string]any); ok && len(result.Content) == 1 {
		return object, nil
	}
	return map[string]any{"text": text, "content": result.Content}, nil
}
