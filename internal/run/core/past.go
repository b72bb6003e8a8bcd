package core

import (
	"slices"
	"time"
)

// past is what few steps have need of, such as one that has failed, lain idle or been run again.
type past struct {
	errors      []PastError
	idle        Time
	round       int
	interrupted bool
	edited      bool // its guard is to be asked again

	function  *function
	bequest   *bequest
	code      string // of its error
	permanent bool   // likewise
	handled   bool   // the course of its function rests on its failure
	undoable  bool   // for the root: any step is
	undone    bool   // its child run is

	// These are the root's.
	undosKnown, abandoned, unwound, undoesLegacy bool
	lastFresh                                    bool
	fresh                                        int

	stalled   *Step
	stall     string
	legacy    map[string]*bequest
	patches   []string // of the run that was forked
	revisions int
	updated   *Revision // the last that brought a workflow
	children  map[string]*Revision

	childTrouble      string   // the first thing that a stopped child run has not taken back
	abandonedChildren []string // the full ids of the steps whose child runs were abandoned with something to take back
}

var noPast past

// recall returns the step's past, for reading.
func (s *Step) recall() *past {
	if s.more == nil || s.more.past == nil {
		return &noPast
	}
	return s.more.past
}

// remember returns the step's past, for changing.
func (s *Step) remember() *past {
	d := s.detail()
	if d.past == nil {
		d.past = new(past)
	}
	return d.past
}

// A PastError is one failure of a step or a run.
type PastError struct {
	At      Time
	Step    string // for a run, the step at fault
	Attempt int
	Message string
}

// mostErrors bounds those kept for one step or run: the first, and the latest.
const mostErrors = 10

func (s *Step) noteError(e PastError) {
	p := s.remember()
	if len(p.errors) == mostErrors {
		p.errors = slices.Delete(p.errors, 1, 2)
	}
	p.errors = append(p.errors, e)
}

// lastError returns the step's latest error, even if it has been started again since.
func (s *Step) lastError() string {
	if all := s.recall().errors; len(all) > 0 {
		return all[len(all)-1].Message
	}
	return ""
}

// EarlierErrors returns the errors before the one that the step or the run has now, oldest first.
func (s *Step) EarlierErrors() []PastError {
	all := s.recall().errors
	if last := len(all) - 1; last >= 0 && s.scope != nil && all[last].Message == s.Err() {
		return all[:last]
	}
	return all
}

// Elapsed returns how long a step or a run that has ended took, without the time that the run lay idle.
func (s *Step) Elapsed() time.Duration {
	if s.started == 0 || s.ended == 0 {
		return 0
	}
	return time.Duration(max(0, s.ended-s.started-s.recall().idle))
}

// WasInterrupted reports whether the step was under way when its run lost its process.
func (s *Step) WasInterrupted() bool { return s.recall().interrupted }

// reopen takes back the end of a step, which has been idle since.
func (s *Step) reopen(at Time) {
	if s.started != 0 && s.ended != 0 {
		s.remember().idle += at - s.ended
	}
	s.phase, s.ended = Pending, 0
}

// noteIdle records for how long no process has done what the run needed. Work that
// was cut off counts until alive, the last sign of its process.
func (r *Run) noteIdle(alive Time) {
	since := r.now
	for s := range r.All() {
		if s.owed && s.phase != Waiting {
			since = min(since, alive)
		} else if s.wake != 0 {
			since = min(since, s.wake)
		}
	}
	if since = max(since, alive); since < r.now && !r.ended {
		r.emit(&r.root, Event{Kind: RunIdled, Due: since})
	}
}

func (r *Run) foldIdle(e *Event) {
	for s := range r.All() {
		if s.started != 0 && s.phase.active() {
			p := s.remember()
			p.idle += e.At - e.Due
			p.interrupted = true
		}
	}
}
