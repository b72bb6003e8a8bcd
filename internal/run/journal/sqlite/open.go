// Package sqlite is the journal in a SQLite file.
package sqlite

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"

	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/run/journal"
	"github.com/millrace/millrace/internal/run/steplog"
)

// A store is one engine's connection to the file. It has one connection for reading
// and one for writing, each used by one goroutine at a time, so a read never waits
// for a commit.
//
// Every write to a run checks the lease's epoch in its own transaction. Both
// connections are nil once the store is closed.
type store struct {
	path     string
	stateDir string
	relaxed  bool
	owners   *owners
	shrinker *shrinker

	*neighbours
	leaveNeighbours func()

	reading     sync.Mutex
	reader      *conn
	writer      *conn
	synced      bool   // the writer's present setting
	checksummed []byte // room for a frame
}

// Open connects to a file that [Prepare] has passed.
func Open(ctx context.Context, path string, relaxed bool) (journal.Store, error) {
	resolved, err := filepath.EvalSymlinks(path) // all names of the file must lead to the same locks
	if err != nil {
		return nil, fmt.Errorf("opening the database: %w", err)
	}
	s := &store{
		path: path, stateDir: resolved + "-state", relaxed: relaxed, owners: &owners{dir: resolved + "-owners"},
	}
	s.writer, err = connect(path, "rw")
	if err != nil {
		return nil, explain(path, err)
	}
	err = patiently(ctx, s.configure)
	if err == nil {
		s.reader, err = connect(path, "rw")
	}
	if err != nil {
		return nil, errors.Join(explain(path, err), s.writer.close())
	}
	s.neighbours, s.leaveNeighbours = joinNeighbours(resolved)
	s.shrinker = newShrinker(s)
	return s, nil
}

func (s *store) configure() error {
	if _, err := identify(s.writer, s.path); err != nil {
		return err
	}
	mode, err := s.writer.one("PRAGMA journal_mode = WAL")
	if err != nil {
		return err
	}
	if mode.text(0) != "wal" {
		return fmt.Errorf("database %s cannot have a write-ahead log; put it on a local disk", s.path)
	}
	pragmas := fmt.Sprintf("PRAGMA fullfsync = ON; PRAGMA journal_size_limit = %d", largestIdleLog)
	if s.relaxed { // its only syncs are those that empty the log, and its pages are small
		pragmas += "; PRAGMA wal_autocheckpoint = 4096"
	}
	return errors.Join(s.writer.do(pragmas), s.setSynced(!s.relaxed))
}

func (s *store) setSynced(synced bool) error {
	pragma := "PRAGMA synchronous = NORMAL"
	if synced {
		pragma = "PRAGMA synchronous = FULL"
	}
	err := s.writer.doAnew(pragma)
	if err == nil {
		s.synced = synced
	}
	return err
}

func (s *store) Instant() bool { return false }

func (s *store) StateDir() string { return s.stateDir }

func (s *store) Logs() steplog.Shelf { return steplog.Folders(filepath.Join(s.stateDir, "logs")) }

// read runs f in a transaction that sees one moment.
func (s *store) read(ctx context.Context, f func(*conn) error) error {
	s.reading.Lock()
	defer s.reading.Unlock()
	if s.reader == nil {
		return backend.ErrClosed
	}
	return explain(s.path, s.reader.transact(ctx, "BEGIN", func() error { return f(s.reader) }))
}

// write runs f in a transaction that has the write lock from its start.
func (s *store) write(ctx context.Context, synced bool, f func(*conn) error) error {
	if err := s.lockWriter(ctx); err != nil {
		return err
	}
	defer s.unlockWriter()
	defer s.bell.Ring()
	if synced != s.synced {
		if err := s.setSynced(synced); err != nil {
			return explain(s.path, err)
		}
	}
	return explain(s.path, s.writer.transact(ctx, "BEGIN IMMEDIATE", func() error { return f(s.writer) }))
}

// lockWriter waits for the connection that writes, unless the store is closed.
func (s *store) lockWriter(ctx context.Context) error {
	select {
	case s.writing <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	if s.writer == nil {
		s.unlockWriter()
		return backend.ErrClosed
	}
	return nil
}

func (s *store) unlockWriter() { <-s.writing }

func (s *store) Close() error {
	s.shrinker.close()
	s.writing <- struct{}{}
	defer s.unlockWriter()
	s.reading.Lock()
	defer s.reading.Unlock()
	if s.writer == nil {
		return nil
	}
	defer s.leaveNeighbours()
	err := errors.Join(s.reader.close(), s.writer.close())
	s.reader, s.writer = nil, nil
	return errors.Join(explain(s.path, err), s.owners.leave())
}
