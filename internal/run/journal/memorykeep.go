package journal

import (
	"bytes"
	"context"
	"maps"
	"slices"
)

func (s *memoryStore) SaveCheckpoint(_ context.Context, lease Lease, c Checkpoint) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := lease.held
	if r == nil || r.epoch != lease.Epoch {
		return ErrFenced
	}
	if r.logs == nil {
		r.logs = map[string]map[string]*memoryLog{}
	}
	if r.logs[c.Step] == nil {
		r.logs[c.Step] = map[string]*memoryLog{}
	}
	log := r.logs[c.Step][c.Log]
	if c.Seq == 0 || log != nil && c.Seq <= log.seq {
		return ErrStale
	}
	if log == nil || c.Full {
		log = &memoryLog{}
		r.logs[c.Step][c.Log] = log
	}
	log.seq, log.frames = c.Seq, append(log.frames, bytes.Clone(c.Frame))
	return nil
}

func (s *memoryStore) Checkpoints(_ context.Context, id, step, log string) ([][]byte, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if r := s.byID[id]; r != nil && r.logs[step][log] != nil {
		return slices.Clone(r.logs[step][log].frames), nil
	}
	return nil, nil
}

func (s *memoryStore) Define(_ context.Context, d Stored) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	versions := s.stored[d.Name]
	if n := len(versions); n > 0 && bytes.Equal(versions[n-1].Source, d.Source) {
		return n, nil
	}
	d.Version = len(versions) + 1
	s.stored[d.Name] = append(versions, d)
	return d.Version, nil
}

func (s *memoryStore) Definitions(_ context.Context, name string) (found []Stored, _ error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if name != "" {
		return slices.Clone(s.stored[name]), nil
	}
	for _, name := range slices.Sorted(maps.Keys(s.stored)) {
		found = append(found, s.stored[name][len(s.stored[name])-1])
	}
	return found, nil
}

func (s *memoryStore) SaveReport(_ context.Context, lease Lease, report Report) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := lease.held
	if r == nil || r.epoch != lease.Epoch {
		return ErrFenced
	}
	for i, old := range slices.Backward(r.reports) {
		if old.Step == report.Step && old.Name == report.Name {
			r.reports[i] = report
			return nil
		}
	}
	r.reports = append(r.reports, report)
	return nil
}

func (s *memoryStore) Reports(_ context.Context, id string) ([]Report, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if r := s.byID[id]; r != nil {
		return slices.Clone(r.reports), nil
	}
	return nil, ErrNotFound
}

func (s *memoryStore) Schedules(context.Context) (found []Schedule, _ error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, name := range slices.Sorted(maps.Keys(s.schedules)) {
		found = append(found, s.schedules[name])
	}
	return found, nil
}

func (s *memoryStore) SaveSchedule(_ context.Context, schedule Schedule) (int64, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.saveSchedule(schedule)
}

func (s *memoryStore) saveSchedule(schedule Schedule) (int64, error) {
	if s.schedules[schedule.Name].Revision != schedule.Revision {
		return 0, ErrChanged
	}
	s.counter++
	schedule.Revision = s.counter
	s.schedules[schedule.Name] = schedule
	return schedule.Revision, nil
}

func (s *memoryStore) RemoveSchedule(_ context.Context, name string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, found := s.schedules[name]; !found {
		return ErrNotFound
	}
	delete(s.schedules, name)
	return nil
}
