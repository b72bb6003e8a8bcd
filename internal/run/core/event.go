package core

import (
	"math"
	"time"
)

// Time is an instant in nanoseconds since 1970. Zero means none.
type Time int64

// TimeOf returns t as a Time, or the nearest that one can hold.
func TimeOf(t time.Time) Time { return Time(t.Sub(time.Unix(0, 0))) }

// Std returns t as a time.Time, which is zero if t is.
func (t Time) Std() time.Time {
	if t == 0 {
		return time.Time{}
	}
	return time.Unix(0, int64(t)).UTC()
}

func (t Time) add(d time.Duration) Time {
	if sum := t + Time(d); sum >= t {
		return sum
	}
	return math.MaxInt64
}

// A Ref names a step within its run. The zero Ref is the run itself.
type Ref struct{ Scope, Node int32 }

// EventKind says what happened.
type EventKind uint8

// The kinds of event, with the fields that they use. The numbers are stored:
// add new kinds at the end.
const (
	RunStarted     EventKind = iota + 1 // Data: the input; N: the nonce
	RunEnding                           // N: the State to come; Text: the error; Data: the outputs, or the failed step's id
	RunEnded                            //
	RunRetried                          // N: 1 if checkpoints are discarded
	ParentTried                         // N: the attempt of the parent's step that started or retried this run
	SignalReceived                      // Text: the name; Data: the payload
	ContextSet                          // Text: the key; Data: the value
	Emitted                             // Text: the name; Data: the payload
	Warned                              // Text: the warning
	StepEvaluating                      // N: the Phase
	StepEvaluated                       // Data: the value
	StepStarted                         // Due: the end of its sleep or its deadline; N: 1 if a sleep will time out
	StepResumed                         // its attempt was cut off and starts again
	StepRetrying                        // Text: the error; Due: the next attempt
	StepStopping                        // Text: the error, if it timed out
	StepRecovering                      // Text: the error
	StepCompleted                       // Data: the output, unless the fold derives it
	StepFailed                          // Text: the error; Data: its code; N: 1 if that of a call is permanent
	StepSkipped                         // Text: the ignored error, if any
	StepCancelled                       //
	ChildSuspended                      // N: 1 if it is, 0 if it runs again
	ScopeOpened                         // N: its place under the step
	ScopeStopping                       // N: likewise
	ScopeClosed                         // N: likewise
	StepWaived                          // it is to count as skipped, unless it completes first
	RunIdled                            // Due: since when no process had worked on it
	RunRevised                          // Data: a Revision; RunRetried follows
	TurnBegan                           // a function goes on
	TurnEnded                           // N: flags; Data: its result, or the code of its error; Text: that error
	CallMade                            // Text: the call's id within its function; N: its Kind; Data: its CallRules
	StepStalled                         // Text: the reason; none if it is tried again
	StepUndoable                        // N: 0, or what became of its child run instead; Text: what that has not taken back
	UndosPlanned                        // Data: an array of Call
	UndosWaived                         //
	RunUnwound                          // RunEnding follows
	RunForked                           // Data: what it inherits
	StepInherited                       // its end follows
	SignalUntaken                       // Text: the warning; Data: the signal's name
	eventKinds
)

var eventNames = [eventKinds]string{
	"", "run_started", "run_ending", "run_ended", "run_retried", "parent_tried", "signal_received", "context_set",
	"emitted", "warning", "step_evaluating", "step_evaluated", "step_started", "step_resumed", "step_retrying",
	"step_stopping", "step_recovering", "step_completed", "step_failed", "step_skipped", "step_cancelled",
	"child_suspended", "scope_opened", "scope_stopping", "scope_closed", "step_waived", "run_idled", "run_revised",
	"turn_began", "turn_ended", "call_made", "step_stalled", "step_undoable", "undos_planned", "undos_waived",
	"run_unwound", "run_forked", "step_inherited", "signal_untaken",
}

func (k EventKind) String() string { return eventNames[k] }

// An Event is one fact in a run's journal.
type Event struct {
	Kind    EventKind
	Step    Ref
	At, Due Time
	N       int64
	Text    string
	Data    []byte
}
