package core

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A legacy is what a fork takes over from the run that it comes from. It is stored.
type legacy struct {
	Steps   []bequest                  `json:"steps"` // in the order of their ends
	Context map[string]json.RawMessage `json:"context,omitempty"`
	// Undoes says that the other run has given up undoing these steps, which falls to the fork.
	Undoes bool `json:"undoes,omitempty"`
	// Patches has the full ids of the other run's marks of Patched.
	Patches []string `json:"patches,omitempty"`
}

// A bequest is how a step ended. The fork's step with the same id and kind ends so too, without running.
type bequest struct {
	ID        string          `json:"id"`
	Kind      Kind            `json:"kind,omitempty"`
	Phase     Phase           `json:"phase"`
	Output    json.RawMessage `json:"output,omitempty"`
	Err       string          `json:"error,omitempty"`
	Code      string          `json:"code,omitempty"`
	Permanent bool            `json:"permanent,omitempty"`
	// Orphan says that it has a child run with undos, which a fork cannot reach.
	Orphan bool `json:"orphan,omitempty"`

	order uint32
}

// A Legacy is what a fork starts with.
type Legacy struct {
	Data []byte // its Inherited
	// TakesUndos says that the fork is to undo steps of the other run.
	TakesUndos bool
}

// Legacy returns that of a run of g which begins at the step with a full id.
// It keeps the ends of the steps that, in the run's graph and in g, do not rest on that one.
func (r *Run) Legacy(id string, g *Graph) (Legacy, error) {
	from := r.Find(id)
	if from == nil || !from.IsCall() {
		var err error
		if from, err = r.Repeatable(id); err != nil {
			return Legacy{}, err
		}
	}
	if r.HasUndos() && !r.State().Finished() {
		return Legacy{}, errors.New("it has not finished, and may yet undo the steps that a fork would build on; " +
			"end it with Run.Abandon first, and the fork takes their undos over")
	}
	dropped := r.droppedBy(from, g)
	kept := legacy{Undoes: r.root.recall().abandoned}
	for i := range r.main.steps {
		s := &r.main.steps[i]
		if _, again := dropped[s]; !again && kept.Undoes && s.Node.Kind == Func && s.IsUndoable() {
			dropped[s] = false // only a replay can tell its undos
		}
	}
	for i := range r.main.steps {
		kept.Steps = r.main.steps[i].bequeath(kept.Steps, dropped)
	}
	slices.SortFunc(kept.Steps, func(a, b bequest) int { return cmp.Compare(a.order, b.order) })
	if err := r.checkUndone(kept.Steps); err != nil {
		return Legacy{}, err
	}
	for key, value := range r.context {
		if kept.Context == nil {
			kept.Context = map[string]json.RawMessage{}
		}
		kept.Context[key] = value
	}
	for s := range r.All() {
		if s.Node.Kind == Patch {
			kept.Patches = append(kept.Patches, s.ID())
		}
	}
	data, err := json.Marshal(kept)
	return Legacy{Data: data, TakesUndos: r.LeftUndos() && len(kept.Steps) > 0}, err
}

// droppedBy returns the steps that a fork runs anew as a whole (true), or in part (false).
func (r *Run) droppedBy(from *Step, g *Graph) map[*Step]bool {
	dropped := map[*Step]bool{}
	for around := from.Parent(); around.scope != nil; around = around.Parent() {
		dropped[around] = false
	}
	for _, s := range Affected([]*Step{from}) {
		dropped[s] = true
	}
	for place := from.Place(); from.IsCall() && place < from.Parent().Calls(); place++ {
		dropped[from.Parent().CallAt(place)] = true
	}
	stands := func(s *Step) bool {
		_, again := dropped[s]
		return s.phase.done() && !again
	}
	for changed := true; changed; {
		changed = false
		for i := range r.main.steps {
			s := &r.main.steps[i]
			if n := s.Counterpart(g); !dropped[s] && (n == nil || n.Kind != s.Node.Kind || s.Overtaken(g, stands)) {
				dropped[s], changed = true, true
			}
		}
	}
	return dropped
}

func (s *Step) bequeath(kept []bequest, dropped map[*Step]bool) []bequest {
	whole, inPart := dropped[s]
	p := s.recall()
	switch over := s.phase.done() || p.handled; {
	case whole, s.Node.Kind == Patch:
	case over && !inPart && (!s.Node.Kind.nests() || s.phase == Skipped || s.Err() != ""):
		kept = append(kept, bequest{
			ID: s.ID(), Kind: s.Node.Kind, Phase: s.phase, Output: s.Output(), Err: s.Err(), Code: p.code,
			Permanent: p.permanent, Orphan: s.Node.Kind == Child && p.undoable, order: s.order,
		})
	case s.more != nil:
		for _, sc := range s.more.scopes {
			for i := range sc.steps {
				kept = sc.steps[i].bequeath(kept, dropped)
			}
		}
	}
	return kept
}

