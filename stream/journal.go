package stream

import (
	"context"
	"fmt"
	"time"
)

// A journal is the coordinator's side of the checkpoint log.
type journal struct {
	log     Log // nil without Checkpoint
	last    *frame
	earlier totals // of the runs before this one

	fullSize, deltaSize int // of the last full frame, and of all those after it
}

// wantsFull keeps both the log and the work of writing it in proportion to the state.
func (j *journal) wantsFull() bool {
	const slack = 64 << 10
	return j.deltaSize > 2*j.fullSize+slack
}

func (j *journal) append(ctx context.Context, f *frame, full bool) error {
	f.seq = j.last.seq + 1
	data := f.encode()
	if err := j.log.Append(ctx, f.seq, data, full); err != nil {
		return fmt.Errorf("saving a checkpoint: %w", err)
	}
	j.note(f, len(data), full)
	return nil
}

func (j *journal) note(f *frame, size int, full bool) {
	j.last = f
	if j.deltaSize += size; full {
		j.fullSize, j.deltaSize = size, 0
	}
}

// storeFrame appends a checkpoint and reports whether there was anything to append.
func (r *run) storeFrame(snapshots []*snapshot, full, done bool) (bool, error) {
	j := &r.journal
	if j.log == nil || j.last.done {
		return false, nil
	}
	f := &frame{job: j.last.job, done: done, totals: j.earlier}
	for i, s := range r.stages {
		snap := snapshots[i]
		f.totals.add(snap.totals)
		if s.inCheckpoints() {
			f.entries = append(f.entries, entry{s.name, s.kind, snap.finished, snap.token, snap.state})
		}
	}
	if !full && f.repeats(j.last) {
		return false, nil
	}
	if err := j.append(r.ctx, f, full); err != nil {
		return false, err
	}
	for i := range f.entries {
		f.entries[i].state = nil // may be large, and is not compared
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.report.Checkpoints++
	r.report.LastCheckpoint = time.Now()
	return true, nil
}

func (j *journal) forget(ctx context.Context) error {
	if log, ok := j.log.(interface{ Forget(context.Context) error }); ok {
		if err := log.Forget(ctx); err != nil {
			return fmt.Errorf("the job is done, but its checkpoint could not be removed: %w", err)
		}
	}
	return nil
}

func (j *journal) close() error {
	if j.log == nil {
		return nil
	}
	return j.log.Close()
}
