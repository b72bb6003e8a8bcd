package backend

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/base/sealed"
	"github.com/millrace/millrace/internal/run/core"
)

// An EditError refuses an edited workflow because of what its run has done already.
type EditError struct {
	// Reasons has a sentence for each step that is in the way.
	Reasons []string
	// From lists the steps that must run again for the edit to be taken, those that were asked for included.
	From []string
}

func (e *EditError) Error() string {
	return fmt.Sprintf("%s. Undo that edit, or have it run again from its start, with all that depends on it: "+
		"retry --update --from %s", strings.Join(e.Reasons, "; "), strings.Join(e.From, " --from "))
}

func editError(from, reason string, args ...any) error {
	return fault.Conflict.Mark(&EditError{Reasons: []string{fmt.Sprintf(reason, args...)}, From: []string{from}})
}

func (s oldStep) halfDoneError(cause string) error {
	return editError(s.topID(), "step %q is half done, and cannot go on from its checkpoint after this edit, "+
		"nor simply start over, as %s", s.name(), cause)
}

func (s oldStep) insertedError() error {
	table := s.code().Stream.Inserts(s.env())[0]
	return s.halfDoneError(fmt.Sprintf("it has inserted rows into the table %q, and would insert them again "+
		"unless you delete them first", table))
}

// findings are what the revisers of a run and of its descendants gather.
type findings struct {
	warnings []Repeat
	warned   map[[2]string]bool
	dropped  []oldStep // half done, and begun anew because of an edit
	spent    []oldStep // begun anew because the user said so
}

// warn says a thing once for all iterations of a loop.
func (f *findings) warn(s oldStep, text string) {
	key := [2]string{StepName(s.name()), text}
	if f.warned == nil {
		f.warned = map[[2]string]bool{}
	}
	if !f.warned[key] {
		f.warned[key] = true
		f.warnings = append(f.warnings, Repeat{s.run.ID, s.ID(), text})
	}
}

// A reviser works out the [core.Revision] of one run.
type reviser struct {
	*endedRun
	*findings
	revision *core.Revision
	fresh    bool
	asked    []string            // the ids of the steps that the user wants to run again
	from     []*core.Step        // those steps, and their dependants
	anew     map[*core.Step]bool // the steps that begin anew
	reopened map[*core.Step]bool // those around them

	graph   *core.Graph         // the edited one
	open    map[*core.Node]bool // the nodes that have a step which is not over
	changes map[*core.Node]bool // whether each node's settings were edited
}

func newReviser(run *endedRun, fresh bool, found *findings) *reviser {
	return &reviser{
		endedRun: run, findings: found, fresh: fresh, revision: &core.Revision{Seq: run.Run.Seq()},
		anew: map[*core.Step]bool{}, reopened: map[*core.Step]bool{},
		open: map[*core.Node]bool{}, changes: map[*core.Node]bool{},
	}
}

// beginAnew has a step begin anew, and returns it with its dependants, less those that do so already.
func (r *reviser) beginAnew(from *core.Step) (added []*core.Step) {
	r.revision.Again = append(r.revision.Again, from.ID())
	for _, s := range core.Affected([]*core.Step{from}) {
		if !r.anew[s] {
			added = append(added, s)
		}
		for inner := range s.Within {
			r.anew[inner] = true
		}
		for around := s.Parent(); around != nil; around = around.Parent() {
			r.reopened[around] = true
		}
	}
	return added
}

// isOver reports whether the retry leaves a step as it is.
func (r *reviser) isOver(s *core.Step) bool {
	if s == nil || r.anew[s] || r.reopened[s] {
		return false
	}
	return s.Done() || r.isOver(s.Parent())
}

// update compares each step with what an edited workflow has in its place.
func (r *reviser) update(def *Definition) (err error) {
	if r.graph, err = def.Graph(); err != nil {
		return err
	}
	switch {
	case r.Source == nil || def.Source == nil:
		return fault.Invalid.Errorf("its workflow is Go code, which has no file to read again; use a plain retry")
	case def.Name != r.Workflow:
		return fault.Invalid.Errorf("it is a run of %q, and the workflow is now called %q; "+
			"undo that edit, or start a new run", r.Workflow, def.Name)
	}
	r.revision.Workflow, r.revision.Shape, r.revision.Source = def.Name, def.Plan().Shape, def.Source
	if err := r.updateInput(def); err != nil {
		return err
	}
	for s := range r.Run.All() {
		r.open[s.Node] = r.open[s.Node] || !r.isOver(s)
	}
	refusal := &EditError{From: slices.Clone(r.asked)}
	for s := range r.Run.All() {
		if s == r.Run.Root() || s.IsHook() || r.anew[s] {
			continue
		}
		err := r.compare(oldStep{s, r.endedRun})
		if conflict, ok := errors.AsType[*EditError](err); ok {
			refusal.Reasons = append(refusal.Reasons, conflict.Reasons...)
			if !slices.Contains(refusal.From, conflict.From[0]) {
				refusal.From = append(refusal.From, conflict.From[0])
			}
			if r.top == "" { // so that what depends on it is not listed too
				r.beginAnew(r.Run.Find(conflict.From[0]))
			}
		} else if err != nil {
			return err
		}
	}
	if len(refusal.Reasons) > 0 {
		return fault.Conflict.Mark(refusal)
	}
	return nil
}

// addsSteps reports whether an update has steps at its top that the run has not.
func (r *reviser) addsSteps() bool {
	return r.graph != nil && slices.ContainsFunc(r.graph.Root.Lists[core.MainList].Nodes, func(n *core.Node) bool {
		return r.Run.Find(n.ID) == nil
	})
}

