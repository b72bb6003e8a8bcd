package engine

import (
	"cmp"
	"context"
	"slices"

	"github.com/millrace/millrace/internal/run/journal"
)

// A follower paces a caller who polls a run that this engine does not own. It starts at its first pause.
type follower struct {
	handle  *handle
	watch   *journal.Watch
	arrived chan struct{} // has a value once this engine has taken the run
}

// pause waits until it is time to look at the run again.
func (f *follower) pause(ctx context.Context) error {
	e := f.handle.engine
	if f.watch == nil { // the run may have moved before now, so look again at once
		f.watch = e.store.Watch()
		f.arrived = make(chan struct{}, 1)
		e.mu.Lock()
		defer e.mu.Unlock()
		e.followers[f.handle.id] = append(e.followers[f.handle.id], f.arrived)
		return nil
	}
	both, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(&e.life, cancel)()
	if err := f.watch.Sleep(both, pollEvery, f.arrived); err != nil {
		return cmp.Or(e.usable(ctx), err)
	}
	return nil
}

func (f *follower) stop() {
	if f.watch == nil {
		return
	}
	f.watch.Stop()
	e, id := f.handle.engine, f.handle.id
	e.mu.Lock()
	defer e.mu.Unlock()
	e.followers[id] = slices.DeleteFunc(e.followers[id], func(c chan struct{}) bool { return c == f.arrived })
	if len(e.followers[id]) == 0 {
		delete(e.followers, id)
	}
}

// tellFollowers spares them the rest of their pause, since the engine has taken the run.
func (r *run) tellFollowers() {
	r.engine.mu.Lock()
	defer r.engine.mu.Unlock()
	for _, arrived := range r.engine.followers[r.id] {
		select {
		case arrived <- struct{}{}:
		default:
		}
	}
}
