package mcp

import (
	"cmp"
	"context"

	"github.com/millrace/millrace/internal/app/service"
	"github.com/millrace/millrace/internal/spec/decl"
)

var logsTool = tool{
	name: "logs", title: "Read a run's log",
	description: "Returns what the commands of a run and of its child runs printed and its steps logged, " +
		"in every attempt, oldest first. If more is true, call again with next_cursor. " +
		"If live is true, that cursor also gives the lines that come later.",
	params: []decl.Key{
		runParam,
		{
			Name: "step_id", Type: decl.String,
			Description: "Only this step and those nested in it; outer~inner names a step of a child run.",
		},
		{Name: "cursor", Type: decl.String, Description: "The next_cursor of the last result."},
		{Name: "limit", Type: decl.Int, Description: "The most lines to return; by default and at most 200."},
	},
	hints: reads,
	run: func(ctx context.Context, c *call) (any, error) {
		limit, err := c.args.count("limit")
		if err != nil {
			return nil, err
		}
		id := c.args.text("workflow_id")
		if _, err := c.inspect(ctx, c.service.Engine.Run(id)); err != nil {
			return nil, err
		}
		found, err := c.logPage(ctx, service.LogQuery{
			Run: id, Step: c.args.text("step_id"), Cursor: c.args.text("cursor"),
			Limit: int(min(cmp.Or(limit, maxPageItems), maxPageItems)),
		})
		if err != nil {
			return nil, err
		}
		return logResult{id, found.Lines, found.Next, found.More, found.Live}, nil
	},
}

type logResult struct {
	WorkflowID string            `json:"workflow_id"`
	Lines      []service.LogLine `json:"lines"`
	NextCursor string            `json:"next_cursor"`
	More       bool              `json:"more"`
	Live       bool              `json:"live"`
}

// logPage asks again for fewer lines if they take too many bytes, since only the log can make the cursor after them.
func (c *call) logPage(ctx context.Context, q service.LogQuery) (*service.LogPage, error) {
	for {
		found, err := c.service.Logs(ctx, q)
		if err != nil {
			return nil, err
		}
		fitting, leftOut := firstPage(found.Lines, func(line service.LogLine) service.LogLine { return line })
		if leftOut == 0 {
			return found, nil
		}
		q.Limit = len(fitting)
	}
}
