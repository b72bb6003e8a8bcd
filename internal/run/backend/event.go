package backend

import (
	"time"

	"github.com/millrace/millrace/internal/run/core"
)

// An Outcome is where a run came to rest.
type Outcome struct {
	State         core.State
	Step, Message string // of a failure
	Code          string // likewise; see [core.CodedError]
}

// UndoTroubleMark comes before what the message of an [Outcome] says of undos that have failed.
const UndoTroubleMark = "; then "

// OutcomeOf returns where r stands.
func OutcomeOf(r *core.Run) Outcome {
	step, message := r.Failure()
	if r.Ended() && r.State() != core.Succeeded {
		if trouble := r.UndoTrouble(); trouble != "" {
			message += UndoTroubleMark + trouble
		}
	}
	return Outcome{r.State(), step, message, r.FailureCode()}
}

// An Event is a fact from the journal with what its reader needs of the state.
type Event struct {
	core.Event
	Run, Workflow string
	Seq           int64
	StepID        string
	Node          core.Kind
	Attempt       int
	Began         core.Time     // when the step or the run first started
	Elapsed       time.Duration // once it has ended; see [core.Step.Elapsed]
	Outcome       Outcome       // for RunEnded
}

// NewEvent describes e, which has just been folded into step s of r.
func NewEvent(id, workflow string, r *core.Run, e core.Event, s *core.Step) Event {
	event := Event{
		Event: e, Run: id, Workflow: workflow, Seq: r.Seq(), StepID: s.ID(), Node: s.Node.Kind, Attempt: s.Attempts(),
	}
	event.Began, _ = s.Times()
	event.Elapsed = s.Elapsed()
	switch {
	case e.Kind == core.RunEnded:
		event.Outcome = OutcomeOf(r)
		event.Data = s.Result()
	case e.Kind == core.StepCompleted && len(s.Node.Lists) == 0:
		event.Data = s.Output()
	}
	return event
}
