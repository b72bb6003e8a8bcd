package sqlite

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/internal/run/journal"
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
	record.Live, known = alive[r.int(10)]
	if !known {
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
		h.Record, err = s.record(r, map[int64]bool{})
		if err != nil {
			return err
		}
		h.OwnerDied = !h.Live && s.owners.died(r.int(10))
		if r.int(13) != 0 {
			h.Inbox, err = messages(c, "run = ?", r.int(11))
			if err != nil {
				return err
			}
		}
		err = c.each(func(r row) error {
			frame, err := s.verifyChecksum(r.bytes(0))
			h.Frames = append(h.Frames, frame)
			return err
		}, chain+"SELECT data FROM chain", int64(h.Next), int64(after))
		slices.Reverse(h.Frames)
		return err
	})
	return h, err
}

// listing builds the query around the index that fits best. SQLite reads each
// state or plan from its newest run on, and only as far as the page needs.
func listing(q journal.Query) (string, []any) {
	where, args := []string{"TRUE"}, []any{}
	need := func(condition string, values ...any) {
		where = append(where, condition)
		args = append(args, values...)
	}
	index := "NOT INDEXED"
	if q.Workflow != "" {
		index = "INDEXED BY planned"
		need("plan IN (SELECT number FROM plans WHERE workflow = ?)", q.Workflow)
	}
	if len(q.States) > 0 {
		var states []string
		for _, state := range slices.Compact(slices.Sorted(slices.Values(q.States))) {
			states = append(states, strconv.Itoa(int(state)))
		}
		need("state IN (" + strings.Join(states, ", ") + ")")
		if !slices.Contains(q.States, core.Succeeded) {
			index = "INDEXED BY incomplete"
			need("state != 2")
		}
	}
	if q.Key != "" {
		index = "INDEXED BY keyed"
		need("key = ? AND key != ''", q.Key)
	}
	if q.Before != "" {
		need("number < (SELECT number FROM runs WHERE id = ?)", q.Before)
	}
	if q.Since != 0 {
		need("created >= ?", int64(q.Since))
	}
	if len(q.Labels) > 0 { // as one value, so that the statements to keep are few
		labels, _ := json.Marshal(q.Labels) // strings always encode
		need("NOT EXISTS (SELECT key, value FROM json_each(?) "+
			"EXCEPT SELECT key, value FROM json_each(CAST(labels AS TEXT)))", string(labels))
	}
	if !q.Children {
		need("parent = ''")
	}
	page := "SELECT * FROM runs " + index + " WHERE " + strings.Join(where, " AND ") + " ORDER BY number DESC LIMIT ?"
	query := "SELECT " + recordColumns + " FROM (" + page + ") r " +
		"CROSS JOIN plans p ON p.number = plan ORDER BY r.number DESC"
	return query, append(args, int64(cmp.Or(q.Limit, -1)))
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
