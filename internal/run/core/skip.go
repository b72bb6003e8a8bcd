package core

import "fmt"

// Skippable returns the step with a full id, or why it cannot be skipped.
func (r *Run) Skippable(id string) (*Step, error) {
	switch s := r.Find(id); {
	case s == nil:
		return nil, fmt.Errorf("there is no step %q to skip; give its full id, as the run's status has it", id)
	case s.phase.done():
		return nil, fmt.Errorf("step %q is %s already", id, s.phase)
	case s.recall().handled, s.phase == Failed && s.IsCall() && s.Parent().phase.active():
		return nil, fmt.Errorf("call %q has failed, and its function has gone on from there", id)
	case s.phase == Recovering:
		return nil, fmt.Errorf("step %q has failed and its fallback is running; skip that one", id)
	default:
		return s, nil
	}
}

// skip gives a step up. One that has not begun keeps its place in the order, so
// that its dependants still follow all that it would have waited for.
func (r *Run) skip(id string) error {
	s, err := r.Skippable(id)
	if err != nil {
		return err
	}
	r.waive(s)
	return nil
}

func (r *Run) waive(s *Step) {
	r.emit(s, Event{Kind: StepWaived})
	switch {
	case !s.phase.active(), s.phase == Stopping:
	case s.owed, s.phase == Running:
		r.interrupt(s, "")
	default:
		r.settle(s, Event{Kind: StepSkipped})
	}
}

func (s *Step) waived() bool { return s.more != nil && s.more.waived }
