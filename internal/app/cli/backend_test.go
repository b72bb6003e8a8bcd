package cli

import (
	"testing"

	"github.com/millrace/millrace/workflow"
)

func TestWhoHoldsARunDependsOnTheBackEnd(t *testing.T) {
	database := (&app{}).backEnd()
	temporal := (&app{cluster: cluster{address: "localhost:1"}}).backEnd()
	for _, c := range []struct {
		on         backEnd
		state      workflow.State
		live       bool
		held, idle bool
	}{
		{database, workflow.Running, true, true, false},
		{database, workflow.Suspended, true, true, false},
		{database, workflow.Running, false, false, true},
		{temporal, workflow.Running, true, false, false},
		{temporal, workflow.Suspended, true, false, true},
		{temporal, workflow.Running, false, false, true},
	} {
		run := workflow.RunInfo{State: c.state, Live: c.live}
		if held, idle := c.on.heldByAnother(run), c.on.idle(run); held != c.held || idle != c.idle {
			t.Errorf("%T, %s, live %v: held is %v and idle is %v", c.on, c.state, c.live, held, idle)
		}
	}
}
