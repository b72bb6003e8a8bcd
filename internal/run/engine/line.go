package engine

import (
	"sync"

	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/internal/run/journal"
)

// A line is what the engine knows of one workflow's runs. Their order is in the [journal.Queue].
type line struct {
	used    int  // slots, one for each run that counts against MaxRuns
	most    int  // the MaxRuns of the last run to ask for one
	held    int  // waiting runs that this engine owns
	backlog bool // some runs may be ready, so a new one must not go ahead of them
}

// lines holds the engine's line for each workflow. No other lock is taken under its own.
type lines struct {
	wake chan struct{} // has a value when the queue is worth a look

	mu      sync.Mutex
	byName  map[string]*line
	held    int
	joins   int  // how often a run has joined a line
	opening bool // the runs that have begun are still being counted
}

func (ls *lines) nudge() {
	select {
	case ls.wake <- struct{}{}:
	default:
	}
}

// with calls f under the lock.
func (ls *lines) with(workflow string, f func(*line)) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	l := ls.byName[workflow]
	if l == nil {
		l = new(line)
		ls.byName[workflow] = l
	}
	f(l)
}

// A standing says when a run that asks for a slot gets one.
type standing uint8

const (
	asNewcomer standing = iota // if one is free and nobody waits
	asFirst                    // if one is free
	asBegun                    // in any case
)

// occupy reports whether a run of a workflow with MaxRuns has got a slot.
func (ls *lines) occupy(def *backend.Definition, as standing) (granted bool) {
	ls.with(def.Name, func(l *line) {
		l.most = def.MaxRuns
		granted = as == asBegun || l.used < l.most && (as == asFirst || !l.backlog && !ls.opening)
		if granted {
			l.used++
		}
	})
	return granted
}

func (ls *lines) vacate(def *backend.Definition) {
	if def.MaxRuns > 0 {
		ls.with(def.Name, func(l *line) { l.used-- })
	}
}

// settle notes which lines have ready runs left, as of a look that began after so many joins.
func (ls *lines) settle(crowded map[string]bool, joins int) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	for name, l := range ls.byName {
		l.backlog = crowded[name] || l.backlog && joins != ls.joins
	}
}

func (ls *lines) counts() (held, joins int) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	return ls.held, ls.joins
}

// takeTurn lets a run that is queued begin, or else puts it in line, as it must if mustWait is set.
func (r *run) takeTurn(at core.Time, mustWait bool) {
	e := r.engine
	limited := r.def.MaxRuns > 0 && !r.recursive()
	switch {
	case !r.state.Queued():
		r.hasSlot = limited && e.lines.occupy(r.def, asBegun)
		if r.limitedByKey() { // it may have begun before its workflow had the limit
			r.transition().write.Place = journal.Seated
		}
	case mustWait, r.limitedByKey(), limited && !e.lines.occupy(r.def, asNewcomer):
		r.transition().write.Place = journal.InLine
		r.leaving = r.belongsToAll()
	default:
		r.hasSlot = limited
		r.tryApply(core.Input{Kind: core.Admit, At: at})
	}
}

func (r *run) limitedByKey() bool { return r.def.MaxRunsPerKey > 0 && r.header.Key != "" }

// recursive reports whether an ancestor of the same workflow has the slot that r would wait for.
func (r *run) recursive() bool {
	for inv := r.parent; inv != nil; inv = inv.Run.parent {
		if inv.Run.def.Name == r.def.Name {
			return true
		}
	}
	return false
}

// belongsToAll reports whether the run is to wait without an owner. An engine keeps
// one that it could not take again, since perhaps no other could.
func (r *run) belongsToAll() bool {
	config, plan := r.engine.config, r.def.Plan()
	return backend.IsUnbound(plan) || config.Share && r.header.Parent == "" && config.Known(plan.Hash, nil) != nil
}

// joinedLine is called once the run's place in line is durable.
func (r *run) joinedLine() {
	ls := &r.engine.lines
	r.inLine = !r.leaving
	ls.with(r.def.Name, func(l *line) {
		l.backlog = true
		ls.joins++
		if r.inLine {
			l.held++
			ls.held++
		}
	})
	if r.leaving {
		r.abandon(journal.ErrFenced) // whoever still has it in hand goes through the store
	}
	ls.nudge()
}

func (r *run) leaveLine() {
	if !r.inLine {
		return
	}
	r.inLine = false
	ls := &r.engine.lines
	ls.with(r.def.Name, func(l *line) {
		l.held--
		ls.held--
	})
}

// giveTurn lets others have what the run had or waited for.
func (r *run) giveTurn() {
	if r.def == nil || !r.hasSlot && !r.inLine && !r.limitedByKey() { // without a definition it was never loaded
		return
	}
	r.leaveLine()
	if r.hasSlot {
		r.hasSlot = false
		r.engine.lines.vacate(r.def)
	}
	r.engine.lines.nudge()
}
