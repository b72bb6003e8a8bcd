package engine

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/internal/run/journal"
)

const (
	takeOverEvery = time.Second
	// restFactor is how much longer a poller rests than it worked, so that many runs cannot keep a core busy.
	restFactor = 20

	// A run that cannot go on here is tried again after a rest, as the cause may have been mended.
	firstRest   = time.Minute
	longestRest = time.Hour
)

// refusals holds the runs that this engine could not go on with.
type refusals map[string]refusal

type refusal struct {
	why   string
	rest  time.Duration
	until time.Time
}

func (rs refusals) resting(id string) bool {
	last, found := rs[id]
	return found && time.Now().Before(last.until)
}

// rest leaves a run to other engines, for twice as long as the last time.
func (rs refusals) rest(id string, why error) {
	least := firstRest
	if errors.Is(why, journal.ErrStorage) { // no other engine would do better
		least = takeOverEvery
	}
	rest := min(max(2*rs[id].rest, least), longestRest)
	rs[id] = refusal{why.Error(), rest, time.Now().Add(rest)}
}

// note is rest, with a warning for each new reason.
func (rs refusals) note(log *slog.Logger, id string, why error) {
	if rs[id].why != why.Error() {
		log.Warn("a run cannot be resumed and is left alone", "run", id, "error", why)
	}
	rs.rest(id, why)
}

// answersFor reports whether the workflow is registered, or is a stored file that the engine can load.
func (e *engine) answersFor(ctx context.Context, workflow string) bool {
	if registered := e.config.Registered(workflow); registered || e.config.Load == nil {
		return registered
	}
	versions, _ := e.store.Definitions(ctx, workflow) // after an error, the next look asks again
	return len(versions) > 0
}

// An heir takes over the runs that have no owner.
type heir struct {
	*engine
	anyFile bool // and not only stored ones
	resume  func(ctx context.Context, id string) error
	refused refusals
	rested  map[string]*run // the interrupted runs that have been given their rest
}

// TakeOver makes the engine a [backend.Heir].
func (e *engine) TakeOver(ctx context.Context, resume func(context.Context, string) error) {
	h := &heir{engine: e, anyFile: true, resume: resume, refused: refusals{}, rested: map[string]*run{}}
	h.serve(ctx)
}

// newHeir returns the one that the engine has unasked.
func newHeir(e *engine) *heir {
	resume := func(ctx context.Context, id string) error {
		_, err := e.adopt(ctx, id, adoption{})
		return err
	}
	return &heir{engine: e, resume: resume, refused: refusals{}, rested: map[string]*run{}}
}

func (h *heir) serve(ctx context.Context) {
	watch := h.store.Watch()
	defer watch.Stop()
	for {
		began := time.Now()
		err := h.sweep(ctx)
		if h.usable(ctx) != nil {
			return
		}
		if err != nil {
			h.config.Logger.Error("cannot look for interrupted runs", "error", err)
		}
		if watch.Sleep(ctx, max(takeOverEvery, restFactor*time.Since(began)), nil) != nil {
			return
		}
	}
}

// unfinished lists the runs that might need an owner, oldest first. An engine that shares
// leaves out those that wait to begin, which its usher takes when it has room.
func (e *engine) unfinished(ctx context.Context) ([]journal.Record, error) {
	query := journal.Query{States: []core.State{core.Active, core.Suspended}, NotWaiting: e.config.Share}
	records, err := e.store.List(ctx, query)
	slices.Reverse(records)
	return records, err
}

func (h *heir) sweep(ctx context.Context) error {
	records, err := h.unfinished(ctx)
	if err != nil {
		return err
	}
	troubled := map[string]bool{}
	wanted := map[journal.Hash]bool{}
	for i := range records {
		r := &records[i]
		if !r.Live && r.Ended == 0 { // a run that its timeout suspended waits for a person
			if _, known := wanted[r.Plan]; !known {
				wanted[r.Plan] = h.wants(ctx, r)
			}
			if wanted[r.Plan] {
				h.try(ctx, r.ID)
			}
		}
		if _, found := h.refused[r.ID]; found {
			troubled[r.ID] = true
		}
	}
	maps.DeleteFunc(h.refused, func(id string, _ refusal) bool { return !troubled[id] })
	maps.DeleteFunc(h.rested, func(id string, _ *run) bool { return !troubled[id] })
	return nil
}

func (h *heir) wants(ctx context.Context, r *journal.Record) bool {
	if !h.anyFile {
		return h.answersFor(ctx, r.Workflow)
	}
	p, err := h.plan(ctx, r.Plan)
	if err != nil || p.Source != nil { // resuming will tell what is wrong
		return true
	}
	return h.config.Registered(r.Workflow) || backend.IsUnbound(p.Plan) && h.answersFor(ctx, r.Workflow)
}

func (h *heir) try(ctx context.Context, id string) {
	if r := h.lookup(id); r != nil && h.rested[id] != r {
		r.mu.Lock()
		if r.interrupted() { // which has been logged
			h.rested[id] = r
			h.refused.rest(id, r.abandoned)
		}
		r.mu.Unlock()
	}
	if h.refused.resting(id) {
		return
	}
	switch err := h.resume(ctx, id); {
	case err == nil, errors.Is(err, journal.ErrOwned), errors.Is(err, journal.ErrNotFound), h.usable(ctx) != nil:
	default:
		h.refused.note(h.config.Logger, id, err)
	}
}

// resumeRegistered takes what it can when the engine opens, and fails if the journal does.
func (h *heir) resumeRegistered(ctx context.Context) error {
	if len(h.config.Workflows) == 0 {
		return nil
	}
	records, err := h.unfinished(ctx)
	if err != nil {
		return err
	}
	for _, record := range records {
		if record.Live || record.Ended != 0 || !h.config.Registered(record.Workflow) {
			continue
		}
		switch err := h.resume(ctx, record.ID); {
		case err == nil, errors.Is(err, journal.ErrOwned), errors.Is(err, journal.ErrNotFound):
		case errors.Is(err, backend.ErrMismatch), errors.Is(err, core.ErrDamaged), errors.Is(err, core.ErrNewer):
			h.refused.note(h.config.Logger, record.ID, err)
		default:
			return err
		}
	}
	return nil
}
