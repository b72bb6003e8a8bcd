package mcp

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/millrace/millrace/internal/app/service"
	"github.com/millrace/millrace/workflow"
)

// notifyEvent is the name under which workflow.notify records its message.
const notifyEvent = "notification"

// A notice is what a notification tells a client about one of its runs.
type notice struct {
	Type       string `json:"event_type"`
	WorkflowID string `json:"workflow_id,omitempty"`
	// StepID is the path from that run, as in billing~approve.
	StepID  string          `json:"step_id,omitempty"`
	Message string          `json:"message"`
	Payload json.RawMessage `json:"payload,omitempty"`

	level string // as the protocol's log has them
}

func endNotice(e workflow.Event) notice {
	names, payload := translate(e)
	n := notice{Type: names[0], WorkflowID: e.Run, Payload: clip(payload, partError), level: "error"}
	outcome := strings.ReplaceAll(strings.TrimPrefix(n.Type, "workflow_"), "_", " ")
	n.Message = shorten(strings.TrimSuffix(fmt.Sprintf("run %s of %s %s: %s", e.Run, e.Workflow, outcome, e.Text), ": "))
	if e.State == workflow.Completed {
		n.Payload, n.level = clip(payload, partOutput), "info"
	} else if e.State == workflow.Cancelled {
		n.level = "warning"
	}
	return n
}

func decisionNotice(run string, d workflow.PendingDecision) notice {
	return notice{
		Type: "decision_requested", WorkflowID: run, StepID: d.Step, Payload: encode(decisionOf(run, d)), level: "warning",
		Message: shorten(fmt.Sprintf("run %s needs a decision at %s: %s", run, d.Step, d.Prompt)),
	}
}

// stepNotice is for an event of workflow.notify, in the run or in a descendant.
func stepNotice(run string, e workflow.Event) notice {
	var said struct{ Message string }
	_ = json.Unmarshal(e.Data, &said) // workflow.emit can give the event another shape, which the payload shows
	return notice{
		Type: notifyEvent, WorkflowID: run, Message: shorten(said.Message), level: "info",
		StepID:  strings.TrimPrefix(e.Run+service.ChildMark+e.Step, run+service.ChildMark),
		Payload: clip(e.Data, fmt.Sprint(partEvent, sequenceOf(e))),
	}
}

// gapNotice says that some notifications will not come.
func gapNotice(why string) notice {
	return notice{Type: "notifications_incomplete", Message: shorten(why), level: "warning"}
}
