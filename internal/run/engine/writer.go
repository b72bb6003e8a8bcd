package engine

import (
	"sync"

	"github.com/millrace/millrace/internal/run/journal"
)

// The writer commits the transitions of all runs that have one, together.
type writer struct {
	store journal.Store
	done  sync.WaitGroup

	mu      sync.Mutex
	arrived sync.Cond
	waiting []*run
	closed  bool
}

func newWriter(store journal.Store) *writer {
	w := &writer{store: store}
	w.arrived.L = &w.mu
	w.done.Go(w.loop)
	return w
}

func (w *writer) add(r *run) {
	w.mu.Lock()
	w.waiting = append(w.waiting, r)
	w.mu.Unlock()
	w.arrived.Signal()
}

// take swaps an empty list for the runs that are waiting. It returns none once closed.
func (w *writer) take(empty []*run) []*run {
	w.mu.Lock()
	defer w.mu.Unlock()
	for len(w.waiting) == 0 && !w.closed {
		w.arrived.Wait()
	}
	runs := w.waiting
	w.waiting = empty
	return runs
}

func (w *writer) loop() {
	var batch []*transition
	var writes []*journal.Write
	var runs []*run
	for {
		runs = w.take(runs[:0])
		if len(runs) == 0 {
			return
		}
		for _, r := range runs {
			r.mu.Lock()
			if r.next != nil { // or else it was abandoned
				t := r.seal()
				batch = append(batch, t)
				writes = append(writes, &t.write)
			}
			r.mu.Unlock()
		}
		err := w.store.Commit(writes)
		for _, t := range batch {
			r := t.run
			r.mu.Lock()
			r.committing = false
			r.committed(t, err)
			r.flush()
			r.mu.Unlock()
		}
		clear(runs)
		batch, writes = batch[:0], writes[:0]
	}
}

// close returns when all that was added has been committed.
func (w *writer) close() {
	w.mu.Lock()
	w.closed = true
	w.mu.Unlock()
	w.arrived.Signal()
	w.done.Wait()
}
