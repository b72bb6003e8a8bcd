package stream

import (
	"context"
	"crypto/rand"
	"fmt"
	"reflect"

	"github.com/millrace/millrace/internal/base/streamext"
)

// pointer is the only entry in the store's own log, the anchor, while a sink keeps the job's.
var pointer = entry{kind: "log"}

func (f *frame) isPointer() bool { return len(f.entries) == 1 && f.entries[0].kind == pointer.kind }

// readLog opens the job's log, wherever it is kept, and leaves its last frame in the journal.
func (r *run) readLog(incremental *stage) (savedStates, error) {
	if !r.durable() {
		r.journal.last = &frame{job: rand.Text()}
		return nil, nil
	}
	if incremental != nil {
		return r.readState(incremental, rand.Text())
	}
	states, err := r.journal.open(r.ctx, r.store, r.name, rand.Text())
	if err != nil {
		return nil, fmt.Errorf("opening the checkpoints of job %q: %w", r.name, err)
	}
	host, last := r.host(), r.journal.last
	r.hosted = host != nil
	switch {
	case host == nil && last.isPointer():
		return nil, r.planDiffers("it is kept by a sink that the job no longer has")
	case host == nil || sameStore(host.sink.store, r.store):
		return states, nil
	case len(last.entries) > 0 && !last.isPointer() && !last.done:
		return nil, r.planDiffers(fmt.Sprintf("it is not kept by the sink %q", host.name))
	}

	r.anchor, r.journal = r.journal, journal{}
	if log, ok := r.anchor.log.(delegator); ok {
		log.Delegate()
	}
	ctx := r.ctx
	if log, ok := r.anchor.log.(streamext.Originator); ok {
		ctx = streamext.WithOrigin(ctx, log.Origin())
	}
	hostedStates, err := r.journal.open(ctx, host.sink.store, last.job, last.job)
	if err != nil {
		return nil, host.wrap(err)
	}
	if last.done { // the sink may have forgotten the job already
		r.journal.last = last
		return states, nil
	}
	return hostedStates, nil
}

// host returns the stage whose sink keeps the log, if there is one.
func (r *run) host() (first *stage) {
	for _, s := range r.stages {
		if s.sink != nil && s.sink.store != nil && (first == nil || sameStore(s.sink.store, r.store)) {
			first = s
		}
	}
	return first
}

// reportInserts tells a workflow step's store, once, that the job has committed rows to a table.
func (r *run) reportInserts() {
	log, isSQL := r.journal.log.(streamext.Inserter)
	store, inStep := r.store.(streamext.InsertReporter)
	if !isSQL || !inStep || r.insertsReported {
		return
	}
	if table := log.InsertTable(); table != "" {
		store.ReportInsert(table)
		r.insertsReported = true
	}
}

func sameStore(a, b Store) bool { return reflect.ValueOf(a).Comparable() && a == b }

func (r *run) beginLog() error {
	if err := r.anchor.begin(r.ctx, pointer); err != nil {
		return err
	}
	return r.journal.begin(r.ctx)
}

// retireLog tidies up after a job that is done and published. A sink may forget
// the job only when the anchor no longer leads there, or the job would run again.
func (r *run) retireLog(ctx context.Context, finals []*snapshot) (err error) {
	switch r.anchor.log.(type) {
	case nil:
	case delegator:
		return nil
	case forgetter:
		err = r.anchor.forget(ctx)
	default:
		if !r.anchor.last.done {
			err = r.anchor.append(ctx, r.frameOf(finals, true), true)
		}
	}
	if err != nil {
		return err
	}
	return r.journal.forget(ctx)
}
