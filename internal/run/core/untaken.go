package core

import (
	"fmt"
	"maps"
	"slices"
)

// warnIfUntaken is called for a signal that has just come, and that no step was waiting for.
func (r *Run) warnIfUntaken(box *mailbox) {
	if r.graph.Quiet || len(box.payloads) <= r.takersOf(box.name) {
		return
	}
	r.warnOfSignals(box, fmt.Sprintf("the signal %q will not be taken, since no step that is left waits for it", box.name))
}

// warnOfLeftSignals is called for a run that has succeeded.
func (r *Run) warnOfLeftSignals() {
	if r.graph.Quiet || r.mailboxes.first == nil {
		return
	}
	r.warnOfLeft(r.mailboxes.first)
	for _, name := range slices.Sorted(maps.Keys(r.mailboxes.others)) {
		r.warnOfLeft(r.mailboxes.others[name])
	}
}

func (r *Run) warnOfLeft(box *mailbox) {
	if left := len(box.payloads) - box.warned; left > 0 {
		r.warnOfSignals(box, fmt.Sprintf("the run has completed, and left %d of the signals named %q untaken; "+
			"check the name, and how often it is sent", left, box.name))
	}
}

func (r *Run) warnOfSignals(box *mailbox, text string) {
	r.emit(&r.root, Event{Kind: SignalUntaken, Text: text, Data: encode(box.name)})
}

// takersOf returns the most signals of a name that the run can still take.
func (r *Run) takersOf(name string) (takers int) {
	const anyNumber = 1 << 30
	for place, list := range r.graph.Root.Lists {
		for i, n := range list.Nodes {
			switch {
			case place == MainList && i < len(r.main.steps) && r.main.steps[i].phase.done(), !n.mayTake(name):
			case n.Kind == Await:
				takers++
			default:
				return anyNumber
			}
		}
	}
	return takers
}

func (n *Node) mayTake(name string) bool {
	if n.Kind == Func || n.Kind == Await && (n.Dynamic || n.Signal == "" || n.Signal == name) {
		return true
	}
	return slices.ContainsFunc(n.Lists, func(l *List) bool {
		return slices.ContainsFunc(l.Nodes, func(inner *Node) bool { return inner.mayTake(name) })
	})
}
