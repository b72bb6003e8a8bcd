package memory

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/internal/run/journal"
)

func (j *Journal) addRecent(r *run) {
	if !r.recent {
		r.recent = true
		j.recent = append(j.recent, r)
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
		record := r.record()
		if q.Matches(&record) && (q.Before == "" || before != nil && r.number < before.number) {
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
			s.queue.move(r, outside)
			delete(s.withMessages, r)
		}
	}
	s.recent = slices.DeleteFunc(s.dropFinished(), func(r *run) bool { return s.byID[r.ID] != r })
	return slices.Collect(maps.Keys(old)), nil
}
