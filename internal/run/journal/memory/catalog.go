package memory

import (
	"bytes"
	"context"
	"maps"
	"slices"

	"github.com/millrace/millrace/internal/run/journal"
)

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
