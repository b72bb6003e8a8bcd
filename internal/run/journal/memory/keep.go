package memory

import (
	"bytes"
	"context"
	"maps"
	"slices"

	"github.com/millrace/millrace/internal/run/journal"
)

func (s *store) SaveCheckpoint(_ context.Context, lease journal.Lease, c journal.Checkpoint) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	r, _ := lease.Ref.(*run)
	if r == nil || r.epoch != lease.Epoch {
		return journal.ErrFenced
	}
	if r.logs == nil {
		r.logs = map[string]map[string]*checkpointLog{}
	}
	if r.logs[c.Step] == nil {
		r.logs[c.Step] = map[string]*checkpointLog{}
	}
	log := r.logs[c.Step][c.Log]
	if c.Seq == 0 || log != nil && c.Seq <= log.seq {
		return journal.ErrStale
	}
	if log == nil || c.Full {
		log = &checkpointLog{}
		r.logs[c.Step][c.Log] = log
	}
	log.seq, log.frames = c.Seq, append(log.frames, bytes.Clone(c.Frame))
	return nil
}

func (s *store) Checkpoints(_ context.Context, id, step, log string) ([][]byte, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if r := s.byID[id]; r != nil && r.logs[step][log] != nil {
		return slices.Clone(r.logs[step][log].frames), nil
	}
	return nil, nil
}

func (s *store) Define(_ context.Context, d journal.Stored) (int, error) {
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

func (s *store) Definitions(_ context.Context, name string) (found []journal.Stored, _ error) {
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

func (s *store) SaveReport(_ context.Context, lease journal.Lease, report journal.Report) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	r, _ := lease.Ref.(*run)
	if r == nil || r.epoch != lease.Epoch {
		return journal.ErrFenced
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

func (s *store) Reports(_ context.Context, id string) ([]journal.Report, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if r := s.byID[id]; r != nil {
		return slices.Clone(r.reports), nil
	}
	return nil, journal.ErrNotFound
}

func (s *store) Schedules(context.Context) (found []journal.Schedule, _ error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, name := range slices.Sorted(maps.Keys(s.schedules)) {
		found = append(found, s.schedules[name])
	}
	return found, nil
}

func (s *store) SaveSchedule(_ context.Context, schedule journal.Schedule) (int64, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.saveSchedule(schedule)
}

func (s *store) saveSchedule(schedule journal.Schedule) (int64, error) {
	if s.schedules[schedule.Name].Revision != schedule.Revision {
		return 0, journal.ErrChanged
	}
	s.counter++
	schedule.Revision = s.counter
	s.schedules[schedule.Name] = schedule
	return schedule.Revision, nil
}

func (s *store) RemoveSchedule(_ context.Context, name string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, found := s.schedules[name]; !found {
		return journal.ErrNotFound
	}
	delete(s.schedules, name)
	return nil
}
