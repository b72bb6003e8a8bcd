package workflow

import (
	"context"
	"encoding/json"
	"iter"
	"time"

	"github.com/millrace/millrace/internal/base/sealed"
	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/run/core"
)

// EventKind says what an [Event] reports. Later versions may add kinds.
type EventKind string

// The kinds of event, with the fields that they use.
const (
	RunStarted     EventKind = "run_started"     // Data: the input
	RunEnded       EventKind = "run_ended"       // State; Text: the error; Data: the outputs; Elapsed
	RunRetried     EventKind = "run_retried"     // also when it is resumed after its timeout
	StepStarted    EventKind = "step_started"    // Due: the end of a sleep, or a deadline
	StepResumed    EventKind = "step_resumed"    // an attempt that was cut off starts again
	StepRetrying   EventKind = "step_retrying"   // Text: the error; Due: the next attempt
	StepRecovering EventKind = "step_recovering" // Text: the error, for which its fallback runs
	StepEnded      EventKind = "step_ended"      // State; Text: the error; Data: the output, if no steps nest; Elapsed
	SignalReceived EventKind = "signal_received" // Text: the name; Data: the payload
	ContextSet     EventKind = "context_set"     // Text: the key; Data: the value
	Emitted        EventKind = "emitted"         // Text: the name; Data: the payload
	Warning        EventKind = "warning"         // Text
)

// An Event is something that happened in a run.
type Event struct {
	Run      string `json:"run"`
	Workflow string `json:"workflow"`
	// Seq rises within a run, with gaps.
	Seq  int64     `json:"seq"`
	Time time.Time `json:"time"`
	Kind EventKind `json:"kind"`
	// Step, Type and Attempt are as in [StepStatus], and empty for the run itself.
	Step    string          `json:"step,omitempty"`
	Type    string          `json:"type,omitempty"`
	Attempt int             `json:"attempt,omitempty"`
	State   State           `json:"status,omitempty"`
	Text    string          `json:"text,omitempty"`
	Data    json.RawMessage `json:"data,omitempty"`
	Due     time.Time       `json:"due_at,omitzero"`
	// Elapsed is the time since the first attempt began, without that in which the run lay idle.
	Elapsed time.Duration `json:"elapsed_ns,omitempty"`
}

// publicEvents leaves out the core's bookkeeping.
var publicEvents = map[core.EventKind]struct {
	kind  EventKind
	state State
}{
	core.RunStarted: {kind: RunStarted}, core.RunEnded: {kind: RunEnded}, core.RunRetried: {kind: RunRetried},
	core.StepStarted: {kind: StepStarted}, core.StepResumed: {kind: StepResumed},
	core.StepRetrying: {kind: StepRetrying}, core.StepRecovering: {kind: StepRecovering},
	core.StepCompleted: {StepEnded, Completed}, core.StepFailed: {StepEnded, Failed},
	core.StepSkipped: {StepEnded, Skipped}, core.StepCancelled: {StepEnded, Cancelled},
	core.SignalReceived: {kind: SignalReceived}, core.ContextSet: {kind: ContextSet},
	core.Emitted: {kind: Emitted}, core.Warned: {kind: Warning},
	core.StepStalled: {kind: Warning}, core.SignalUntaken: {kind: Warning},
}

func publish(e backend.Event) (Event, bool) {
	public, ok := publicEvents[e.Kind]
	if !ok || e.Node == core.Root && e.Kind == core.StepStarted || e.Kind == core.StepStalled && e.Text == "" {
		return Event{}, false
	}
	event := Event{
		Run: e.Run, Workflow: e.Workflow, Seq: e.Seq, Time: e.At.Std(), Kind: public.kind,
		State: public.state, Text: e.Text, Data: shown(e.Data), Due: e.Due.Std(),
	}
	if e.Node != core.Root {
		event.Step = e.StepID
		event.Type = e.Node.String()
		event.Attempt = e.Attempt
	}
	if e.Kind == core.StepFailed || e.Kind == core.SignalUntaken { // that is the core's own
		event.Data = nil
	}
	if e.Kind == core.ContextSet {
		event.Text = sealed.ShownName(e.Text)
	}
	if e.Kind == core.RunEnded {
		event.State, event.Text = runStates[e.Outcome.State], e.Outcome.Message
	}
	if event.State != "" {
		event.Elapsed = e.Elapsed
	}
	return event, true
}

// An EventsOption configures [Run.Events].
type EventsOption func(*eventsSettings)

type eventsSettings struct {
	after  int64
	follow bool
}

// Follow waits for new events until the run ends.
func Follow() EventsOption { return func(s *eventsSettings) { s.follow = true } }

// Since leaves out the events whose Seq is not above seq.
func Since(seq int64) EventsOption { return func(s *eventsSettings) { s.after = seq } }

// Events yields the run's events from its journal, in order. A slow reader
// misses none and holds nothing up. An error is the last thing yielded.
func (r *Run) Events(ctx context.Context, opts ...EventsOption) iter.Seq2[Event, error] {
	var settings eventsSettings
	for _, opt := range opts {
		opt(&settings)
	}
	return func(yield func(Event, error) bool) {
		err := r.handle.Events(ctx, settings.after, settings.follow, func(e backend.Event) bool {
			event, public := publish(e)
			return !public || yield(event, nil)
		})
		if err != nil {
			yield(Event{}, r.describe(err))
		}
	}
}
