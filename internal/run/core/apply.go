package core

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/millrace/millrace/internal/base/fault"
)

// InputKind says what an input reports or asks.
type InputKind uint8

// The kinds of input, with the fields that they use. The numbers are stored, in
// inboxes and in Temporal's histories: add new kinds at the end.
const (
	Signal InputKind = iota + 1 // Name; Data: the payload; Sent
	Decide                      // Name: the step's full id; Data: an Answer; Sent
	Cancel                      // Name: [Abandon], or none
	Skip                        // Name: the step's full id

	Start      // Data: the input; Nonce; Try; Inherited
	Admit      // lets a started or retried run begin
	Retry      // Fresh; Try; Revision; Name: a step to skip, if any. For a run that has stalled, it only records that the shell tries again
	Recover    // the run was replayed, and nothing is being done for it
	Return     // Step; Data or Err: the outcome of Execute, Evaluate or StartChild; Turn; Undo
	Fire       // Step; Due
	ChildWaits // Step
	ChildRuns  // Step
	Emit       // Step; Name; Data
	SetContext // Step; Name; Data
	Warn       // Step; Name: the text
	GiveUp     // Step; Name: the reason. It fails a replayed run, and comes before Recover
	Idled      // Sent: when its last process was known to be alive, if later than its events tell. It comes first
	Unwind     // takes a completed child run back
)

// An Input is something that happened to a run. Data is valid, compact JSON,
// which the run keeps.
type Input struct {
	Kind  InputKind
	At    Time
	Sent  Time // when it was put into an inbox, which is what a deadline judges; zero means At
	Step  Ref
	Name  string
	Data  []byte
	Err   error // may carry the marks of package policy
	Due   Time
	Nonce uint64
	Try   int // for a child run, the attempt of its parent's step
	Fresh bool
	Undo  UndoNews
	Turn  *Turn

	Revision  *Revision
	Inherited []byte
}

// CommandKind says what the shell is to do.
type CommandKind uint8

// The kinds of command. Each of the first three is answered by exactly one
// Return, also after a Stop.
const (
	Execute    CommandKind = iota + 1 // run the step's task
	Evaluate                          // compute what the step needs in Phase
	StartChild                        // start, rejoin or retry the step's child run
	Stop                              // interrupt whichever of those is under way
	SetTimer                          // replace the step's timer by one for Due; zero removes it
	Finish                            // the run has ended
	Hold                              // the step has stalled; what it was owed is to be done again later, by other code
)

var commandNames = [...]string{"", "execute", "evaluate", "start_child", "stop", "set_timer", "finish", "hold"}

func (k CommandKind) String() string { return commandNames[k] }

// A Command is to be carried out once the events before it are durable.
type Command struct {
	Kind   CommandKind
	Phase  Phase
	Step   *Step
	Due    Time
	Reason string // of a Hold
	Insist bool   // an Execute is carried out even after a Stop; see [Run.MustReport]
}

// Effects gathers what follows from one or more inputs to one run.
type Effects struct {
	Frame    []byte
	Commands []Command
	// Seen, if set, is called after each event has been folded into its step.
	Seen func(Event, *Step)

	at     Time    // of the frame's last event
	todo   []*Step // steps that may be able to move
	gaveUp bool    // so what was cut off must not run again
}

// Reset empties fx and keeps its buffers.
func (fx *Effects) Reset() {
	clear(fx.Commands)
	fx.Frame, fx.Commands = fx.Frame[:0], fx.Commands[:0]
	fx.gaveUp = false
}

// ErrFinished refuses an input to a run that is over.
var ErrFinished = errors.New("the run has finished")

// Apply moves the run by one input and adds what follows to fx. An input that
// it refuses changes nothing.
func (r *Run) Apply(in *Input, fx *Effects) error {
	s := r.Step(in.Step)
	if s == nil {
		return fmt.Errorf("the run has no step %v", in.Step)
	}
	if r.State().Finished() && in.Kind != Retry && in.Kind != Recover && in.Kind != Fire && in.Kind != Unwind {
		return fmt.Errorf("%w: it is %s", ErrFinished, r.verdict)
	}
	before := r.now
	r.fx, r.now = fx, in.At
	err := r.take(in, s, before)
	for i := 0; i < len(fx.todo); i++ { // grows as it goes; a queue, so that no graph deepens the stack
		r.visit(fx.todo[i])
	}
	clear(fx.todo)
	fx.todo, r.fx = fx.todo[:0], nil
	return err
}

