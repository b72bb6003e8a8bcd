package engine_test

import (
	"context"
	"errors"
	"runtime"
	"sync"

	"github.com/millrace/millrace/internal/run/journal"
)

var errInjected = errors.New("injected fault")

// A mishap is how an operation of the store goes wrong.
type mishap int

const (
	beforeCommit mishap = iota
	replyLost
	falseReply  // a planted bug: a commit is acknowledged before it is stored
	closeEngine // the operation succeeds, while the user does this
	cancelRun   // likewise
)

// A fault strikes one operation. If it is fatal, all later ones fail too, as if
// the process had died there.
type fault struct {
	at    int
	how   mishap
	fatal bool
}

type faultyStore struct {
	journal.Store
	grouped bool // use the engine's writer even in memory

	mu    sync.Mutex
	fault fault
	ops   int

	interrupt     func()
	interruptions sync.WaitGroup
}

func (s *faultyStore) interruptWith(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.interrupt = f
}

func (s *faultyStore) Instant() bool { return s.Store.Instant() && !s.grouped }

func (s *faultyStore) do(mayLie bool, operation func() error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ops++
	switch f := s.fault; {
	case f.at == 0, s.ops < f.at, s.ops > f.at && !f.fatal:
		return operation()
	case f.how >= closeEngine:
		if s.interrupt != nil {
			s.interruptions.Go(s.interrupt)
			runtime.Gosched()
		}
		return operation()
	case s.ops == f.at && f.how == replyLost:
		_ = operation()
	case s.ops == f.at && f.how == falseReply && mayLie:
		return nil
	}
	return errInjected
}

func attempt[T any](s *faultyStore, operation func() (T, error)) (value T, err error) {
	if failure := s.do(false, func() error { value, err = operation(); return nil }); failure != nil {
		return *new(T), failure
	}
	return value, err
}

func (s *faultyStore) Commit(writes []*journal.Write) error {
	return s.do(true, func() error { return s.Store.Commit(writes) })
}

func (s *faultyStore) Send(ctx context.Context, m journal.Message) error {
	return s.do(false, func() error { return s.Store.Send(ctx, m) })
}

func (s *faultyStore) SaveCheckpoint(ctx context.Context, l journal.Lease, c journal.Checkpoint) error {
	return s.do(false, func() error { return s.Store.SaveCheckpoint(ctx, l, c) })
}

func (s *faultyStore) Checkpoints(ctx context.Context, id, step, log string) ([][]byte, error) {
	return attempt(s, func() ([][]byte, error) { return s.Store.Checkpoints(ctx, id, step, log) })
}

func (s *faultyStore) Claim(ctx context.Context, id string) (journal.Lease, error) {
	return attempt(s, func() (journal.Lease, error) { return s.Store.Claim(ctx, id) })
}

func (s *faultyStore) Read(ctx context.Context, id string, after journal.Cursor) (*journal.History, error) {
	return attempt(s, func() (*journal.History, error) { return s.Store.Read(ctx, id, after) })
}

func (s *faultyStore) List(ctx context.Context, q journal.Query) ([]journal.Record, error) {
	return attempt(s, func() ([]journal.Record, error) { return s.Store.List(ctx, q) })
}

func (s *faultyStore) Plan(ctx context.Context, hash journal.Hash) (*journal.Plan, error) {
	return attempt(s, func() (*journal.Plan, error) { return s.Store.Plan(ctx, hash) })
}
