package temporal

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/millrace/millrace/internal/run/core"
)

// maxTimers keeps a wide loop of waits from filling the history at one stroke.
const maxTimers = 500

// releaseTimers sets the earliest timers. One is held back only while another
// will fire no later, which brings the shell here again.
func (s *shell) releaseTimers() {
	slices.SortStableFunc(s.timers, func(a, b *core.Step) int { return cmp.Compare(a.Due(), b.Due()) })
	for ; len(s.timers) > 0; s.timers = s.timers[1:] {
		switch step := s.timers[0]; {
		case step.Due() == 0 || step.Timer != nil:
		case len(s.armed) >= maxTimers && step.Due() >= slices.Min(slices.Collect(maps.Values(s.armed))):
			return
		default:
			s.setTimer(step)
		}
	}
}

func (s *shell) setTimer(step *core.Step) {
	s.spend(0)
	due := step.Due()
	ctx, cancel := workflow.WithCancel(s.ctx)
	step.Timer, s.armed[step] = cancel, due
	delay := min(max(time.Duration(due-s.now()), 0), 10*forever)
	timer := workflow.NewTimerWithOptions(ctx, delay, workflow.TimerOptions{Summary: label(step.ID())})
	s.watch(timer, nil, func(err error) {
		if err == nil {
			s.moved = true
			s.tryApply(core.Input{Kind: core.Fire, Step: step.Ref(), Due: due})
		}
	})
}

func (s *shell) clearTimer(step *core.Step) {
	if cancel, ok := step.Timer.(workflow.CancelFunc); ok {
		cancel()
		step.Timer = nil
		delete(s.armed, step)
	}
}
