package sqlite

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/millrace/millrace/internal/base/busy"
)

const (
	// worthFreeing is the least free space for which the file is shrunk.
	worthFreeing = 1 << 20
	// freedAtOnce and mostRewritten bound how long other writers wait.
	freedAtOnce   = 4 << 20
	mostRewritten = 64 << 20
	// othersTurn is longer than the pauses of a process that waits for the write lock.
	othersTurn = 6 * time.Millisecond

	writerPatience = 5 * time.Second
	readerPatience = 250 * time.Millisecond

	// largestIdleLog is above the size at which SQLite empties the log, so ordinary commits never have to grow it again.
	largestIdleLog = 6 << 20

	incrementalVacuum = "PRAGMA auto_vacuum = INCREMENTAL"
)

// A shrinker gives a store's free pages back to the file system, on a goroutine
// of its own so that no commit waits for all of that. Nothing depends on it:
// after a failure the pages stay free, and the next request tries again.
type shrinker struct {
	store *store

	requests chan struct{}
	spare    atomic.Int64 // as of the last request
	closing  chan struct{}
	running  sync.WaitGroup
	close    func()

	turn     chan struct{} // held while it shrinks; a mutex would stop a fake clock while the holder sleeps
	logStale bool          // the file has shrunk, but so far only in the log
}

func newShrinker(s *store) *shrinker {
	sh := &shrinker{store: s, requests: make(chan struct{}, 1), closing: make(chan struct{}), turn: make(chan struct{}, 1)}
	sh.close = sync.OnceFunc(func() {
		close(sh.closing)
		sh.running.Wait()
	})
	sh.running.Go(sh.serve)
	return sh
}

// request asks for the file to be shrunk, unless no more than spare bytes are free.
func (sh *shrinker) request(spare int) {
	sh.spare.Store(int64(spare))
	select {
	case sh.requests <- struct{}{}:
	default:
	}
}

func (sh *shrinker) serve() {
	for {
		select {
		case <-sh.requests:
			_ = sh.shrink(context.Background(), sh.spare.Load())
		case <-sh.closing:
			if sh.store.owners.self.Load() != 0 { // a store that has only read leaves the file alone
				_ = sh.shrink(context.Background(), 0)
			}
			return
		}
	}
}

func (sh *shrinker) shrink(ctx context.Context, spare int64) error {
	sh.turn <- struct{}{}
	defer func() { <-sh.turn }()
	u, err := sh.store.measure(ctx)
	switch {
	case err != nil:
		return err
	case u.free <= max(spare, worthFreeing):
	case u.incremental:
		sh.logStale = true
		err = sh.store.freeInTurns(ctx, u)
	case u.used <= mostRewritten:
		sh.logStale = true
		err = sh.store.rewrite(ctx)
	}
	if sh.logStale {
		sh.logStale = sh.store.emptyLog(ctx) != nil
	}
	return err
}

// A usage is how the file's bytes are used.
type usage struct {
	used, free, pageSize int64
	// incremental says that the file can shrink a part at a time, as one of the first release cannot.
	incremental bool
}

func (s *store) measure(ctx context.Context) (u usage, err error) {
	err = s.read(ctx, func(c *conn) error {
		r, err := c.one("SELECT page_size, page_count, freelist_count, auto_vacuum " +
			"FROM pragma_page_size, pragma_page_count, pragma_freelist_count, pragma_auto_vacuum")
		if err != nil {
			return err
		}
		u.pageSize = r.int(0)
		u.free = r.int(2) * u.pageSize
		u.used = r.int(1)*u.pageSize - u.free
		u.incremental = r.int(3) != 0
		return nil
	})
	return u, err
}

func (s *store) freeInTurns(ctx context.Context, u usage) error {
	pragma := fmt.Sprintf("PRAGMA incremental_vacuum(%d)", freedAtOnce/u.pageSize)
	freePart := func(c *conn) error {
		return c.each(func(row) error { return nil }, pragma) // it frees a page for each row that is read
	}
	for left := u.free; left > 0; left -= freedAtOnce {
		if err := s.maintain(ctx, freePart); err != nil {
			return err
		}
		time.Sleep(othersTurn)
	}
	return nil
}

// rewrite shrinks the file by copying all that is in use, and makes it incremental for the next time.
func (s *store) rewrite(ctx context.Context) error {
	return s.maintain(ctx, func(c *conn) error { return c.doAnew(incrementalVacuum + "; VACUUM") })
}

var errLogInUse = errors.New("another connection is using the write-ahead log")

// emptyLog moves the log into the file, which is when both shrink.
func (s *store) emptyLog(ctx context.Context) error {
	truncate := func(c *conn) error {
		if _, err := c.one("PRAGMA wal_checkpoint(PASSIVE)"); err != nil { // this much needs no write lock
			return err
		}
		r, err := c.one("PRAGMA wal_checkpoint(TRUNCATE)")
		if err == nil && r.int(0) != 0 {
			return errLogInUse
		}
		return err
	}
	patience, cancel := context.WithTimeout(ctx, readerPatience)
	defer cancel()
	inUse := func(err error) bool { return errors.Is(err, errLogInUse) }
	return busy.Retry(patience, inUse, func() error { return s.maintain(ctx, truncate) })
}

// maintain runs f outside a transaction, and gives up if others keep writing.
func (s *store) maintain(ctx context.Context, f func(*conn) error) error {
	ctx, cancel := context.WithTimeout(ctx, writerPatience)
	defer cancel()
	if err := s.lockWriter(ctx); err != nil {
		return err
	}
	defer s.unlockWriter()
	if err := s.setSynced(false); err != nil { // a power cut may take this back, at no loss
		return err
	}
	return patiently(ctx, func() error { return f(s.writer) })
}
