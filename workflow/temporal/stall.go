package temporal

import (
	"go.temporal.io/sdk/workflow"

	"github.com/millrace/millrace/internal/run/core"
)

// hold sets a step that has stalled aside. It is tried again in a while, or when the
// run is resumed, since by then the workers may have other code.
func (s *shell) hold(c core.Command) {
	for _, owed := range s.state.Owed() {
		if owed.Step == c.Step && owed.Kind <= core.StartChild {
			c = owed
			break
		}
	}
	if c.Kind == core.Hold { // it has ended meanwhile
		return
	}
	inv := &invocation{Command: c, inherited: true}
	c.Step.Work = inv
	s.stalled = append(s.stalled, inv)
	s.spend(0)
	s.watch(workflow.NewTimer(s.ctx, 2*s.launch.Pace.Heartbeat), nil, func(error) { s.unstall() })
}

func (s *shell) unstall() {
	for _, inv := range s.stalled {
		if inv.Kind == core.StartChild {
			s.heldChildren = append(s.heldChildren, inv)
		} else {
			s.held = append(s.held, inv)
		}
	}
	s.stalled = nil
}
