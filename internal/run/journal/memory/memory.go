// Package memory is the journal in the memory of one process.
package memory

import (
	"cmp"
	"context"
	"encoding/binary"
	"slices"
	"sync"

	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/internal/run/journal"
	"github.com/millrace/millrace/internal/run/steplog"
)

// A Journal keeps runs for as long as the process lasts. Several stores may share
// it, as processes share a database file.
//
// A run's owner and epoch change only under mu. Adding a frame needs mu only for
// reading, with the run's own lock, so runs do not wait for each other.
type Journal struct {
	states       map[string]*stateLog // by key
	mu           sync.RWMutex
	byID         map[string]*run
	recent       []*run // the unfinished runs, and those that have finished since the last dropFinished
	definitions  map[string][]journal.Stored
	schedules    map[string]journal.Schedule
	withMessages map[*run]bool // the runs whose inbox is not empty
	counter      int64         // numbers runs, messages and revisions
	stepLogs     steplog.Memory
	queue        queue
	bell         journal.Bell
}

// A run is all that is kept of one run. Each claim raises its epoch, which voids the earlier leases.
type run struct {
	mu sync.Mutex
	journal.Header
	plan          *journal.Plan
	number, epoch int64
	owner         *store
	state         core.State
	recent        bool  // it is in Journal.recent
	stage         stage // it changes under the journal's lock
	turn          journal.Turn
	ended         core.Time
	frames        []byte // each after its length
	inbox         []journal.Message
	reports       []journal.Report
	logs          map[string]map[string]*checkpointLog // by step, then name
}

type checkpointLog struct {
	seq    uint64
	frames [][]byte
}

// New returns an empty journal.
func New() *Journal {
	return &Journal{
		byID: map[string]*run{}, definitions: map[string][]journal.Stored{}, schedules: map[string]journal.Schedule{},
		withMessages: map[*run]bool{}, queue: newQueue(),
	}
}

// Connect returns a new owner.
func (j *Journal) Connect() journal.Store { return &store{Journal: j, arrival: make(chan struct{}, 1)} }

// A store is one owner's connection to a [Journal]. Its runs are live until it is closed.
type store struct {
	*Journal
	closed  bool
	arrival chan struct{} // has a value once a message has come for one of its runs
}

func (s *store) Instant() bool { return true }

func (s *store) Logs() steplog.Shelf { return &s.stepLogs }

func (s *store) Watch() *journal.Watch { return s.bell.Watch() }

func (s *store) Close() error {
	defer s.bell.Ring()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	return nil
}

func (s *store) Commit(writes []*journal.Write) error {
	for _, w := range writes {
		if w.Header != nil {
			w.Err = s.create(w)
		} else {
			w.Err = s.update(w)
		}
	}
	s.bell.Ring()
	return nil
}

func (s *store) create(w *journal.Write) error {
	r := &run{Header: *w.Header, plan: w.Plan, turn: w.Turn, epoch: 1, owner: s}
	// A short run needs about as much as its shape.
	r.frames = make([]byte, 0, len(w.Frame)+min(len(w.Plan.Shape), 4096))
	r.apply(w)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byID[r.ID] != nil {
		return journal.ErrExists
	}
	if w.Schedule != nil {
		if _, err := s.saveSchedule(*w.Schedule); err != nil {
			return err
		}
	}
	s.counter++
	r.number = s.counter
	s.byID[r.ID] = r
	s.addRecent(r)
	if r.affectsQueue(w) {
		s.queue.apply(r, w)
	}
	w.Lease = journal.Lease{Run: r.number, Epoch: r.epoch, Ref: r}
	return nil
}

// leased returns the run that a lease gives the right to write to, or nil if the lease is void.
func leased(lease journal.Lease) *run {
	r, _ := lease.Ref.(*run)
	if r == nil || r.epoch != lease.Epoch {
		return nil
	}
	return r
}

func (s *store) update(w *journal.Write) error {
	s.mu.RLock()
	r := leased(w.Lease)
	if r == nil || w.Plan != nil || r.affectsQueue(w) {
		s.mu.RUnlock()
		return s.updateAlone(w)
	}
	defer s.mu.RUnlock()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.apply(w)
	return nil
}

// updateAlone is for the writes that concern other runs too.
func (s *store) updateAlone(w *journal.Write) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := leased(w.Lease)
	if r == nil {
		return journal.ErrFenced
	}
	r.apply(w)
	r.plan = cmp.Or(w.Plan, r.plan)
	if r.affectsQueue(w) {
		s.queue.apply(r, w)
	}
	return nil
}

func (r *run) apply(w *journal.Write) {
	if len(w.Frame) > 0 {
		r.frames = append(binary.AppendUvarint(r.frames, uint64(len(w.Frame))), w.Frame...)
	}
	if w.Moved {
		r.state, r.ended = w.State, w.Ended
	}
	if w.Release {
		r.owner = nil
	}
	if len(r.inbox) > 0 {
		r.inbox = slices.DeleteFunc(r.inbox, func(m journal.Message) bool {
			return m.ID <= w.Consumed || r.state.Finished() && m.Kind != core.Signal
		})
	}
	if w.Fresh {
		r.logs = nil
	}
	for _, step := range w.Settled {
		delete(r.logs, step)
	}
}

func (r *run) record() journal.Record {
	return journal.Record{
		Header: r.Header, Workflow: r.plan.Workflow, Version: r.plan.Version, Plan: r.plan.Hash,
		State: r.state, Ended: r.ended, Live: r.live(), Turn: r.turn, Waiting: r.waiting(),
	}
}

func (r *run) live() bool { return r.owner != nil && !r.owner.closed }

func (s *store) Claim(_ context.Context, id string) (journal.Lease, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.byID[id]
	switch {
	case r == nil:
		return journal.Lease{}, journal.ErrNotFound
	case r.owner != s && r.live():
		return journal.Lease{}, journal.ErrOwned
	}
	return s.claim(r), nil
}

func (s *store) claim(r *run) journal.Lease {
	r.owner = s
	r.epoch++
	s.addRecent(r) // it may be retried
	return journal.Lease{Run: r.number, Epoch: r.epoch, Ref: r}
}

func (s *store) Read(_ context.Context, id string, after journal.Cursor) (*journal.History, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	r := s.byID[id]
	if r == nil {
		return nil, journal.ErrNotFound
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.history(after), nil
}

func (r *run) history(after journal.Cursor) *journal.History {
	h := &journal.History{Record: r.record(), Next: journal.Cursor(len(r.frames)), Inbox: slices.Clone(r.inbox)}
	rest := r.frames[min(after, h.Next):]
	for len(rest) > 0 {
		size, start := binary.Uvarint(rest)
		end := start + int(size)
		h.Frames = append(h.Frames, rest[start:end:end])
		rest = rest[end:]
	}
	return h
}

func (s *store) Plan(_ context.Context, hash journal.Hash) (*journal.Plan, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, r := range s.byID {
		if r.plan.Hash == hash {
			return r.plan, nil
		}
	}
	return nil, journal.ErrNotFound
}
