package hot

import "context"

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

// SetSpins makes waits park, and producers yield, sooner.
func (m *MultiRing[T]) SetSpins(n int) { m.ring.spins = n }

// StallPush begins a push and leaves it unfinished, as a descheduled producer does.
func (m *MultiRing[T]) StallPush(item T) (finish func()) {
	tail, _ := m.claim(1)
	return func() {
		slot, _ := m.ring.span(tail, 1)
		slot[0] = item
		m.ring.tail.Store(tail + 1)
		m.ring.item.notify()
	}
}

// ReadCounter lets a test measure the counter's rate by itself.
var ReadCounter = readCounter

// CounterIsInvariant tells a test whether to expect the counter's use.
var CounterIsInvariant = counterIsInvariant