// withAsked has the advice of an [EditError] keep the steps that the user has named.
func (r *reviser) withAsked(err error) error {
	if refusal, ok := errors.AsType[*EditError](err); ok {
		refusal.From = slices.Concat(r.asked, refusal.From)
	}
	return err
}

// updateInput fills in the defaults of inputs that are new.
func (r *reviser) updateInput(def *Definition) error {
	input := r.Run.Input()
	if def.Accept == nil || !bytes.Equal(sealed.Shown(input), input) { // that of a child may hold a secret
		return nil
	}
	accepted, err := def.Accept(input)
	if err != nil {
		return fault.Invalid.Errorf("a run keeps its inputs, and those of %s do not fit the edited workflow: %w\n"+
			"Keep the inputs that it has and give each new one a default, or start a new run", r.ID, err)
	}
	if !bytes.Equal(accepted, input) {
		r.revision.Input = accepted
	}
	if def.InputsAfter != nil {
		for _, warning := range def.InputsAfter(r.def, input) {
			r.warn(oldStep{r.Run.Root(), r.endedRun}, warning)
		}
	}
	return nil
}

// isEdited reports whether the step's own settings differ in n, which may be nil.
func (r *reviser) isEdited(s oldStep, n *core.Node) bool {
	edited, known := r.changes[s.Node]
	if !known {
		edited = n == nil || !n.Continues(s.Node) || settingsOf(CodeOf(n)) != settingsOf(s.code())
		r.changes[s.Node] = edited
	}
	return edited
}

func settingsOf(code *Code) string {
	if code.Settings == nil {
		return ""
	}
	return code.Settings()
}

func (r *reviser) compare(s oldStep) error {
	n := s.Counterpart(r.graph)
	edited := r.isEdited(s, n)
	switch {
	case r.isOver(s.Step):
		return r.compareFinished(s, n, edited)
	case s.Attempts() == 0:
	case !edited && s.Node.Kind == core.Child:
		return r.updateChild(s, n)
	case !edited:
		if s.Gains(n) && s.HasFinishedTurn() {
			r.warn(s, keptTurns)
		}
	case s.Node.Kind == core.Child, len(s.Node.Lists) > 0, s.code().Stream != nil && !r.continues(s, n):
		return r.startOver(s)
	default:
		r.revision.Edited = append(r.revision.Edited, s.ID())
	}
	return nil
}

const keptTurns = "the iterations that have completed stay as they are, so the edit counts only for the others"

func (r *reviser) compareFinished(s oldStep, n *core.Node, edited bool) error {
	neverRan := s.Attempts() == 0 && s.Err() == "" && (!s.Done() || !NodeIn(r.def, s.Step).Guarded)
	loop := s.FinishedTurnOf()
	restart := s
	if loop != nil {
		restart.Step = loop
	}
	switch {
	case neverRan:
	case edited && loop != nil && r.open[s.Node] && (n == nil || n.Continues(s.Node)):
		r.warn(restart, keptTurns)
	case n == nil:
		return editError(restart.topID(), "step %q has finished, and is no longer in the workflow", s.name())
	case edited, s.Gains(n) && (loop == nil || r.isOver(loop)):
		return editError(restart.topID(), "step %q has finished, and has been edited since", s.name())
	case loop == nil && s.Overtaken(r.graph, r.isOver):
		return editError(s.topID(), "step %q has finished, and now comes after one that has not", s.name())
	}
	return nil
}

// continues reports whether a stream step keeps its checkpoint under n, which may be nil.
func (r *reviser) continues(s oldStep, n *core.Node) bool {
	if n == nil || CodeOf(n).Stream == nil {
		return false
	}
	can, mixes := CodeOf(n).Stream.Continues(s.code().Stream)
	if read, _ := s.rows(); can && mixes && read > 0 && !r.fresh {
		r.warn(s, s.mixWarning("the edit"))
	}
	return can
}

// startOver has an edited step begin anew, if that does nothing a second time that anyone could see.
func (r *reviser) startOver(edited oldStep) error {
	steps, err := edited.begun()
	if err != nil {
		return err
	}
	for _, s := range steps {
		switch stream := s.code().Stream; {
		case s.Phase() == core.Completed:
			return editError(edited.topID(), "step %q has been edited, and %q within it has finished", edited.name(), s.name())
		case stream == nil:
			continue
		case s.untouched():
		case stream.IsIncremental():
			return s.halfDoneError("its state knows which rows it has loaded")
		case s.hasInserted():
			return s.insertedError()
		case stream.Sends(s.env()) && !r.fresh:
			return s.halfDoneError("it would send its rows again")
		}
		r.dropped = append(r.dropped, s)
	}
	r.beginAnew(edited.Step)
	return nil
}

// updateChild gives the child run of a step the workflow that the step would start now.
func (r *reviser) updateChild(s oldStep, n *core.Node) error {
	child, err := s.child()
	if child == nil || child.Source == nil || child.State == core.Succeeded {
		return err
	}
	now, err := CodeOf(n).Child(s.env())
	switch {
	case err != nil:
		return fault.Invalid.Errorf("step %q: %w", s.name(), err)
	case bytes.Equal(now.Definition.Source, child.Source):
		if !child.differs(now.Definition) {
			return nil
		}
	case now.Definition.Name != child.Workflow:
		return r.startOver(s)
	}
	if !child.State.Finished() {
		return editError(s.topID(), "the child run of step %q has not finished, and its workflow has been edited", s.name())
	}
	inner := newReviser(child, r.fresh, r.findings)
	if err := inner.update(now.Definition); err != nil {
		return err
	}
	if r.revision.Children == nil {
		r.revision.Children = map[string]*core.Revision{}
	}
	r.revision.Children[s.ChildName()] = inner.revision
	return nil
}
