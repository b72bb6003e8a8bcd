package stream

import (
	"context"
	"fmt"
	"time"

	"github.com/millrace/millrace/internal/base/jobstate"
	"github.com/millrace/millrace/internal/base/killpoint"
	"github.com/millrace/millrace/internal/base/streamext"
)

// A journal writes a run's checkpoints to its Log, each as a frame that is full
// or has only the changes. Only the coordinator goroutine uses it.
type journal struct {
	log     Log // nil without Checkpoint
	last    *frame
	earlier totals // of the runs before this one

	fullSize, deltaSize int // of the last full frame, and of all those after it

	reopened bool // the log had frames when it was opened

	// These are set if the log is a state that outlasts the job.
	state  *jobstate.State
	source *stage
}

// savedStates has each stage's states, oldest first.
type savedStates map[string][][]byte

// open reads a log up to its last frame. If it has none, the job is the one given.
func (j *journal) open(ctx context.Context, store Store, name, job string) (savedStates, error) {
	log, err := store.OpenLog(ctx, name)
	if err != nil {
		return nil, err
	}
	return j.read(ctx, log, job)
}

func (j *journal) read(ctx context.Context, log Log, job string) (savedStates, error) {
	if named, ok := log.(identifier); ok {
		job = named.Identity()
	}
	*j = journal{log: log, last: &frame{job: job}}
	j.state, _ = log.(*jobstate.State)
	states := savedStates{}
	for data, err := range log.Frames(ctx) {
		var f *frame
		if err == nil {
			f, err = decodeFrame(data)
		}
		if err != nil {
			return nil, err
		}
		for i, entry := range f.entries {
			if len(entry.state) > 0 {
				states[entry.name] = append(states[entry.name], entry.state)
				f.entries[i].state = nil
			}
		}
		j.note(f, len(data), j.last.seq == 0)
	}
	j.reopened = j.last.seq > 0
	return states, nil
}

// begin fixes the job's identity in a new log.
func (j *journal) begin(ctx context.Context, entries ...entry) error {
	if j.log == nil || j.last.seq > 0 {
		return nil
	}
	return j.append(ctx, &frame{job: j.last.job, entries: entries}, true)
}

// wantsFull keeps both the log and the work of writing it in proportion to the state.
func (j *journal) wantsFull() bool {
	const slack = 64 << 10
	return j.deltaSize > 2*j.fullSize+slack
}

func (j *journal) append(ctx context.Context, f *frame, full bool) error {
	f.seq = j.last.seq + 1
	stored, aside := f, 0
	if j.state != nil {
		stored = j.withoutPosition(f)
		aside = len(j.state.Round.Position)
	}
	data := stored.encode()
	if err := j.log.Append(ctx, f.seq, data, full); err != nil {
		return fmt.Errorf("saving a checkpoint: %w", err)
	}
	j.note(f, len(data)+aside, full)
	return nil
}

func (j *journal) note(f *frame, size int, full bool) {
	j.last = f
	j.deltaSize += size
	if full {
		j.fullSize, j.deltaSize = size, 0
	}
}

func (r *run) frameOf(snapshots []*snapshot, done bool) *frame {
	f := &frame{job: r.journal.last.job, done: done, totals: r.journal.earlier}
	for i, s := range r.stages {
		snap := snapshots[i]
		f.totals.add(snap.totals)
		if s.inCheckpoints() {
			f.entries = append(f.entries, entry{s.name, s.kind, snap.finished, snap.token, snap.state})
		}
	}
	return f
}

// storeFrame appends a checkpoint and reports whether there was anything to append.
func (r *run) storeFrame(snapshots []*snapshot, full, done bool) (bool, error) {
	j := &r.journal
	if j.log == nil || j.last.done {
		return false, nil
	}
	if j.source != nil && j.source.traits != nil && j.source.stopped.Load() {
		return false, errCutShort
	}
	f := r.frameOf(snapshots, done)
	if !full && f.repeats(j.last) {
		return false, nil
	}
	killpoint.Reach(killpoint.Prepared)
	if err := j.append(r.ctx, f, full); err != nil {
		return false, err
	}
	streamext.NoteProgress(r.caller)
	r.reportInserts()
	killpoint.Reach(killpoint.Appended)
	for i := range f.entries {
		f.entries[i].state = nil // may be large, and is not compared
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.report.Checkpoints++
	r.report.LastCheckpoint = time.Now()
	return true, nil
}

// The methods that a Log may have.
type (
	forgetter  interface{ Forget(context.Context) error }
	identifier interface{ Identity() string }
	delegator  interface{ Delegate() }
)

func (j *journal) forget(ctx context.Context) error {
	if log, ok := j.log.(forgetter); ok {
		if err := log.Forget(ctx); err != nil && j.state != nil {
			return fmt.Errorf("the job's outputs are published, but it is left for the next run to finish: %w", err)
		} else if err != nil {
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
