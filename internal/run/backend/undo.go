package backend

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"slices"

	"github.com/millrace/millrace/internal/run/core"
)

// An Undo takes a finished step back.
type Undo struct {
	// Run gets the step's output, unless the undo is a function's own.
	Run   func(env Env, output []byte) error
	Rules core.CallRules
}

// A flowUndo is an undo that a function has given.
type flowUndo struct {
	*Undo
	name, id string
	of       *Pending // if it is for one call, which must have completed
	after    int      // otherwise, the order of the last end that the function had seen
}

// Undo adds an undo to the function. If of is not nil, it is for that call and has its name.
func (f *Flow) Undo(name string, undo *Undo, of *Pending, mistake error) {
	f.enter()
	if of != nil {
		if name = of.name; of.mistake != nil {
			return
		}
	}
	if mistake = cmp.Or(mistake, checkName(name)); mistake != nil {
		panic(fmt.Sprintf("workflow: the undo %.60q: %v", name, mistake))
	}
	if f.undoNames == nil {
		f.undoNames = map[string]int{}
	}
	f.undos = append(f.undos, flowUndo{undo, name, numbered(f.undoNames, name), of, f.lastSeen})
}

// An undoList has all that a run which has stopped can take back.
type undoList struct {
	due   []dueUndo // in the order in which they are to run
	codes map[string]*Code
}

type dueUndo struct {
	core.Call
	order int // of the end that it takes back
}

func (l *undoList) add(id, of, key string, order int, undo *Undo, output []byte) {
	rules := undo.Rules
	rules.Of, rules.Key = of, key
	id += ".undo"
	l.due = append(l.due, dueUndo{core.Call{ID: id, Rules: &rules}, order})
	l.codes[cmp.Or(key, id)] = &Code{Run: func(env Env) ([]byte, error) { return nil, undo.Run(env, output) }}
}

// addChild has a child run that has completed take back its own steps.
func (l *undoList) addChild(s *core.Step, code *Code) {
	id := s.ID() + ".undo_run"
	l.due = append(l.due, dueUndo{core.Call{ID: id, Kind: core.Child, Rules: &core.CallRules{Of: s.ChildName()}}, s.Order()})
	l.codes[id] = &Code{Workflow: code.Workflow, Child: func(Env) (Child, error) {
		return Child{}, fmt.Errorf("the child run of step %q has been deleted, so it cannot be undone", s.ID())
	}}
}

// findUndos asks the code of a run, whose steps have all stopped, what takes them back.
func findUndos(env Env, run RunView) (*undoList, error) {
	if run.Def.outline {
		return nil, errNoCode
	}
	l := &undoList{codes: map[string]*Code{}}
	var begun []*core.Step
	run.Mu.Lock()
	for s := range run.State.All() {
		if s.InGraph() && (s.Attempts() > 0 || s.Inherited() && run.State.LastOfOthers() == 0) && s.Parent() != nil && !s.IsHook() {
			begun = append(begun, s)
		}
	}
	run.Mu.Unlock()
	for _, s := range begun {
		code := CodeOf(NodeIn(run.Def, s))
		if code.Function != nil && s.Attempts() > 0 {
			if err := l.addFunction(env, run, s, code); err != nil {
				return nil, err
			}
		}
		l.addStep(run, s, code)
	}
	slices.SortStableFunc(l.due, func(a, b dueUndo) int { return cmp.Compare(a.order, b.order) })
	slices.Reverse(l.due)
	return l, nil
}

func (l *undoList) addStep(run RunView, s *core.Step, code *Code) {
	run.Mu.Lock()
	defer run.Mu.Unlock()
	if s.Phase() != core.Completed || s.Err() != "" { // with an error, its fallback has done the work
		return
	}
	if s.Node.Kind == core.Child && s.IsUndoable() {
		l.addChild(s, code)
	}
	if code.Undo != nil {
		l.add(s.ID(), s.ID(), "", s.Order(), code.Undo, s.Output())
	}
}

// addFunction replays a function as far as its record goes.
func (l *undoList) addFunction(env Env, run RunView, s *core.Step, code *Code) error {
	f := newFlow(code.Function)
	defer f.end()
	children := map[int]*Code{}
	f.onCall = func(place int, code *Code) { children[place] = code }
	f.advance(sight{env, run, s, math.MaxInt, allCalls})
	if isStall(f.err) {
		return f.err
	}
	run.Mu.Lock()
	defer run.Mu.Unlock()
	if f.made < s.Calls() && s.CallAt(f.made).Node.Kind != core.Patch {
		return differs(s.CallAt(f.made), "it waits there for an earlier call")
	}
	for place := range s.Calls() {
		if call := s.CallAt(place); call.Phase() == core.Completed && call.IsUndoable() && children[place] != nil {
			l.addChild(call, children[place])
		}
	}
	othersUpTo, keys := run.State.LastOfOthers(), map[string]int{}
	for _, undo := range f.undos {
		order, output := undo.after, []byte(nil)
		if undo.of != nil {
			call := endOf(s, undo.of.place, math.MaxInt)
			if call == nil || call.Phase() != core.Completed {
				continue
			}
			order, output = call.Order(), call.Output()
		}
		if order == 0 { // it was given before any call had ended
			order = s.StartOrder()
		} else if order <= othersUpTo { // that work is the other run's
			continue
		}
		key := numbered(keys, fmt.Sprintf("%s~%s~%d", s.ID(), undo.name, order))
		l.add(s.ID()+"."+undo.id, s.ID(), key, order, undo.Undo, output)
	}
	return nil
}

// next returns the answer to a run that asks for its undos.
func (l *undoList) next(run RunView) ([]byte, error) {
	run.Mu.Lock()
	defer run.Mu.Unlock()
	planned := map[string]bool{}
	for _, undo := range run.State.Undos() {
		planned[undo.UndoKey()] = true
	}
	calls := []core.Call{}
	for _, undo := range l.due {
		if len(calls) == core.UndoBatch || planned[cmp.Or(undo.Rules.Key, undo.ID)] {
			continue
		}
		for run.State.Find(undo.ID) != nil { // the code has changed since the last batch
			undo.ID += "+"
		}
		calls = append(calls, undo.Call)
	}
	return json.Marshal(calls)
}
