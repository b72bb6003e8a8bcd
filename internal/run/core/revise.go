package core

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
)

// A Revision is what a retry changes about a run. It is stored in the journal, so
// a replay begins with the run's first graph and changes it at the same point.
type Revision struct {
	// Seq is the number of events of the run for which it was worked out. It fits no other.
	Seq int64 `json:"seq"`
	// Again has the full ids of the steps that begin anew, with all that depend on them.
	Again []string `json:"again,omitempty"`

	// The fields from here on bring an edited workflow. Steps are matched by their ids.
	Workflow string          `json:"workflow,omitempty"`
	Shape    json.RawMessage `json:"shape,omitempty"`
	Source   []byte          `json:"source,omitempty"`
	Input    []byte          `json:"input,omitempty"`
	// Edited has the full ids of the steps that have begun, and go on with other settings.
	Edited []string `json:"edited,omitempty"`
	// Children has the revisions of child runs by [Step.ChildName]. Each applies when its step retries it.
	Children map[string]*Revision `json:"children,omitempty"`
}

// ErrMovedOn refuses a revision of a run that is no longer as it was.
var ErrMovedOn = errors.New("someone else has retried it meanwhile; look at it again")

// Updated returns the last revision that gave the run another workflow, or nil.
func (r *Run) Updated() *Revision { return r.root.recall().updated }

// ChildRevision returns the revision for the child run of a step, or nil.
func (r *Run) ChildRevision(s *Step) *Revision { return r.root.recall().children[s.ChildName()] }

// Graph returns the graph that the run has now.
func (r *Run) Graph() *Graph { return r.graph }

// Round tells apart the times that a step has begun anew. It is 0 for the first.
func (s *Step) Round() (round int) {
	for ; s.scope != nil; s = s.scope.parent {
		round = max(round, s.recall().round)
		if root := s.scope.parent; root.scope == nil && s.scope.place != MainList { // a hook follows all steps
			round = max(round, root.recall().round)
		}
	}
	return round
}

// ChildName follows the run's id and [ChildMark] in the id of the step's child run. Each round has its own child.
func (s *Step) ChildName() string {
	if s.IsUndo() {
		return s.Node.call.Of
	}
	if round := s.Round(); round > 0 {
		return s.ID() + "@" + strconv.Itoa(round+1)
	}
	return s.ID()
}

// Done reports whether the step has completed or was skipped, so that a retry leaves it alone.
func (s *Step) Done() bool { return s.phase.done() }

// IsHook reports whether the step is, or is within, one of the run's hooks.
func (s *Step) IsHook() bool {
	for ; s.scope != nil; s = s.scope.parent {
		if s.scope.parent.scope == nil {
			return s.scope.place != MainList
		}
	}
	return false
}

// Within yields the step and all that are nested in it.
func (s *Step) Within(yield func(*Step) bool) { s.walk(yield) }

// Restart returns the step that must begin anew for s to: s itself, or the
// outermost race, loop or function around it whose further course rests on it.
func (s *Step) Restart() *Step {
	restart := s
	for around := s.Parent(); around != nil; around = around.Parent() {
		if kind := around.Node.Kind; kind == While || kind == Until || kind == Race || kind == Func {
			restart = around
		}
	}
	return restart
}

// Repeatable returns the step with a full id, or why the run cannot go on from it.
func (r *Run) Repeatable(id string) (*Step, error) {
	switch s := r.Find(id); {
	case s == nil:
		return nil, fmt.Errorf("there is no step %q to run again; give its full id, as the run's status has it", id)
	case s.IsHook():
		return nil, fmt.Errorf("step %q is a hook or an undo, which runs whenever the run ends; name one of the steps", id)
	case s.Restart() != s:
		return nil, fmt.Errorf("step %q is part of %q, whose course depends on it; name that step", id, s.Restart().ID())
	default:
		return s, nil
	}
}

