package journal

import (
	"context"
	"encoding/binary"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/millrace/millrace/internal/run/core"
)

// Memory is a journal that lasts as long as the process.
type Memory struct {
	mu        sync.RWMutex // held for reading, with a run's own lock, to add a frame
	byID      map[string]*memoryRun
	recent    []*memoryRun // the unfinished runs, and those that have finished since the last sift
	stored    map[string][]Stored
	schedules map[string]Schedule
	mail      map[*memoryRun]bool // the runs whose inbox is not empty
	arrival   chan struct{}       // closed by the next message
	counter   int64               // numbers runs, messages and revisions
}

type memoryRun struct {
	mu sync.Mutex
	Header
	plan          *Plan
	number, epoch int64
	owner         *memoryStore
	state         core.State
	recent        bool // it is in Memory.recent
	ended         core.Time
	frames        []byte // each after its length
	inbox         []Message
	reports       []Report
	logs          map[string]map[string]*memoryLog // by step, then name
}

type memoryLog struct {
	seq    uint64
	frames [][]byte
}

// NewMemory returns an empty journal.
func NewMemory() *Memory {
	return &Memory{
		byID: map[string]*memoryRun{}, stored: map[string][]Stored{}, schedules: map[string]Schedule{},
		mail: map[*memoryRun]bool{}, arrival: make(chan struct{}),
	}
}

// Connect returns a new owner.
func (m *Memory) Connect() Store { return &memoryStore{Memory: m} }

type memoryStore struct {
	*Memory
	closed bool
}

func (s *memoryStore) Instant() bool { return true }

func (s *memoryStore) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	return nil
}

func (s *memoryStore) Commit(writes []*Write) error {
	for _, w := range writes {
		if w.Header != nil {
			w.Err = s.create(w)
		} else {
			w.Err = s.update(w)
		}
	}
	return nil
}

func (s *memoryStore) create(w *Write) error {
	r := &memoryRun{Header: *w.Header, plan: w.Plan, epoch: 1, owner: s}
	r.frames = make([]byte, 0, len(w.Frame)+min(len(w.Plan.Shape), 4096)) // a short run needs about as much as its shape
	r.apply(w)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byID[r.ID] != nil {
		return ErrExists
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
	w.Lease = Lease{Run: r.number, Epoch: r.epoch, held: r}
	return nil
}

func (s *memoryStore) update(w *Write) error {
	s.mu.RLock()
	defer s.mu.RUnlock()
	r := w.Lease.held
	if r == nil || r.epoch != w.Lease.Epoch {
		return ErrFenced
	}
	r.mu.Lock()
	r.apply(w)
	r.mu.Unlock()
	return nil
}

func (r *memoryRun) apply(w *Write) {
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
		r.inbox = slices.DeleteFunc(r.inbox, func(m Message) bool {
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

func (r *memoryRun) record() Record {
	return Record{r.Header, r.plan.Workflow, r.plan.Version, r.plan.Hash, r.state, r.ended, r.owner != nil && !r.owner.closed}
}

func (s *memoryStore) Claim(_ context.Context, id string) (Lease, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.byID[id]
	switch {
	case r == nil:
		return Lease{}, ErrNotFound
	case r.owner != s && r.record().Live:
		return Lease{}, ErrOwned
	}
	r.owner = s
	r.epoch++
	s.addRecent(r) // it may be retried
	return Lease{Run: r.number, Epoch: r.epoch, held: r}, nil
}

func (s *memoryStore) Read(_ context.Context, id string, after Cursor) (*History, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	r := s.byID[id]
	if r == nil {
		return nil, ErrNotFound
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	h := &History{Record: r.record(), Next: Cursor(len(r.frames)), Inbox: slices.Clone(r.inbox)}
	for rest := r.frames[min(after, h.Next):]; len(rest) > 0; {
		size, start := binary.Uvarint(rest)
		end := start + int(size)
		h.Frames, rest = append(h.Frames, rest[start:end:end]), rest[end:]
	}
	return h, nil
}

func (m *Memory) addRecent(r *memoryRun) {
	if !r.recent {
		r.recent, m.recent = true, append(m.recent, r)
	}
}

// sift drops the runs that have finished from recent, and returns the rest.
func (m *Memory) sift() []*memoryRun {
	m.recent = slices.DeleteFunc(m.recent, func(r *memoryRun) bool {
		r.recent = !r.state.Finished() || r.record().Live
		return !r.recent
	})
	return m.recent
}

func (s *memoryStore) List(_ context.Context, q Query) ([]Record, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var found []*memoryRun
	before, candidates := s.byID[q.Before], maps.Values(s.byID)
	if len(q.States) > 0 && !slices.ContainsFunc(q.States, core.State.Finished) {
		candidates = slices.Values(s.sift())
	}
	for r := range candidates {
		if record := r.record(); q.Matches(&record) && (q.Before == "" || before != nil && r.number < before.number) {
			found = append(found, r)
		}
	}
	slices.SortFunc(found, func(a, b *memoryRun) int { return int(b.number - a.number) })
	if q.Limit > 0 {
		found = found[:min(q.Limit, len(found))]
	}
	records := make([]Record, len(found))
	for i, r := range found {
		records[i] = r.record()
	}
	return records, nil
}

func (s *memoryStore) Plan(_ context.Context, hash Hash) (*Plan, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, r := range s.byID {
		if r.plan.Hash == hash {
			return r.plan, nil
		}
	}
	return nil, ErrNotFound
}

func (s *memoryStore) Prune(_ context.Context, before core.Time) ([]string, error) {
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
	s.recent = slices.DeleteFunc(s.sift(), func(r *memoryRun) bool { return s.byID[r.ID] != r })
	return slices.Collect(maps.Keys(old)), nil
}

func (s *memoryStore) Send(_ context.Context, m Message) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.byID[m.Run]
	switch {
	case r == nil:
		return ErrNotFound
	case r.state.Finished():
		return core.ErrFinished
	case m.Kind == core.Decide && slices.ContainsFunc(r.inbox, func(o Message) bool { return o.Kind == m.Kind && o.Name == m.Name }):
		return ErrAnswered
	}
	s.counter++
	m.ID = s.counter
	r.inbox, s.mail[r] = append(r.inbox, m), true
	close(s.arrival)
	s.arrival = make(chan struct{})
	return nil
}

func (s *memoryStore) Receive(ctx context.Context, after int64) ([]Message, error) {
	for {
		var found []Message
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
			slices.SortFunc(found, func(a, b Message) int { return int(a.ID - b.ID) })
			return found, nil
		}
		select {
		case <-arrival:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}
