package server

import (
	"testing"

	"github.com/millrace/millrace/workflow"
)

func TestFreshRetryWarnsOfNewKeys(t *testing.T) {
	r := newRig(t)
	r.define(`{name: send, steps: [{id: each, type: stream, config: {
		from: {csv: missing.csv}, stages: [{call: {action: crypto.uuid}}], to: {csv: out.csv}}}]}`)
	r.do(201, "POST runs", `{"workflow": "send", "id": "r"}`)
	r.reaches("r", workflow.Failed)
	r.do(202, "POST runs/r/retry", "{}").lacks("warnings")
	r.reaches("r", workflow.Failed)
	r.do(202, "POST runs/r/retry", `{"fresh": true}`).has(`"id":"r"`, `"warnings":["step \"each\"`, "new idempotency key")
}
