package memory

import (
	"context"
	"maps"
	"slices"

	"github.com/millrace/millrace/internal/run/journal"
)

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
