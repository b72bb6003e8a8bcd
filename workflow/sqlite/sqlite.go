// Package sqlite keeps workflow runs in a SQLite file, which several processes
// on one machine may share. It needs no cgo.
//
// Beside the file it keeps SQLite's -wal and -shm files, a directory ending
// in -owners with a lock file for each engine that is running runs, and one ending
// in -state with the state files of stream steps. The file must be on a local disk.
//
// Importing the package turns on two process-wide settings of
// modernc.org/sqlite: fdatasync, and on Linux OFD locks.
package sqlite

import (
	"context"
	"errors"
	"path/filepath"

	"github.com/millrace/millrace/internal/run/engine"
	"github.com/millrace/millrace/internal/run/journal"
	journaldb "github.com/millrace/millrace/internal/run/journal/sqlite"
	"github.com/millrace/millrace/workflow"
)

// ErrForeign means that the file is not a Millrace database.
var ErrForeign = journaldb.ErrForeign

// An Option configures the back end.
type Option func(*settings)

type settings struct{ relaxed bool }

// Relaxed does not sync each commit to disk. Runs still survive the death of
// the process, but a power cut may take the last steps back, so that they run
// again. The checkpoints of streams are always synced.
func Relaxed() Option { return func(s *settings) { s.relaxed = true } }

// Open returns the back end in the file at path, which it creates, with its
// directory, if need be. A file that is foreign ([ErrForeign]), damaged
// ([workflow.ErrDamaged]) or newer ([workflow.ErrNewer]) is left untouched.
// A URL is refused.
//
// There is nothing to close: each engine has its own connections.
func Open(path string, opts ...Option) (*workflow.Backend, error) {
	var s settings
	for _, opt := range opts {
		opt(&s)
	}
	if path == "" || path == ":memory:" {
		return nil, errors.New("the database needs the path of a file; to keep runs in memory, use workflow.Memory")
	}
	if err := journaldb.CheckPath(path); err != nil {
		return nil, err
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if err := journaldb.Prepare(context.Background(), path, s.relaxed); err != nil {
		return nil, err
	}
	return (*workflow.Backend)(engine.Backend(func(ctx context.Context) (journal.Store, error) {
		return journaldb.Open(ctx, path, s.relaxed)
	})), nil
}
