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

const (
	recordColumns = "id, key, parent, labels, created, workflow, version, hash, state, ended, owner, " +
		"priority, not_before, " + isWaiting
	historyColumns = recordColumns + ", run, frame, EXISTS (SELECT 1 FROM inbox i WHERE i.run = r.number)"
	historyTables  = "runs r JOIN heads ON run = r.number JOIN plans p ON p.number = plan"
)

// The places of the columns that historyColumns adds.
const (
	numberColumn = iota + 14
	headColumn
	hasMailColumn
)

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
		Turn: journal.Turn{Priority: int(r.int(11)), NotBefore: core.Time(r.int(12))}, Waiting: r.int(13) != 0,
	}
	copy(record.Plan[:], r.bytes(7))
	labels := r.bytes(3)
	if record.State > core.Aborted || labels != nil && json.Unmarshal(labels, &record.Labels) != nil {
		return record, damaged(s.path, fmt.Errorf("the entry of run %s makes no sense", record.ID))
	}
	var err error
	record.Live, err = s.owners.aliveOnce(r.int(10), alive)
	return record, err
}

func (s *store) Read(ctx context.Context, id string, after journal.Cursor) (h *journal.History, err error) {
	err = s.read(ctx, func(c *conn) error {
		r, err := c.one("SELECT "+historyColumns+" FROM "+historyTables+" WHERE id = ?", id)
		if err != nil || r == nil {
			return cmp.Or(err, journal.ErrNotFound)
		}
		h, err = s.history(c, r, after)
		return err
	})
	return h, err
}

// history decodes historyColumns, and reads what they point to.
func (s *store) history(c *conn, r row, after journal.Cursor) (h *journal.History, err error) {
	h = &journal.History{Next: journal.Cursor(r.int(headColumn))}
	h.Record, err = s.record(r, map[int64]bool{})
	if err != nil {
		return h, err
	}
	h.OwnerDied = !h.Live && s.owners.died(r.int(10))
	if r.int(hasMailColumn) != 0 {
		h.Inbox, err = messages(c, "run = ?", r.int(numberColumn))
		if err != nil {
			return h, err
		}
	}
	h.Frames, err = s.frames(c, h.Next, after)
	return h, err
}

func (s *store) frames(c *conn, head, after journal.Cursor) (frames [][]byte, err error) {
	if head <= after {
		return nil, nil
	}
	previous := int64(0)
	visit := func(r row) error {
		frame, err := s.verifyChecksum(r.bytes(0))
		frames = append(frames, frame)
		previous = r.int(1)
		return err
	}
	// A run that waits to begin has one frame, and the recursion costs several times as much as reading that.
	err = c.each(visit, "SELECT data, previous FROM frames WHERE number = ?", int64(head))
	if err == nil && previous > int64(after) && previous < int64(head) {
		err = c.each(visit, chain+"SELECT data, previous FROM chain", previous, int64(after))
	}
	slices.Reverse(frames)
	return frames, err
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
	if q.NotWaiting {
		need("NOT " + isWaiting)
	}
	page := "SELECT * FROM runs r " + index + " WHERE " + strings.Join(where, " AND ") + " ORDER BY number DESC LIMIT ?"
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
