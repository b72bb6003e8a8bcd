package core

import (
	"errors"
	"slices"

	"github.com/millrace/millrace/policy"
)

// visit does whatever is due for s. It is harmless when nothing is.
func (r *Run) visit(s *Step) {
	switch {
	case s.scope == nil:
		r.advanceRun()
	case s.phase == Pending:
		r.consider(s)
	case s.phase == Running && s.Node.Kind == Func:
		r.advanceFunction(s)
	case s.phase == Running && s.Node.Kind.nests():
		r.advance(s)
	case s.phase == Stopping && !s.owed && s.more.open == 0:
		r.stopped(s)
	case s.phase == Recovering && s.fallback().phase == Completed:
		r.settle(s, Event{Kind: StepCompleted})
	case s.phase == Recovering && s.fallback().phase == Skipped:
		r.settle(s, Event{Kind: StepSkipped})
	}
}

func (r *Run) consider(s *Step) {
	if s.waiting > 0 || s.scope.phase != Running {
		return
	}
	if s.waived() {
		r.settle(s, Event{Kind: StepSkipped})
		return
	}
	if b := r.bequestFor(s); b != nil {
		r.inherit(s, b)
		return
	}
	covers := s.Node.covers
	if len(covers) > 0 && !slices.ContainsFunc(covers, func(i int32) bool { return s.sibling(i).phase == Recovering }) {
		if !slices.ContainsFunc(covers, func(i int32) bool { return !s.sibling(i).phase.done() }) {
			r.settle(s, Event{Kind: StepSkipped})
		}
		return
	}
	if s.Node.Guarded && (s.attempts == 0 || s.recall().edited) {
		r.evaluate(s, Guarding)
		return
	}
	r.prepare(s)
}

func (r *Run) evaluate(s *Step, phase Phase) {
	r.emit(s, Event{Kind: StepEvaluating, N: int64(phase)})
	r.command(Evaluate, s)
}

func (r *Run) prepare(s *Step) {
	n := s.Node
	if (n.Dynamic || n.Kind == Branch || n.Kind == ForEach || n.Kind == Decision) && s.Argument() == nil {
		r.evaluate(s, Preparing)
		return
	}
	r.start(s)
}

func (r *Run) start(s *Step) {
	n, e := s.Node, Event{Kind: StepStarted}
	if n.Timeout > 0 && n.Kind != Task {
		e.Due = r.now.add(n.Timeout)
	}
	if n.Kind == Sleep {
		if end := s.sleepEnd(r.now); e.Due == 0 || end <= e.Due {
			e.Due = end
		} else {
			e.N = 1
		}
	}
	r.emit(s, e)
	if n.Undoes && n.Kind != Root {
		r.markUndoable(s)
	}
	switch {
	case n.Kind == Task:
		r.command(Execute, s)
	case n.Kind == Child:
		r.command(StartChild, s)
	case n.Kind == Func:
		r.startFunction(s)
	case n.Kind == Patch:
		r.settle(s, Event{Kind: StepCompleted})
	case n.Kind == Await && r.hasSignal(s.SignalName()):
		r.settle(s, Event{Kind: StepCompleted})
	case n.Kind.nests():
		r.queue(s)
	}
}

func (r *Run) returned(s *Step, in *Input) {
	data, err := in.Data, in.Err
	if err != nil && r.stall(s, err) {
		return
	}
	if s.Node.Kind == Func && (s.phase == Running || s.phase == Stopping && s.more.wasWorking) {
		r.turnEnded(s, in)
		return
	}
	r.noteUndoNews(s, in)
	switch kind := s.Node.Kind; {
	case kind == Root && s.phase == Testing:
		r.undosReturned(data, err)
	case kind == Root:
		r.outputsReturned(data, err)
	case s.phase == Stopping && err == nil && s.more.wasWorking:
		r.settle(s, Event{Kind: StepCompleted, Data: data}) // what is done must not be done again
	case s.phase == Stopping:
		r.stopped(s)
	case s.phase < Running:
		r.evaluated(s, data, err)
	case err != nil:
		r.attemptFailed(s, err)
	default:
		r.settle(s, Event{Kind: StepCompleted, Data: data})
	}
}

// evaluated takes no second try after an error: the same data would give it again.
func (r *Run) evaluated(s *Step, value []byte, err error) {
	phase := s.phase
	if err == nil && phase == Preparing {
		err = checkArgument(s.Node.Kind, value)
	}
	if err != nil {
		r.fail(s, err)
		return
	}
	r.emit(s, Event{Kind: StepEvaluated, Data: value})
	switch {
	case phase == Testing:
		r.queue(s)
	case phase == Preparing:
		r.start(s)
	case isTrue(value):
		r.prepare(s)
	default:
		r.settle(s, Event{Kind: StepSkipped})
	}
}

