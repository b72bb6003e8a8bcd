package backend

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/run/core"
)

// NewID returns 45 bits of milliseconds and 45 of chance, so ids sort by age
// and the store adds them at the end of its index.
func NewID(at core.Time) string {
	const digits = "0123456789abcdefghjkmnpqrstvwxyz"
	var id [18]byte
	ms, chance := uint64(at)/uint64(time.Millisecond), rand.Uint64()
	for i := 8; i >= 0; i-- {
		id[i], id[i+9] = digits[ms%32], digits[chance%32]
		ms, chance = ms/32, chance/32
	}
	return string(id[:])
}

// Conflict refuses a start whose id belongs to first, unless it is the same run.
func (s *Start) Conflict(first *Snapshot) error {
	if first.Workflow != s.Definition.Name || !bytes.Equal(first.Run.Input(), s.Input) {
		return fmt.Errorf("run %s: %w; choose another id, or repeat the first input", s.ID, ErrConflict)
	}
	return nil
}

// Check says why a run cannot be retried in this way.
func (how Retry) Check(s *Snapshot) error {
	if top, _, isChild := strings.Cut(s.ID, core.ChildMark); isChild {
		return fault.Invalid.Errorf("it is a child run; retry run %s, which takes it along", top)
	}
	if err := s.Run.CheckRetry(how.Skip); err != nil && s.Run.Ended() {
		return fault.Conflict.Mark(err)
	}
	if how.Revision != nil {
		if how.Revision.Seq != s.Run.Seq() {
			return fault.Conflict.Mark(core.ErrMovedOn)
		}
		return nil
	}
	if state := s.Run.State(); !s.Run.Ended() || state == core.Succeeded {
		return fault.Invalid.Errorf("it is %s, and only a failed or cancelled run can be retried", state)
	}
	if _, err := s.Run.Skippable(how.Skip); how.Skip != "" && err != nil {
		return fault.Invalid.Mark(err)
	}
	return nil
}

// Accept lets a definition, which may be nil, refuse a signal.
func Accept(def *Definition, in core.Input) error {
	if in.Kind != core.Signal || def == nil || def.AcceptSignal == nil {
		return nil
	}
	return fault.Invalid.Mark(def.AcceptSignal(in.Name, in.Data))
}

// Refused is the warning for a message whose sender is no longer there to get the error.
func Refused(why error) core.Input {
	return core.Input{Kind: core.Warn, Name: "a message from another process was refused: " + why.Error()}
}

// StepOf is [Handle.Step].
func StepOf(state *core.Run, id string) (Peer, error) {
	if s := state.Find(id); s != nil {
		return peerOf(s), nil
	}
	if state.Root().Attempts() == 0 { // it has not had its turn
		return Peer{}, nil
	}
	return Peer{}, fmt.Errorf("its workflow has no step %q", id)
}

// Resting reports whether a run is suspended, and its owner has nothing in hand for
// it or its descendants that would move it: no message, and no deadline that has passed.
func Resting(ctx context.Context, d Driver, id string) (bool, error) {
	snapshot, err := d.Run(id).Inspect(ctx)
	switch {
	case err != nil || snapshot.State != core.Suspended || snapshot.Run.Ended():
		return false, err
	case !snapshot.Live:
		return true, nil
	case len(snapshot.Inbox) > 0:
		return false, nil
	}
	now := core.TimeOf(time.Now())
	for s := range snapshot.Run.All() {
		if s.Due() != 0 && s.Due() <= now {
			return false, nil
		}
		if s.Node.Kind == core.Child && s.Phase() == core.Waiting {
			if resting, err := Resting(ctx, d, ChildID(id, s)); !resting {
				return false, err
			}
		}
	}
	return true, nil
}

// AnswerTo returns the answer that a decision has, or that waits for it in the inbox, or nil.
func (s *Snapshot) AnswerTo(step *core.Step) *core.Answer {
	for _, m := range s.Inbox {
		if m.Kind == core.Decide && step.Asking() && m.Name == step.ID() {
			return core.ReadAnswer(m.Data)
		}
	}
	return step.Answer()
}

// SteerableSteps returns the full ids of the steps of a run that have begun and can run again, and of those that can be skipped.
func (e *Engine) SteerableSteps(ctx context.Context, id string) (from, skip []string, _ error) {
	snapshot, err := e.driver.Run(id).Inspect(ctx)
	if err != nil {
		return nil, nil, err
	}
	run := snapshot.Run
	for s := range run.All() {
		if s == run.Root() || s.IsHook() && run.Ended() {
			continue
		}
		if _, err := run.Repeatable(s.ID()); err == nil && s.Phase() != core.Pending {
			from = append(from, s.ID())
		}
		if _, err := run.Skippable(s.ID()); err == nil && !s.Parent().Done() {
			skip = append(skip, s.ID())
		}
	}
	return from, skip, nil
}
