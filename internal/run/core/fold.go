package core

// fold is the only way in which a run's state changes.
func (r *Run) fold(e *Event, s *Step) {
	r.seq++
	if p := r.top.past; p != nil && p.stalled == s && e.Kind >= StepEvaluating && e.Kind != RunIdled {
		p.stalled, p.stall = nil, ""
	}
	switch {
	case e.Kind >= TurnBegan:
		r.foldLater(e, s)
	case e.Kind == RunIdled:
		r.foldIdle(e)
	case e.Kind == RunRevised:
		r.foldRevision(e)
	case e.Kind == StepWaived:
		s.detail().waived = true
	case e.Kind >= ScopeOpened:
		r.foldScope(e, s)
	case e.Kind >= StepEvaluating:
		was := s.phase
		r.count(s, -1)
		r.foldStep(e, s)
		r.count(s, +1)
		if s.scope != nil {
			s.scope.tally(s, was)
		}
		if s.phase >= Completed {
			r.foldOrder(s)
		}
	default:
		r.foldRun(e)
	}
}

// foldLater folds the kinds from TurnBegan on.
func (r *Run) foldLater(e *Event, s *Step) {
	switch e.Kind {
	case TurnBegan, TurnEnded:
		r.foldTurn(e, s)
	case CallMade:
		r.foldCall(e, s)
	case StepStalled:
		p := r.root.remember()
		p.stalled, p.stall = s, e.Text
	case StepUndoable:
		r.foldUndoNews(e, s)
	case UndosPlanned:
		r.foldUndos(e)
	case UndosWaived:
		p := s.remember()
		p.abandoned, p.undosKnown = true, true
	case RunUnwound:
		s.remember().unwound = true
		s.output, s.ended = nil, 0
	case RunForked:
		r.foldFork(e)
	case StepInherited:
		p := s.remember()
		p.bequest = r.bequestFor(s)
		p.handled = p.bequest.Phase == Failed
	case SignalUntaken:
		box := r.mailboxes.find(decodeCode(e.Data))
		box.warned++
	}
}

// foldOrder gives a step that has just ended its place among the ends of the run.
func (r *Run) foldOrder(s *Step) {
	r.ends++
	s.order = r.ends
	if b := s.recall().bequest; b != nil {
		s.order = b.order
	}
	if s.IsCall() && s.phase != Cancelled && s.Node.Kind != Patch {
		s.Parent().function().latest = r.ends
	}
}

// count keeps the numbers from which the run's state follows.
func (r *Run) count(s *Step, by int32) {
	switch {
	case s.phase == Waiting && s.Node.Kind != Sleep:
		r.asking += by
	case s.phase == Waiting, s.phase == Backoff:
		r.sleeping += by
	case s.owed:
		r.working += by
	}
}

func (sc *Scope) tally(s *Step, was Phase) {
	if was.active() {
		sc.active--
	}
	switch {
	case s.phase.active():
		sc.active++
	case s.phase.done(), s.phase == Failed && sc.list.lenient:
		sc.left--
		for _, i := range s.Node.dependants {
			sc.steps[i].waiting--
		}
	case s.phase == Failed && sc.phase == Running:
		sc.cause, sc.phase = s, Stopping
	}
}

func (r *Run) foldRun(e *Event) {
	root := &r.root
	switch e.Kind {
	case RunStarted:
		r.input = e.Data
		r.nonce = uint64(e.N) // the same 64 bits
	case RunEnding:
		r.ended = false        // a run that its timeout suspended can still be cancelled
		r.verdict = State(e.N) // checked by fits
		r.top.err = e.Text
		root.wake = 0
		if r.verdict == Succeeded {
			root.output = e.Data
		} else {
			r.failedStep = string(e.Data)
		}
	case RunEnded:
		r.ended, root.ended = true, e.At
	case RunRetried:
		if r.verdict != Succeeded {
			root.noteError(PastError{At: root.ended, Step: r.failedStep, Attempt: root.Attempts(), Message: r.top.err})
		}
		r.verdict = Active
		r.ended = false
		r.hooked = false
		r.failedStep = ""
		r.top.err = ""
		root.output = nil
		root.reopen(e.At)
		r.top.scopes = r.top.scopes[:min(1, len(r.top.scopes))] // hooks run anew
		p := root.remember()
		p.undosKnown, p.abandoned, p.childTrouble = false, false, ""
		p.lastFresh = e.N == 1
		if p.lastFresh {
			p.fresh++
		}
	case ParentTried:
		r.parentTry = int32(e.N) // it was an int32
	case SignalReceived:
		box := r.mailboxes.open(e.Text)
		box.payloads = append(box.payloads, e.Data)
	case ContextSet:
		if r.context == nil {
			r.context = map[string][]byte{}
		}
		r.context[e.Text] = e.Data
	}
}

func (r *Run) foldStep(e *Event, s *Step) {
	if e.Text != "" && e.Kind != StepStopping { // the text of that one comes again
		s.noteError(PastError{At: e.At, Attempt: s.Attempts(), Message: e.Text})
	}
	switch e.Kind {
	case StepEvaluating:
		s.phase = Phase(e.N) // checked by fits
		s.owed = true
	case StepEvaluated:
		s.foldValue(e.Data)
	case StepStarted:
		r.foldStart(e, s)
	case StepRetrying:
		d := s.detail()
		d.failures++
		s.phase = Backoff
		s.owed = false
		s.wake = e.Due
		d.err = e.Text
	case StepStopping:
		d := s.detail()
		if s.scope != nil {
			d.err, d.timedOut, d.wasWorking = e.Text, e.Text != "", s.phase >= Running
		}
		s.phase, s.wake = Stopping, 0
	case StepRecovering:
		s.phase = Recovering
		s.owed = false
		s.wake = 0
		s.detail().err = e.Text
	case StepCompleted:
		r.foldOutput(e, s)
		s.end(Completed, e)
	case StepFailed:
		s.end(Failed, e)
		if e.Text != "" {
			p := s.remember()
			p.code, p.permanent = decodeCode(e.Data), e.N == 1
		}
	case StepSkipped:
		s.end(Skipped, e)
	case StepCancelled:
		s.end(Cancelled, e)
	case ChildSuspended:
		s.phase = Running
		if e.N == 1 {
			s.phase = Waiting
		}
	}
}

