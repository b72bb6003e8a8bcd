package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/millrace/millrace/internal/app/service"
	"github.com/millrace/millrace/internal/spec/decl"
	"github.com/millrace/millrace/workflow"
)

var runParam = decl.Key{Name: "workflow_id", Type: decl.String, Required: true, Description: "The run's id."}

var statusTool = tool{
	name: "status", title: "Read a run",
	description: "Returns a run's status (active, suspended, completed, failed or cancelled), " +
		"output, error, earlier_errors, steps, pending_decisions, context, events, and streams with their bad rows. " +
		"If there are more steps or events, next_steps_from or next_events_after says how to ask for them. " +
		"A value above 32 KiB is marked as truncated and names the part that holds it.",
	params: []decl.Key{
		runParam,
		{
			Name: "wait", Type: decl.Duration,
			Description: "First wait up to this long, such as 30s, for the run to end or suspend.",
		},
		{Name: "steps_from", Type: decl.Int, Description: "The next_steps_from of the last result."},
		{
			Name: "events_after", Type: decl.Int,
			Description: "The next_events_after of the last result, or the sequence of an event.",
		},
		{Name: "part", Type: decl.String, Description: "Return only this truncated value, as pieces of its JSON text."},
		{Name: "offset", Type: decl.Int, Description: "With part: the next_offset of the last piece."},
		agentParam,
	},
	hints: reads,
	run: func(ctx context.Context, c *call) (any, error) {
		run := c.service.Engine.Run(c.args.text("workflow_id"))
		status, err := c.await(ctx, run, 0, workflow.UntilSuspended())
		switch {
		case err != nil:
			return nil, err
		case c.args.text("part") != "":
			return c.piece(ctx, run, status)
		}
		return c.fullReport(ctx, run, status)
	},
}

// A fullReport is the result of the status tool: a report with the run's inputs, context, streams and events.
type fullReport struct {
	*report
	Params  json.RawMessage `json:"input_params,omitempty"`
	Context struct {
		AgentID string          `json:"agent_id"`
		Data    json.RawMessage `json:"accumulated_data,omitempty"`
		Notes   json.RawMessage `json:"agent_notes,omitempty"`
	} `json:"context"`
	EarlierErrors   []earlierError          `json:"earlier_errors,omitempty"`
	Streams         []workflow.StreamStatus `json:"streams,omitempty"`
	StreamsLeftOut  int                     `json:"streams_left_out,omitempty"`
	Events          []event                 `json:"events"`
	NextEventsAfter int64                   `json:"next_events_after,omitempty"`
}

func (c *call) fullReport(ctx context.Context, run *workflow.Run, status *workflow.Status) (*fullReport, error) {
	stepsFrom, badSteps := c.args.count("steps_from")
	after, badEvents := c.args.count("events_after")
	if err := errors.Join(badSteps, badEvents); err != nil {
		return nil, err
	}
	r := &fullReport{report: reportOf(status, int(stepsFrom)), Params: clip(status.Input, partParams)}
	r.EarlierErrors = earlierErrorsOf(status.EarlierErrors)
	r.Context.AgentID = status.Labels[service.AgentLabel]
	r.Context.Notes = clip(status.Context["agent_notes"], partContext)
	values := maps.Clone(status.Context)
	delete(values, "agent_notes")
	if len(values) > 0 {
		r.Context.Data = clip(encode(values), partContext)
	}
	streams, err := run.Streams(ctx)
	if err != nil {
		return nil, err
	}
	r.Streams, r.StreamsLeftOut = firstPage(streams, func(s workflow.StreamStatus) workflow.StreamStatus { return s })
	events := newPage[event](usualEvents)
	r.NextEventsAfter, _, err = addEvents(ctx, events, run, after, eventFilter{})
	r.Events = events.items
	return r, err
}

// The parts of a run that may be too large to show. Those with a colon take a step's id or an event's number.
const (
	partOutput     = "output"
	partError      = "error"
	partParams     = "input_params"
	partContext    = "context"
	partStepOutput = "output:"
	partStepError  = "error:"
	partDecision   = "decision:"
	partAnswer     = "answer:"
	partEvent      = "event:"
)

func (c *call) piece(ctx context.Context, run *workflow.Run, status *workflow.Status) (any, error) {
	name := c.args.text("part")
	whole, err := partOf(ctx, run, status, name)
	offset := c.args.Int("offset", 0)
	switch {
	case err != nil:
		return nil, err
	case len(whole) == 0:
		return nil, fmt.Errorf("run %s has no part %.200q; use the one that a truncated value names", run.ID(), name)
	case offset < 0 || offset >= int64(len(whole)) || !utf8.RuneStart(whole[offset]):
		return nil, fmt.Errorf("no piece of these %d bytes begins at %d; start at 0 and follow next_offset",
			len(whole), offset)
	}
	text := head(whole[offset:], maxPageBytes)
	piece := map[string]any{"workflow_id": run.ID(), "part": name, "bytes": len(whole), "text": string(text)}
	if next := int(offset) + len(text); next < len(whole) {
		piece["next_offset"] = next
	}
	return piece, nil
}

// partOf returns nil if there is no such part.
func partOf(ctx context.Context, run *workflow.Run, status *workflow.Status, name string) (json.RawMessage, error) {
	_, id, _ := strings.Cut(name, ":")
	switch strings.TrimSuffix(name, id) {
	case partOutput:
		return status.Outputs, nil
	case partError:
		return encode(status.Error), nil
	case partParams:
		return status.Input, nil
	case partContext:
		return encode(status.Context), nil
	case partStepOutput:
		return status.Step(id).Output, nil
	case partStepError:
		if step := status.Step(id); step.Error != "" {
			return encode(step.Error), nil
		}
	case partDecision:
		if i := slices.IndexFunc(status.Decisions, func(d workflow.PendingDecision) bool { return d.Step == id }); i >= 0 {
			return encode(status.Decisions[i]), nil
		}
	case partAnswer:
		if answer := status.Step(id).Answer; answer != nil {
			return encode(answer), nil
		}
	case partEvent:
		sequence, _ := strconv.ParseInt(id, 10, 64) // no event has the number 0
		for e, err := range eventsOf(ctx, run, sequence-1) {
			if err != nil || e.Sequence == sequence {
				return e.Payload, err
			}
			break
		}
	}
	return nil, nil
}
