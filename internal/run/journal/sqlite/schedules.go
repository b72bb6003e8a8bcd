package sqlite

import (
	"cmp"
	"context"

	"github.com/millrace/millrace/internal/run/journal"
)

func (s *store) Schedules(ctx context.Context) (found []journal.Schedule, err error) {
	err = s.read(ctx, func(c *conn) error {
		return c.each(func(r row) error {
			found = append(found, journal.Schedule{Name: r.text(0), Revision: r.int(1), Data: r.bytes(2)})
			return nil
		}, "SELECT name, revision, data FROM schedules ORDER BY name")
	})
	return found, err
}

func (s *store) SaveSchedule(ctx context.Context, schedule journal.Schedule) (int64, error) {
	revision := token()
	return revision, s.write(ctx, true, func(c *conn) error {
		if current, err := isCurrent(c, &schedule); !current {
			return cmp.Or(err, journal.ErrChanged)
		}
		return putSchedule(c, &schedule, revision)
	})
}

func (s *store) createScheduled(c *conn, w *journal.Write) error {
	if current, err := isCurrent(c, w.Schedule); !current {
		w.Err = journal.ErrChanged
		return err
	}
	if err := s.create(c, w); err != nil || w.Err != nil {
		return err
	}
	return putSchedule(c, w.Schedule, token())
}

func isCurrent(c *conn, schedule *journal.Schedule) (bool, error) {
	r, err := c.one("SELECT coalesce((SELECT revision FROM schedules WHERE name = ?), 0)", schedule.Name)
	return err == nil && r.int(0) == schedule.Revision, err
}

func putSchedule(c *conn, schedule *journal.Schedule, revision int64) error {
	return c.do("INSERT OR REPLACE INTO schedules (name, revision, data) VALUES (?, ?, ?)",
		schedule.Name, revision, schedule.Data)
}

func (s *store) RemoveSchedule(ctx context.Context, name string) error {
	return s.write(ctx, true, func(c *conn) error {
		if r, err := c.one("SELECT 1 FROM schedules WHERE name = ?", name); r == nil {
			return cmp.Or(err, journal.ErrNotFound)
		}
		return c.do("DELETE FROM schedules WHERE name = ?", name)
	})
}