func (r *Run) take(in *Input, s *Step, before Time) error {
	switch in.Kind {
	case Signal:
		r.signal(in)
	case Decide:
		return fault.Invalid.Mark(r.decide(in.Name, in.Data, cmp.Or(in.Sent, in.At)))
	case Cancel:
		r.cancel(in.Name)
	case Unwind:
		return r.unwind()
	case GiveUp:
		r.fx.gaveUp = true
		r.giveUp(s, in.Name)
	case Skip:
		return fault.Invalid.Mark(r.skip(in.Name))
	case Start:
		r.emit(s, Event{Kind: RunStarted, Data: in.Data, N: int64(in.Nonce)}) // the same 64 bits
		r.noteTry(in.Try)
		if in.Inherited != nil {
			r.emit(s, Event{Kind: RunForked, Data: in.Inherited})
		}
	case Admit:
		if r.Queued() {
			r.start(s)
		}
	case Retry:
		return fault.Invalid.Mark(r.retry(in))
	case Idled:
		r.noteIdle(max(in.Sent, before))
	case Recover:
		r.recover()
	case Return:
		if !s.owed {
			return fmt.Errorf("step %q has nothing under way", s.ID())
		}
		r.returned(s, in)
	case Fire:
		if s.wake != 0 && s.wake == in.Due {
			r.fire(s)
		}
	case ChildWaits, ChildRuns:
		r.childWaits(s, in.Kind == ChildWaits)
	case Emit:
		r.emit(s, Event{Kind: Emitted, Text: in.Name, Data: in.Data})
	case SetContext:
		r.emit(s, Event{Kind: ContextSet, Text: in.Name, Data: in.Data})
	case Warn:
		r.emit(s, Event{Kind: Warned, Text: in.Name})
	default:
		return fmt.Errorf("unknown input %d: %w", in.Kind, ErrNewer)
	}
	return nil
}

// emit makes an event happen, and keeps the step's timer in step with it.
func (r *Run) emit(s *Step, e Event) {
	e.Step = s.Ref()
	e.At = r.now
	r.fx.record(r.seq, &e)
	wake := s.wake
	r.fold(&e, s)
	if r.fx.Seen != nil {
		r.fx.Seen(e, s)
	}
	if s.wake != wake {
		r.command(SetTimer, s)
	}
}

func (r *Run) command(kind CommandKind, s *Step) {
	r.fx.Commands = append(r.fx.Commands, Command{Kind: kind, Phase: s.phase, Step: s, Due: s.wake})
}

func (r *Run) queue(s *Step) { r.fx.todo = append(r.fx.todo, s) }

// recover issues again what the last shell left undone.
func (r *Run) recover() {
	var stopping []*Step
	issued := map[*Step]bool{} // by an input that came first
	for _, c := range r.fx.Commands {
		issued[c.Step] = issued[c.Step] || c.Kind <= StartChild
	}
	for s := range r.All() {
		if s.wake != 0 {
			r.command(SetTimer, s)
		}
		switch {
		case !s.owed, issued[s]:
		case s.phase == Stopping && s.Node.Kind == Child && s.more.wasWorking: // the child outlived the shell
			r.command(StartChild, s)
			r.command(Stop, s)
		case s.phase == Stopping && s.more.wasWorking && r.MustReport(s) && !r.fx.gaveUp:
			r.executeAgain(s)
			r.command(Stop, s)
		case s.phase == Stopping:
			stopping = append(stopping, s)
		case s.phase < Running:
			r.command(Evaluate, s)
		case s.Node.Kind == Child:
			r.childWaits(s, false)
			r.command(StartChild, s)
		default:
			r.emit(s, Event{Kind: StepResumed})
			r.executeAgain(s)
		}
	}
	for _, s := range stopping {
		r.returned(s, &Input{Err: errCutOff})
	}
}

func (r *Run) executeAgain(s *Step) {
	r.fx.Commands = append(r.fx.Commands, Command{Kind: Execute, Phase: Running, Step: s, Insist: r.MustReport(s)})
}

var errCutOff = errors.New("cut off")

func number(b bool) int64 {
	if b {
		return 1
	}
	return 0
}
