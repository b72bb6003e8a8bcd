package sqlite

import (
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"hash/crc32"
	"slices"

	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/internal/run/journal"
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// appendChecksummed appends data and its checksum to dst. SQLite checks its own structure but not values.
func appendChecksummed(dst, data []byte) []byte {
	return binary.LittleEndian.AppendUint32(append(dst, data...), crc32.Checksum(data, castagnoli))
}

func (s *store) verifyChecksum(checksummed []byte) ([]byte, error) {
	end := len(checksummed) - crc32.Size
	if end < 0 || binary.LittleEndian.Uint32(checksummed[end:]) != crc32.Checksum(checksummed[:end], castagnoli) {
		return nil, damaged(s.path, errors.New("a frame does not match its checksum"))
	}
	return checksummed[:end:end], nil
}

func (s *store) Commit(writes []*journal.Write) error {
	if len(writes) == 0 {
		return nil
	}
	if slices.ContainsFunc(writes, dropsCheckpoints) {
		defer s.shrinker.request(0)
	}
	return s.write(context.Background(), !s.relaxed, func(c *conn) error { // only BEGIN can be busy, so this runs once
		for _, w := range writes {
			apply := s.update
			if w.Schedule != nil {
				apply = s.createScheduled
			} else if w.Header != nil {
				apply = s.create
			}
			if err := apply(c, w); err != nil {
				return err
			}
		}
		return nil
	})
}

func dropsCheckpoints(w *journal.Write) bool { return w.Fresh || len(w.Settled) > 0 }

// addFrame stores the write's frame and returns the run's new head.
func (s *store) addFrame(c *conn, w *journal.Write) (int64, error) {
	s.checksummed = appendChecksummed(s.checksummed[:0], w.Frame)
	result, err := c.exec("INSERT INTO frames (previous, data) VALUES (?, ?)", w.Lease.Head, s.checksummed)
	if err != nil {
		return 0, err
	}
	return result.LastInsertId()
}

func (s *store) create(c *conn, w *journal.Write) error {
	owner, err := s.owners.join(c)
	if err != nil {
		return err
	}
	if w.Release {
		owner = 0
	}
	plan, err := planNumber(c, w.Plan)
	if err != nil {
		return err
	}
	h := w.Header
	var labels any
	if len(h.Labels) > 0 {
		labels, _ = json.Marshal(h.Labels) // strings always encode
	}
	result, err := c.exec(`INSERT INTO runs (id, plan, key, parent, labels, created, state, ended, owner,
		priority, not_before) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO NOTHING`,
		h.ID, plan, h.Key, h.Parent, labels, int64(h.Created), int64(w.State), int64(w.Ended), owner,
		int64(w.Turn.Priority), int64(w.Turn.NotBefore))
	if err != nil {
		return err
	}
	if added, _ := result.RowsAffected(); added == 0 {
		w.Err = journal.ErrExists
		return nil
	}
	w.Lease = journal.Lease{Epoch: token()} // by chance, since a pruned run's number may come again
	w.Lease.Run, _ = result.LastInsertId()
	w.Lease.Head, err = s.addFrame(c, w)
	if err != nil {
		return err
	}
	if err := place(c, w); err != nil {
		return err
	}
	return c.do("INSERT INTO heads (run, epoch, frame) VALUES (?, ?, ?)", w.Lease.Run, w.Lease.Epoch, w.Lease.Head)
}

func planNumber(c *conn, p *journal.Plan) (int64, error) {
	if r, err := c.one("SELECT number FROM plans WHERE hash = ?", p.Hash[:]); err != nil {
		return 0, err
	} else if r != nil {
		return r.int(0), nil
	}
	result, err := c.exec("INSERT INTO plans (hash, workflow, version, shape, source) VALUES (?, ?, ?, ?, ?)",
		p.Hash[:], p.Workflow, p.Version, p.Shape, p.Source)
	if err != nil {
		return 0, err
	}
	return result.LastInsertId()
}

func (s *store) update(c *conn, w *journal.Write) error {
	if len(w.Frame) == 0 { // the head stays: after a commit of unknown outcome, the lease's may be behind
		held, err := c.one("SELECT 1 FROM heads WHERE run = ? AND epoch = ?", w.Lease.Run, w.Lease.Epoch)
		if err != nil {
			return err
		}
		if held == nil {
			w.Err = journal.ErrFenced
			return nil
		}
		return index(c, w)
	}
	head, err := s.addFrame(c, w)
	if err != nil {
		return err
	}
	run := w.Lease.Run
	result, err := c.exec("UPDATE heads SET frame = ? WHERE run = ? AND epoch = ?", head, run, w.Lease.Epoch)
	if err != nil {
		return err
	}
	if changed, _ := result.RowsAffected(); changed == 0 {
		w.Err = journal.ErrFenced
		return c.do("DELETE FROM frames WHERE number = ?", head)
	}
	w.Lease.Head = head
	return index(c, w)
}

// index brings what is kept beside the frames up to date.
func index(c *conn, w *journal.Write) (err error) {
	run := w.Lease.Run
	if w.Plan != nil {
		if err := replacePlan(c, run, w.Plan); err != nil {
			return err
		}
	}
	err = place(c, w)
	do := func(query string, args ...any) {
		if err == nil {
			err = c.do(query, args...)
		}
	}
	switch {
	case w.Moved && w.Release:
		do("UPDATE runs SET state = ?, ended = ?, owner = 0 WHERE number = ?", int64(w.State), int64(w.Ended), run)
	case w.Moved:
		do("UPDATE runs SET state = ?, ended = ? WHERE number = ?", int64(w.State), int64(w.Ended), run)
	case w.Release:
		do("UPDATE runs SET owner = 0 WHERE number = ?", run)
	}
	if w.Moved && w.State.Finished() {
		do("DELETE FROM inbox WHERE run = ? AND (number <= ? OR kind != ?)", run, w.Consumed, int64(core.Signal))
	} else if w.Consumed > 0 {
		do("DELETE FROM inbox WHERE run = ? AND number <= ?", run, w.Consumed)
	}
	if w.Fresh {
		do("DELETE FROM checkpoints WHERE run = ?", run)
	}
	for _, step := range w.Settled {
		do("DELETE FROM checkpoints WHERE run = ? AND step = ?", run, step)
	}
	return err
}

func replacePlan(c *conn, run int64, p *journal.Plan) error {
	plan, err := planNumber(c, p)
	if err != nil {
		return err
	}
	return c.do("UPDATE runs SET plan = ? WHERE number = ?", plan, run)
}

// Claim does not sync: a power cut that takes the claim back ends its owner too.
func (s *store) Claim(ctx context.Context, id string) (lease journal.Lease, err error) {
	err = s.write(ctx, false, func(c *conn) error {
		self, err := s.owners.join(c)
		if err != nil {
			return err
		}
		r, err := c.one("SELECT number, owner, frame FROM runs JOIN heads ON run = number WHERE id = ?", id)
		if err != nil || r == nil {
			return cmp.Or(err, journal.ErrNotFound)
		}
		if alive, err := s.owners.alive(r.int(1)); err != nil || alive && r.int(1) != self {
			return cmp.Or(err, journal.ErrOwned)
		}
		lease, err = claim(c, self, r.int(0), r.int(2))
		return err
	})
	return lease, err
}

func claim(c *conn, owner, run, head int64) (journal.Lease, error) {
	lease := journal.Lease{Run: run, Epoch: token(), Head: head}
	if err := c.do("UPDATE runs SET owner = ? WHERE number = ?", owner, run); err != nil {
		return lease, err
	}
	return lease, c.do("UPDATE heads SET epoch = ? WHERE run = ?", lease.Epoch, run)
}
