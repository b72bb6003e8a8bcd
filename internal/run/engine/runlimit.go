package engine

import "github.com/millrace/millrace/internal/run/core"

// A gate holds the runs of one workflow to its MaxRuns. It is under the engine's lock.
type gate struct {
	seated  int
	waiting []*run
}

// enterGate lets a run that is queued begin, now or in its turn.
func (r *run) enterGate(at core.Time) {
	if most := r.def.MaxRuns; most > 0 && !r.recursive() {
		e := r.engine
		e.mu.Lock()
		g := e.gates[r.def.Name]
		if g == nil {
			g = new(gate)
			e.gates[r.def.Name] = g
		}
		if r.seated = g.seated < most || !r.state.Queued(); r.seated {
			g.seated++
		} else {
			g.waiting = append(g.waiting, r)
		}
		e.mu.Unlock()
		if !r.seated {
			return
		}
	}
	r.tell(core.Input{Kind: core.Admit, At: at})
}

// recursive reports whether an ancestor of the same workflow has the seat that r would wait for.
func (r *run) recursive() bool {
	for j := r.parent; j != nil; j = j.run.parent {
		if j.run.def.Name == r.def.Name {
			return true
		}
	}
	return false
}

// leaveGate hands the run's seat to the next in line.
func (r *run) leaveGate() {
	if !r.seated {
		return
	}
	r.seated = false
	e := r.engine
	e.mu.Lock()
	g := e.gates[r.def.Name]
	if len(g.waiting) == 0 || g.seated > g.waiting[0].def.MaxRuns {
		g.seated--
		e.mu.Unlock()
		return
	}
	next := g.waiting[0]
	g.waiting[0], g.waiting = nil, g.waiting[1:]
	e.mu.Unlock()
	e.spawn(func() {
		next.mu.Lock()
		defer next.mu.Unlock()
		if next.seated = true; next.active() {
			next.tell(core.Input{Kind: core.Admit})
			next.flush()
		} else {
			next.leaveGate()
		}
	})
}
