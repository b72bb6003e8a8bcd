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
	StepID string `json:"step_id,omitempty"`
	// Child is the descendant that has recorded a message, and has the whole of a truncated one.
	Child   string          `json:"child_workflow_id,omitempty"`
	Message string          `json:"message"`
	Payload json.RawMessage `json:"payload,omitempty"`

	level string // as the protocol's log has them
}

func endNotice(e workflow.Event) notice {
	names, payload := translate(e)
	n := notice{Type: names[0], WorkflowID: e.Run, Payload: clip(payload, partError), level: "error"}
	reason := forAgents.Replace(e.Text)
	outcome := strings.ReplaceAll(strings.TrimPrefix(n.Type, "workflow_"), "_", " ")
	n.Message = shorten(strings.TrimSuffix(fmt.Sprintf("run %s of %s %s: %s", e.Run, e.Workflow, outcome, reason), ": "))
	switch e.State {
	case workflow.Completed:
		n.Payload, n.level = clip(payload, partOutput), "info"
	case workflow.Cancelled:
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
	n := notice{
		Type: notifyEvent, WorkflowID: run, Message: shorten(said.Message), level: "info",
		StepID:  strings.TrimPrefix(e.Run+service.ChildMark+e.Step, run+service.ChildMark),
		Payload: clip(e.Data, fmt.Sprint(partEvent, sequenceOf(e))),
	}
	if e.Run != run {
		n.Child = e.Run
	}
	return n
}

// gapNotice says that some notifications will not come. The run may be empty.
func gapNotice(run, why string) notice {
	return notice{Type: "notifications_incomplete", WorkflowID: run, Message: shorten(why), level: "warning"}
}
