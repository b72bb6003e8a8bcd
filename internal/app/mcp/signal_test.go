package mcp

import (
	"errors"
	"testing"

	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/workflow"
)

const approvals = `
steps:
  - id: legal
    type: reasoning
    config: {prompt_context: Lawful, options: [{id: ok, description: Fine}, {id: stop}], target_agent: counsel, timeout: 1h, fallback: stop}
  - {id: price, type: reasoning, config: {prompt_context: How much}}
  - {id: pause, type: wait, depends_on: [legal, price], config: {duration: 20ms}}`

func TestDecisions(t *testing.T) {
	a := newAgent(t)
	a.start(approvals).has("status", "suspended", "error", "", "pending_decisions/0/step_id", "legal", "pending_decisions/0/context/prompt_context", "Lawful",
		"pending_decisions/0/options/0", `{"id":"ok","description":"Fine"}`, "pending_decisions/0/target_agent_id", "counsel", "pending_decisions/0/fallback", "stop")
	const decision = `"workflow_id": "r", "signal_type": "decision", `
	a.refused("signal", decision+`"payload": {"choice": "ok"}`, "step_id: legal, price")
	a.refused("signal", decision+`"step_id": "legal"`, `{"choice"`)
	a.refused("signal", decision+`"step_id": "legal", "payload": {"choice": "fine"}`, "ok", "stop")
	a.refused("signal", decision+`"step_id": "lega", "payload": {"choice": "ok"}`, "waiting for: legal, price")
	a.refused("signal", decision+`"step_id": "legal", "payload": {"choice": "ok", "data": 1, "note": 2}`, `move "note" into data`)
	a.signal("decision", `"step_id": "legal", "payload": {"choice": "ok"}, "reasoning": "Read it", "agent_id": "counsel"`).
		has("ok", "true", "status", "suspended", "steps/legal/output/reasoning", "Read it", "steps/legal/output/decided_by", "counsel")
	a.signal("decision", `"payload": {"choice": 12, "currency": "EUR", "reasoning": "Fair"}`).
		has("resumed", "true", "status", "completed", "steps/price/output/choice", "12", "steps/price/output/data", `{"currency":"EUR"}`, "steps/price/output/reasoning", "Fair")
	a.refused("signal", decision+`"payload": {"choice": "ok"}`, "is completed")
}

func TestDataFindsItsStep(t *testing.T) {
	a := newAgent(t)
	a.start(`
steps:
  - {id: first, type: wait, config: {signal: one}}
  - {id: second, type: wait, depends_on: [first], config: {signal: two}}
  - {id: third, type: wait, depends_on: [second], config: {signal: three}}`).has("pending_signals", `[{"step_id":"first","signal":"one"}]`)
	a.refused("signal", `"workflow_id": "r", "signal_type": "data", "step_id": "tree"`, `did you mean "three"`)
	a.signal("data", `"step_id": "second", "payload": {"early": true}`).has("steps/second/status", "pending")
	a.signal("data", `"step_id": "first", "payload": {"n": 1}`).has("steps/first/output/payload/n", "1", "steps/second/output/payload/early", "true")
	a.refused("signal", `"workflow_id": "r", "signal_type": "data", "step_id": "first"`, "no more data")
	a.signal("data", `"step_id": "three"`).has("status", "completed")
}

func TestAMisspeltSignalIsRefusedWhoeverOwnsTheRun(t *testing.T) {
	backend := workflow.Memory()
	newAgentOn(t, backend, "stdio", "").start(`steps: [{id: hear, type: wait, config: {signal: uploaded}}]`)
	other := newAgentOn(t, backend, "stdio", "")
	other.refused("signal", `"workflow_id": "r", "signal_type": "data", "step_id": "uploded"`, `did you mean "uploaded"`)
	other.signal("data", `"step_id": "uploaded"`).has("status", "completed")
}

