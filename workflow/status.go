package workflow

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/millrace/millrace/internal/base/sealed"
	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/internal/run/journal"
)

// State is where a run or a step stands.
type State string

// The states. The last two are for steps alone.
const (
	Running   State = "running"   // working, or waiting for a time or its turn
	Suspended State = "suspended" // waiting for a decision or a signal
	Completed State = "completed"
	Failed    State = "failed"
	Cancelled State = "cancelled"
	Pending   State = "pending"
	Skipped   State = "skipped"
)

var runStates = []State{
	core.Active: Running, core.Suspended: Suspended, core.Succeeded: Completed,
	core.Broken: Failed, core.Aborted: Cancelled,
}

// Finished reports whether s is an end state.
func (s State) Finished() bool {
	return s == Completed || s == Failed || s == Cancelled || s == Skipped
}

func stateOfStep(phase core.Phase, kind core.Kind) State {
	switch {
	case phase == core.Pending || phase >= core.Completed:
		return State(phase.String())
	case phase == core.Waiting && kind != core.Sleep:
		return Suspended
	}
	return Running
}

// RunInfo is a run's entry in a list.
type RunInfo struct {
	ID       string            `json:"id"`
	Workflow string            `json:"workflow"`
	Version  string            `json:"version,omitempty"`
	State    State             `json:"status"`
	Key      string            `json:"key,omitempty"`
	Parent   string            `json:"parent,omitempty"`
	Labels   map[string]string `json:"labels,omitempty"`
	Started  time.Time         `json:"started_at"`
	Ended    time.Time         `json:"ended_at,omitzero"`
	// Live reports that an engine owns the run. One that is Running, and neither
	// live nor queued, was interrupted.
	Live bool `json:"live"`
	// Queued is as in [Status]. Lists on Temporal do not know it.
	Queued bool `json:"queued,omitempty"`
}

func infoOf(r *journal.Record) RunInfo {
	return RunInfo{
		r.ID, r.Workflow, r.Version, runStates[r.State], r.Key, r.Parent, maps.Clone(r.Labels),
		r.Created.Std(), r.Ended.Std(), r.Live, r.Waiting,
	}
}

// Status is a run as its journal has it.
type Status struct {
	RunInfo
	Input   json.RawMessage            `json:"input"`
	Outputs json.RawMessage            `json:"outputs"` // of a workflow file
	Context map[string]json.RawMessage `json:"context,omitempty"`
	Error   *RunError                  `json:"error"`
	// EarlierErrors says why the run had stopped before each retry: the first time, and the latest nine.
	EarlierErrors []EarlierError `json:"earlier_errors,omitempty"`
	// Elapsed is as in [StepStatus].
	Elapsed time.Duration `json:"elapsed_ns,omitempty"`
	// Queued reports that the run waits to begin: for its turn, for its time or for an engine.
	Queued bool `json:"queued,omitempty"`
	// Stalled says why the run, or one of its descendants, waits for other code; see [ErrMismatch].
	Stalled string `json:"stalled,omitempty"`
	// Undone reports that steps of the run have been taken back, so that it cannot be retried.
	Undone bool `json:"undone,omitempty"`
	// Steps are in the order of their definition, each before those nested in it.
	Steps []StepStatus `json:"steps"`
	// Decisions and Signals are what the run and its descendants are waiting for.
	Decisions []PendingDecision `json:"decisions"`
	Signals   []PendingSignal   `json:"signals"`
	// Source is the run's workflow file, as in [Stored].
	Source []byte `json:"-"`
}

// StepStatus is one step of a run.
type StepStatus struct {
	// ID is the full id, and Parent that of the step around this one, if any.
	ID     string `json:"id"`
	Parent string `json:"parent,omitempty"`
	// Type is task, branch, for_each, while, until, parallel, race, sleep, await,
	// decision, child, function or patch.
	Type     string          `json:"type"`
	After    []string        `json:"after,omitempty"`
	State    State           `json:"status"`
	Attempts int             `json:"attempts"`
	Output   json.RawMessage `json:"output"`
	Error    string          `json:"error,omitempty"`
	Started  time.Time       `json:"started_at,omitzero"`
	Ended    time.Time       `json:"ended_at,omitzero"`
	// Due is when its sleep ends, its deadline passes or its next attempt starts.
	Due time.Time `json:"due_at,omitzero"`
	// Child is the id of the run that it starts.
	Child string `json:"child,omitempty"`
	// Elapsed is how long a step that has ended took, without the time in which
	// its run was interrupted or waited for a retry.
	Elapsed time.Duration `json:"elapsed_ns,omitempty"`
	// EarlierErrors has the step's first error and its latest, up to ten with Error.
	EarlierErrors []EarlierError `json:"earlier_errors,omitempty"`
	// Question is what a decision has asked, and Answer what it was told. Both stay once it is made.
	Question *PendingDecision `json:"question,omitempty"`
	Answer   *Answer          `json:"answer,omitempty"`
}

// An EarlierError is a failure after which a run or a step was tried again.
type EarlierError struct {
	Time time.Time `json:"time"`
	// Step is the step at fault, in the error of a run.
	Step    string `json:"step,omitempty"`
	Attempt int    `json:"attempt"`
	Message string `json:"message"`
}

func earlierErrors(s *core.Step) (all []EarlierError) {
	for _, e := range s.EarlierErrors() {
		all = append(all, EarlierError{e.At.Std(), e.Step, e.Attempt, e.Message})
	}
	return all
}

