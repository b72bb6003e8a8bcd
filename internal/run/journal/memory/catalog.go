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
	versions := s.definitions[d.Name]
	if n := len(versions); n > 0 && bytes.Equal(versions[n-1].Source, d.Source) {
		return n, nil
	}
	d.Version = len(versions) + 1
	s.definitions[d.Name] = append(versions, d)
	return d.Version, nil
}

func (s *store) Definitions(_ context.Context, name string) (found []journal.Stored, _ error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if name != "" {
		return slices.Clone(s.definitions[name]), nil
	}
	for _, name := range slices.Sorted(maps.Keys(s.definitions)) {
		found = append(found, s.definitions[name][len(s.definitions[name])-1])
	}
	return found, nil
}