func (s *Step) foldValue(value []byte) {
	switch s.phase {
	case Preparing:
		d := s.detail()
		d.argument = value
		if s.Node.Kind == ForEach {
			d.items = splitArray(value)
		}
	case Testing:
		d := s.detail()
		d.tested, d.again = true, isTrue(value) == (s.Node.Kind == While)
	}
	s.phase, s.owed = Running, false
}

func (r *Run) foldStart(e *Event, s *Step) {
	kind := s.Node.Kind
	s.attempts++
	s.phase, s.wake, s.owed = Running, e.Due, kind == Task || kind == Child || kind == Func
	if s.started == 0 {
		s.started = e.At
	}
	if p := s.recall(); p.edited {
		p.edited = false
	}
	switch {
	case kind.nests():
		d := s.detail()
		d.cursor, d.tested = 0, false
		if d.decisive != nil && d.decisive.phase != Completed {
			d.decisive = nil
		}
	case kind == Func:
		p, began := s.remember(), r.ends
		if p.function != nil {
			began = p.function.began
		}
		p.function = &function{began: began, horizon: r.ends}
	case kind == Await:
		box := r.mailboxes.open(s.SignalName())
		s.phase = Waiting
		box.waiters = append(box.waiters, s)
	case kind == Sleep, kind == Decision:
		s.phase = Waiting
	}
	if s.more != nil || e.N == 1 {
		s.detail().timedOut = e.N == 1
	}
}

func (r *Run) foldOutput(e *Event, s *Step) {
	if s.phase == Recovering {
		s.output = s.fallback().Output()
		return
	}
	p := s.recall()
	if p.bequest != nil {
		s.output = p.bequest.Output
		return
	}
	s.output = e.Data
	if p.function != nil {
		s.output = p.function.result
	}
	if s.more != nil {
		s.more.err = ""
	}
	if s.Node.Kind == Await {
		name := s.SignalName()
		box := r.mailboxes.find(name)
		s.output = s.Node.signalOutput(name, box.payloads[0])
		box.payloads = box.payloads[1:]
		for len(box.waiters) > 0 && (box.waiters[0] == s || box.waiters[0].phase != Waiting) {
			box.waiters = box.waiters[1:]
		}
	}
}

func (s *Step) end(phase Phase, e *Event) {
	s.phase = phase
	s.owed = false
	s.wake = 0
	s.ended = e.At
	if e.Text != "" {
		s.detail().err = e.Text
	}
}

func (r *Run) foldScope(e *Event, s *Step) {
	d, place := s.detail(), int(e.N)
	sc := s.scopeAt(place)
	switch e.Kind {
	case ScopeOpened:
		if sc == nil {
			sc = r.newScope(s, place)
		}
		sc.open(e.At)
		d.open++
		d.cursor, d.tested = place+1, false
		r.hooked = r.hooked || s.scope == nil && place != MainList
	case ScopeStopping:
		sc.phase = Stopping
	case ScopeClosed:
		d.open--
		switch {
		case sc.cause != nil:
			sc.phase = Failed
		case sc.left > 0:
			sc.phase = Cancelled
		default:
			sc.phase = Completed
		}
		racing := s.Node.Kind == Race
		undecided := d.decisive == nil || racing && d.decisive.phase != Completed
		if undecided && s.Node.Kind != Func && (sc.phase == Failed || racing && sc.phase == Completed) {
			d.decisive = sc
		}
	}
}

func (r *Run) newScope(s *Step, place int) *Scope {
	list := s.Node.Lists[0]
	if !s.Node.Kind.loops() {
		list = s.Node.Lists[place]
	}
	sc := &r.main
	if len(r.scopes) > 0 {
		sc = new(Scope)
	}
	r.addScope(sc, s, list, make([]Step, len(list.Nodes)), place)
	return sc
}

func (r *Run) addScope(sc *Scope, s *Step, list *List, steps []Step, place int) {
	r.scopes = append(r.scopes, sc)
	s.more.scopes = append(s.more.scopes, sc)
	*sc = Scope{parent: s, list: list, steps: steps}
	sc.id = int32(len(r.scopes)) // 2^31 scopes do not fit in memory
	sc.place = int32(place)
	for i, n := range list.Nodes {
		sc.steps[i].Node, sc.steps[i].scope = n, sc
	}
}

// open readies the steps that have not got through, all of them at first.
func (sc *Scope) open(at Time) {
	sc.phase = Running
	sc.cause = nil
	sc.active = 0
	sc.left = 0
	for i := range sc.steps {
		s := &sc.steps[i]
		if s.phase.done() {
			continue
		}
		sc.left++
		s.reopen(at)
		s.waiting = 0
		for _, dep := range s.Node.deps {
			if !sc.steps[dep].phase.done() {
				s.waiting++
			}
		}
		if d := s.more; d != nil {
			d.err, d.failures = "", 0
			if len(d.scopes) == 0 { // nothing rests on the old argument
				d.argument, d.items = nil, nil
			}
		}
	}
}
