package engine

import "context"

// Yield makes the invocation a [backend.Yielder]. It keeps its place in its group.
func (inv *invocation) Yield(ctx context.Context) (comeBack func()) {
	d := inv.Run.engine.workers
	d.mu.Lock()
	defer d.unlockAndWake()
	if !inv.onWorker { // its context has outlived it
		return func() {}
	}
	d.yielded[inv]++
	if d.yielded[inv] == 1 {
		d.workers--
		d.room.Broadcast()
	}
	return func() { d.comeBack(ctx, inv) }
}

// comeBack ends one of an invocation's waits. The last one needs a place, and
// gets it before the invocations that have not begun.
func (d *dispatcher) comeBack(ctx context.Context, inv *invocation) {
	defer context.AfterFunc(ctx, func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.room.Broadcast()
	})()
	d.mu.Lock()
	defer d.unlockAndWake()
	d.returning++
	for d.yielded[inv] == 1 && d.workers >= d.most && !d.closed && ctx.Err() == nil {
		d.room.Wait()
	}
	d.returning--
	if d.yielded[inv] > 1 {
		d.yielded[inv]--
	} else {
		d.endYield(inv)
	}
}

// endYield counts the invocation's worker again, if it has yielded.
func (d *dispatcher) endYield(inv *invocation) {
	if d.yielded[inv] > 0 {
		delete(d.yielded, inv)
		d.workers++
		d.room.Broadcast()
	}
}
