package sqlite

import (
	"cmp"
	"context"

	"github.com/millrace/millrace/internal/run/journal"
)

func (s *store) SaveReport(ctx context.Context, lease journal.Lease, report journal.Report) error {
	return s.write(ctx, false, func(c *conn) error {
		if held, err := c.one("SELECT 1 FROM heads WHERE run = ? AND epoch = ?", lease.Run, lease.Epoch); held == nil {
			return cmp.Or(err, journal.ErrFenced)
		}
		return c.do("INSERT INTO reports (run, step, name, data) VALUES (?, ?, ?, ?) "+
			"ON CONFLICT DO UPDATE SET data = excluded.data",
			lease.Run, report.Step, report.Name, report.Data)
	})
}

func (s *store) Reports(ctx context.Context, id string) (found []journal.Report, err error) {
	err = s.read(ctx, func(c *conn) error {
		run, err := c.one("SELECT number FROM runs WHERE id = ?", id)
		if run == nil {
			return cmp.Or(err, journal.ErrNotFound)
		}
		return c.each(func(r row) error {
			found = append(found, journal.Report{Step: r.text(0), Name: r.text(1), Data: r.bytes(2)})
			return nil
		}, "SELECT step, name, data FROM reports WHERE run = ? ORDER BY rowid", run.int(0))
	})
	return found, err
}
