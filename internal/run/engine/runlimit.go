package engine

import "github.com/millrace/millrace/internal/run/core"

// A runLimit holds the runs of one workflow to its MaxRuns. Each run that has begun
// uses a slot, and the others wait in order of arrival. It is under the engine's lock.
type runLimit struct {
	used    int
	waiting []*run
}

// acquireSlot lets a run that is queued begin, now or in its turn.
func (r *run) acquireSlot(at core.Time) {
	if most := r.def.MaxRuns; most > 0 && !r.recursive() {
		e := r.engine
		e.mu.Lock()
		limit := e.runLimits[r.def.Name]
		if limit == nil {
			limit = new(runLimit)
			e.runLimits[r.def.Name] = limit
		}
		r.hasSlot = limit.used < most || !r.state.Queued()
		if r.hasSlot {
			limit.used++
		} else {
			limit.waiting = append(limit.waiting, r)
		}
		e.mu.Unlock()
		if !r.hasSlot {
			return
		}
	}
	r.tryApply(core.Input{Kind: core.Admit, At: at})
}

// recursive reports whether an ancestor of the same workflow has the slot that r would wait for.
func (r *run) recursive() bool {
	for inv := r.parent; inv != nil; inv = inv.Run.parent {
		if inv.Run.def.Name == r.def.Name {
			return true
		}
	}
	return false
}

// releaseSlot hands the run's slot to the next in line.
func (r *run) releaseSlot() {
	if !r.hasSlot {
		return
	}
	r.hasSlot = false
	e := r.engine
	e.mu.Lock()
	limit := e.runLimits[r.def.Name]
	if len(limit.waiting) == 0 || limit.used > limit.waiting[0].def.MaxRuns {
		limit.used--
		e.mu.Unlock()
		return
	}
	next := limit.waiting[0]
	limit.waiting[0], limit.waiting = nil, limit.waiting[1:]
	e.mu.Unlock()
	e.spawn(func() {
		next.mu.Lock()
		defer next.mu.Unlock()
		next.hasSlot = true
		if next.active() {
			next.tryApply(core.Input{Kind: core.Admit})
			next.flush()
		} else {
			next.releaseSlot()
		}
	})
}
