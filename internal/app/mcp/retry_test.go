package mcp

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/spec/compile"
	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/workflow"
)

const retrySignal = `"workflow_id": "r", "signal_type": "retry", `

func TestARetryTakesAnEditAlong(t *testing.T) {
	a := newAgent(t)
	flow := func(word, second string) string {
		return "steps:\n- {id: first, action: workflow.log, params: {message: " + word + "}}\n" +
			"- {id: second, depends_on: [first], " + second + "}"
	}
	a.start(flow("one", "action: workflow.fail, params: {reason: broken}")).has("status", "failed")
	a.define("flow", flow("uno", "action: crypto.uuid"))
	if warning := a.signal("retry", "").text("warning"); !strings.Contains(warning, `{"update": true}`) {
		t.Errorf("the warning is %q", warning)
	}
	a.refused("signal", retrySignal+`"payload": {"update": "yes"}`, "true or false")
	a.refused("signal", retrySignal+`"payload": {"update": true}`, `step "first" has finished`, `{"update": true, "from": ["first"]}`)
	a.signal("retry", `"payload": {"update": true, "from": ["first"]}`).has("status", "completed")
	a.refused("signal", retrySignal+`"payload": {"update": true}`, `{"from": "STEP"}`)
	a.call("status", `"workflow_id": "r"`).has("earlier_errors/0/step_id", "second", "earlier_errors/0/message", "broken")
	a.call("logs", `"workflow_id": "r", "step_id": "first"`).
		has("lines/0/text", "one", "lines/0/round", "", "lines/1/text", "uno", "lines/1/round", "2")
}

func TestAChildThatRunsAgainIsHeardSteeredAndRead(t *testing.T) {
	a := lines["stdio"](newServer(t, compile.Config{}, workflow.Memory(), ""))
	a.define("inner", asksAndTells)
	a.define("flow", "steps: [{id: bill, action: workflow.run, params: {template_name: inner}}]")
	a.launch("r")
	for _, child := range []string{"bill", "bill@2"} {
		a.hears("notification", "step_id", child+"~before", "child_workflow_id", "r~"+child)
		a.gate <- nil
		a.hears("decision_requested", "step_id", child+"~ask")
		a.signal("decision", pay).has("status", "completed")
		a.hears("notification", "step_id", child+"~after")
		a.hears("workflow_completed")
		a.signal("retry", `"payload": {"from": "bill"}, "wait": "0s"`)
	}
	a.gate <- nil
	a.call("status", `"workflow_id": "r", "wait": "1m"`).has("pending_decisions/0/step_id", "bill@3~ask")
	a.signal("skip", `"step_id": "bill@3~ask"`)
	a.call("logs", `"workflow_id": "r", "step_id": "bill~before"`).has("lines/0/step", "bill~before", "lines/1/step", "bill@2~before")
	a.call("logs", `"workflow_id": "r", "step_id": "bill@2~before"`).has("lines/0/step", "bill@2~before", "lines/1", "")
	a.call("status", `"workflow_id": "r~bill@2"`).has("steps/ask/prompt_context", "Pay?", "steps/ask/answer/choice", "pay")
}

func TestAStatusTellsWhatWentWrongOnTheWay(t *testing.T) {
	a := newAgent(t)
	check.OK(t, os.WriteFile(filepath.Join(a.server.service.Dir, "in.jsonl"), []byte("{\"n\": 1}\n{\n"), 0o666))
	go func() {
		a.gate <- errors.New("busy; start the step afresh with retry --fresh")
		a.gate <- nil
	}()
	a.start(`steps:
  - {id: flaky, action: test.gate, retry: {max: 1, delay: 1ms}}
  - {id: load, type: stream, config: {from: {jsonl: in.jsonl}, to: {jsonl: out.jsonl}, on_bad_row: skip}}`)
	a.call("status", `"workflow_id": "r"`).has("streams/0/bad_rows/0/row", "{",
		"steps/flaky/earlier_errors/0/message", `busy; start the step afresh by a retry with the payload {"fresh": true}`)
}
