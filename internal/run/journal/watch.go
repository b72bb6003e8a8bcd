package journal

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// OnFakeClock reports whether the caller is in a bubble of package testing/synctest,
// which is the only place where the present time has no monotonic reading.
func OnFakeClock() bool {
	now := time.Now()
	return now == now.Round(0) //nolint:staticcheck // Equal would ignore the reading
}

// A Bell is rung by the stores of one process when they have changed a journal. The zero value is ready.
type Bell struct {
	listeners atomic.Int32

	mu      sync.Mutex
	watches map[*Watch]bool
}

// Ring costs next to nothing on the real clock, where nobody listens.
func (b *Bell) Ring() {
	if b.listeners.Load() == 0 {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	for w := range b.watches {
		select {
		case w.rung <- struct{}{}:
		default:
		}
	}
}

// A Watch paces one goroutine that polls a journal.
//
// A fake clock stops at every timer, so a month would take fifty million polls. There the
// watch leaves out those that would find nothing: it waits for the bell, and looks for the
// work of other processes ever more rarely.
type Watch struct {
	bell      *Bell
	rung      chan struct{} // nil on the real clock
	lastHeard time.Time
}

// Watch returns a watch that hears of all later changes, until it is stopped.
func (b *Bell) Watch() *Watch {
	w := &Watch{bell: b}
	if !OnFakeClock() {
		return w
	}
	w.rung = make(chan struct{}, 1)
	w.lastHeard = time.Now()
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.watches == nil {
		b.watches = map[*Watch]bool{}
	}
	b.watches[w] = true
	b.listeners.Add(1)
	return w
}

// Stop must be called once.
func (w *Watch) Stop() {
	if w.rung == nil {
		return
	}
	w.bell.mu.Lock()
	defer w.bell.mu.Unlock()
	delete(w.bell.watches, w)
	w.bell.listeners.Add(-1)
}

// Sleep returns when it is time to poll, which is after period or later, or when wake
// has a value. wake may be nil. The only error is that of ctx.
func (w *Watch) Sleep(ctx context.Context, period time.Duration, wake <-chan struct{}) error {
	const longest = 24 * time.Hour
	select {
	case <-time.After(period):
	case <-wake:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
	if w.rung == nil {
		return nil
	}
	select {
	case <-w.rung:
		w.lastHeard = time.Now()
	case <-time.After(min(time.Since(w.lastHeard)/4, longest)):
	case <-wake:
	case <-ctx.Done():
	}
	return ctx.Err()
}
