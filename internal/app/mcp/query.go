package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/millrace/millrace/internal/app/service"
	"github.com/millrace/millrace/internal/spec/decl"
	"github.com/millrace/millrace/internal/spec/yamlnode"
	"github.com/millrace/millrace/workflow"
)

const (
	usualLimit = 50
	// maxSearched is how many runs one call reads in search of events.
	maxSearched = 200
)

var filterParams = []decl.Key{
	{
		Name: "status", Type: decl.String, Description: "Workflows: their status.",
		Choices: []string{active, "running", "pending", "suspended", "completed", "failed", "cancelled"},
	},
	{Name: "agent_id", Type: decl.String, Description: "Who started the run, or defined the template."},
	{Name: "name", Type: decl.String, Description: "The template's name."},
	{Name: "workflow_id", Type: decl.String, Description: "Workflows and events: the run's id."},
	{
		Name: "event_type", Type: decl.String,
		Description: "Events: such as step_failed, decision_requested, or a name given to workflow.emit.",
	},
	{Name: "step_id", Type: decl.String, Description: "Events: the step's full id."},
	{Name: "since", Type: decl.String, Description: "A time such as 2026-01-31T09:00:00Z."},
	{Name: "limit", Type: decl.Int, Description: "By default 50, or 100 events; at most 200."},
	{Name: "cursor", Type: decl.String, Description: "The next_cursor of the last result."},
}

var listings = map[string]struct {
	without []string // the filters that do not apply
	limit   int64
	list    func(context.Context, query) (items any, next string, err error)
}{
	"workflows": {[]string{"event_type", "step_id"}, usualLimit, listRuns},
	"events":    {[]string{"status"}, usualEvents, listEvents},
	"templates": {[]string{"status", "workflow_id", "event_type", "step_id"}, usualLimit, listTemplates},
}

var queryTool = tool{
	name: "query", title: "List runs, events or templates",
	description: "Lists workflows (runs, newest first), events (of one run, " +
		"or of one type in all runs) or templates (with the schemas of their params; " +
		"given a name, also their definitions). The list is under the resource's name. " +
		"While the result has a next_cursor there may be more: repeat the call with it as filter.cursor.",
	params: []decl.Key{
		{
			Name: "resource", Type: decl.String, Required: true,
			Choices: []string{"workflows", "events", "templates"}, Description: "What to list.",
		},
		{Name: "filter", Type: decl.Map, Schema: decl.PlainSchema(filterParams), Description: "Only what matches all of these."},
		agentParam,
	},
	hints: reads,
	run: func(ctx context.Context, c *call) (any, error) {
		resource := c.args.text("resource")
		listing := listings[resource]
		params := slices.DeleteFunc(slices.Clone(filterParams),
			func(p decl.Key) bool { return slices.Contains(listing.without, p.Name) })
		filter, err := checkArguments("the filter for "+resource, params, c.args.Params.Get("filter"))
		if err != nil {
			return nil, err
		}
		q := query{call: c, filter: filter, limit: int(min(filter.Int("limit", listing.limit), maxPageItems))}
		if q.limit < 1 {
			return nil, errors.New("limit must be at least 1")
		}
		if since := filter.text("since"); since != "" {
			q.since, err = time.Parse(time.RFC3339, since)
			if err != nil {
				return nil, fmt.Errorf("since must be a time such as 2026-01-31T09:00:00Z, not %.40q", since)
			}
		}
		items, next, err := listing.list(ctx, q)
		result := map[string]any{resource: items}
		if next != "" {
			result["next_cursor"] = next
		}
		return result, err
	},
}

// A query is one call of the query tool, with its filter read.
type query struct {
	*call
	filter arguments
	limit  int
	since  time.Time
}

var errCursor = errors.New("cursor must be the next_cursor of a result for the same resource and filter")

// runs returns the runs that match, newest first. It narrows filter by template, agent and id.
func (q query) runs(ctx context.Context, filter workflow.Filter) ([]workflow.RunInfo, error) {
	filter.Workflow = q.filter.text("name")
	agent, id := q.filter.text("agent_id"), q.filter.text("workflow_id")
	if agent != "" {
		filter.Labels = map[string]string{service.AgentLabel: agent}
	}
	if id == "" {
		return q.service.Runs(ctx, filter)
	}
	s, err := q.inspect(ctx, q.service.Engine.Run(id))
	if err != nil || filter.Before != "" || s.Started.Before(filter.Since) ||
		filter.States != nil && !slices.Contains(filter.States, s.State) ||
		filter.Workflow != "" && filter.Workflow != s.Workflow || agent != "" && agent != s.Labels[service.AgentLabel] {
		return nil, err
	}
	return []workflow.RunInfo{s.RunInfo}, nil
}

type runEntry struct {
	ID          string    `json:"id"`
	Name        string    `json:"name"`
	Template    string    `json:"template_name"`
	Version     string    `json:"template_version,omitempty"`
	Status      string    `json:"status"`
	AgentID     string    `json:"agent_id"`
	Parent      string    `json:"parent_workflow_id,omitempty"`
	CreatedAt   time.Time `json:"created_at"`
	CompletedAt time.Time `json:"completed_at,omitzero"`
}

