package mcp

import (
	"context"
	"encoding/json"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	_ "github.com/millrace/millrace/docs" // fills manual.Pages
	"github.com/millrace/millrace/internal/app/mcp/manual"
	"github.com/millrace/millrace/internal/spec/decl"
	streamstep "github.com/millrace/millrace/internal/spec/step"
	"github.com/millrace/millrace/internal/spec/yamlnode"
)

func (s *Server) addResources() {
	const markdown = "text/markdown"
	s.addResource("format", markdown,
		"How to write a workflow: steps, templates, expressions, and stream steps over tables.",
		pages("workflow-files.md", "tables.md", "reports.md", "expressions.md", "calls.md", "incremental.md",
			"recipes/sync-an-api.md", "recipes/load-a-drop-folder.md"))
	s.addResource("actions", "application/json",
		"Every action that a step can run here, with its parameters and the keys of its output; "+
			"and the sources, stages and sinks of a stream step.", s.catalogue)
	s.addResource("actions-guide", markdown,
		"How the built-in actions behave: retries, limits, secrets and MCP servers.", pages("actions.md"))
	s.addResource("schema", "application/schema+json",
		"The JSON Schema of a workflow file. It is long; the format and the actions say the same.",
		s.service.Loader.Schema)
}

func (s *Server) addResource(name, mimeType, description string, read func() ([]byte, error)) {
	resource := &mcp.Resource{URI: "millrace://" + name, Name: name, MIMEType: mimeType, Description: description}
	s.protocol.AddResource(resource, func(context.Context, *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
		content, err := read()
		if err != nil {
			return nil, err
		}
		contents := &mcp.ResourceContents{URI: resource.URI, MIMEType: mimeType, Text: string(content)}
		return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{contents}}, nil
	})
}

func pages(names ...string) func() ([]byte, error) {
	return func() (all []byte, _ error) {
		for _, name := range names {
			page, err := manual.Pages.ReadFile(name)
			if err != nil {
				return nil, err
			}
			all = append(append(all, page...), '\n')
		}
		return all, nil
	}
}

func (s *Server) catalogue() ([]byte, error) {
	type entry struct {
		Name        string          `json:"name"`
		Description string          `json:"description"`
		Params      json.RawMessage `json:"params"`
		Output      []string        `json:"output,omitempty"`
	}
	var catalogue struct {
		Actions []entry                    `json:"actions"`
		Sources map[string]json.RawMessage `json:"sources"`
		Stages  map[string]json.RawMessage `json:"stages"`
		Sinks   map[string]json.RawMessage `json:"sinks"`
		// Their tools are not listed, since that would start them.
		Servers []string `json:"mcp_servers,omitempty"`
	}
	for _, a := range s.service.Loader.Actions() {
		catalogue.Actions = append(catalogue.Actions, entry{a.Name, a.Description, decl.PlainSchema(a.Params), a.Output})
	}
	connectors := s.service.Loader.Connectors()
	catalogue.Sources = schemasByName(connectors.Keys(streamstep.From))
	catalogue.Stages = schemasByName(streamstep.Stages())
	catalogue.Sinks = schemasByName(connectors.Keys(streamstep.To))
	catalogue.Servers = s.service.Loader.Servers()
	return yamlnode.EncodeJSON(catalogue)
}

func schemasByName(keys []decl.Key) map[string]json.RawMessage {
	schemas := map[string]json.RawMessage{}
	for _, key := range keys {
		schemas[key.Name] = key.PlainSchema()
	}
	return schemas
}
