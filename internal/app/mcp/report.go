package mcp

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/millrace/millrace/internal/app/service"
	"github.com/millrace/millrace/workflow"
)

// A report is a run in OPCODE's words, with one page of its steps.
type report struct {
	WorkflowID  string          `json:"workflow_id"`
	Template    string          `json:"template_name"`
	Status      string          `json:"status"`
	Output      json.RawMessage `json:"output,omitempty"`
	Error       *errorReport    `json:"error,omitempty"`
	StartedAt   time.Time       `json:"started_at"`
	CompletedAt time.Time       `json:"completed_at,omitzero"`

	Decisions        []decision `json:"pending_decisions"`
	DecisionsLeftOut int        `json:"pending_decisions_left_out,omitempty"`
	Signals          []awaited  `json:"pending_signals,omitempty"`
	SignalsLeftOut   int        `json:"pending_signals_left_out,omitempty"`

	Steps         map[string]step `json:"steps"`
	StepsTotal    int             `json:"steps_total"`
	NextStepsFrom int             `json:"next_steps_from,omitempty"`
}

type errorReport struct {
	Code    string `json:"code"`
	Message string `json:"message"`
	StepID  string `json:"step_id,omitempty"`
}

type step struct {
	StepID      string          `json:"step_id"`
	Status      workflow.State  `json:"status"`
	Output      json.RawMessage `json:"output,omitempty"`
	Error       *errorReport    `json:"error,omitempty"`
	RetryCount  int             `json:"retry_count"`
	StartedAt   time.Time       `json:"started_at,omitzero"`
	CompletedAt time.Time       `json:"completed_at,omitzero"`
	DurationMS  int64           `json:"duration_ms,omitempty"`
	DueAt       time.Time       `json:"due_at,omitzero"`
	Child       string          `json:"child_workflow_id,omitempty"`

	EarlierErrors []earlierError `json:"earlier_errors,omitempty"`
	// Prompt and Answer are those of a decision that has been made.
	Prompt string          `json:"prompt_context,omitempty"`
	Answer json.RawMessage `json:"answer,omitempty"`
}

type earlierError struct {
	Timestamp time.Time `json:"timestamp"`
	StepID    string    `json:"step_id,omitempty"`
	Attempt   int       `json:"attempt,omitempty"`
	Message   string    `json:"message"`
}

// earlierErrorsOf cuts the messages short. The run's events have them whole.
func earlierErrorsOf(all []workflow.EarlierError) (shown []earlierError) {
	for _, e := range all {
		shown = append(shown, earlierError{e.Time, e.Step, e.Attempt, forAgents.Replace(shorten(e.Message))})
	}
	return shown
}

type decision struct {
	ID         string `json:"id"`
	WorkflowID string `json:"workflow_id"`
	StepID     string `json:"step_id"`
	Status     string `json:"status"`
	Context    struct {
		Prompt string          `json:"prompt_context"`
		Data   json.RawMessage `json:"data_inject,omitempty"`
	} `json:"context"`
	Options     json.RawMessage `json:"options"`
	TargetAgent string          `json:"target_agent_id,omitempty"`
	Fallback    string          `json:"fallback,omitempty"`
	TimeoutAt   time.Time       `json:"timeout_at,omitzero"`
}

type awaited struct {
	StepID string `json:"step_id"`
	Signal string `json:"signal"`
}

// active is OPCODE's name for a running run.
const active = "active"

func statusName(state workflow.State) string {
	if state == workflow.Running {
		return active
	}
	return string(state)
}

func reportOf(s *workflow.Status, stepsFrom int) *report {
	r := &report{
		WorkflowID: s.ID, Template: s.Workflow, Status: statusName(s.State),
		Output: clip(s.Outputs, partOutput), Error: errorReportOf(s),
		StartedAt: s.Started, CompletedAt: s.Ended, Steps: map[string]step{}, StepsTotal: len(s.Steps),
	}
	r.Decisions, r.DecisionsLeftOut = firstPage(s.Decisions,
		func(d workflow.PendingDecision) decision { return decisionOf(s.ID, d) })
	r.Signals, r.SignalsLeftOut = firstPage(s.Signals,
		func(p workflow.PendingSignal) awaited { return awaited{pathOf(s.ID, p), p.Name} })

	steps := slices.Clone(s.Steps)
	// A long loop must not push the steps after it off the first page.
	nested := func(s workflow.StepStatus) int { return min(len(s.Parent), 1) }
	slices.SortStableFunc(steps, func(a, b workflow.StepStatus) int { return nested(a) - nested(b) })
	shown, leftOut := firstPage(steps[min(stepsFrom, len(steps)):], stepOf)
	for _, step := range shown {
		r.Steps[step.StepID] = step
	}
	if leftOut > 0 {
		r.NextStepsFrom = len(steps) - leftOut
	}
	return r
}

func errorReportOf(s *workflow.Status) *errorReport {
	if s.Error == nil {
		return nil
	}
	message := forAgents.Replace(clipText(s.Error.Message, partError))
	f := &errorReport{Code: "EXECUTION_ERROR", Message: message, StepID: s.Error.Step}
	switch {
	case s.State == workflow.Cancelled:
		f.Code = "CANCELLED"
	case service.TimedOut(s.Error):
		f.Code = "TIMEOUT_ERROR"
	case f.StepID != "":
		f.Code = "STEP_FAILED"
	}
	if f.Message == "" {
		f.Message = s.Error.Error()
	}
	return f
}

func stepOf(s workflow.StepStatus) step {
	shown := step{
		StepID: s.ID, Status: s.State, Output: clip(s.Output, partStepOutput+s.ID), RetryCount: max(s.Attempts-1, 0),
		StartedAt: s.Started, CompletedAt: s.Ended, DueAt: s.Due, Child: s.Child,
		EarlierErrors: earlierErrorsOf(s.EarlierErrors),
	}
	if s.Answer != nil {
		shown.Prompt, shown.Answer = shorten(s.Question.Prompt), clip(encode(s.Answer), partAnswer+s.ID)
	}
	if s.Error != "" {
		shown.Error = &errorReport{"STEP_FAILED", forAgents.Replace(clipText(s.Error, partStepError+s.ID)), s.ID}
	}
	if !s.Started.IsZero() && !s.Ended.IsZero() {
		shown.DurationMS = s.Elapsed.Milliseconds()
	}
	return shown
}

func decisionOf(run string, d workflow.PendingDecision) decision {
	shown := decision{
		ID: run + service.ChildMark + d.Step, WorkflowID: run, StepID: d.Step,
		Status: "pending", Options: clip(encode(d.Options), partDecision+d.Step),
		TargetAgent: d.TargetAgent, Fallback: d.Fallback, TimeoutAt: d.Deadline,
	}
	shown.Context.Prompt = clipText(d.Prompt, partDecision+d.Step)
	shown.Context.Data = clip(d.Data, partDecision+d.Step)
	return shown
}

// pathOf names a waiting step from an ancestor run, as a pending decision's is named.
func pathOf(ancestor string, p workflow.PendingSignal) string {
	return strings.TrimPrefix(p.Run+service.ChildMark+p.Step, ancestor+service.ChildMark)
}
