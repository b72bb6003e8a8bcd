package sqlite

import (
	"cmp"
	"context"
	"fmt"

	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/run/journal"
)

// maxCheckpoint stays under SQLite's limit on a value.
const maxCheckpoint = 900 << 20

func (s *store) SaveCheckpoint(ctx context.Context, lease journal.Lease, cp journal.Checkpoint) error {
	if len(cp.Frame) > maxCheckpoint {
		return fmt.Errorf("a checkpoint of %d MiB is %w, whose limit is %d MiB; "+
			"keep this job's checkpoints in a stream.Dir",
			len(cp.Frame)>>20, backend.ErrTooLarge, maxCheckpoint>>20)
	}
	if cp.Full {
		defer s.shrinker.request(2 * len(cp.Frame)) // the next checkpoints would only take that much again
	}
	return s.write(ctx, true, func(c *conn) error {
		r, err := c.one("SELECT (SELECT max(seq) FROM checkpoints WHERE run = ?1 AND step = ?2 AND log = ?3) "+
			"FROM heads WHERE run = ?1 AND epoch = ?4",
			lease.Run, cp.Step, cp.Log, lease.Epoch)
		switch {
		case err != nil || r == nil:
			return cmp.Or(err, journal.ErrFenced)
		case int64(cp.Seq) <= r.int(0):
			return journal.ErrStale
		case cp.Full:
			err := c.do("DELETE FROM checkpoints WHERE run = ? AND step = ? AND log = ?", lease.Run, cp.Step, cp.Log)
			if err != nil {
				return err
			}
		}
		return c.do("INSERT INTO checkpoints (run, step, log, seq, data) VALUES (?, ?, ?, ?, ?)",
			lease.Run, cp.Step, cp.Log, int64(cp.Seq), appendChecksummed(nil, cp.Frame))
	})
}

func (s *store) Checkpoints(ctx context.Context, id, step, log string) (frames [][]byte, err error) {
	err = s.read(ctx, func(c *conn) error {
		return c.each(func(r row) error {
			frame, err := s.verifyChecksum(r.bytes(0))
			frames = append(frames, frame)
			return err
		}, "SELECT data FROM checkpoints WHERE run = (SELECT number FROM runs WHERE id = ?) "+
			"AND step = ? AND log = ? ORDER BY seq", id, step, log)
	})
	if err != nil {
		return nil, err
	}
	return frames, nil
}
