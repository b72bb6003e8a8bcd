package sqlite

import (
	"context"
	"errors"
	"iter"
	"os"
	"path/filepath"
	"slices"

	"github.com/millrace/millrace/internal/base/fsx"
	"github.com/millrace/millrace/internal/base/jobstate"
)

// States lie among the checkpoints under the number 0, which no run has. Their holders lock a file each.

func (s *store) OpenState(_ context.Context, key, _ string) (jobstate.Log, error) {
	if err := os.MkdirAll(s.stateDir, 0o700); err != nil {
		return nil, failure{err}
	}
	lock, err := fsx.OpenLocked(filepath.Join(s.stateDir, key+".lock"), 0o666)
	if errors.Is(err, fsx.ErrLocked) {
		return nil, jobstate.ErrHeld
	} else if err != nil {
		return nil, failure{err}
	}
	return &stateLog{s, key, lock}, nil
}

func (s *store) ReadStates(ctx context.Context) ([][][]byte, error) { return s.readStates(ctx, "%") }

// readStates returns the frames of each state whose key is like a pattern.
func (s *store) readStates(ctx context.Context, pattern string) (logs [][][]byte, err error) {
	err = s.read(ctx, func(c *conn) error {
		logs = nil
		lastKey := ""
		return c.each(func(r row) error {
			if key := r.text(0); key != lastKey {
				logs, lastKey = append(logs, nil), key
			}
			frame, err := s.verifyChecksum(r.bytes(1))
			logs[len(logs)-1] = append(logs[len(logs)-1], frame)
			return err
		}, "SELECT log, data FROM checkpoints WHERE run = 0 AND step = '' AND log LIKE ? ORDER BY log, seq", pattern)
	})
	return logs, err
}

type stateLog struct {
	store *store
	key   string
	lock  *os.File
}

func (l *stateLog) Frames(ctx context.Context) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		logs, err := l.store.readStates(ctx, l.key)
		if err != nil {
			yield(nil, err)
			return
		}
		for _, frame := range slices.Concat(logs...) {
			if !yield(frame, nil) {
				return
			}
		}
	}
}

const deleteState = "DELETE FROM checkpoints WHERE run = 0 AND step = '' AND log = ?"

func (l *stateLog) Append(ctx context.Context, seq uint64, frame []byte, full bool) error {
	return l.store.write(ctx, true, func(c *conn) error {
		if full {
			if err := c.do(deleteState, l.key); err != nil {
				return err
			}
		}
		return c.do("INSERT INTO checkpoints (run, step, log, seq, data) VALUES (0, '', ?, ?, ?)",
			l.key, int64(seq), appendChecksummed(nil, frame))
	})
}

func (l *stateLog) Forget(ctx context.Context) error {
	return l.store.write(ctx, true, func(c *conn) error { return c.do(deleteState, l.key) })
}

func (l *stateLog) Close() error {
	_ = os.Remove(l.lock.Name()) // Windows refuses, and a lock file left behind does no harm
	return l.lock.Close()
}