// checkUndone refuses to keep the result of a step that has been taken back.
func (r *Run) checkUndone(kept []bequest) error {
	undone := map[string]bool{}
	for _, undo := range r.Undos() {
		if undo.attempts > 0 {
			undone[undo.Node.call.Of] = true
		}
	}
	for _, b := range kept {
		top, _, _ := strings.Cut(b.ID, ".")
		if undone[b.ID] || undone[top] {
			return fmt.Errorf("step %q has been undone, so its result no longer holds; "+
				"fork from that step, or start a new run", top)
		}
	}
	return nil
}

// Inherited reports whether the step has ended as in the run that this one was forked from.
func (s *Step) Inherited() bool { return s.recall().bequest != nil }

// LastOfOthers returns the highest [Step.Order] of the inherited steps that are not this run's to undo, or 0.
func (r *Run) LastOfOthers() int {
	if p := r.root.recall(); !p.undoesLegacy {
		return len(p.legacy)
	}
	return 0
}

// unreachedLegacy tells of steps that a fork was to undo, and ended too early to know of.
func (r *Run) unreachedLegacy() string {
	p := r.root.recall()
	if !p.undoesLegacy || !r.meansToUndo() {
		return ""
	}
	unreached := maps.Clone(p.legacy)
	maps.DeleteFunc(unreached, func(_ string, b *bequest) bool { return b.Phase != Completed })
	for s := range r.All() {
		if s.Inherited() {
			delete(unreached, s.ID())
		}
	}
	if len(unreached) == 0 {
		return ""
	}
	cure := "retry it, and cancel it once it has come that far"
	if r.Undone() {
		cure = "take those back by hand"
	}
	return fmt.Sprintf("it had not come to %d of the steps that it inherits, such as %q, so their undos have not run; %s",
		len(unreached), slices.Min(slices.Collect(maps.Keys(unreached))), cure)
}

// PassedUnpatched reports whether a function of a fork is at a point that the other run passed without the
// mark of that id. That is so if it has yet to come to some call that it inherits. made has those so far.
func (r *Run) PassedUnpatched(function *Step, mark string, made []Call) bool {
	p, prefix := r.root.recall(), function.ID()+"."
	if slices.Contains(p.patches, prefix+mark) {
		return false
	}
	ahead := 0
	for id := range p.legacy {
		if strings.HasPrefix(id, prefix) {
			ahead++
		}
	}
	for _, call := range made {
		if p.legacy[prefix+call.ID] != nil {
			ahead--
		}
	}
	return ahead > 0
}

// IsFork reports whether the run has inherited steps.
func (r *Run) IsFork() bool { return len(r.root.recall().legacy) > 0 }

func (r *Run) bequestFor(s *Step) *bequest {
	all := r.root.recall().legacy
	if all == nil || s.attempts > 0 || s.Round() > 0 {
		return nil
	}
	if b := all[s.ID()]; b != nil && b.Kind == s.Node.Kind {
		return b
	}
	return nil
}

func (r *Run) inherit(s *Step, b *bequest) {
	r.emit(s, Event{Kind: StepInherited})
	if b.Orphan && r.root.recall().undoesLegacy {
		r.emit(s, Event{Kind: Warned, Text: fmt.Sprintf("the child run of step %q is that of the run that was forked, "+
			"so this one cannot undo it; if this one fails, take that work back by hand", s.ID())})
	}
	switch b.Phase {
	case Completed:
		r.settle(s, Event{Kind: StepCompleted})
	case Skipped:
		r.settle(s, Event{Kind: StepSkipped, Text: b.Err})
	default:
		r.settle(s, failedEvent(s, RebuildError(b.Err, b.Code, b.Permanent)))
	}
}

func (r *Run) foldFork(e *Event) {
	var inherited legacy
	_ = json.Unmarshal(e.Data, &inherited) // checked by fits
	byID := make(map[string]*bequest, len(inherited.Steps))
	for i := range inherited.Steps {
		r.ends++
		inherited.Steps[i].order = r.ends
		byID[inherited.Steps[i].ID] = &inherited.Steps[i]
	}
	p := r.root.remember()
	p.legacy, p.patches, p.undoesLegacy = byID, inherited.Patches, inherited.Undoes
	p.undoable = p.undoable || inherited.Undoes
	for key, value := range inherited.Context {
		r.foldRun(&Event{Kind: ContextSet, Text: key, Data: value})
	}
}
