package stream

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/millrace/millrace/codec"
	"github.com/millrace/millrace/internal/base/fault"
)

// open reads the checkpoint, if there is one, and opens every stage where it left off.
func (r *run) open() error {
	if r.halted() {
		return context.Cause(r.ctx)
	}
	source, err := r.incrementalSource()
	if err != nil {
		return err
	}
	states, err := r.readLog(source)
	if err != nil {
		return err
	}
	r.adoptState(source)
	if err := r.adoptCheckpoint(); err != nil {
		return err
	}
	// Sinks come last, so that a missing input leaves no trace.
	for _, s := range r.stages {
		r.opened = append(r.opened, s)
		if err := r.onBehalfOf(s, func() error { return s.openAndRestore(states[s.name]) }); err != nil {
			return err
		}
	}
	if err := r.beginLog(); err != nil {
		return err
	}
	for _, s := range r.stages {
		if s.sink != nil {
			if err := r.onBehalfOf(s, s.openSink); err != nil {
				return err
			}
		}
	}
	return r.repeatCommit()
}

// adoptCheckpoint gives each stage its token, and retires those that had finished.
func (r *run) adoptCheckpoint() error {
	last := r.journal.last
	if len(last.entries) == 0 {
		return nil
	}
	saved := map[string]entry{}
	for _, entry := range last.entries {
		saved[entry.name] = entry
	}
	for _, s := range r.stages {
		entry, ok := saved[s.name]
		if !s.inCheckpoints() {
			s.finished = !slices.ContainsFunc(s.inputs, func(e *edge) bool { return !e.from.finished })
			continue
		}
		if !ok || entry.kind != s.kind {
			return r.planDiffers(fmt.Sprintf("it has nothing of the %s stage %q", s.kind, s.name))
		}
		delete(saved, s.name)
		s.token, s.finished = slices.Clone(entry.token), entry.finished
		if s.sink != nil {
			s.sink.final = entry.finished
		}
	}
	for _, entry := range last.entries {
		if _, left := saved[entry.name]; left {
			return r.planDiffers(fmt.Sprintf("it has the %s stage %q, which the job does not", entry.kind, entry.name))
		}
	}
	if i := slices.IndexFunc(r.stages, (*stage).isStranded); i >= 0 {
		return r.planDiffers(fmt.Sprintf("in it the input of the stage %q has ended, and that stage has not", r.stages[i].name))
	}
	r.retireFinished()

	r.journal.earlier = last.totals
	t := last.totals
	r.mu.Lock()
	defer r.mu.Unlock()
	r.report = Report{Read: t.read, Written: t.written, Rejected: t.rejected, Dropped: t.dropped, Resumed: true}
	return nil
}

// isStranded reports whether s waits for a call from a stage that will never run again.
func (s *stage) isStranded() bool {
	return !s.finished && slices.ContainsFunc(s.inputs, func(e *edge) bool { return e.gate == nil && e.from.finished })
}

func (r *run) planDiffers(how string) error {
	if r.journal.state != nil {
		return &fault.Error{
			Kind: fault.Stale, Cause: "an earlier run with other stages has stopped halfway: " + how,
			Cure: "run those to their end", Otherwise: "call ResetState",
		}
	}
	return fmt.Errorf("the checkpoint of job %q was made by another plan: %s; "+
		"run the earlier plan to its end, give this job a JobName of its own, "+
		"or remove the checkpoint to start again", r.name, how)
}

// retireFinished cuts the finished stages out of the plan. Stages that fed
// only them are stopped, and their lanes finish them as after any early stop.
func (r *run) retireFinished() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, s := range r.stages {
		if !s.finished {
			continue
		}
		s.final = &snapshot{finished: true, token: s.token}
		for _, e := range s.inputs {
			if !e.from.finished {
				e.stop()
			}
		}
		for _, e := range s.outputs {
			if e.gate != nil {
				e.gate.markEnd()
			}
		}
	}
}

func (s *stage) resumePoint() Resume {
	r := s.run
	resume := Resume{
		Job: r.journal.last.job, Stage: s.name, Durable: r.durable(), Reopened: r.journal.reopened,
		RequestCheckpoint: func() { notify(r.requested) },
	}
	if r.hosted {
		resume.Log = r.journal.log
	}
	if r.hosted && r.journal.state != nil {
		resume.Log = r.journal.state.Log()
	}
	return resume
}

func (s *stage) openAndRestore(states [][]byte) error {
	if s.finished && !s.isResult || s.stopped.Load() {
		return nil
	}
	if s.open != nil {
		if err := s.open(s.resumePoint()); err != nil {
			return err
		}
	}
	if s.adopt != nil {
		var err error
		if states, err = s.adopt(states); err != nil {
			return err
		}
	}
	if len(states) > 0 && s.restore == nil {
		return s.run.planDiffers(fmt.Sprintf("it has state for the stage %q, which keeps none", s.name))
	}
	for _, state := range states {
		d := codec.NewDecoder(stateFormat, state)
		s.restore(d)
		if err := d.Finish(); err != nil {
			return restoreError(err)
		}
	}
	if s.finished { // a later full frame must have the result too
		s.final.state = s.saveState(true)
	}
	if s.restored != nil {
		s.restored()
	}
	return nil
}

// restoreError drops the offset in the state, which tells a user nothing.
func restoreError(err error) error {
	if placed, ok := errors.AsType[*codec.Error](err); ok {
		err = placed.Err
	}
	return fmt.Errorf("cannot go on from the checkpoint: %w", err)
}

// repeatCommit does what a crash may have cut off after the last Append.
func (r *run) repeatCommit() error {
	snapshots := make([]*snapshot, len(r.stages))
	for i, s := range r.stages {
		snapshots[i] = &snapshot{}
		if s.finished {
			continue
		}
		snapshots[i].token = slices.Clone(s.token)
		if err := s.commit(r.ctx, false); err != nil {
			return err
		}
	}
	return r.acknowledge(r.ctx, snapshots)
}