// Affected returns the steps that begin anew if the given ones do, without those nested in them.
func Affected(from []*Step) []*Step {
	var found []*Step
	seen := map[*Step]bool{}
	var add func(*Step)
	addDependants := func(s *Step) {
		for _, i := range s.Node.dependants {
			add(s.sibling(i))
		}
		if s.Node.fallback != nil {
			add(s.fallback())
		}
		for _, i := range s.Node.covers {
			if covered := s.sibling(i); covered.Err() != "" {
				add(covered)
			}
		}
	}
	add = func(s *Step) {
		if !seen[s] {
			seen[s] = true
			found = append(found, s)
			addDependants(s)
		}
	}
	for _, s := range from {
		add(s)
		for around := s.Parent(); around.scope != nil; around = around.Parent() {
			addDependants(around)
		}
	}
	return found
}

// checkRevision says why a revision cannot be folded into the run.
func (r *Run) checkRevision(rev *Revision) error {
	if !r.State().Finished() || rev.Seq != r.seq {
		return ErrMovedOn
	}
	for _, id := range rev.Again {
		if r.Find(id) == nil {
			return fmt.Errorf("there is no step %q to run again", id)
		}
	}
	if rev.Shape == nil {
		return nil
	}
	_, err := ParseShape(rev.Shape)
	return err
}

func (r *Run) revise(rev *Revision) error {
	if err := r.checkRevision(rev); err != nil {
		return err
	}
	data, err := json.Marshal(rev)
	if err == nil {
		r.emit(&r.root, Event{Kind: RunRevised, Data: data})
	}
	return err
}

func (r *Run) fitsRevision(data []byte) bool {
	var rev Revision
	return json.Unmarshal(data, &rev) == nil && r.checkRevision(&rev) == nil
}

func (r *Run) foldRevision(e *Event) {
	rev := new(Revision)
	_ = json.Unmarshal(e.Data, rev) // checked by fits
	p := r.root.remember()
	p.revisions++
	var from []*Step
	for _, id := range rev.Again {
		from = append(from, r.Find(id))
		p.round = p.revisions
	}
	affected := Affected(from)
	for _, s := range affected { // first, as one may lie within another
		s.reopenAround(e.At)
	}
	for _, s := range affected {
		s.reset(p.revisions)
	}
	for _, id := range rev.Edited {
		if s := r.Find(id); s != nil {
			s.remember().edited = true
		}
	}
	if rev.Shape == nil {
		return
	}
	p.updated, p.children = rev, rev.Children
	if rev.Input != nil {
		r.input = rev.Input
	}
	graph, _ := ParseShape(rev.Shape) // likewise
	r.Bind(graph)
}

// reset makes the step one that has never begun, but for its errors.
func (s *Step) reset(round int) {
	errs := s.recall().errors
	*s = Step{Node: s.Node, scope: s.scope}
	*s.remember() = past{errors: errs, round: round}
}

// reopenAround has the steps around s go on again, with what they have done so far.
func (s *Step) reopenAround(at Time) {
	for sc := s.scope; sc != nil; sc = sc.parent.scope {
		sc.phase = Cancelled
		if around := sc.parent; around.scope != nil {
			around.reopen(at)
			around.output, around.more.waived = nil, false
		}
	}
}

// Bind puts the run on another graph. A shell calls it with one of the shape that the run
// has, since the graph of a folded [Revision] has neither code nor rules.
func (r *Run) Bind(g *Graph) {
	r.graph = g
	r.root.bind(g.Root, r.root.recall().revisions, false)
}

// bind moves a step and its scopes to a node. If over is set, no new step within it is to run.
func (s *Step) bind(n *Node, round int, over bool) {
	old := s.Node
	s.Node = n
	if s.more == nil || len(s.more.scopes) == 0 {
		return
	}
	if !n.Continues(old) {
		s.reset(round)
		return
	}
	for _, sc := range s.more.scopes {
		switch {
		case n.Kind.loops():
			sc.bind(n.Lists[0], round, over || s.Done() || sc.phase == Completed)
		case int(sc.place) < len(n.Lists): // undos and calls are in no graph
			sc.bind(n.Lists[sc.place], round, over || s.Done())
		}
	}
}

