package sqlite

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"math"

	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/internal/run/journal"
)

// maxCheckpoint stays under SQLite's limit on a value.
const maxCheckpoint = 900 << 20

func (s *store) SaveCheckpoint(ctx context.Context, lease journal.Lease, cp journal.Checkpoint) error {
	if len(cp.Frame) > maxCheckpoint {
		return fmt.Errorf("a checkpoint of %d MiB is %w, whose limit is %d MiB; keep this job's checkpoints in a stream.Dir",
			len(cp.Frame)>>20, backend.ErrTooLarge, maxCheckpoint>>20)
	}
	return s.write(ctx, true, func(c *conn) error {
		r, err := c.one("SELECT (SELECT max(seq) FROM checkpoints WHERE run = ?1 AND step = ?2 AND log = ?3) FROM heads WHERE run = ?1 AND epoch = ?4",
			lease.Run, cp.Step, cp.Log, lease.Epoch)
		switch {
		case err != nil || r == nil:
			return cmp.Or(err, journal.ErrFenced)
		case int64(cp.Seq) <= r.int(0):
			return journal.ErrStale
		case cp.Full:
			if err := c.do("DELETE FROM checkpoints WHERE run = ? AND step = ? AND log = ?", lease.Run, cp.Step, cp.Log); err != nil {
				return err
			}
		}
		return c.do("INSERT INTO checkpoints (run, step, log, seq, data) VALUES (?, ?, ?, ?, ?)", lease.Run, cp.Step, cp.Log, int64(cp.Seq), seal(nil, cp.Frame))
	})
}

func (s *store) Checkpoints(ctx context.Context, id, step, log string) (frames [][]byte, err error) {
	err = s.read(ctx, func(c *conn) error {
		return c.each(func(r row) error {
			frame, err := s.unseal(r.bytes(0))
			frames = append(frames, frame)
			return err
		}, "SELECT data FROM checkpoints WHERE run = (SELECT number FROM runs WHERE id = ?) AND step = ? AND log = ? ORDER BY seq", id, step, log)
	})
	if err != nil {
		return nil, err
	}
	return frames, nil
}

func (s *store) Define(ctx context.Context, d journal.Stored) (version int, err error) {
	err = s.write(ctx, true, func(c *conn) error {
		r, err := c.one("SELECT version, source FROM definitions WHERE name = ? ORDER BY version DESC LIMIT 1", d.Name)
		if err != nil {
			return err
		}
		if r != nil {
			if version = int(r.int(0)); bytes.Equal(r.bytes(1), d.Source) {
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
		query = "SELECT name, max(version), source, defined, author FROM definitions WHERE name != ? GROUP BY name ORDER BY name"
	}
	err = s.read(ctx, func(c *conn) error {
		return c.each(func(r row) error {
			found = append(found, journal.Stored{Name: r.text(0), Version: int(r.int(1)), Source: r.bytes(2), At: core.Time(r.int(3)), By: r.text(4)})
			return nil
		}, query, name)
	})
	return found, err
}

// Prune works in short transactions, so that running workflows get their turn.
func (s *store) Prune(ctx context.Context, before core.Time) (pruned []string, err error) {
	for from := int64(0); from < math.MaxInt64 && err == nil; {
		var removed []string
		err = s.write(ctx, !s.relaxed, func(c *conn) (err error) {
			removed, from, err = s.pruneSome(c, from, before)
			return err
		})
		if err == nil {
			pruned, err = append(pruned, removed...), ctx.Err()
		}
	}
	return pruned, err
}

func (s *store) pruneSome(c *conn, from int64, before core.Time) (removed []string, next int64, err error) {
	const batch = 200
	var old []row
	err = c.each(func(r row) error {
		old = append(old, row{r[0], r[1], r[2]})
		return nil
	}, "SELECT number, id, owner FROM runs WHERE number > ? AND parent = '' AND state >= 2 AND ended < ? ORDER BY number LIMIT ?", from, int64(before), int64(batch))
	if err != nil || len(old) == 0 {
		return nil, math.MaxInt64, cmp.Or(err, c.do("DELETE FROM plans WHERE number NOT IN (SELECT plan FROM runs)"))
	}
	for _, r := range old {
		retried, err := s.owners.alive(r.int(2))
		if err == nil && !retried {
			removed, err = append(removed, r.text(1)), removeFamily(c, r.text(1))
		}
		if err != nil {
			return nil, 0, err
		}
	}
	return removed, old[len(old)-1].int(0), nil
}

// removeFamily deletes a run and its descendants, whose ids begin with its own and the mark.
func removeFamily(c *conn, id string) error {
	var family [][2]int64
	err := c.each(func(r row) error {
		family = append(family, [2]int64{r.int(0), r.int(1)})
		return nil
	}, "SELECT run, frame FROM runs JOIN heads ON run = number WHERE id = ? OR id >= ? AND id < ?",
		id, id+core.ChildMark, id+string(core.ChildMark[0]+1))
	for _, member := range family {
		err = cmp.Or(err,
			c.do(chain+"DELETE FROM frames WHERE number IN (SELECT number FROM chain)", member[1], int64(0)),
			c.do("DELETE FROM checkpoints WHERE run = ?", member[0]),
			c.do("DELETE FROM reports WHERE run = ?", member[0]),
			c.do("DELETE FROM inbox WHERE run = ?", member[0]),
			c.do("DELETE FROM heads WHERE run = ?", member[0]),
			c.do("DELETE FROM runs WHERE number = ?", member[0]))
	}
	return err
}
