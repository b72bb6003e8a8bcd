package core

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace/millrace/policy"
)

// A Turn is what a function has done between two waits. A shell gives a function a turn
// for each Execute, in which it sees the calls that ended up to [Step.Horizon].
type Turn struct {
	Calls []Call `json:"calls,omitempty"`
	// Cancels has the places of the calls that it has given up.
	Cancels []int `json:"cancels,omitempty"`
	// Again asks for the next turn at once, and not when a call has ended.
	Again bool `json:"again,omitempty"`
	// Returned says that the input's Data or Err is the function's result.
	Returned bool `json:"returned,omitempty"`
	// Culprit is one more than the place of the call whose error it has returned.
	Culprit int `json:"culprit,omitempty"`
}

// function is the state of a Func step in its current attempt.
type function struct {
	began   uint32 // the order of the last end before its first attempt
	horizon uint32 // the order of the last end before its latest turn
	latest  uint32 // that of the last end that it will want to see
	flags   int64  // of its last TurnEnded
	result  []byte // or the code of its error
	failure string
}

// The N of a TurnEnded has these bits, and above them the culprit.
const (
	turnCutOff = 1 << iota
	turnAgain
	turnReturned
	turnPermanent
	culpritShift = iota
)

// Horizon returns the [Step.Order] of the last call that a function may see in
// its turn. The ends of later ones need not be durable yet.
func (s *Step) Horizon() int { return int(s.function().horizon) }

// StartOrder returns the [Step.Order] of the last step that had ended when a function began.
func (s *Step) StartOrder() int { return int(s.function().began) }

func (s *Step) function() *function { return s.more.past.function }

// startFunction goes on with the calls that the last attempt left undone.
func (r *Run) startFunction(s *Step) {
	failure := s.lastError()
	for place := range s.Calls() {
		switch call := s.CallAt(place); {
		case call.phase.done():
		case !call.recall().handled:
			r.openScope(s, place)
		case strings.Contains(failure, call.Err()):
			r.emit(call, Event{Kind: Warned, Text: fmt.Sprintf("call %q is not tried again, since the function "+
				"has made other calls after seeing its error; to run it again, fork the run from it", call.ID())})
		}
	}
	r.command(Execute, s)
}

func (r *Run) turnEnded(s *Step, in *Input) {
	turn := in.Turn
	if in.Undo == Undoable && !s.recall().undoable {
		r.emit(s, Event{Kind: StepUndoable})
	}
	defer r.queue(s)
	switch {
	case s.phase == Stopping:
		r.emit(s, Event{Kind: TurnEnded, N: number(turn == nil) * turnCutOff})
	case turn == nil || turn.Returned:
		r.emit(s, returnEvent(in))
		r.stopScopes(s)
	default:
		r.emit(s, Event{Kind: TurnEnded, N: number(turn.Again) * turnAgain})
		for i := range turn.Calls {
			r.makeCall(s, &turn.Calls[i])
		}
		for _, place := range turn.Cancels {
			if call := s.CallAt(place); call.phase < Completed && !call.waived() {
				r.waive(call)
			}
		}
	}
}

func returnEvent(in *Input) Event {
	e := Event{Kind: TurnEnded, N: turnReturned, Data: in.Data}
	if in.Err != nil {
		e.Text, e.Data = Describe(in.Err), encodeCode(in.Err)
		e.N |= number(policy.IsPermanent(in.Err)) * turnPermanent
	}
	if in.Turn != nil {
		e.N |= int64(in.Turn.Culprit) << culpritShift
	}
	return e
}

// advanceFunction moves a running Func step.
func (r *Run) advanceFunction(s *Step) {
	switch f := s.function(); {
	case s.owed:
	case f.flags&turnReturned == 0:
		if f.latest > f.horizon || f.flags&turnAgain != 0 {
			r.emit(s, Event{Kind: TurnBegan})
			r.command(Execute, s)
		}
	case s.more.open > 0:
	case f.failure != "":
		r.attemptFailed(s, RebuildError(f.failure, decodeCode(f.result), f.flags&turnPermanent != 0))
	default:
		r.settle(s, Event{Kind: StepCompleted})
	}
}

func (r *Run) foldTurn(e *Event, s *Step) {
	f := s.function()
	r.count(s, -1)
	if s.owed = e.Kind == TurnBegan; s.owed {
		f.horizon = r.ends
	}
	f.flags, f.result, f.failure = e.N, e.Data, e.Text
	r.count(s, +1)
}

// fireBefore ends the waits of a function that were due before a signal was sent. Otherwise
// the signal would win their race whenever no process was there to notice the time.
func (r *Run) fireBefore(s *Step, sent Time) {
	var due []*Step
	for place, open := s.Calls()-1, s.more.open; open > 0 && r.sleeping > 0; place-- {
		call := s.CallAt(place)
		if call.scope.isOpen() {
			open--
		}
		if call.Node.Kind == Sleep && call.phase == Waiting && call.wake < sent {
			due = append(due, call)
		}
	}
	slices.SortFunc(due, func(a, b *Step) int { return cmp.Or(cmp.Compare(a.wake, b.wake), a.Place()-b.Place()) })
	for _, call := range due {
		r.fire(call)
	}
}

// blamed returns the call whose error a function has returned, or else s.
func (s *Step) blamed() *Step {
	if s.Node.Kind != Func || s.attempts == 0 || s.more.timedOut {
		return s
	}
	if culprit := int(s.function().flags >> culpritShift); culprit > 0 && culprit <= s.Calls() {
		return s.CallAt(culprit - 1)
	}
	return s
}

// findCall looks at the latest calls first, as those are asked for most.
func (s *Step) findCall(id string) *Step {
	for place := s.Calls() - 1; place >= 0; place-- {
		if call := s.CallAt(place); call.Node.ID == id {
			return call
		}
	}
	return nil
}

// A Stall is the error of code that does not fit what its run has recorded. It is
// nobody's failure: the step stays as it is, for other code to go on with.
type Stall struct {
	Reason string
	NoCode bool // the process has none of the run's code
}

func (s *Stall) Error() string { return s.Reason }

// Stalled returns the reason of the last [Stall], until its step has moved on.
func (r *Run) Stalled() string { return r.root.recall().stall }

// stall reports whether err has stalled the step.
func (r *Run) stall(s *Step, err error) bool {
	stall, ok := errors.AsType[*Stall](err)
	if !ok {
		return false
	}
	if awaitsReport := stall.NoCode && r.MustReport(s); s.phase == Stopping && !awaitsReport {
		return false
	}
	reason := Describe(stall)
	if reason != r.Stalled() {
		r.emit(s, Event{Kind: StepStalled, Text: reason})
	}
	r.fx.Commands = append(r.fx.Commands, Command{Kind: Hold, Phase: s.phase, Step: s, Reason: reason})
	return true
}
