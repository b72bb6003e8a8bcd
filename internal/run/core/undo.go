package core

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A run that has failed or been cancelled asks its shell, by an Evaluate of the root in
// the phase Testing, for the undos that are due. They are not in the graph's shape, so
// code may gain one while its runs are live. The answer is a JSON array of [Call], in
// the order in which they are to run, without those that are on record already.

// UndoBatch is the most undos in one answer. After a full one the run asks again.
const UndoBatch = 2000

// Abandon is the Name of a Cancel that takes nothing back.
const Abandon = "abandon"

// UndoNews is what a Return tells about undoing.
type UndoNews uint8

// The news. The numbers are stored.
const (
	Undoable     UndoNews = iota + 1 // the step has something that takes it back
	Undone                           // its child run has failed, and taken its own steps back
	UndoneInPart                     // likewise, but not all of them; the error says which
	NotUndone                        // its child run has taken nothing back, though it should have; the error says so
	Abandoned                        // its child run was abandoned with steps to take back
)

// ErrUndone refuses to go on with a run whose steps have been taken back.
var ErrUndone = errors.New("it has been undone, so going on would rest on steps that no longer hold; start a new run")

// IsUndoable reports whether the step has said that it can be taken back.
func (s *Step) IsUndoable() bool { return s.recall().undoable }

// UndoKey returns the Key of an undo, or else its id.
func (s *Step) UndoKey() string { return cmp.Or(s.Node.call.Key, s.Node.ID) }

// HasUndos reports whether any step has.
func (r *Run) HasUndos() bool { return r.root.recall().undoable }

// LeftUndos reports whether the run was abandoned with something to take back, which a fork then takes over.
func (r *Run) LeftUndos() bool { return r.root.recall().abandoned && r.MayUndo() }

// MayUndo reports whether only the run's code can tell that there is nothing to take back.
func (r *Run) MayUndo() bool {
	if r.HasUndos() || r.graph.Root.Undoes {
		return true
	}
	for i := range r.main.steps {
		if f := r.main.steps[i].recall().function; f != nil &&
			(f.latest > f.horizon || f.flags&turnCutOff != 0 || r.working > 0) {
			return true // it has not yet told what it made of its last calls
		}
	}
	return false
}

// Undos returns the steps that take others back, in their order.
func (r *Run) Undos() (undos []*Step) {
	for _, sc := range r.top.scopes {
		for i := 0; sc.place >= firstUndoList && i < len(sc.steps); i++ {
			undos = append(undos, &sc.steps[i])
		}
	}
	return undos
}

// Undone reports whether anything has been taken back, or may have been.
func (r *Run) Undone() bool {
	return r.Unwound() || slices.ContainsFunc(r.Undos(), func(s *Step) bool { return s.attempts > 0 })
}

// Unwound reports whether the run had completed, and then got an [Unwind].
func (r *Run) Unwound() bool { return r.root.recall().unwound }

// CancelName returns the Name with which the run's children are to be cancelled.
func (r *Run) CancelName() string {
	if r.root.recall().abandoned {
		return Abandon
	}
	return ""
}

// CheckRetry refuses a retry of what has been undone. skip is the full id of a step that it gives up, or "".
func (r *Run) CheckRetry(skip string) error {
	if r.Undone() {
		return ErrUndone
	}
	for s := range r.All() {
		if p := s.recall(); p.undone && !p.handled && !s.overWithin() && s.ID() != skip {
			return fmt.Errorf("the child run of step %q: %w", s.ID(), ErrUndone)
		}
	}
	return nil
}

// overWithin reports whether s, or a step around it, is one that a retry leaves alone.
func (s *Step) overWithin() bool {
	for ; s.scope != nil; s = s.scope.parent {
		if s.phase.done() {
			return true
		}
	}
	return false
}

// UndoTrouble tells what should have been taken back and was not, or returns "".
func (r *Run) UndoTrouble() string {
	troubles := []string{r.failedUndos(), r.root.recall().childTrouble, r.unreachedChildren(), r.unreachedLegacy()}
	return strings.Join(slices.DeleteFunc(troubles, func(text string) bool { return text == "" }), "; and ")
}

func (r *Run) failedUndos() string {
	failed := slices.DeleteFunc(r.Undos(), func(s *Step) bool { return s.phase != Failed })
	switch len(failed) {
	case 0:
		return ""
	case 1:
		return fmt.Sprintf("the undo %q failed: %s", failed[0].ID(), failed[0].Err())
	}
	return fmt.Sprintf("%d undos failed, the first of them %q: %s", len(failed), failed[0].ID(), failed[0].Err())
}

func (r *Run) undosAreDue() bool {
	return (r.verdict == Broken || r.verdict == Aborted) && len(r.top.scopes) > 0 &&
		!r.root.recall().undosKnown && r.MayUndo()
}

func (r *Run) undoing() bool {
	return slices.ContainsFunc(r.top.scopes, func(sc *Scope) bool { return sc.place >= firstUndoList && sc.isOpen() })
}