func listRuns(ctx context.Context, q query) (items any, next string, err error) {
	entries := []runEntry{}
	filter := workflow.Filter{Since: q.since, Before: q.filter.text("cursor"), Limit: q.limit + 1}
	switch status := q.filter.text("status"); status {
	case "":
	case "pending": // a run is active from its start
		return entries, "", nil
	case active:
		filter.States = []workflow.State{workflow.Running}
	default:
		filter.States = []workflow.State{workflow.State(status)}
	}
	runs, err := q.runs(ctx, filter)
	if len(runs) > q.limit {
		runs, next = runs[:q.limit], runs[q.limit-1].ID
	}
	for _, r := range runs {
		entry := runEntry{
			r.ID, r.Workflow, r.Workflow, "", statusName(r.State),
			r.Labels[service.AgentLabel], r.Parent, r.Started, r.Ended,
		}
		if r.Parent == "" { // a child has its parent's labels
			entry.Version = r.Labels[versionLabel]
		}
		entries = append(entries, entry)
	}
	return entries, next, err
}

// listEvents has cursors of the form "after:run": the rest of that run, then the older ones.
func listEvents(ctx context.Context, q query) (items any, next string, err error) {
	filter := eventFilter{q.filter.text("event_type"), q.filter.text("step_id"), q.since}
	if filter.kind == "" && q.filter.text("workflow_id") == "" {
		return nil, "", errors.New("the filter for events needs workflow_id or event_type")
	}
	var runs []workflow.RunInfo
	number, current, _ := strings.Cut(q.filter.text("cursor"), ":")
	after, err := strconv.ParseInt(number, 10, 64)
	if q.filter.text("cursor") != "" {
		if err != nil || current == "" {
			return nil, "", errCursor
		}
		runs = append(runs, workflow.RunInfo{ID: current})
	}
	older, err := q.runs(ctx, workflow.Filter{Children: true, Before: current, Limit: maxSearched + 1})
	if err != nil {
		return nil, "", err
	}
	p := newPage[event](q.limit)
	for i, r := range append(runs, older...) {
		if i == maxSearched {
			return p.items, "0:" + r.ID, nil
		}
		if r.Ended.IsZero() || !r.Ended.Before(q.since) {
			rest, more, err := addEvents(ctx, p, q.service.Engine.Run(r.ID), after, filter)
			if more || err != nil && !errors.Is(err, workflow.ErrNotFound) { // it may have been pruned
				return p.items, fmt.Sprint(rest, ":", r.ID), err
			}
		}
		after = 0
	}
	return p.items, "", nil
}

type templateEntry struct {
	Name        string          `json:"name"`
	Version     string          `json:"version,omitempty"`
	Description string          `json:"description,omitempty"`
	InputSchema json.RawMessage `json:"input_schema,omitempty"`
	Definition  *yamlnode.Node  `json:"definition,omitempty"`
	AgentID     string          `json:"agent_id"`
	CreatedAt   time.Time       `json:"created_at,omitzero"`
	Problem     string          `json:"problem,omitempty"`
}

// listTemplates goes by name, and then from the latest version down. Its cursors count matches.
func listTemplates(ctx context.Context, q query) (items any, next string, err error) {
	skip, err := strconv.Atoi(q.filter.String("cursor", "0"))
	if err != nil || skip < 0 {
		return nil, "", errCursor
	}
	all, err := q.service.Workflows(ctx)
	if err != nil {
		return nil, "", err
	}
	name, agent := q.filter.text("name"), q.filter.text("agent_id")
	p, matches := newPage[templateEntry](q.limit), 0
	for _, latest := range all {
		if name != "" && name != latest.Name {
			continue
		}
		versions := []workflow.Stored{latest.Stored}
		if latest.Version > 1 {
			versions, err = q.service.Engine.Definitions(ctx, latest.Name)
			if err != nil {
				return nil, "", err
			}
		}
		for _, stored := range slices.Backward(versions) {
			if agent != "" && agent != stored.By || stored.Defined.Before(q.since) {
				continue
			}
			matches++
			if matches > skip && !p.add(q.templateEntry(stored, name != "")) {
				return p.items, strconv.Itoa(matches - 1), nil
			}
		}
	}
	return p.items, "", nil
}

func (q query) templateEntry(stored workflow.Stored, withDefinition bool) templateEntry {
	entry := templateEntry{
		Name: stored.Name, Version: versionName(stored.Version), AgentID: stored.By, CreatedAt: stored.Defined,
	}
	w, err := q.service.Loader.Restore(stored.Source)
	if err != nil {
		if stored.Version > 0 { // the others are Go code
			entry.Problem = shorten(err.Error())
		}
		return entry
	}
	entry.Description = shorten(w.File.Description)
	entry.InputSchema = w.File.Inputs.JSON()
	if withDefinition {
		entry.Definition = yamlnode.Parse("", []byte(w.Text()), new(yamlnode.Problems))
		if inner := entry.Definition.Get("definition"); inner != nil {
			entry.Definition = inner
		}
	}
	return entry
}