func TestAChildIsSteeredThroughItsParent(t *testing.T) {
	a := newAgent(t)
	a.define("inner", `
steps:
  - {id: ask, type: reasoning, config: {prompt_context: "?"}}
  - {id: hear, type: wait, depends_on: [ask], config: {signal: go}}
  - {id: never, type: wait, depends_on: [hear], config: {signal: never}}`)
	a.start(`steps: [{id: sub, action: workflow.run, params: {template_name: inner}}]`).has("steps/sub/child_workflow_id", "r~sub")
	a.refused("signal", `"workflow_id": "r", "signal_type": "decision", "step_id": "ask", "payload": {"choice": "x"}`, "pending at: sub~ask")
	a.signal("decision", `"step_id": "sub~ask", "payload": {"choice": "x"}`).has("pending_signals/0/step_id", "sub~hear")
	a.signal("data", `"step_id": "go"`).has("pending_signals/0/step_id", "sub~never")
	a.signal("skip", `"step_id": "sub~never"`).has("status", "completed")
}

func TestRetrySkipAndCancel(t *testing.T) {
	a := newAgent(t)
	go func() {
		a.gate <- errors.New("out of paper")
		a.gate <- nil
	}()
	a.start(`
steps:
  - {id: print, action: test.gate}
  - {id: post, action: workflow.fail, depends_on: [print], params: {reason: no stamps}}
  - {id: ask, type: reasoning, depends_on: [post], config: {prompt_context: "?"}}`).
		has("status", "failed", "error", `{"code":"STEP_FAILED","message":"out of paper","step_id":"print"}`, "steps/print/error/message", "out of paper")
	a.refused("signal", `"workflow_id": "r", "signal_type": "retry", "step_id": "prnt"`, `did you mean "print"`)
	a.signal("retry", `"step_id": "print", "payload": {}`).has("steps/print/status", "completed", "error/step_id", "post")
	a.refused("signal", `"workflow_id": "r", "signal_type": "retry", "step_id": "print"`, "never runs again")
	a.refused("signal", `"workflow_id": "r", "signal_type": "skip"`, "step_id")
	a.signal("skip", `"step_id": "post"`).has("status", "suspended", "steps/post/status", "skipped")
	a.signal("cancel", "").has("status", "cancelled", "error/code", "CANCELLED", "resumed", "false")
	a.signal("retry", `"payload": {"fresh": true}`).has("status", "suspended", "pending_decisions/0/step_id", "ask")
}

func TestFreshRetryWarnsOfNewKeys(t *testing.T) {
	a := newAgent(t)
	a.start(`steps: [{id: each, type: stream, config: {from: {csv: missing.csv}, stages: [{call: {action: crypto.uuid}}], to: {csv: out.csv}}}]`)
	a.signal("retry", `"payload": {"fresh": true}`).has("resumed", "true", "warning",
		`step "each" of run r: a fresh retry sends every row again under a new idempotency key, `+
			"so the receiver cannot tell the rows that it already has; a retry that is not fresh keeps the keys")
}

func TestRetryTakesOnARunThatItsTimeoutSuspended(t *testing.T) {
	a := newAgent(t)
	a.start("timeout: 20ms\non_timeout: suspend\n"+gated).has("status", "suspended", "error/code", "TIMEOUT_ERROR")
	a.refused("signal", `"workflow_id": "r", "signal_type": "data"`, "send a retry signal first")
	a.signal("retry", `"wait": "0s"`)
	a.call("query", `"resource": "events", "filter": {"event_type": "workflow_resumed"}`).has("events/0/workflow_id", "r")
}

func TestASignalResumesARunThatNobodyOwns(t *testing.T) {
	backend := workflow.Memory()
	before := newAgentOn(t, backend, "stdio", "")
	before.start(`steps: [{id: ask, type: reasoning, config: {prompt_context: "?"}}]`)
	check.OK(t, before.server.service.Engine.Close())
	newAgentOn(t, backend, "stdio", "").signal("decision", `"payload": {"choice": "x"}`).has("status", "completed")
}

func TestWaitingIsBoundedAndAnIDStartsOneRun(t *testing.T) {
	a := newAgent(t)
	a.define("flow", gated)
	a.call("run", `"template_name": "flow", "workflow_id": "r", "wait": "0s"`).has("status", "active")
	a.call("run", `"template_name": "flow", "workflow_id": "r", "wait": "10ms"`).has("status", "active")
	a.call("query", `"resource": "workflows", "filter": {"status": "active"}`).has("workflows/0/id", "r", "workflows/1", "")
	a.gate <- nil
	a.call("run", `"template_name": "flow", "workflow_id": "r"`).has("status", "completed", "steps/work/output", "passed")
}
