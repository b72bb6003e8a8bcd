package hot

import (
	"context"
	"time"
)

// SetSpins makes waits park sooner.
func (r *Ring[T]) SetSpins(n int) { r.spins = n }

// AwaitChangeAfterLastSpin has the other side act at the worst moment: after the
// waiter's last look, and before it has said that it is parked.
func AwaitChangeAfterLastSpin(ctx context.Context) error {
	s, changed := signal{wake: make(chan struct{}, 1)}, false
	return s.await(ctx, 1, func() bool {
		seen := changed
		if !changed {
			changed = true
			s.notify()
		}
		return seen
	})
}

// NewTSCTickerWithoutCounter returns the ticker that other CPUs get.
func NewTSCTickerWithoutCounter(interval time.Duration) *TSCTicker {
	return &TSCTicker{schedule: newSchedule(interval)}
}

// CounterIsInvariant tells a test whether to expect the counter's use.
var CounterIsInvariant = counterIsInvariant
