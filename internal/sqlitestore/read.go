package sqlitestore

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/core"
	"github.com/millrace/millrace/internal/journal"
)

const recordColumns = "id, key, parent, labels, created, workflow, version, hash, state, ended, owner"

// chain lists the frames from number ?1 back to, but without, number ?2.
const chain = `WITH RECURSIVE chain (number, previous, data) AS (
	SELECT number, previous, data FROM frames WHERE number = ?1 AND number > ?2 UNION ALL
	SELECT f.number, f.previous, f.data FROM chain c JOIN frames f ON f.number = c.previous
	WHERE c.previous > ?2 AND c.previous < c.number) `

// record decodes recordColumns. It asks after each owner once.
func (s *store) record(r row, alive map[int64]bool) (journal.Record, error) {
	record := journal.Record{
		Header:   journal.Header{ID: r.text(0), Key: r.text(1), Parent: r.text(2), Created: core.Time(r.int(4))},
		Workflow: r.text(5), Version: r.text(6), State: core.State(r.int(8)), Ended: core.Time(r.int(9)),
	}
	copy(record.Plan[:], r.bytes(7))
	labels := r.bytes(3)
	if record.State > core.Aborted || labels != nil && json.Unmarshal(labels, &record.Labels) != nil {
		return record, damaged(s.path, fmt.Errorf("the entry of run %s makes no sense", record.ID))
	}
	var known bool
	var err error
	if record.Live, known = alive[r.int(10)]; !known {
		record.Live, err = s.owners.alive(r.int(10))
		alive[r.int(10)] = record.Live
	}
	return record, err
}

func (s *store) Read(ctx context.Context, id string, after journal.Cursor) (h *journal.History, err error) {
	err = s.read(ctx, func(c *conn) error {
		r, err := c.one("SELECT "+recordColumns+`, run, frame, EXISTS (SELECT 1 FROM inbox i WHERE i.run = r.number)
			FROM runs r JOIN heads ON run = r.number JOIN plans p ON p.number = plan WHERE id = ?`, id)
		if err != nil || r == nil {
			return cmp.Or(err, journal.ErrNotFound)
		}
		h = &journal.History{Next: journal.Cursor(r.int(12))}
		if h.Record, err = s.record(r, map[int64]bool{}); err != nil {
			return err
		}
		if r.int(13) != 0 {
			if h.Inbox, err = messages(c, "run = ?", r.int(11)); err != nil {
				return err
			}
		}
		err = c.each(func(r row) error {
			frame, err := s.unseal(r.bytes(0))
			h.Frames = append(h.Frames, frame)
			return err
		}, chain+"SELECT data FROM chain", int64(h.Next), int64(after))
		slices.Reverse(h.Frames)
		return err
	})
	return h, err
}

// listing builds the query so that SQLite can see which partial index fits.
func listing(q journal.Query) (string, []any) {
	where, args := []string{"TRUE"}, []any{}
	for _, filter := range [][2]string{
		{"workflow = ?", q.Workflow}, {"key = ? AND key != ''", q.Key}, {"r.number < (SELECT number FROM runs WHERE id = ?)", q.Before},
	} {
		if filter[1] != "" {
			where, args = append(where, filter[0]), append(args, filter[1])
		}
	}
	from := "runs r"
	if len(q.States) > 0 {
		var mask int64
		for _, state := range q.States {
			mask |= 1 << state
		}
		where, args = append(where, "(1 << state) & ? != 0"), append(args, mask)
		if !slices.ContainsFunc(q.States, core.State.Finished) && q.Key == "" {
			from, where = "runs r INDEXED BY unfinished", append(where, "state < 2")
		}
	}
	if q.Since != 0 {
		where, args = append(where, "created >= ?"), append(args, int64(q.Since))
	}
	for name, value := range q.Labels {
		where, args = append(where, "EXISTS (SELECT 1 FROM json_each(CAST(labels AS TEXT)) l WHERE l.key = ? AND l.value = ?)"), append(args, name, value)
	}
	if !q.Children {
		where = append(where, "parent = ''")
	}
	return "SELECT " + recordColumns + " FROM " + from + " CROSS JOIN plans p ON p.number = plan WHERE " +
		strings.Join(where, " AND ") + " ORDER BY r.number DESC LIMIT ?", append(args, int64(cmp.Or(q.Limit, -1)))
}

func (s *store) List(ctx context.Context, q journal.Query) (records []journal.Record, err error) {
	query, args := listing(q)
	alive := map[int64]bool{}
	err = s.read(ctx, func(c *conn) error {
		return c.each(func(r row) error {
			record, err := s.record(r, alive)
			records = append(records, record)
			return err
		}, query, args...)
	})
	if err != nil {
		return nil, err
	}
	return records, nil
}

func (s *store) Plan(ctx context.Context, hash journal.Hash) (p *journal.Plan, err error) {
	err = s.read(ctx, func(c *conn) error {
		r, err := c.one("SELECT workflow, version, shape, source FROM plans WHERE hash = ?", hash[:])
		if err != nil || r == nil {
			return cmp.Or(err, journal.ErrNotFound)
		}
		p = &journal.Plan{Hash: hash, Workflow: r.text(0), Version: r.text(1), Shape: r.bytes(2), Source: r.bytes(3)}
		if p.Sum() != hash {
			return damaged(s.path, errors.New("a stored workflow does not match its checksum"))
		}
		return nil
	})
	return p, err
}
