package sql

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"sync"
	"time"

	"github.com/millrace/millrace/internal/data/sql/dialect"
)

// A session is the one transaction that a job has in a database. Its writers
// and its log take turns in it, and each commit ends it until it is needed again.
type session struct {
	db database
	// onBegin runs first in each transaction.
	onBegin func(context.Context, *sql.Conn) error

	mu   sync.Mutex
	conn *sql.Conn // nil between transactions
	// broken is why a transaction was lost. No later one may commit, as rows would be missing.
	broken       error
	replacements []replacement // that are due at the end of the job
}

// do runs f in the transaction. An error rolls the transaction back.
func (s *session) do(ctx context.Context, f func(*sql.Conn) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.within(ctx, f)
}

// commit is do, and then commits.
func (s *session) commit(ctx context.Context, f func(*sql.Conn) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if f == nil && s.conn == nil {
		return s.broken
	}
	return s.within(ctx, func(conn *sql.Conn) error {
		if f != nil {
			if err := f(conn); err != nil {
				return err
			}
		}
		if err := WhileBusy(ctx, func() error { return dialect.Exec(ctx, conn, "COMMIT") }); err != nil {
			return fmt.Errorf("committing: %w", err)
		}
		s.conn = nil
		return conn.Close()
	})
}

func (s *session) within(ctx context.Context, f func(*sql.Conn) error) error {
	if s.broken == nil && s.conn == nil {
		s.broken = s.begin(ctx)
	}
	if s.broken == nil {
		s.broken = f(s.conn)
	}
	if s.broken != nil {
		s.rollBack()
	}
	return s.broken
}

func (s *session) begin(ctx context.Context) (err error) {
	err = WhileBusy(ctx, func() (err error) { // a driver's set-up may read the file
		s.conn, err = s.db.Conn(ctx)
		return err
	})
	if err != nil {
		return fmt.Errorf("cannot connect to the database: %w", err)
	}
	err = WhileBusy(ctx, func() error { return dialect.Exec(ctx, s.conn, s.db.syntax.Begin) })
	if err != nil || s.onBegin == nil {
		return err
	}
	return s.onBegin(ctx, s.conn)
}

func (s *session) rollBack() {
	if s.conn == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	if dialect.Exec(ctx, s.conn, "ROLLBACK") != nil { // keep it out of the caller's pool
		_ = s.conn.Raw(func(any) error { return driver.ErrBadConn })
	}
	s.conn.Close()
	s.conn = nil
}

func (s *session) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.rollBack()
}

// Writers with no log to share find each other here, since in SQLite the second
// would wait for the first one's transaction, which waits for the barrier.
var shared = struct {
	sync.Mutex
	sessions map[sharedKey]*sharedSession
}{sessions: map[sharedKey]*sharedSession{}}

type sharedKey struct {
	job string
	db  *sql.DB
}

type sharedSession struct {
	session
	users int
}

func shareSession(job string, db database) (s *session, leave func()) {
	shared.Lock()
	defer shared.Unlock()
	key := sharedKey{job, db.DB}
	found := shared.sessions[key]
	if found == nil {
		found = &sharedSession{session: session{db: db}}
		shared.sessions[key] = found
	}
	found.users++
	return &found.session, sync.OnceFunc(func() {
		shared.Lock()
		found.users--
		last := found.users == 0
		if last {
			delete(shared.sessions, key)
		}
		shared.Unlock()
		if last {
			found.close()
		}
	})
}
