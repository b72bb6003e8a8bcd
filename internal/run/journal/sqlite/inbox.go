package sqlite

import (
	"cmp"
	"context"
	"time"

	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/internal/run/journal"
)

// pollEvery is how often an owner looks into the inbox.
const pollEvery = 50 * time.Millisecond

func (s *store) Send(ctx context.Context, m journal.Message) error {
	return s.write(ctx, !s.relaxed, func(c *conn) error {
		r, err := c.one(`SELECT number, state, EXISTS (SELECT 1 FROM inbox WHERE run = r.number AND kind = ? AND name = ?)
			FROM runs r WHERE id = ?`, int64(m.Kind), m.Name, m.Run)
		switch {
		case err != nil || r == nil:
			return cmp.Or(err, journal.ErrNotFound)
		case core.State(r.int(1)).Finished():
			return core.ErrFinished
		case m.Kind == core.Decide && r.int(2) != 0:
			return journal.ErrAnswered
		}
		return c.do("INSERT INTO inbox (run, kind, name, data, sent) VALUES (?, ?, ?, ?, ?)",
			r.int(0), int64(m.Kind), m.Name, m.Data, int64(m.Sent))
	})
}

func messages(c *conn, where string, args ...any) (found []journal.Message, err error) {
	err = c.each(func(r row) error {
		found = append(found, journal.Message{
			ID: r.int(0), Run: r.text(1), Kind: core.InputKind(r.int(2)), Name: r.text(3), Data: r.bytes(4),
			Sent: core.Time(r.int(5)),
		})
		return nil
	}, "SELECT i.number, id, kind, name, data, sent FROM inbox i CROSS JOIN runs r ON r.number = run "+
		"WHERE "+where+" ORDER BY i.number", args...)
	return found, err
}

func (s *store) Receive(ctx context.Context, after int64) (found []journal.Message, err error) {
	watch := s.Watch()
	defer watch.Stop()
	s.bell.Ring() // a message may have come before the watch began
	for len(found) == 0 && err == nil {
		if err := watch.Sleep(ctx, pollEvery, nil); err != nil {
			return nil, err
		}
		if self := s.owners.self.Load(); self != 0 {
			err = s.read(ctx, func(c *conn) (err error) {
				found, err = messages(c, "i.number > ? AND owner = ?", after, self)
				return err
			})
		}
	}
	return found, err
}
