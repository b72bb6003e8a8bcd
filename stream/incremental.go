package stream

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/millrace/millrace/internal/base/jobstate"
	"github.com/millrace/millrace/internal/base/streamext"
	"github.com/millrace/millrace/policy"
)

// ResetState makes the job of a [JobName] forget what its incremental source has given, so that its next run reads
// everything again. The store is the sink that keeps the job's checkpoints, if there is one, and else that of [Checkpoint].
// For a sqldb.Table that is sink.(Store); sqldb.Checkpoints of its database does too, unless the sink has
// CheckpointsIn. A store that lacks the state gives no error.
func ResetState(ctx context.Context, store Store, job string) error {
	states, _ := statesOf(store)
	return jobstate.Reset(ctx, states, job, "")
}

func statesOf(store Store) (_ jobstate.Store, holder string) {
	switch store := store.(type) {
	case jobstate.Lender:
		return store.States()
	case jobstate.Store:
		return store, ""
	}
	return jobstate.Logs[Log](store.OpenLog), ""
}

func traitsOf(source any) *jobstate.Traits {
	if incremental, ok := source.(streamext.IncrementalSource); ok {
		return incremental.StateTraits()
	}
	return nil
}

// incrementalSource returns the stage that reads one, or nil.
func (r *run) incrementalSource() (found *stage, _ error) {
	for _, s := range r.stages {
		switch {
		case s.traits == nil:
		case found != nil:
			return nil, errors.New("a job has one state, and so one incremental source; give each a job of its own")
		case !r.durable():
			return nil, errors.New("an incremental source keeps its state with the job's checkpoints; run the job with Checkpoint")
		default:
			found = s
		}
	}
	return found, nil
}

// readState is readLog for a job with an incremental source. No run owns its log, so there is no anchor.
func (r *run) readState(source *stage, job string) (savedStates, error) {
	repeatable := true
	for _, s := range r.stages {
		if s.sink != nil && s.sink.table != nil && s.sink.table.Replaces() {
			return nil, s.wrap(errors.New("an incremental source gives only what is new, so replacing would lose " +
				"the rows of earlier runs; upsert or insert them"))
		}
		if s.sink != nil && s.kind == kindSink {
			repeatable = repeatable && s.sink.table != nil && s.sink.table.Upserts()
		}
	}
	store, holder := statesOf(r.store)
	if host := r.host(); host != nil {
		store, _ = statesOf(host.sink.store)
		r.hosted = true
	}
	state, err := jobstate.Open(r.ctx, store, r.name, holder, *source.traits)
	if err != nil {
		return nil, err
	}
	state.Repeatable = repeatable && slices.ContainsFunc(r.stages, func(s *stage) bool { return s.kind == kindSink })
	states, err := r.journal.read(r.ctx, state, job)
	if err == nil && state.HasOtherSource() {
		err = policy.Permanent(fmt.Errorf("the state of job %q is that of %s, and the job now reads %s; undo the change, "+
			"give the job another JobName, or call ResetState", r.name, state.Source, source.traits.Source))
	}
	return states, err
}

// adoptState gives the source its position, which a state keeps apart from the frames.
func (r *run) adoptState(source *stage) {
	j := &r.journal
	if j.state == nil {
		return
	}
	if source == nil { // the job's store has opened the state
		source = r.stages[slices.IndexFunc(r.stages, (*stage).isSource)]
	}
	j.source = source
	for i, entry := range j.last.entries {
		if entry.name == source.name {
			j.last.entries[i].token = j.state.Round.Position
		}
	}
}

// withoutPosition moves the source's position from a frame to the state, and returns what is left.
func (j *journal) withoutPosition(f *frame) *frame {
	rest := *f
	rest.entries = slices.Clone(f.entries)
	for i, entry := range rest.entries {
		if entry.name == j.source.name {
			j.state.Round.Position, rest.entries[i].token = entry.token, nil
		}
	}
	return &rest
}

var errCutShort = errors.New("the job has stopped its incremental source early, as Take does, " +
	"so items that were read and not handled would count as done; take that stage out")
