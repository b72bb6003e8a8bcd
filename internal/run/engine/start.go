package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/internal/run/journal"
)

// reserve returns, locked, the engine's run with this id, or else a blank one
// that it has put in its place. It waits for a first or last commit that is on
// its way, and replaces an interrupted run once its steps have returned.
func (e *engine) reserve(ctx context.Context, id string, parent *invocation) (r *run, blank bool, err error) {
	for {
		e.mu.Lock()
		if e.closing.Load() {
			e.mu.Unlock()
			return nil, false, backend.ErrClosed
		}
		r = e.runs[id]
		if r == nil {
			r = &run{handle: handle{engine: e, id: id}, parent: parent}
			r.local = r
			r.mu.Lock()
			e.runs[id] = r
			e.mu.Unlock()
			return r, true, nil
		}
		e.mu.Unlock()
		r.mu.Lock()
		switch {
		case r.gone:
		case r.tentative(), r.active() && r.state.Ended():
			err = r.await(ctx, &r.wrote)
		case r.active():
			return r, false, nil
		case r.busy == 0:
			r.remove()
		default:
			err = r.await(ctx, &r.moved)
		}
		r.mu.Unlock()
		if err != nil {
			return nil, false, err
		}
	}
}

func (e *engine) Start(ctx context.Context, start backend.Start) (backend.Handle, error) {
	for {
		r, err := e.create(ctx, start, nil)
		switch {
		case err == nil && backend.IsUnbound(start.Definition.Plan()):
			return e.enqueued(ctx, r.id, start.Definition.Name), nil
		case err == nil:
			e.probation.noteNewRun()
			return &r.handle, nil
		case !errors.Is(err, journal.ErrExists):
			return nil, err
		case start.ID == "": // chance has repeated itself
			continue
		}
		if h, err := e.rejoin(ctx, start); !errors.Is(err, journal.ErrNotFound) { // or else it has just been pruned
			return h, err
		}
	}
}

// create records a new run and its first steps in one commit.
func (e *engine) create(ctx context.Context, start backend.Start, parent *invocation) (*run, error) {
	if err := cmp.Or(ctx.Err(), backend.CheckSize("the input", start.Input)); err != nil {
		return nil, err
	}
	graph, err := start.Definition.Graph()
	if err != nil {
		return nil, err
	}
	at := now()
	if start.ID == "" {
		start.ID = backend.NewID(at)
	}
	r, blank, err := e.reserve(ctx, start.ID, parent)
	if err != nil {
		return nil, err
	}
	defer r.mu.Unlock()
	if !blank {
		return nil, journal.ErrExists
	}
	in := core.Input{Kind: core.Start, At: at, Data: start.Input, Nonce: rand.Uint64(), Inherited: start.Inherited}
	r.def = start.Definition
	r.header = journal.Header{ID: start.ID, Key: start.Key, Labels: start.Labels, Created: at}
	if parent != nil {
		r.header.Parent = parent.Run.id
		in.Try = int(parent.attempt)
	}
	r.state.Init(graph)
	w := &r.transition().write
	w.Header = &r.header
	w.Plan = r.def.Plan()
	w.Turn = start.Turn
	w.Schedule = start.Schedule
	r.tryApply(in)
	r.takeTurn(at, start.Turn.NotBefore > at || backend.IsUnbound(w.Plan))
	return r, r.sync(ctx)
}

// rejoin answers a start whose id is taken.
func (e *engine) rejoin(ctx context.Context, start backend.Start) (backend.Handle, error) {
	first, err := e.inspect(ctx, start.ID)
	if err != nil {
		return nil, err
	}
	if err := e.conflict(ctx, start, first); err != nil {
		return nil, err
	}
	if backend.IsUnbound(start.Definition.Plan()) {
		return e.enqueued(ctx, start.ID, first.Workflow), nil
	}
	if !first.Run.Ended() && !e.leavesToUsher(&first.Record) {
		_, err := e.adopt(ctx, start.ID, adoption{offer: start.Definition})
		if err != nil && !errors.Is(err, journal.ErrOwned) {
			return nil, fmt.Errorf("run %s: %w", start.ID, err)
		}
	}
	return &handle{engine: e, id: start.ID, def: start.Definition}, nil
}

// An adoption says what to do with a stored run.
type adoption struct {
	offer  *backend.Definition // perhaps the run's own
	parent *invocation
	cancel bool
	// cancelAs is the Name of that input.
	cancelAs string
	// afterCrash is set by load, if the last owner died.
	afterCrash bool
	// retry is asked about a run that has ended, and may be nil.
	retry func(*core.Run) (core.Input, bool)
}

