package mcp

import (
	"context"
	"errors"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/millrace/millrace/internal/app/diagram"
	"github.com/millrace/millrace/internal/spec/decl"
)

const maxDrawing = 256 << 10

var diagramTool = tool{
	name: "diagram", title: "Draw a workflow",
	description: "Draws the steps of a template or of a run: " +
		"as a tree of text (ascii), as Mermaid source, or as a PNG image.",
	params: []decl.Key{
		{Name: "template_name", Type: decl.String, Description: "The template to draw."},
		versionParam,
		{Name: "workflow_id", Type: decl.String, Description: "The run to draw, in place of a template."},
		{
			Name: "format", Type: decl.String,
			Choices: []string{"ascii", "mermaid", "image"}, Description: "By default ascii.",
		},
		{
			Name: "include_status", Type: decl.Bool,
			Description: "Whether a run's steps show their status; by default true.",
			Schema:      []byte(`{"anyOf": [{"type": "boolean"}, {"type": "string"}]}`), // OPCODE declares it as text
		},
	},
	hints: reads,
	run: func(ctx context.Context, c *call) (any, error) {
		g, err := c.graph(ctx)
		if err != nil {
			return nil, err
		}
		format, draw := c.args.String("format", "ascii"), diagram.Text
		switch format {
		case "image":
			image, err := diagram.PNG(g) // no structured content, which some clients show in place of the rest
			return &mcp.CallToolResult{
				Content: append([]mcp.Content{&mcp.ImageContent{Data: image, MIMEType: "image/png"}}, text(g.Title)...),
			}, err
		case "mermaid":
			draw = diagram.Mermaid
		}
		drawing := draw(g)
		if len(drawing) > maxDrawing {
			return nil, fmt.Errorf("the drawing takes %d bytes, and the limit is %d; draw it with `millrace graph`",
				len(drawing), maxDrawing)
		}
		return &mcp.CallToolResult{
			Content: text(drawing), StructuredContent: map[string]string{"format": format, "diagram": drawing},
		}, nil
	},
}

func (c *call) graph(ctx context.Context) (g diagram.Graph, err error) {
	if id := c.args.text("workflow_id"); id != "" {
		status, err := c.inspect(ctx, c.service.Engine.Run(id))
		if err != nil {
			return g, err
		}
		g = c.service.RunDiagram(status)
		if !c.args.Bool("include_status", true) {
			g.Title = status.Workflow
			clearStatus(g.Steps)
		}
		return g, nil
	}
	if c.args.text("template_name") == "" {
		return g, errors.New("say what to draw, with template_name or workflow_id")
	}
	w, err := c.template(ctx)
	if err != nil {
		return g, err
	}
	return w.Diagram(), nil
}

func clearStatus(steps []diagram.Step) {
	for i := range steps {
		steps[i].Status = ""
		for _, group := range steps[i].Groups {
			clearStatus(group.Steps)
		}
	}
}
