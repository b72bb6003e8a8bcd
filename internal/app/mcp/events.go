package mcp

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"time"

	"github.com/millrace/millrace/workflow"
)

const usualEvents = 100

// An event is one of a run's events in OPCODE's words.
type event struct {
	WorkflowID string          `json:"workflow_id"`
	Sequence   int64           `json:"sequence"`
	Timestamp  time.Time       `json:"timestamp"`
	Type       string          `json:"event_type"`
	StepID     string          `json:"step_id,omitempty"`
	Payload    json.RawMessage `json:"payload,omitempty"`
}

// OPCODE has a second event for the start and the end of some types of step.
var (
	alsoStarted   = map[string]string{"decision": "decision_requested", "sleep": "wait_started", "await": "wait_started"}
	alsoCompleted = map[string]string{"decision": "decision_resolved", "sleep": "wait_completed", "await": "wait_completed"}
)

// translate returns OPCODE's one or two names for an event, and its payload.
func translate(e workflow.Event) (names [2]string, payload json.RawMessage) {
	names[0], payload = string(e.Kind), e.Data
	failed := func() json.RawMessage { return encode(map[string]string{"error": forAgents.Replace(e.Text)}) }
	switch e.Kind {
	case workflow.RunStarted:
		names[0] = "workflow_started"
	case workflow.RunRetried:
		names[0] = "workflow_resumed"
	case workflow.RunEnded:
		names[0] = "workflow_" + string(e.State)
		if e.State == workflow.Suspended {
			names = [2]string{"workflow_timed_out", names[0]}
		}
	case workflow.StepStarted:
		names[1] = alsoStarted[e.Type]
	case workflow.StepEnded:
		names[0] = "step_" + string(e.State)
		if e.State == workflow.Completed && alsoCompleted[e.Type] != "" {
			names = [2]string{alsoCompleted[e.Type], names[0]}
		}
	case workflow.StepRecovering:
		names[0], payload = "step_fallback", failed()
	case workflow.StepRetrying:
		payload = encode(map[string]any{"error": forAgents.Replace(e.Text), "attempt": e.Attempt, "due_at": e.Due})
	case workflow.SignalReceived:
		payload = encode(map[string]any{"signal": e.Text, "payload": orNull(e.Data)})
	case workflow.ContextSet:
		names[0] = "variable_set"
		payload = encode(map[string]any{"key": e.Text, "value": orNull(e.Data)})
	case workflow.Emitted:
		names[0] = e.Text
	case workflow.Warning:
		payload = encode(map[string]string{"message": e.Text})
	case workflow.StepResumed:
	}
	if e.State != "" && e.Text != "" {
		payload = failed()
	}
	return names, payload
}

func orNull(value json.RawMessage) json.RawMessage {
	if len(value) == 0 {
		return nil
	}
	return value
}

// sequenceOf numbers events at twice their place in the journal, which leaves room for second names.
func sequenceOf(e workflow.Event) int64 { return 2 * e.Seq }

func eventsOf(ctx context.Context, run *workflow.Run, after int64) iter.Seq2[event, error] {
	return func(yield func(event, error) bool) {
		for e, err := range run.Events(ctx, workflow.Since(after/2-1)) {
			if err != nil {
				yield(event{}, err)
				return
			}
			names, payload := translate(e)
			for i, name := range names {
				sequence := sequenceOf(e) + int64(i)
				if name != "" && sequence > after && !yield(event{e.Run, sequence, e.Time, name, e.Step, payload}, nil) {
					return
				}
			}
		}
	}
}

type eventFilter struct {
	kind, step string
	since      time.Time
}

func (f eventFilter) matches(e event) bool {
	return (f.kind == "" || f.kind == e.Type) && (f.step == "" || f.step == e.StepID) && !e.Timestamp.Before(f.since)
}

// addEvents fills a page. If some did not fit, next is the `after` that gives them.
func addEvents(
	ctx context.Context, p *page[event], run *workflow.Run, after int64, filter eventFilter,
) (next int64, more bool, err error) {
	for e, err := range eventsOf(ctx, run, after) {
		if err != nil {
			return 0, false, err
		}
		if !filter.matches(e) {
			continue
		}
		e.Payload = clip(e.Payload, fmt.Sprint(partEvent, e.Sequence))
		if !p.add(e) {
			return e.Sequence - 1, true, nil
		}
	}
	return 0, false, nil
}
