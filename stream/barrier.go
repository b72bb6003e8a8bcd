package stream

import (
	"context"
	"errors"
	"slices"

	"github.com/millrace/millrace/codec"
	"github.com/millrace/millrace/internal/base/killpoint"
)

// A barrier travels from the sources to the sinks between two items, and
// collects a snapshot of every stage. Together they are a checkpoint. A stage
// that finishes before the barrier reaches it gives its final snapshot instead.
type barrier struct {
	full      bool // save whole states, not changes
	requested bool // a connector asked for it
	last      bool // the run ends after it

	snapshots []*snapshot // by stage; guarded by run.mu, like missing
	missing   int
	committed chan struct{}
}

// A snapshot is one stage's part of a checkpoint.
type snapshot struct {
	totals
	finished bool
	holding  bool
	token    []byte
	state    []byte // empty if nothing changed
}

func (r *run) startBarrier(b *barrier) {
	b.full = r.journal.wantsFull()
	r.mu.Lock()
	r.barrier = b
	for _, s := range r.stages {
		b.snapshots = append(b.snapshots, s.final)
		if s.final == nil {
			b.missing++
		}
	}
	r.mu.Unlock()
	for _, s := range slices.Backward(r.stages) { // so that a spring knows of the barrier before it can get there
		switch {
		case s.isSource():
			s.lane.signal(attendBarrier)
		case s.spring != nil:
			s.spring.owed.Store(true)
			s.lane.wakeUp()
		}
	}
}

// arrive adds a snapshot to the barrier on its way, unless that has one of s.
func (r *run) arrive(s *stage, snap *snapshot) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if snap.finished {
		s.final = snap
	}
	if b := r.barrier; b != nil && b.snapshots[s.id] == nil {
		b.snapshots[s.id] = snap
		b.missing--
		if b.missing == 0 {
			notify(r.aligned)
		}
	}
}

// passBarrier takes the barrier through the lane, and reports whether to go on.
func (l *lane) passBarrier() bool {
	r := l.run
	r.mu.Lock()
	b := r.barrier
	r.mu.Unlock()
	l.prepared = false
	l.head.passBarrier(b)
	l.publish()
	if l.prepared || b.last { // no Write may come between a Prepare and its Commit
		select {
		case <-b.committed:
		case <-r.ctx.Done():
		}
	}
	return !r.halted()
}

func (s *stage) passBarrier(b *barrier) {
	if s.finished || s.run.halted() {
		return
	}
	// With nowhere to save a partial batch, the only way to let a connector go on is to emit it.
	if s.release != nil && !s.stopped.Load() && (b.last || b.requested && !s.run.durable()) {
		s.lane.current = s.id
		s.release()
		if s.run.halted() {
			return
		}
	}
	snap := s.snapshot(b)
	if snap == nil {
		return
	}
	s.run.arrive(s, snap)
	for _, e := range s.outputs {
		switch {
		case e.gate == nil && e.stopped.Load():
			e.to.finishBranch()
		case e.gate == nil:
			e.to.passBarrier(b)
		case !e.stopped.Load():
			e.gate.markBarrier()
		}
	}
}

// finishBranch finishes a stopped stage and those fused after it, which a
// barrier would otherwise wait for while their lane waits for the barrier.
func (s *stage) finishBranch() {
	s.finish()
	for _, e := range s.outputs {
		if e.gate == nil {
			e.to.finishBranch()
		}
	}
}

// snapshot returns the stage's part of b, or with no barrier its final
// snapshot. It returns nil if that fails the run.
func (s *stage) snapshot(b *barrier) *snapshot {
	s.lane.current = s.id
	final := b == nil
	if s.sink != nil {
		if err := s.prepare(final); err != nil {
			s.run.fail(s.wrap(err))
			return nil
		}
	}
	snap := &snapshot{totals: s.tally((*meter).total), finished: final, token: s.wholePosition(s.token)}
	if !final {
		if s.droppedAtBarrier != nil {
			snap.dropped = *s.droppedAtBarrier
		}
		snap.holding = s.holding != nil && s.holding()
	}
	if s.save != nil && s.run.durable() && (!final || s.isResult) {
		snap.state = s.saveState(final || b.full)
		if s.run.halted() {
			return nil
		}
	}
	return snap
}

func (s *stage) saveState(full bool) []byte {
	e := codec.NewEncoder(stateFormat, nil)
	s.save(e, full)
	return e.Bytes()
}

// commitBarrier completes the checkpoint of a barrier that every stage has reached.
func (r *run) commitBarrier() error {
	b := r.barrier
	if r.halted() {
		return context.Cause(r.ctx)
	}
	if !slices.ContainsFunc(b.snapshots, func(snap *snapshot) bool { return !snap.finished }) {
		return nil // the job is done, and complete takes the last checkpoint
	}
	stored, err := r.storeFrame(b.snapshots, b.full, false)
	if err != nil {
		return err
	}
	for _, s := range r.commitOrder() {
		if !b.snapshots[s.id].finished {
			if err := s.commit(r.ctx, false); err != nil {
				return err
			}
		}
	}
	killpoint.Reach(killpoint.Committed)
	holder := slices.IndexFunc(b.snapshots, func(snap *snapshot) bool { return snap.holding })
	if r.durable() || holder < 0 {
		err = r.acknowledge(r.ctx, b.snapshots)
	} else if b.requested {
		err = r.stages[holder].wrap(errors.New("a source needs its items acknowledged to go on, " +
			"but this stage holds some of them; run the job with Checkpoint, so that they can be saved"))
	}
	if err != nil {
		return err
	}
	if stored {
		r.notice(Event{Kind: EventCheckpointed})
	}
	if b.last {
		return errDrained
	}
	r.mu.Lock()
	r.barrier = nil
	r.mu.Unlock()
	close(b.committed)
	return nil
}

// complete takes the checkpoint that says done, and only then publishes.
func (r *run) complete() error {
	if r.halted() {
		return context.Cause(r.ctx)
	}
	finals := make([]*snapshot, len(r.stages))
	for i, s := range r.stages {
		finals[i] = s.final
	}
	if _, err := r.storeFrame(finals, true, true); err != nil {
		return err
	}
	// To stop now would leave some outputs published and others not.
	ctx := context.WithoutCancel(r.ctx)
	for _, s := range r.commitOrder() {
		if err := s.commit(ctx, true); err != nil {
			return err
		}
	}
	killpoint.Reach(killpoint.Committed)
	if err := r.acknowledge(r.ctx, finals); err != nil {
		return err
	}
	err := r.retireLog(ctx, finals)
	killpoint.Reach(killpoint.Retired)
	return err
}

// acknowledge skips a stopped source: some of what it read was never handled.
func (r *run) acknowledge(ctx context.Context, snapshots []*snapshot) error {
	for _, s := range r.stages {
		position := snapshots[s.id].token
		if s.ack == nil || position == nil || s.stopped.Load() {
			continue
		}
		if err := r.onBehalfOf(s, func() error { return s.ack(ctx, position) }); err != nil {
			return err
		}
	}
	return nil
}

// onBehalfOf runs a stage's callback on the coordinator.
func (r *run) onBehalfOf(s *stage, f func() error) error {
	r.coordinator.current = s.id
	err := f()
	r.coordinator.current = noStage
	if err != nil {
		return s.wrap(err)
	}
	return nil
}
