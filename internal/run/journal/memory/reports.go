package memory

import (
	"context"
	"slices"

	"github.com/millrace/millrace/internal/run/journal"
)

func (s *store) SaveReport(_ context.Context, lease journal.Lease, report journal.Report) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := leased(lease)
	if r == nil {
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