func (r *Run) undosReturned(answer []byte, err error) {
	root := &r.root
	r.emit(root, Event{Kind: StepEvaluated})
	calls, ok := decodeUndos(answer)
	if err != nil || !ok {
		r.emit(root, Event{Kind: Warned, Text: fmt.Sprintf("what is to be undone could not be told: %v", err)})
		answer = nil
	}
	r.emit(root, Event{Kind: UndosPlanned, Data: answer})
	r.queue(root)
	if answer != nil && len(calls) > 0 {
		r.queue(&r.top.scopes[len(r.top.scopes)-1].steps[0])
	}
}

func decodeUndos(data []byte) (calls []Call, ok bool) {
	ok = data == nil || json.Unmarshal(data, &calls) == nil
	return calls, ok && !slices.ContainsFunc(calls, func(c Call) bool { return !c.valid() })
}

func (r *Run) foldUndos(e *Event) {
	calls, _ := decodeUndos(e.Data) // checked by fits
	r.root.remember().undosKnown = len(calls) < UndoBatch
	if len(calls) == 0 {
		return
	}
	list := &List{lenient: true, byID: make(map[string]*Node, len(calls))}
	for i := range calls {
		n := &Node{index: int32(i)}
		calls[i].fill(n)
		if i > 0 {
			n.deps = []int32{n.index - 1}
			list.Nodes[i-1].dependants = []int32{n.index}
		}
		list.Nodes = append(list.Nodes, n)
		list.byID[n.ID] = n
	}
	sc := new(Scope)
	r.addScope(sc, &r.root, list, make([]Step, len(calls)), firstUndoList+len(r.top.scopes))
	sc.open(e.At)
	r.top.open++
}

// abandon gives up the undos of the run and of its children, also those under way.
func (r *Run) abandon() {
	root := &r.root
	if root.recall().abandoned {
		return
	}
	r.emit(root, Event{Kind: UndosWaived})
	if root.owed && root.phase == Testing {
		r.interrupt(root, "")
	}
	for s := range r.All() {
		if s.Node.Kind == Child && s.phase == Stopping && s.owed { // it was told to stop, and is undoing
			r.command(Stop, s)
		}
	}
}

func (r *Run) unwind() error {
	if r.State() != Succeeded {
		return fmt.Errorf("the run is %s, and only a completed one can be taken back", r.State())
	}
	r.emit(&r.root, Event{Kind: RunUnwound})
	r.end(Aborted, "its parent was undone", nil)
	return nil
}

// markUndoable tells a process without the code that there will be something to take back.
func (r *Run) markUndoable(s *Step) {
	if s.Node.Kind == Child { // its own mark is for the steps of its child
		s = &r.root
	}
	if !s.IsUndoable() {
		r.emit(s, Event{Kind: StepUndoable})
	}
}

// MustReport reports whether a task that has been cut off is to be called once more even if it is stopped
// meanwhile, with a context that has ended. It may have done its work, and can be undone only if it says so.
func (r *Run) MustReport(s *Step) bool {
	return s.Node.Kind == Task && (s.IsCall() || s.IsUndoable()) && !r.root.recall().abandoned
}

// The N of a StepUndoable that is about the step's child run.
const (
	childUndone = iota + 1
	childNotUndone
	childAbandoned
)

func (r *Run) noteUndoNews(s *Step, in *Input) {
	var trouble string // nothing else keeps the error of a step that is stopping
	if (in.Undo == UndoneInPart || in.Undo == NotUndone) && in.Err != nil && s.phase == Stopping {
		trouble = Describe(in.Err)
	}
	switch {
	case in.Undo == Undone, in.Undo == UndoneInPart:
		r.emit(s, Event{Kind: StepUndoable, N: childUndone, Text: trouble})
	case trouble != "":
		r.emit(s, Event{Kind: StepUndoable, N: childNotUndone, Text: trouble})
	case in.Undo == Abandoned:
		r.emit(s, Event{Kind: StepUndoable, N: childAbandoned})
	case in.Undo == Undoable && !s.IsUndoable():
		r.emit(s, Event{Kind: StepUndoable})
	}
}

func (r *Run) foldUndoNews(e *Event, s *Step) {
	root := r.root.remember()
	root.childTrouble = cmp.Or(root.childTrouble, e.Text)
	root.abandonedChildren = slices.DeleteFunc(root.abandonedChildren, func(id string) bool { return id == s.ID() })
	switch e.N {
	case childUndone:
		s.remember().undone = true
	case childNotUndone:
	case childAbandoned:
		root.abandonedChildren = append(root.abandonedChildren, s.ID())
	default:
		s.remember().undoable, root.undoable = true, true
	}
}

// AbandonedWork reports whether the run was abandoned when it or a child run had something to take back.
func (r *Run) AbandonedWork() bool {
	p := r.root.recall()
	return p.abandoned && (p.undoable || len(p.abandonedChildren) > 0)
}

// unreachedChildren tells of child runs that were abandoned, and that a retry had not taken on again when the run stopped.
func (r *Run) unreachedChildren() string {
	ids := r.root.recall().abandonedChildren
	if len(ids) == 0 || !r.meansToUndo() {
		return ""
	}
	return fmt.Sprintf("the child run of step %q has not been undone, since it was abandoned", ids[0])
}

func (r *Run) meansToUndo() bool {
	return (r.verdict == Broken || r.verdict == Aborted) && !r.root.recall().abandoned
}