func (r *Run) fire(s *Step) {
	switch kind := s.Node.Kind; {
	case kind == Root:
		r.expire()
	case s.phase == Backoff:
		r.start(s)
	case kind == Sleep && (s.more == nil || !s.more.timedOut):
		r.settle(s, Event{Kind: StepCompleted, Data: sleepOutput(s.duration())})
	case kind == Decision && s.Question().Fallback != "":
		r.settle(s, Event{Kind: StepCompleted, Data: encode(Answer{Choice: s.Question().Fallback, TimedOut: true})})
	case kind == Sleep, kind == Await, kind == Decision:
		r.attemptFailed(s, errors.New(TimedOut(s.Node.Timeout)))
	default:
		r.interrupt(s, TimedOut(s.Node.Timeout))
	}
}

func (r *Run) attemptFailed(s *Step, err error) {
	ref := s.Ref()
	seed := r.nonce ^ uint64(ref.Scope)<<32 ^ uint64(ref.Node) // any bits will do
	delay, again := s.Node.Retry.Next(int(s.detail().failures)+1, err, seed)
	if !again {
		r.fail(s, err)
		return
	}
	r.emit(s, Event{Kind: StepRetrying, Text: Describe(err), Due: r.now.add(delay)})
}

// fail applies the step's policy for a failure that is final.
func (r *Run) fail(s *Step, err error) {
	switch message := Describe(err); {
	case s.Node.Optional:
		r.settle(s, Event{Kind: StepSkipped, Text: message})
	case s.Node.fallback != nil:
		r.emit(s, Event{Kind: StepRecovering, Text: message})
		r.queue(s.fallback())
		r.queue(s) // it may have run already, for another step
	default:
		r.settle(s, failedEvent(s, err))
	}
}

func failedEvent(s *Step, err error) Event {
	return Event{Kind: StepFailed, Text: Describe(err), Data: encodeCode(err), N: number(s.IsCall() && policy.IsPermanent(err))}
}

// settle ends a step and passes the news on.
func (r *Run) settle(s *Step, e Event) {
	sc, n := s.scope, s.Node
	wasRunning := sc.phase == Running
	r.emit(s, e)
	for _, i := range n.dependants {
		if next := &sc.steps[i]; next.waiting == 0 {
			r.queue(next)
		}
	}
	for _, i := range n.covers {
		r.queue(&sc.steps[i])
	}
	if n.fallback != nil {
		r.queue(s.fallback())
	}
	if wasRunning && sc.phase == Stopping {
		r.stopSteps(sc)
	}
	r.closeIfOver(sc)
}

func (r *Run) stopSteps(sc *Scope) {
	for i := range sc.steps {
		switch s := &sc.steps[i]; {
		case !s.phase.active(), s.phase == Stopping:
		case s.phase == Recovering:
			r.settle(s, Event{Kind: StepFailed})
		case s.owed, s.phase == Running:
			r.interrupt(s, "")
		default:
			r.settle(s, Event{Kind: StepCancelled})
		}
	}
}

// interrupt stops what s has under way. With a reason, the attempt has failed.
func (r *Run) interrupt(s *Step, reason string) {
	r.emit(s, Event{Kind: StepStopping, Text: reason})
	if s.owed {
		r.command(Stop, s)
	}
	r.stopScopes(s)
	r.queue(s)
}

func (r *Run) stopped(s *Step) {
	switch live := s.scope.phase == Running; {
	case live && s.waived():
		r.settle(s, Event{Kind: StepSkipped})
	case live && s.more.timedOut && s.recall().undone: // its child run cannot be tried again
		r.attemptFailed(s, policy.Permanent(errors.New(s.more.err)))
	case live && s.more.timedOut:
		r.attemptFailed(s, errors.New(s.more.err))
	default:
		r.settle(s, Event{Kind: StepCancelled})
	}
}

func (r *Run) childWaits(s *Step, waits bool) {
	if s.Node.Kind == Child && (waits && s.phase == Running || !waits && s.phase == Waiting) {
		r.emit(s, Event{Kind: ChildSuspended, N: number(waits)})
	}
}

// MaxErrorText is the most bytes of an error's message that are kept.
const MaxErrorText = 64 << 10

// Describe returns the message of err as the journal keeps it.
func Describe(err error) string {
	text := err.Error()
	switch {
	case text == "":
		return "an error with no message"
	case len(text) > MaxErrorText:
		return text[:MaxErrorText/2] + "\n[the middle of this message is left out]\n" + text[len(text)-MaxErrorText/2:]
	}
	return text
}
