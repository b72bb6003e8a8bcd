package hot

import (
	"context"
	"sync"
	"sync/atomic"
)

// Flag is a cancel signal that costs one atomic load to check. The zero value
// is ready and not cancelled. It is safe for concurrent use and must not be
// copied after first use.
type Flag struct {
	done atomic.Bool
}

// Done reports whether the flag is cancelled.
func (f *Flag) Done() bool { return f.done.Load() }

// Cancel sets the flag. What the caller wrote before is visible to a goroutine
// that then sees Done return true.
func (f *Flag) Cancel() { f.done.Store(true) }

// Reset clears the flag, so that it can be used again.
func (f *Flag) Reset() { f.done.Store(false) }

// Watch cancels the flag when ctx ends: at once if it already has, and otherwise
// a moment after. No goroutine waits meanwhile. Once stop has returned, ctx no
// longer touches the flag, so a Reset that follows holds.
func (f *Flag) Watch(ctx context.Context) (stop func()) {
	if ctx.Err() != nil {
		f.Cancel()
		return func() {}
	}
	cancelled := make(chan struct{})
	detach := context.AfterFunc(ctx, func() {
		f.Cancel()
		close(cancelled)
	})
	return sync.OnceFunc(func() {
		if !detach() {
			<-cancelled
		}
	})
}
