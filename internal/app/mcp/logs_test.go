package mcp

import (
	"strings"
	"testing"
)

func TestLogsComeInBoundedPages(t *testing.T) {
	a := newAgent(t)
	line := strings.Repeat("x", 8000)
	a.start(`steps: [{id: say, action: workflow.log, params: {message: "` + strings.Repeat(line+`\n`, 8) + `last"}}]`)
	first := a.call("logs", `"workflow_id": "r"`).has("more", "true", "live", "false", "lines/0/step", "say")
	if size := len(first.text("lines")); size > maxPageBytes+100 {
		t.Errorf("a page has %d bytes", size)
	}
	second := a.call("logs", `"workflow_id": "r", "cursor": "`+first.text("next_cursor")+`"`).has("more", "false")
	if all := append(first.column("lines", "text"), second.column("lines", "text")...); len(all) != 9 || all[8] != "last" {
		t.Errorf("the pages have %d lines", len(all))
	}
	a.call("logs", `"workflow_id": "r", "limit": 1`).has("more", "true", "lines/1", "")
	a.refused("logs", `"workflow_id": "r", "step_id": "sya"`, `"say"`)
	a.refused("logs", `"workflow_id": "r", "cursor": "x"`, "not a cursor")
	a.refused("logs", `"workflow_id": "r", "limit": -1`, "negative")
	a.refused("logs", `"workflow_id": "nobody"`, "nobody")
}
