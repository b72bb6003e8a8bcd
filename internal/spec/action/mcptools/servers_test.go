package mcptools

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/millrace/millrace/internal/spec/action"
	"github.com/millrace/millrace/internal/spec/yamlnode"
	"github.com/millrace/millrace/internal/testutil/actiontest"
)

// TestMain makes the test binary serve as the MCP server too.
func TestMain(m *testing.M) {
	if os.Getenv("SERVER_TOKEN") == "" {
		m.Run()
		return
	}
	text := func(text string) *mcp.CallToolResult {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "test"}, nil)
	add := func(name, schema string, answer func(json.RawMessage) *mcp.CallToolResult) {
		server.AddTool(&mcp.Tool{Name: name, InputSchema: json.RawMessage(`{"type": "object"` + schema + `}`)},
			func(_ context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
				return answer(req.Params.Arguments), nil
			})
	}
	add("echo", `, "properties": {"id": {}, "zip": {"type": "string"}}, "required": ["id"], "additionalProperties": false`,
		func(arguments json.RawMessage) *mcp.CallToolResult {
			return &mcp.CallToolResult{StructuredContent: arguments}
		})
	add("env", "", func(json.RawMessage) *mcp.CallToolResult {
		return text(os.Getenv("SERVER_TOKEN") + os.Getenv("MILLRACE_PASSPHRASE"))
	})
	add("pid", "", func(json.RawMessage) *mcp.CallToolResult { return text(fmt.Sprintf(`{"pid": %d}`, os.Getpid())) })
	add("fail", "", func(json.RawMessage) *mcp.CallToolResult {
		result := text("no such order")
		result.IsError = true
		return result
	})
	add("crash", "", func(json.RawMessage) *mcp.CallToolResult {
		fmt.Fprintln(os.Stderr, "out of luck")
		os.Exit(7)
		return nil
	})
	_ = server.Run(context.Background(), &mcp.StdioTransport{})
}

func load(t *testing.T, settings string, secret func(string) (string, error)) (*Servers, error) {
	var problems yamlnode.Problems
	servers, err := Read(yamlnode.Parse("settings.yaml", []byte(settings), &problems).Get("mcp_servers"), secret, &problems)
	if err == nil {
		err = problems.Err()
	}
	t.Cleanup(func() { _ = servers.Close() })
	return servers, err
}

func TestTools(t *testing.T) {
	t.Setenv("MILLRACE_PASSPHRASE", "hush")
	starts := 0
	servers, err := load(t, fmt.Sprintf(`mcp_servers: {shop: {command: %q, env: {SERVER_TOKEN: "${{ secrets.TOKEN }}"}}}`, os.Args[0]),
		func(name string) (string, error) {
			starts++
			return "value of " + name, nil
		})
	if a, _ := servers.Find("other.echo"); err != nil || a != nil || starts != 0 {
		t.Fatalf("loading gave %v, %v and %d starts", err, a, starts)
	}
	var actions []action.Action
	for _, tool := range []string{"echo", "env", "pid", "fail", "crash"} {
		a, err := servers.Find("shop." + tool)
		if err != nil {
			t.Fatal(err)
		}
		actions = append(actions, *a)
	}
	if _, err := servers.Find("shop.ecko"); err == nil || !strings.Contains(err.Error(), `did you mean "echo"`) {
		t.Errorf("a misspelt tool gave %v", err)
	}
	r := actiontest.New(t, actions)
	r.Want("shop.echo", `{id: 9007199254740993, zip: 10115}`, `{id: 9007199254740993, zip: "10115"}`)
	r.Refused("shop.echo", `{id: 1, zpi: 2}`, `did you mean "zip"`)
	r.Refused("shop.echo", `{}`, `needs the parameter "id"`)
	r.Want("shop.env", `{}`, `{text: value of TOKEN}`)
	r.Fails("shop.fail", `{}`, "no such order")

	first := r.Want("shop.pid", `{}`, `{}`).Get("pid").Text
	r.Fails("shop.crash", `{}`, "exited with status 7: out of luck")
	if second := r.Want("shop.pid", `{}`, `{}`).Get("pid").Text; second == first || starts != 2 {
		t.Errorf("after %d starts, process %s follows %s", starts, second, first)
	}
	_ = servers.Close()
	r.FailsForGood("shop.pid", `{}`, "shut down")
}

func TestAServerThatCannotStartIsAWarningUntilItIsCalled(t *testing.T) {
	servers, _ := load(t, `mcp_servers: {shop: {command: ./absent}}`, nil)
	a, err := servers.Find("shop.echo")
	if err != nil {
		t.Fatal(err)
	}
	var problems yamlnode.Problems
	if a.Prepare(&yamlnode.Node{}, &problems); len(problems.All()) != 1 || problems.Err() != nil {
		t.Errorf("got %v, want one warning", problems.All())
	}
	actiontest.New(t, []action.Action{*a}).Fails("shop.echo", `{}`, "cannot start the MCP server shop")
}

func TestSettings(t *testing.T) {
	for settings, want := range map[string]string{
		`mcp_servers: {a: {args: []}}`:                   `needs "command"`,
		`mcp_servers: {http: {command: x}}`:              "built-in",
		`mcp_servers: {a.b: {command: x}}`:               "cannot name a server",
		`mcp_servers: {a: {command: "${{ inputs.x }}"}}`: "use secrets",
	} {
		if _, err := load(t, settings, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %s", settings, err, want)
		}
	}
}
