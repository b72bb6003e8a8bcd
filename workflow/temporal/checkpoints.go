package temporal

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"

	"go.temporal.io/sdk/activity"

	"github.com/millrace/millrace/internal/base/fsx"
	"github.com/millrace/millrace/internal/base/streamext"
	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/policy"
	"github.com/millrace/millrace/stream"
)

var (
	errNowhere = policy.Permanent(errors.New("on Temporal a stream needs a place for its checkpoints " +
		"that every worker reaches; " +
		"write to a SQL table, or give the workers a shared directory with --checkpoints (temporal.CheckpointDir in Go)"))
	errReplaced = errors.New("another worker has taken the step over")
)

func (d *driver) checkpointsOf(run string) string {
	return filepath.Join(d.dir, fmt.Sprintf("%.16x", sha256.Sum256([]byte(workflowID(d.queue, run)))))
}

func (e *env) Checkpoints(name string) stream.Store { return store{e, name} }

type store struct {
	env  *env
	name string
}

func (s store) OpenLog(_ context.Context, name string) (stream.Log, error) {
	l := &checkpoints{env: s.env, name: backend.LogName(s.name, name)}
	s.env.mu.Lock()
	defer s.env.mu.Unlock()
	if s.env.logs[l.name] {
		return nil, backend.LogInUse(s.name)
	}
	s.env.logs[l.name] = true
	return l, nil
}

// checkpoints is the log of one stream job. It is never forgotten, nor is that
// of a SQL sink: a worker cannot know that its result has reached the history.
type checkpoints struct {
	env       *env
	name      string
	claimed   bool
	shared    stream.Log // in the directory, if there is one
	delegated bool
}

func (l *checkpoints) Identity() string { return backend.LogIdentity(l.env, l.name) }

func (l *checkpoints) Origin() streamext.Origin { return backend.RoundOrigin(l.env, l.name) }

// Delegate says that a SQL sink keeps the log, which it finds by Identity alone.
func (l *checkpoints) Delegate() { l.delegated = true }

// claim cuts earlier attempts off from the directory. Before and after, it makes
// sure that this is not one of them, which would cut off its own replacement.
func (l *checkpoints) claim(ctx context.Context) (err error) {
	if l.claimed {
		return nil
	}
	if err := l.env.confirm(); err != nil || l.env.d.dir == "" {
		l.claimed = err == nil
		return err
	}
	e := l.env
	dir := filepath.Join(e.d.checkpointsOf(e.Header().ID), l.Identity())
	own := filepath.Join(dir, fmt.Sprintf("%020d", activity.GetInfo(e).StartedTime.UnixNano())) // by the server's clock
	if err := takeOver(dir, own); err != nil {
		return fmt.Errorf("the directory for checkpoints: %w", err)
	}
	l.shared, err = stream.Dir(own).OpenLog(ctx, "log")
	if err != nil {
		return err
	}
	err = e.confirm()
	if err != nil {
		return errors.Join(err, l.shared.Close())
	}
	l.claimed = true
	return nil
}

// confirm asks the server whether the attempt is still this worker's.
func (e *env) confirm() error {
	err := e.d.client.RecordActivityHeartbeat(e, activity.GetInfo(e).TaskToken)
	if err != nil {
		e.cutOff.Store(true)
	}
	return err
}

// takeOver renames the last holder's folder to own. A holder that stands still
// then finds no path to write to, and its lock and open files lead nowhere.
func takeOver(dir, own string) error {
	holders, err := os.ReadDir(dir)
	if len(holders) == 0 && (err == nil || errors.Is(err, fs.ErrNotExist)) {
		return os.MkdirAll(own, 0o750)
	} else if err != nil {
		return err
	}
	switch last := filepath.Join(dir, holders[len(holders)-1].Name()); {
	case last == own:
		return nil
	case last > own:
		return errReplaced
	default:
		if err := os.Rename(last, own); err != nil {
			return err
		}
	}
	if err := fsx.SyncDir(dir); err != nil {
		return err
	}
	files, err := os.ReadDir(own)
	for _, file := range files {
		path := filepath.Join(own, file.Name())
		err = errors.Join(err, fsx.WriteAtomic(path, 0o600, func(w io.Writer) error {
			data, err := os.ReadFile(path)
			if err == nil {
				_, err = w.Write(data)
			}
			return err
		}))
	}
	return err
}

func (l *checkpoints) Frames(ctx context.Context) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		if err := l.claim(ctx); err != nil {
			yield(nil, err)
		} else if l.shared != nil {
			l.shared.Frames(ctx)(yield)
		}
	}
}

func (l *checkpoints) Append(ctx context.Context, seq uint64, frame []byte, full bool) error {
	switch err := l.claim(ctx); {
	case err != nil:
		return err
	case l.delegated: // the sink has just taken the log, perhaps from this attempt's replacement
		return l.env.confirm()
	case l.shared == nil:
		return errNowhere
	}
	err := l.shared.Append(ctx, seq, frame, full)
	if errors.Is(err, fs.ErrNotExist) {
		return errReplaced
	}
	return err
}

func (l *checkpoints) Close() (err error) {
	if l.claimed && l.shared != nil {
		err = l.shared.Close()
	}
	l.env.mu.Lock()
	defer l.env.mu.Unlock()
	delete(l.env.logs, l.name)
	return err
}