// Continues reports whether n can take over the lists that a step of the old node has entered.
func (n *Node) Continues(old *Node) bool {
	if n.Kind == Parallel && old.Kind == Parallel {
		return len(n.Lists) >= len(old.Lists)
	}
	same := func(a, b *List) bool { return a.Name == b.Name && a.Default == b.Default }
	return n.Kind == old.Kind && slices.EqualFunc(n.Lists, old.Lists, same)
}

func (sc *Scope) bind(list *List, round int, over bool) {
	if !slices.EqualFunc(list.Nodes, sc.list.Nodes, func(a, b *Node) bool { return a.ID == b.ID && a.Kind == b.Kind }) {
		sc.rearrange(list, round, over)
	}
	sc.list = list
	for i, n := range list.Nodes {
		sc.steps[i].bind(n, round, over)
	}
}

// rearrange gives the scope a step for each node of list. No step is under way, so they may move in memory.
func (sc *Scope) rearrange(list *List, round int, over bool) {
	steps := make([]Step, len(list.Nodes))
	for i, n := range list.Nodes {
		s := &steps[i]
		if old := sc.list.byID[n.ID]; old != nil && old.Kind == n.Kind {
			*s = sc.steps[old.index]
			for _, inner := range s.detail().scopes {
				inner.parent = s
			}
			continue
		}
		s.Node, s.scope = n, sc
		s.reset(round)
		if over {
			s.phase = Skipped
		} else {
			sc.phase = Cancelled
		}
	}
	sc.steps, sc.cause = steps, nil
}

// Counterpart returns the node that stands in g where the step stands in its run, or nil.
func (s *Step) Counterpart(g *Graph) *Node {
	if s.scope == nil {
		return g.Root
	}
	if list := s.counterpartList(g); list != nil {
		return list.byID[s.Node.ID]
	}
	return nil
}

func (s *Step) counterpartList(g *Graph) *List {
	parent := s.scope.parent
	switch n := parent.Counterpart(g); {
	case n == nil || !n.Continues(parent.Node):
		return nil
	case n.Kind.loops():
		return n.Lists[0]
	case !s.InGraph():
		return nil
	default:
		return n.Lists[s.scope.place]
	}
}

// Overtaken reports whether g has the step wait for one that its run has not got through.
func (s *Step) Overtaken(g *Graph, isDone func(*Step) bool) bool {
	list := s.counterpartList(g)
	return slices.ContainsFunc(list.byID[s.Node.ID].deps, func(i int32) bool {
		before := s.scope.list.byID[list.Nodes[i].ID]
		return before == nil || !isDone(s.sibling(before.index))
	})
}

// FinishedTurnOf returns the outermost loop in a completed iteration of which the step lies, or nil.
func (s *Step) FinishedTurnOf() (loop *Step) {
	for sc := s.scope; sc != nil; sc = sc.parent.scope {
		if sc.phase == Completed && sc.parent.Node.Kind.loops() {
			loop = sc.parent
		}
	}
	return loop
}

// HasFinishedTurn reports whether the step is a loop with an iteration that has completed.
func (s *Step) HasFinishedTurn() bool {
	return s.Node.Kind.loops() && s.more != nil &&
		slices.ContainsFunc(s.more.scopes, func(sc *Scope) bool { return sc.phase == Completed })
}

// Gains reports whether n, which continues the step's node, adds steps to the lists that it has entered.
func (s *Step) Gains(n *Node) bool {
	if s.more == nil || len(s.more.scopes) == 0 {
		return false
	}
	for place, list := range s.Node.Lists {
		isNew := func(inner *Node) bool { return list.byID[inner.ID] == nil }
		if s.scopeAt(place) != nil && slices.ContainsFunc(n.Lists[place].Nodes, isNew) {
			return true
		}
	}
	return len(n.Lists) > len(s.Node.Lists)
}
