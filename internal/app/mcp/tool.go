package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/millrace/millrace/internal/spec/action"
	"github.com/millrace/millrace/internal/spec/decl"
	"github.com/millrace/millrace/internal/spec/yamlnode"
)

// A tool declares its arguments as an action does. The SDK's typed tools would
// pass them through float64, and its messages would not name the nearest key.
type tool struct {
	name, title, description string
	params                   []decl.Key
	hints                    mcp.ToolAnnotations
	// run returns an object, or a whole *mcp.CallToolResult.
	run func(context.Context, *call) (any, error)
}

var (
	reads = mcp.ToolAnnotations{
		ReadOnlyHint: true, IdempotentHint: true, DestructiveHint: new(false), OpenWorldHint: new(false),
	}
	// A workflow's steps can do anything.
	executes = mcp.ToolAnnotations{DestructiveHint: new(true), OpenWorldHint: new(true)}
)

// A call is one use of a tool, with arguments that have been checked.
type call struct {
	*Server
	args    arguments
	request *mcp.CallToolRequest
	// agent is the caller's name, from the arguments or else from the URL. It may be empty.
	agent string
}

func (s *Server) addTool(t tool) {
	t.hints.Title = t.title
	declared := &mcp.Tool{
		Name: s.prefix + t.name, Title: t.title, Description: s.withToolNames(t.description),
		InputSchema: decl.PlainSchema(t.params), Annotations: &t.hints,
	}
	s.protocol.AddTool(declared, func(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		result, err := s.use(ctx, t, request)
		if err != nil {
			return failure(err), nil
		}
		return result, nil
	})
}

func (s *Server) use(ctx context.Context, t tool, request *mcp.CallToolRequest) (_ *mcp.CallToolResult, err error) {
	defer func() { // the SDK would let it end the process, and the runs in it
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the server has a bug: %v", cause)
		}
	}()
	var given *yamlnode.Node
	if raw := request.Params.Arguments; len(raw) > 0 {
		given, err = yamlnode.FromJSON(raw)
		if err != nil {
			return nil, fmt.Errorf("the arguments cannot be read: %w", err)
		}
	}
	args, err := checkArguments(s.prefix+t.name, t.params, given)
	if err != nil {
		return nil, err
	}
	c := &call{s, args, request, cmp.Or(args.text("agent_id"), agentOf(ctx))}
	if l := listenerOf(ctx, request.Session); l != nil {
		l.adopt(c.agent)
	}
	value, err := t.run(ctx, c)
	if whole, ok := value.(*mcp.CallToolResult); ok || err != nil {
		return whole, err
	}
	data, err := yamlnode.EncodeJSON(value)
	return &mcp.CallToolResult{Content: text(string(data)), StructuredContent: json.RawMessage(data)}, err
}

func text(s string) []mcp.Content { return []mcp.Content{&mcp.TextContent{Text: s}} }

func failure(err error) *mcp.CallToolResult {
	message := forAgents.Replace(err.Error())
	detail := map[string]any{"message": message}
	if invalid, ok := errors.AsType[*findings](err); ok {
		detail["problems"] = invalid.Problems
	}
	return &mcp.CallToolResult{
		IsError: true, Content: text(message), StructuredContent: map[string]any{"error": detail},
	}
}

// encode is for values that always encode: ours, and JSON that has been checked.
func encode(value any) json.RawMessage {
	data, _ := yamlnode.EncodeJSON(value)
	return data
}

// arguments is a map whose values have the types that were declared.
type arguments struct{ action.Call }

func checkArguments(owner string, params []decl.Key, given *yamlnode.Node) (arguments, error) {
	if given.Absent() {
		given = &yamlnode.Node{Kind: yamlnode.Map}
	} else if !given.Is(yamlnode.Map) {
		return arguments{}, fmt.Errorf("%s takes an object, not %s", owner, given.Describe())
	}
	for _, f := range given.Fields {
		f.Value.Data = true
		if f.Value.Is(yamlnode.String) && f.Value.Text == "" { // agents send "" for what they leave out
			given = given.With(f.Key, nil)
		}
	}
	var problems yamlnode.Problems
	(&action.Action{Name: owner, Params: params}).Check(given, &problems)
	var all []error
	for _, p := range problems.All() {
		all = append(all, errors.New(p.Message)) // its line would be that of the message on the wire
	}
	return arguments{action.Call{Params: given}}, errors.Join(all...)
}

func (a arguments) text(name string) string { return a.String(name, "") }

// json returns nil for an argument that was left out.
func (a arguments) json(name string) json.RawMessage {
	if value := a.Params.Get(name); !value.Absent() {
		return value.AppendJSON(nil)
	}
	return nil
}

func (a arguments) count(name string) (int64, error) {
	n := a.Int(name, 0)
	if n < 0 {
		return 0, fmt.Errorf("%s cannot be negative", name)
	}
	return n, nil
}

var agentParam = decl.Key{
	Name: "agent_id", Type: decl.String, Description: "Your name; you are then notified of its unfinished runs.",
}

var versionParam = decl.Key{Name: "version", Type: decl.String, Description: "Such as v2; by default the latest."}

// version returns 0 for the latest.
func (a arguments) version() (int, error) {
	given := cmp.Or(a.text("version"), "latest")
	n, err := strconv.Atoi(strings.TrimPrefix(given, "v"))
	if given != "latest" && (err != nil || n < 1) {
		return 0, fmt.Errorf("%.40q is not a version; write v1, v2 and so on, or leave it out for the latest", given)
	}
	return n, nil
}

// versionName is empty for a workflow of the server's program, which has no versions.
func versionName(n int) string {
	if n == 0 {
		return ""
	}
	return "v" + strconv.Itoa(n)
}
