package cli

import (
	"encoding/json"
	"time"

	"github.com/millrace/millrace/internal/spec/yamlnode"
	"github.com/millrace/millrace/workflow"
)

// runView is what --json prints for a run. Scripts rely on its keys.
type runView struct {
	ID        string                   `json:"id"`
	Workflow  string                   `json:"workflow"`
	Status    workflow.State           `json:"status"`
	Outputs   json.RawMessage          `json:"outputs"`
	Error     *workflow.RunError       `json:"error"`
	Steps     stepsView                `json:"steps"`
	Decisions []decisionView           `json:"decisions"`
	Signals   []workflow.PendingSignal `json:"signals"`
	Streams   []workflow.StreamStatus  `json:"streams,omitempty"`
	Events    []workflow.Event         `json:"events,omitempty"`

	EarlierErrors []workflow.EarlierError `json:"earlier_errors,omitempty"`
	Stalled       string                  `json:"stalled,omitempty"`
}

type decisionView struct {
	workflow.PendingDecision
	Deadline *time.Time `json:"deadline"`
}

func viewOf(s *workflow.Status) runView {
	view := runView{
		ID: s.ID, Workflow: s.Workflow, Status: s.State, Outputs: s.Outputs, Error: s.Error, Steps: s.Steps,
		Decisions: []decisionView{}, Signals: s.Signals, EarlierErrors: s.EarlierErrors, Stalled: s.Stalled,
	}
	if len(s.Outputs) == 0 || string(s.Outputs) == "null" {
		view.Outputs = json.RawMessage("{}")
	}
	for _, d := range s.Decisions {
		decision := decisionView{PendingDecision: d}
		if !d.Deadline.IsZero() {
			decision.Deadline = &d.Deadline
		}
		view.Decisions = append(view.Decisions, decision)
	}
	return view
}

// stepsView is a map by full id that keeps the steps' order.
type stepsView []workflow.StepStatus

func (steps stepsView) MarshalJSON() ([]byte, error) {
	type step struct {
		Status   workflow.State  `json:"status"`
		Attempts int             `json:"attempts"`
		Output   json.RawMessage `json:"output"`
		Error    string          `json:"error,omitempty"`
		Child    string          `json:"child,omitempty"`

		EarlierErrors []workflow.EarlierError   `json:"earlier_errors,omitempty"`
		Question      *workflow.PendingDecision `json:"question,omitempty"`
	}
	out := []byte{'{'}
	for i, s := range steps {
		entry, err := yamlnode.EncodeJSON(map[string]step{
			s.ID: {s.State, s.Attempts, s.Output, s.Error, s.Child, s.EarlierErrors, s.Question},
		})
		if err != nil {
			return nil, err
		}
		if i > 0 {
			out = append(out, ',')
		}
		out = append(out, entry[1:len(entry)-1]...)
	}
	return append(out, '}'), nil
}
