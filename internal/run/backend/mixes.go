package backend

import (
	"context"
	"fmt"
	"slices"
)

// Mixes lists the half-done stream steps of a run and its descendants that would go on with a var that has changed.
func (e *Engine) Mixes(ctx context.Context, id string) []Repeat {
	run, err := e.readEnded(ctx, id)
	if err != nil { // going on with the run tells what is wrong with it
		return nil
	}
	var found findings
	found.warnOfVars(run)
	return found.warnings
}

// warnOfVars leaves out the steps that begin anew.
func (f *findings) warnOfVars(run *endedRun) {
	for step := range run.Run.All() {
		s := oldStep{step, run}
		if !unfinished(step) || step.Done() {
			continue
		}
		if child, _ := s.child(); child != nil {
			f.warnOfVars(child)
		}
		stream := s.code().Stream
		if stream == nil || s.untouched() || f.beginsAnew(s) {
			continue
		}
		for _, name := range stream.ChangedVars(s.env()) {
			f.warn(s, fmt.Sprintf("the var %q has changed since the run began; %s", name, s.mixWarning("the change")))
		}
	}
}

func (f *findings) beginsAnew(s oldStep) bool {
	isIt := func(other oldStep) bool { return other.name() == s.name() }
	return slices.ContainsFunc(f.spent, isIt) || slices.ContainsFunc(f.dropped, isIt)
}

// mixWarning tells that a stream step treats the rest of its rows otherwise than the first.
func (s oldStep) mixWarning(cause string) string {
	text := cause + " counts from the step's checkpoint on, and any rows before that stay as they were; " +
		"retry --from would do them all again"
	if tables := s.code().Stream.Inserts(s.env()); len(tables) > 0 {
		text += ", once you have deleted the rows that this run has inserted into " + nameTables(tables)
	}
	return text
}

func nameTables(tables []string) string {
	text := fmt.Sprintf("the table %q", tables[0])
	for _, table := range tables[1:] {
		text += fmt.Sprintf(" and the table %q", table)
	}
	return text
}
