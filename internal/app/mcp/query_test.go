package mcp

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// all follows a query's cursors, and returns one key of each item.
func (a *agent) all(resource, filter, key string) string {
	a.Helper()
	var texts []string
	for cursor := ""; ; {
		page := a.call("query", `"resource": "`+resource+`", "filter": {`+filter+`, "cursor": "`+cursor+`"}`)
		texts = append(texts, page.column(resource, key)...)
		if cursor = page.text("next_cursor"); cursor == "" {
			return strings.Join(texts, " ")
		}
	}
}

func TestEventsHaveOPCODEsNames(t *testing.T) {
	a := newAgent(t)
	a.start(`
steps:
  - {id: note, action: workflow.context, params: {action: update, data: {k: 1}, agent_notes: careful}}
  - {id: ask, type: reasoning, depends_on: [note], config: {prompt_context: "?"}}
  - {id: tell, action: workflow.emit, depends_on: [ask], params: {event_type: shipped, payload: {n: 2}}}
  - {id: end, action: workflow.fail, depends_on: [tell], params: {reason: broken}}`)
	a.signal("decision", `"payload": {"choice": "x"}`)
	const want = "workflow_started step_started variable_set variable_set step_completed step_started decision_requested decision_resolved step_completed " +
		"step_started shipped step_completed step_started step_failed workflow_failed"
	if got := a.all("events", `"workflow_id": "r", "limit": 1`, "event_type"); got != want {
		t.Errorf("got %s", got)
	}
	a.call("status", `"workflow_id": "r"`).has("context/accumulated_data", `{"k":1}`, "context/agent_notes", "careful", "next_events_after", "",
		"events/7/payload/choice", "x", "events/10/payload/n", "2", "events/13/payload/error", "broken")
	if got := a.all("events", `"event_type": "step_completed", "step_id": "ask"`, "step_id"); got != "ask" {
		t.Errorf("got %s", got)
	}
}

func TestQueriesAcrossRuns(t *testing.T) {
	a := newAgent(t)
	a.define("id", `steps: [{id: a, action: crypto.uuid}]`)
	a.define("ask", `steps: [{id: a, type: reasoning, config: {prompt_context: "?"}}]`)
	a.call("run", `"template_name": "ask", "workflow_id": "old", "agent_id": "one"`)
	for i := range maxSearched {
		a.call("run", fmt.Sprintf(`"template_name": "id", "workflow_id": "r%d", "agent_id": "bulk%d"`, i, i/3))
	}
	last := a.call("run", `"template_name": "ask", "workflow_id": "new", "agent_id": "two"`).text("started_at")
	for _, c := range [][4]string{
		{"workflows", `"agent_id": "bulk0", "limit": 2`, "id", "r2 r1 r0"},
		{"workflows", `"status": "suspended"`, "agent_id", "two one"},
		{"workflows", `"status": "pending"`, "id", ""},
		{"workflows", `"name": "ask", "since": "` + last + `"`, "id", "new"},
		{"workflows", `"workflow_id": "old"`, "template_name", "ask"},
		{"workflows", `"workflow_id": "old", "status": "failed"`, "id", ""},
		{"events", `"event_type": "decision_requested"`, "workflow_id", "new old"},
		{"events", `"event_type": "decision_requested", "since": "` + last + `"`, "workflow_id", "new"},
		{"events", `"event_type": "workflow_started", "agent_id": "bulk0", "limit": "2"`, "workflow_id", "r2 r1 r0"},
	} {
		if got := a.all(c[0], c[1], c[2]); got != c[3] {
			t.Errorf("%s {%s}: got %q, want %q", c[0], c[1], got, c[3])
		}
	}
	a.call("query", `"resource": "events", "filter": {"event_type": "decision_requested"}`).has("events/1", "", "next_cursor", "0:r0")
}

func TestLongRunsComeInPages(t *testing.T) {
	a := newAgent(t)
	first := a.start(`
steps:
  - {id: each, type: loop, config: {over: "lists.range(250)", body: [{id: a, action: crypto.uuid}]}}
  - {id: last, action: crypto.uuid, depends_on: [each]}`).has("steps_total", "252", "steps/last/status", "completed")
	steps := first.at("steps").Keys()
	rest := a.call("status", `"workflow_id": "r", "steps_from": `+first.text("next_steps_from")).has("next_steps_from", "")
	if steps = append(steps, rest.at("steps").Keys()...); len(slices.Compact(slices.Sorted(slices.Values(steps)))) != 252 || len(steps) != 252 {
		t.Errorf("got %d steps", len(steps))
	}
	var events []string
	for after := "0"; after != ""; {
		page := a.call("status", `"workflow_id": "r", "steps_from": 999, "events_after": `+after).has("steps", "{}", "events/100", "")
		events, after = append(events, page.column("events", "sequence")...), page.text("next_events_after")
	}
	if len(slices.Compact(events)) != 2+2*252 {
		t.Errorf("got %d events", len(events))
	}
}

func TestLargeValuesComeInPieces(t *testing.T) {
	a, large := newAgent(t), strings.Repeat("é", 40_000)
	a.define("flow", `
inputs: {text: {type: string}}
steps:
  - {id: copy, action: jq.eval, params: {expression: ., data: "${{ inputs.text }}"}}
  - {id: ask, type: reasoning, depends_on: [copy], config: {prompt_context: "?", data_inject: {text: inputs.text}}}
outputs: {text: "${{ inputs.text }}"}`)
	a.call("run", `"template_name": "flow", "workflow_id": "r", "params": {"text": "`+large+`"}`)
	wantWhole := func(paths ...string) {
		status := a.call("status", `"workflow_id": "r"`)
		if size := len(status.AppendJSON(nil)); size > maxValue {
			t.Errorf("the status takes %d bytes", size)
		}
		for _, path := range paths {
			whole, part := "", status.has(path+"/truncated", "true").text(path+"/part")
			for offset := "0"; offset != ""; {
				piece := a.call("status", `"workflow_id": "r", "part": "`+part+`", "offset": `+offset)
				whole, offset = whole+piece.text("text"), piece.text("next_offset")
			}
			if !strings.Contains(whole, `"`+large+`"`) {
				t.Errorf("%s comes to %d bytes", path, len(whole))
			}
		}
	}
	wantWhole("input_params", "steps/copy/output", "events/0/payload", "events/2/payload", "pending_decisions/0/context/data_inject")
	a.signal("decision", `"payload": {"choice": "x"}`)
	wantWhole("output")
	a.refused("status", `"workflow_id": "r", "part": "output:none"`, "no part")
	a.refused("status", `"workflow_id": "r", "part": "output", "offset": 10`, "follow next_offset")
	a.refused("status", `"workflow_id": "r", "steps_from": -1`, "negative")
}

func TestACursorThatLeadsNowhereIsNotTheEndOfTheList(t *testing.T) {
	a := newAgent(t)
	a.refused("query", `"resource": "workflows", "filter": {"cursor": "pruned"}`, "first page")
	a.refused("query", `"resource": "events", "filter": {"event_type": "log", "cursor": "0:pruned"}`, "first page")
}
