package engine

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/internal/run/journal"
)

// mostAdmitted bounds the runs that are read or seated in one transaction.
const mostAdmitted = 256

// The usher lets waiting runs begin: those that the engine owns and, if it shares, those
// that nobody does. One goroutine uses it at a time.
type usher struct {
	*engine
	next      core.Time // when a delayed run's time comes, or 0
	refused   refusals
	strangers map[journal.Hash]bool // the plans without code here that the log has told of
	trouble   string                // the last error that it has told of
}

func newUsher(e *engine) *usher {
	return &usher{engine: e, refused: refusals{}, strangers: map[journal.Hash]bool{}}
}

// serve looks at the queue when this engine has changed it, and polls for what others do.
func (u *usher) serve() {
	watch := u.store.Watch()
	defer watch.Stop()
	alarm := time.AfterFunc(0, u.lines.nudge)
	defer alarm.Stop()
	for period := pollEvery; ; {
		if !u.needed() {
			select {
			case <-u.lines.wake:
			case <-u.life.Done():
				return
			}
		} else if watch.Sleep(&u.life, period, u.lines.wake) != nil {
			return
		}
		began := time.Now()
		u.admit()
		period = max(pollEvery, restFactor*time.Since(began))
		if u.next != 0 {
			alarm.Reset(time.Until(u.next.Std()))
		}
	}
}

func (u *usher) needed() bool {
	held, _ := u.lines.counts()
	return held > 0 || u.config.Share
}

// admit gives each line one turn, so that a busy one cannot starve the rest.
func (u *usher) admit() {
	held, joins := u.lines.counts()
	if held == 0 && !u.config.Share {
		u.lines.settle(nil, joins)
		return
	}
	names, next, err := u.store.Lines(&u.life, now())
	u.next = next
	crowded := make(map[string]bool, len(names))
	for _, name := range names {
		more, lineErr := u.admitFrom(name)
		crowded[name] = more || lineErr != nil
		err = cmp.Or(err, lineErr)
	}
	u.lines.settle(crowded, joins)
	if err == nil {
		u.trouble = ""
	} else if err.Error() != u.trouble && !u.closing.Load() {
		u.trouble = err.Error()
		u.config.Logger.Error("waiting runs cannot begin", "error", err)
	}
}

// A candidate is a waiting run for which a slot has been set aside.
type candidate struct {
	journal.Bid
	def *backend.Definition
	// run is the engine's own, or else a blank one that stays locked, so that no message for it is missed.
	run   *run
	blank bool
}

// admitFrom seats the first runs of a line, and reports whether more may be ready.
func (u *usher) admitFrom(workflow string) (more bool, err error) {
	var l line
	u.lines.with(workflow, func(current *line) { l = *current })
	query := journal.LineQuery{Workflow: workflow, Limit: mostAdmitted}
	query.OnlyMine = !u.config.Share || !u.answersFor(&u.life, workflow)
	switch {
	case query.OnlyMine && l.held == 0:
		return false, nil
	case l.most > 0 && l.used >= l.most:
		return true, nil
	case l.most > 0:
		query.Limit = min(query.Limit, l.most-l.used)
	}
	candidates, full, err := u.choose(query)
	if len(candidates) == 0 {
		return full, err
	}
	if err := u.seat(candidates); err != nil {
		return true, err
	}
	u.lines.nudge()
	return true, nil
}

// choose reads a line up to the first part that has runs for this engine.
func (u *usher) choose(query journal.LineQuery) (chosen []*candidate, full bool, _ error) {
	code := map[journal.Hash]*backend.Definition{}
	for {
		waiters, err := u.store.Line(&u.life, query)
		if err != nil {
			return nil, false, err
		}
		for i := range waiters {
			c := u.consider(&waiters[i], code)
			if c == nil {
				continue
			}
			if c.def.MaxRuns > 0 && !u.lines.occupy(c.def, asFirst) {
				c.drop()
				return chosen, true, nil
			}
			chosen = append(chosen, c)
		}
		if len(chosen) > 0 || len(waiters) < query.Limit {
			return chosen, false, nil
		}
		query.After = &waiters[len(waiters)-1]
		query.Limit = mostAdmitted
	}
}