// A PendingDecision is a question. Those in [Status.Decisions] have no answer yet.
type PendingDecision struct {
	// Step is the name to give [Run.Decide]. For a decision in a child run it is
	// the path to it, such as "billing~approve".
	Step        string          `json:"step"`
	Prompt      string          `json:"prompt"`
	Options     []Choice        `json:"options"`
	Data        json.RawMessage `json:"data"`
	TargetAgent string          `json:"target_agent"`
	Fallback    string          `json:"fallback,omitempty"`
	Deadline    time.Time       `json:"deadline,omitzero"`
}

// A PendingSignal is a signal that a step is waiting for.
type PendingSignal struct {
	// Run is the id of the run to send it to, which may be a descendant.
	Run  string `json:"run"`
	Step string `json:"step"`
	Name string `json:"name"`
}

// Step returns the step with a full id, or the zero value.
func (s *Status) Step(id string) StepStatus {
	if i := slices.IndexFunc(s.Steps, func(step StepStatus) bool { return step.ID == id }); i >= 0 {
		return s.Steps[i]
	}
	return StepStatus{}
}

// Status reads the run's state. It needs neither the run's workflow nor its owner.
func (r *Run) Status(ctx context.Context) (*Status, error) {
	snapshot, err := r.handle.Inspect(ctx)
	if err != nil {
		return nil, r.describe(err)
	}
	run := snapshot.Run
	status := &Status{
		RunInfo: infoOf(&snapshot.Record), Input: shown(run.Input()), Outputs: shown(run.Root().Result()),
		Queued: run.Queued(), Source: bytes.Clone(snapshot.Source),
		Steps: []StepStatus{}, Decisions: []PendingDecision{}, Signals: []PendingSignal{},
		EarlierErrors: earlierErrors(run.Root()), Elapsed: run.Root().Elapsed(),
		Stalled: run.Stalled(), Undone: run.CheckRetry("") != nil,
	}
	status.RunInfo.Queued = status.Queued
	if outcome := backend.OutcomeOf(run); run.Ended() && outcome.State != core.Succeeded {
		status.Error = runError(r.ID(), outcome)
	}
	if values := run.Context(); values != nil {
		status.Context = make(map[string]json.RawMessage, len(values))
		for key, value := range values {
			status.Context[sealed.ShownName(key)] = shown(value)
		}
	}
	for s := range run.All() {
		if s != run.Root() {
			status.Steps = append(status.Steps, r.stepStatus(s, snapshot))
		}
	}
	return status, r.addPending(ctx, status, snapshot, "")
}

func (r *Run) stepStatus(s *core.Step, snapshot *backend.Snapshot) StepStatus {
	started, ended := s.Times()
	step := StepStatus{
		ID: s.ID(), Parent: s.Parent().ID(), Type: s.Node.Kind.String(), State: stateOfStep(s.Phase(), s.Node.Kind),
		Attempts: s.Attempts(), Output: shown(s.Output()), Error: s.Err(), Started: started.Std(),
		Ended: ended.Std(), Due: s.Due().Std(), Elapsed: s.Elapsed(), EarlierErrors: earlierErrors(s),
	}
	if s.Node.Kind == core.Decision && s.Argument() != nil {
		step.Question, step.Answer = new(pendingDecision(s, "")), (*Answer)(snapshot.AnswerTo(s))
	}
	for before := range s.After() {
		step.After = append(step.After, before.ID())
	}
	if s.Node.Kind == core.Child && step.Attempts > 0 {
		step.Child = r.child(s.ChildName()).ID()
	}
	return step
}

// addPending lists what a run and its descendants wait for, less what is in their inboxes.
func (r *Run) addPending(ctx context.Context, status *Status, snapshot *backend.Snapshot, path string) error {
	inbox := slices.Clone(snapshot.Inbox)
	answered := func(kind core.InputKind, name string) bool {
		i := slices.IndexFunc(inbox, func(m journal.Message) bool { return m.Kind == kind && m.Name == name })
		if i >= 0 {
			inbox = slices.Delete(inbox, i, i+1)
		}
		return i >= 0
	}
	for s := range snapshot.Run.All() {
		switch kind, phase := s.Node.Kind, s.Phase(); {
		case s.Asking() && !answered(core.Decide, s.ID()):
			status.Decisions = append(status.Decisions, pendingDecision(s, path))
		case kind == core.Await && phase == core.Waiting && !answered(core.Signal, s.SignalName()):
			status.Signals = append(status.Signals, PendingSignal{r.ID(), s.ID(), s.SignalName()})
		case kind == core.Child && (phase == core.Running || phase == core.Waiting || phase == core.Stopping):
			child := r.child(s.ChildName())
			inner, err := child.handle.Inspect(ctx)
			if err == nil {
				status.Stalled = cmp.Or(status.Stalled, inner.Run.Stalled())
				err = child.addPending(ctx, status, inner, path+s.ChildName()+core.ChildMark)
			}
			if err != nil && !errors.Is(err, ErrNotFound) { // it may not have been created yet
				return child.describe(err)
			}
		}
	}
	return nil
}

func pendingDecision(s *core.Step, path string) PendingDecision {
	q := s.Question()
	options := make([]Choice, len(q.Options))
	for i, o := range q.Options {
		options[i] = Choice(o)
	}
	return PendingDecision{path + s.ID(), q.Prompt, options, q.Data, q.TargetAgent, q.Fallback, s.Due().Std()}
}
