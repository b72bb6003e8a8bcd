// Package memory is the journal in the memory of one process.
package memory

import (
	"context"
	"encoding/binary"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/internal/run/journal"
)

// Journal is a journal that lasts as long as the process.
type Journal struct {
	mu        sync.RWMutex // held for reading, with a run's own lock, to add a frame
	byID      map[string]*run
	recent    []*run // the unfinished runs, and those that have finished since the last dropFinished
	stored    map[string][]journal.Stored
	schedules map[string]journal.Schedule
	mail      map[*run]bool // the runs whose inbox is not empty
	arrival   chan struct{} // closed by the next message
	counter   int64         // numbers runs, messages and revisions
}

type run struct {
	mu sync.Mutex
	journal.Header
	plan          *journal.Plan
	number, epoch int64
	owner         *store
	state         core.State
	recent        bool // it is in Journal.recent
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
		byID: map[string]*run{}, stored: map[string][]journal.Stored{}, schedules: map[string]journal.Schedule{},
		mail: map[*run]bool{}, arrival: make(chan struct{}),
	}
}

// Connect returns a new owner.
func (j *Journal) Connect() journal.Store { return &store{Journal: j} }

type store struct {
	*Journal
	closed bool
}

func (s *store) Instant() bool { return true }

func (s *store) Close() error {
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
	return nil
}

func (s *store) create(w *journal.Write) error {
	r := &run{Header: *w.Header, plan: w.Plan, epoch: 1, owner: s}
	r.frames = make([]byte, 0, len(w.Frame)+min(len(w.Plan.Shape), 4096)) // a short run needs about as much as its shape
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
	w.Lease = journal.Lease{Run: r.number, Epoch: r.epoch, Ref: r}
	return nil
}

func (s *store) update(w *journal.Write) error {
	s.mu.RLock()
	defer s.mu.RUnlock()
	r, _ := w.Lease.Ref.(*run)
	if r == nil || r.epoch != w.Lease.Epoch {
		return journal.ErrFenced
	}
	r.mu.Lock()
	r.apply(w)
	r.mu.Unlock()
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
	return journal.Record{r.Header, r.plan.Workflow, r.plan.Version, r.plan.Hash, r.state, r.ended, r.owner != nil && !r.owner.closed}
}

func (s *store) Claim(_ context.Context, id string) (journal.Lease, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.byID[id]
	switch {
	case r == nil:
		return journal.Lease{}, journal.ErrNotFound
	case r.owner != s && r.record().Live:
		return journal.Lease{}, journal.ErrOwned
	}
	r.owner = s
	r.epoch++
	s.addRecent(r) // it may be retried
	return journal.Lease{Run: r.number, Epoch: r.epoch, Ref: r}, nil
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
	h := &journal.History{Record: r.record(), Next: journal.Cursor(len(r.frames)), Inbox: slices.Clone(r.inbox)}
	for rest := r.frames[min(after, h.Next):]; len(rest) > 0; {
		size, start := binary.Uvarint(rest)
		end := start + int(size)
		h.Frames, rest = append(h.Frames, rest[start:end:end]), rest[end:]
	}
	return h, nil
}

func (j *Journal) addRecent(r *run) {
	if !r.recent {
		r.recent, j.recent = true, append(j.recent, r)
	}
}

// dropFinished drops the runs that have finished from recent, and returns the rest.
func (j *Journal) dropFinished() []*run {
	j.recent = slices.DeleteFunc(j.recent, func(r *run) bool {
		r.recent = !r.state.Finished() || r.record().Live
		return !r.recent
	})
	return j.recent
}

func (s *store) List(_ context.Context, q journal.Query) ([]journal.Record, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var found []*run
	before, candidates := s.byID[q.Before], maps.Values(s.byID)
	if len(q.States) > 0 && !slices.ContainsFunc(q.States, core.State.Finished) {
		candidates = slices.Values(s.dropFinished())
	}
	for r := range candidates {
		if record := r.record(); q.Matches(&record) && (q.Before == "" || before != nil && r.number < before.number) {
			found = append(found, r)
		}
	}
	slices.SortFunc(found, func(a, b *run) int { return int(b.number - a.number) })
	if q.Limit > 0 {
		found = found[:min(q.Limit, len(found))]
	}
	records := make([]journal.Record, len(found))
	for i, r := range found {
		records[i] = r.record()
	}
	return records, nil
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

func (s *store) Prune(_ context.Context, before core.Time) ([]string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	old := map[string]bool{}
	for id, r := range s.byID {
		if r.Parent == "" && r.state.Finished() && r.ended < before && !r.record().Live {
			old[id] = true
		}
	}
	for id, r := range s.byID {
		if top, _, _ := strings.Cut(id, core.ChildMark); old[top] {
			delete(s.byID, id)
			r.epoch++
			delete(s.mail, r)
		}
	}
	s.recent = slices.DeleteFunc(s.dropFinished(), func(r *run) bool { return s.byID[r.ID] != r })
	return slices.Collect(maps.Keys(old)), nil
}

func (s *store) Send(_ context.Context, m journal.Message) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.byID[m.Run]
	switch {
	case r == nil:
		return journal.ErrNotFound
	case r.state.Finished():
		return core.ErrFinished
	case m.Kind == core.Decide && slices.ContainsFunc(r.inbox, func(o journal.Message) bool { return o.Kind == m.Kind && o.Name == m.Name }):
		return journal.ErrAnswered
	}
	s.counter++
	m.ID = s.counter
	r.inbox, s.mail[r] = append(r.inbox, m), true
	close(s.arrival)
	s.arrival = make(chan struct{})
	return nil
}

func (s *store) Receive(ctx context.Context, after int64) ([]journal.Message, error) {
	for {
		var found []journal.Message
		s.mu.Lock()
		for r := range s.mail {
			if len(r.inbox) == 0 {
				delete(s.mail, r)
			}
			for _, m := range r.inbox {
				if r.owner == s && m.ID > after {
					found = append(found, m)
				}
			}
		}
		arrival := s.arrival
		s.mu.Unlock()
		if len(found) > 0 {
			slices.SortFunc(found, func(a, b journal.Message) int { return int(a.ID - b.ID) })
			return found, nil
		}
		select {
		case <-arrival:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}