// adopt makes this engine the owner of a run and sets it going. For a run that
// has ended and stays so, it returns one that only holds the state.
func (e *engine) adopt(ctx context.Context, id string, a adoption) (*run, error) {
	r, blank, err := e.reserve(ctx, id, a.parent)
	if err != nil {
		return nil, err
	}
	defer r.mu.Unlock()
	switch {
	case blank:
		err = r.load(ctx, a)
	case a.parent != nil && r.parent != a.parent: // it is being cancelled on its own
		return nil, journal.ErrOwned
	case a.cancel:
		r.tryApply(core.Input{Kind: core.Cancel, Name: a.cancelAs})
	}
	if err != nil {
		r.abandoned = err
		r.remove()
		return nil, err
	}
	return r, r.sync(ctx)
}

// wanted reports whether the adoption would move the run as it stands.
func (a adoption) wanted(state *core.Run) bool {
	if !state.Ended() || a.cancel && !state.State().Finished() {
		return true
	}
	if a.retry == nil || a.cancel {
		return false
	}
	_, retry := a.retry(state)
	return retry
}

func (r *run) load(ctx context.Context, a adoption) error {
	e := r.engine
	history, err := e.store.Read(ctx, r.id, 0)
	if err != nil {
		return err
	}
	def, standIn, mismatch := e.codeFor(ctx, history.Plan, a.offer)
	if a.cancel && standIn != nil { // it has not begun, so it needs no code
		def, standIn = standIn, nil
	}
	if errors.Is(mismatch, backend.ErrMismatch) { // the run may need nothing, or be another's business
		def, err = e.definition(ctx, history.Plan, a.offer, true)
	} else {
		err = mismatch
	}
	if err != nil {
		return err
	}
	binding, err := r.restoreAs(def, standIn, history)
	if err != nil {
		return err
	}
	if mismatch = r.bindUpdate(mismatch); a.cancel { // an outline will do
		mismatch = nil
	}
	switch {
	case !a.wanted(&r.state):
		r.ended = true
		r.stored = r.state.State()
		r.remove()
		return nil
	case mismatch != nil && history.Live:
		return journal.ErrOwned
	case mismatch != nil:
		return mismatch
	}
	a.afterCrash = history.OwnerDied
	r.lease, err = e.store.Claim(ctx, r.id)
	if err != nil {
		return err
	}
	plan := history.Plan
	history, err = e.store.Read(ctx, r.id, history.Next)
	if err == nil && history.Plan != plan { // another engine has just bound it
		err = journal.ErrOwned
	}
	if err == nil { // the last owner may have gone on
		err = replay(&r.state, history.Frames, nil)
	}
	if err == nil {
		r.stored = history.State
		err = r.takeUp(a)
	}
	if err != nil {
		_ = e.store.Commit([]*journal.Write{{Lease: r.lease, Release: true}}) // failing that, Close releases it
		return err
	}
	r.bind(binding)
	r.catchUp(history)
	return nil
}

// takeUp begins the transition of a run that has just been claimed with what the adoption asks for.
func (r *run) takeUp(a adoption) error {
	w := &r.transition().write
	w.Release = r.state.Ended() // sealing decides, but this gets it written
	if !r.state.Ended() {
		r.tryApply(core.Input{Kind: core.Idled, Sent: r.lastSignOfLife()})
	}
	if a.cancel {
		r.tryApply(core.Input{Kind: core.Cancel, Name: a.cancelAs}) // first, so that an outline starts nothing
	} else if r.state.Ended() && a.retry != nil {
		if in, retry := a.retry(&r.state); retry {
			r.retry(in)
		}
	} else {
		r.countCrash(a.afterCrash)
	}
	if err := r.bindUpdate(nil); !a.cancel {
		return err
	}
	return nil
}

// catchUp brings the run up to the present, in the same transition.
func (r *run) catchUp(history *journal.History) {
	r.tryApply(core.Input{Kind: core.Recover})
	if r.state.Ended() {
		return
	}
	r.takeTurn(0, history.Waiting || history.Turn.NotBefore > now())
	for _, m := range history.Inbox {
		r.deliver(m)
	}
	var overdue []*core.Step
	at := now()
	for s := range r.state.All() {
		if s.Due() != 0 && s.Due() <= at {
			overdue = append(overdue, s)
		}
	}
	slices.SortStableFunc(overdue, func(a, b *core.Step) int { return cmp.Compare(a.Due(), b.Due()) })
	for _, s := range overdue {
		if s.Due() <= at { // an earlier one may have set it anew
			r.tryApply(core.Input{Kind: core.Fire, Step: s.Ref(), Due: s.Due()})
		}
	}
}