// consider returns nil for a run that this engine cannot begin. code keeps what was found for each plan.
func (u *usher) consider(w *journal.Waiter, code map[journal.Hash]*backend.Definition) *candidate {
	if w.Mine {
		return u.considerOwn(w.ID)
	}
	if !w.Free || u.refused.resting(w.ID) {
		return nil
	}
	def, known := code[w.Plan]
	if !known {
		def = u.codeOf(w)
		code[w.Plan] = def
	}
	if def == nil {
		return nil
	}
	r, blank, err := u.reserve(&u.life, w.ID, nil)
	if err != nil {
		return nil
	}
	if !blank { // it has just been claimed here
		r.mu.Unlock()
		return nil
	}
	return &candidate{Bid: journal.Bid{ID: w.ID, KeyLimit: def.MaxRunsPerKey}, def: def, run: r, blank: true}
}

func (u *usher) considerOwn(id string) *candidate {
	r := u.lookup(id)
	if r == nil {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.inLine {
		return nil
	}
	return &candidate{Bid: journal.Bid{ID: id, KeyLimit: r.def.MaxRunsPerKey, Lease: r.lease}, def: r.def, run: r}
}

func (u *usher) codeOf(w *journal.Waiter) *backend.Definition {
	def, _, err := u.codeFor(&u.life, w.Plan, nil)
	if err == nil {
		return def
	}
	if !u.strangers[w.Plan] && !u.closing.Load() {
		u.strangers[w.Plan] = true
		u.config.Logger.Warn("waiting runs are left to other engines", "run", w.ID, "error", err)
	}
	return nil
}

// drop undoes the reservation of a run that was not claimed.
func (c *candidate) drop() {
	if c.blank {
		c.run.abandoned = journal.ErrOwned
		c.run.remove()
		c.run.mu.Unlock()
	}
}

// seat begins the candidates to which the store gives seats.
func (u *usher) seat(candidates []*candidate) error {
	bids := make([]*journal.Bid, len(candidates))
	for i, c := range candidates {
		bids[i] = &c.Bid
	}
	err := u.store.Take(&u.life, bids)
	for _, c := range candidates {
		switch {
		case err != nil || !c.Taken:
			u.lines.vacate(c.def)
			c.drop()
		case c.blank:
			c.Err = u.beginClaimed(c)
		default:
			u.beginOwn(c)
		}
		if c.Err != nil {
			u.refused.note(u.config.Logger, c.ID, c.Err)
		}
	}
	for _, c := range candidates {
		if err != nil && !c.blank && !u.closing.Load() { // it may have a seat, and then is in no line
			c.run.mu.Lock()
			c.run.abandon(interruption{fmt.Errorf("writing the journal: %w", err)})
			c.run.mu.Unlock()
		}
	}
	return err
}

func (u *usher) beginOwn(c *candidate) {
	r := c.run
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.inLine { // it was cancelled meanwhile
		u.lines.vacate(c.def)
		return
	}
	r.leaveLine()
	r.hasSlot = c.def.MaxRuns > 0
	r.tryApply(core.Input{Kind: core.Admit})
	r.flush()
}

// beginClaimed puts the run back in line if it cannot begin.
func (u *usher) beginClaimed(c *candidate) error {
	r := c.run
	b, err := r.loadWaiting(c.History, c.def)
	if err != nil {
		u.lines.vacate(c.def)
		back := &journal.Write{Lease: c.Lease, Place: journal.InLine, Release: true}
		err = errors.Join(err, u.store.Commit([]*journal.Write{back}))
		c.drop()
		return err
	}
	defer r.mu.Unlock()
	u.probation.noteNewRun()
	r.lease = c.Lease
	r.bind(b)
	if r.state.Ended() || r.def != c.def { // the slot was for another definition
		u.lines.vacate(c.def)
		r.hasSlot = r.def.MaxRuns > 0 && u.lines.occupy(r.def, asBegun)
	} else {
		r.hasSlot = c.def.MaxRuns > 0
	}
	r.tryApply(core.Input{Kind: core.Admit})
	for _, m := range c.History.Inbox {
		r.deliver(m)
	}
	r.flush()
	r.tellFollowers()
	return nil
}

// loadWaiting restores a run that has been claimed from the queue.
func (r *run) loadWaiting(history *journal.History, offer *backend.Definition) (*binding, error) {
	def, standIn, err := r.engine.codeFor(&r.engine.life, history.Plan, offer)
	if err != nil {
		return nil, err
	}
	b, err := r.restoreAs(def, standIn, history)
	if err != nil {
		return nil, err
	}
	r.stored = history.State
	return b, r.bindUpdate(nil)
}
