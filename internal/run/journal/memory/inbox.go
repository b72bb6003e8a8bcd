package memory

import (
	"context"
	"slices"

	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/internal/run/journal"
)

func (s *store) Send(_ context.Context, m journal.Message) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.byID[m.Run]
	switch {
	case r == nil:
		return journal.ErrNotFound
	case r.state.Finished():
		return core.ErrFinished
	case m.Kind == core.Decide && r.hasAnswer(m.Name):
		return journal.ErrAnswered
	}
	s.counter++
	m.ID = s.counter
	r.inbox = append(r.inbox, m)
	s.withMessages[r] = true
	s.bell.Ring()
	if r.live() {
		select {
		case r.owner.arrival <- struct{}{}:
		default:
		}
	}
	return nil
}

func (r *run) hasAnswer(decision string) bool {
	return slices.ContainsFunc(r.inbox, func(m journal.Message) bool {
		return m.Kind == core.Decide && m.Name == decision
	})
}

func (s *store) Receive(ctx context.Context, after int64) ([]journal.Message, error) {
	for {
		var found []journal.Message
		s.mu.Lock()
		for r := range s.withMessages {
			if len(r.inbox) == 0 {
				delete(s.withMessages, r)
			}
			for _, m := range r.inbox {
				if r.owner == s && m.ID > after {
					found = append(found, m)
				}
			}
		}
		s.mu.Unlock()
		if len(found) > 0 {
			slices.SortFunc(found, func(a, b journal.Message) int { return int(a.ID - b.ID) })
			return found, nil
		}
		select {
		case <-s.arrival:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}
