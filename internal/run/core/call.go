package core

import (
	"encoding/json"
	"time"

	"github.com/millrace/millrace/policy"
)

// A Call describes a step that is in no graph: one that a function has asked for, or an undo.
// The journal has all of it, so that reading a run needs none of its code.
type Call struct {
	ID    string     `json:"id"`
	Kind  Kind       `json:"kind,omitempty"`
	Rules *CallRules `json:"rules,omitempty"`
}

// CallRules are what a plain call has no need of. They are stored.
type CallRules struct {
	Retry    policy.Retry    `json:"retry,omitzero"`
	Timeout  time.Duration   `json:"timeout_ns,omitempty"`
	Group    string          `json:"group,omitempty"`
	Duration time.Duration   `json:"duration_ns,omitempty"`
	Until    Time            `json:"until,omitempty"`
	Signal   string          `json:"signal,omitempty"`
	Question json.RawMessage `json:"question,omitempty"`

	// Handled has the places of the failed calls whose errors the function has seen
	// since its last call. Its course now rests on them, so no retry repeats them.
	Handled []int `json:"handled,omitempty"`
	// Of is the full id of the step that an undo takes back, and for a child run its [Step.ChildName].
	Of string `json:"of,omitempty"`
	// Key finds the code of a function's undo. Its id would not do, as an undo that is added before it changes that.
	Key string `json:"key,omitempty"`
}

var noRules CallRules

// fill makes n the node of the call.
func (c *Call) fill(n *Node) {
	rules := c.Rules
	if rules == nil {
		rules = &noRules
	}
	n.ID, n.Kind, n.Bare, n.call = c.ID, c.Kind, true, rules
	n.Retry, n.Timeout, n.Group = rules.Retry, rules.Timeout, rules.Group
	n.Duration, n.Signal = rules.Duration, rules.Signal
}

func (c *Call) valid() bool {
	return c.ID != "" && (c.Kind == Task || c.Kind == Patch || c.Kind >= Sleep && c.Kind <= Child)
}

// IsCall reports whether a function has asked for the step. Its [Step.Place] then tells which call it is.
func (s *Step) IsCall() bool { return s.Node.call != nil && s.scope.parent.scope != nil }

// IsUndo reports whether the step takes another back.
func (s *Step) IsUndo() bool { return s.Node.call != nil && s.scope.parent.scope == nil }

// RacesSignals reports whether the step is a wait for a time whose function may have it race a signal.
func (s *Step) RacesSignals() bool { return s.Node.Kind == Sleep && s.IsCall() }

// InGraph reports whether the step has a node in the run's graph, as calls and undos do not.
func (s *Step) InGraph() bool { return s.Node.call == nil }

// Place returns the number of a call among those of its function, counting from 0.
func (s *Step) Place() int { return int(s.scope.place) }

// Calls returns how many calls of a function are on record.
func (s *Step) Calls() int {
	if s.more == nil {
		return 0
	}
	return len(s.more.scopes)
}

// CallAt returns one of them.
func (s *Step) CallAt(place int) *Step { return &s.more.scopes[place].steps[0] }

// Order returns a number that is higher for the steps of a run that ended later, or 0 if the step has not.
func (s *Step) Order() int {
	if s.phase < Completed {
		return 0
	}
	return int(s.order)
}

// callScope is all that one call needs, in one allocation.
type callScope struct {
	scope Scope
	list  List
	node  Node
	nodes [1]*Node
	steps [1]Step
}

func (r *Run) makeCall(s *Step, c *Call) {
	e := Event{Kind: CallMade, Text: c.ID, N: int64(c.Kind)}
	if c.Rules != nil {
		e.Data, _ = json.Marshal(c.Rules) // the question is JSON that a shell has encoded
	}
	r.emit(s, e)
	r.queue(s.CallAt(s.Calls() - 1))
}

func decodeCall(e *Event) (c Call, ok bool) {
	c = Call{ID: e.Text, Kind: Kind(e.N)}
	if e.Data != nil {
		c.Rules = new(CallRules)
		if json.Unmarshal(e.Data, c.Rules) != nil {
			return c, false
		}
	}
	return c, c.valid()
}

func (s *Step) fitsCall(e *Event) bool {
	c, ok := decodeCall(e)
	if ok && c.Rules != nil {
		for _, place := range c.Rules.Handled {
			ok = ok && place >= 0 && place < s.Calls()
		}
	}
	return ok
}

func (r *Run) foldCall(e *Event, s *Step) {
	c, _ := decodeCall(e) // checked by fits
	made := new(callScope)
	c.fill(&made.node)
	made.nodes[0] = &made.node
	made.list.Nodes = made.nodes[:]
	for _, place := range made.node.call.Handled {
		s.CallAt(place).remember().handled = true
	}
	r.addScope(&made.scope, s, &made.list, made.steps[:], s.Calls())
	made.scope.open(e.At)
	s.more.open++
}
