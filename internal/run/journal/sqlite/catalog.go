package sqlite

import (
	"bytes"
	"context"

	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/internal/run/journal"
)

func (s *store) Define(ctx context.Context, d journal.Stored) (version int, err error) {
	err = s.write(ctx, true, func(c *conn) error {
		r, err := c.one("SELECT version, source FROM definitions WHERE name = ? ORDER BY version DESC LIMIT 1", d.Name)
		if err != nil {
			return err
		}
		if r != nil {
			version = int(r.int(0))
			if bytes.Equal(r.bytes(1), d.Source) {
				return nil
			}
		}
		version++
		return c.do("INSERT INTO definitions (name, version, source, defined, author) VALUES (?, ?, ?, ?, ?)",
			d.Name, int64(version), d.Source, int64(d.At), d.By)
	})
	return version, err
}

func (s *store) Definitions(ctx context.Context, name string) (found []journal.Stored, err error) {
	query := "SELECT name, version, source, defined, author FROM definitions WHERE name = ? ORDER BY version"
	if name == "" { // beside max, SQLite takes the other columns from the same row
		query = "SELECT name, max(version), source, defined, author " +
			"FROM definitions WHERE name != ? GROUP BY name ORDER BY name"
	}
	err = s.read(ctx, func(c *conn) error {
		return c.each(func(r row) error {
			found = append(found, journal.Stored{
				Name: r.text(0), Version: int(r.int(1)), Source: r.bytes(2), At: core.Time(r.int(3)), By: r.text(4),
			})
			return nil
		}, query, name)
	})
	return found, err
}
