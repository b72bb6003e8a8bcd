package sql

import (
	"context"
	"database/sql"
	"sync"

	"github.com/millrace/millrace/internal/data/sql/dialect"
)

// A session is the one transaction that a job has in a database. Its writers
// and its log take turns in it, and each commit ends it until it is needed again.
type session struct {
	db database
	// onBegin runs first in each transaction.
	onBegin func(context.Context, dialect.Conn) error

	mu   sync.Mutex
	conn dialect.Conn // with no Conn between transactions
	// broken is why a transaction was lost. No later one may commit, as rows would be missing.
	broken error
	// replacers counts the writers whose tables are replaced together, and replacements has those that have all their rows.
	replacers    int
	replacements []*replacement
	// hasMoved says that rows from the first release have been moved to a new staging table.
	hasMoved bool
}

// do runs f in the transaction. An error rolls the transaction back.
func (s *session) do(ctx context.Context, f func(dialect.Conn) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.within(ctx, f)
}

// commit is do, and then commits.
func (s *session) commit(ctx context.Context, f func(dialect.Conn) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if f == nil && s.conn.Conn == nil {
		return s.broken
	}
	return s.within(ctx, func(conn dialect.Conn) error {
		if f != nil {
			if err := f(conn); err != nil {
				return err
			}
		}
		if err := commit(ctx, conn); err != nil {
			return err
		}
		s.conn.Conn = nil
		return nil
	})
}

// look is do while a job opens. It commits if it may, or SQLite would stay locked until the first checkpoint.
func (s *session) look(ctx context.Context, f func(dialect.Conn) error) error {
	if err := s.do(ctx, f); err != nil || s.hasMoved { // moved rows must commit with the token that counts them
		return err
	}
	return s.commit(ctx, nil)
}

func (s *session) within(ctx context.Context, f func(dialect.Conn) error) error {
	if s.broken == nil && s.conn.Conn == nil {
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

func (s *session) begin(ctx context.Context) error {
	conn, err := s.db.begin(ctx, s.db.syntax.BeginWrite)
	if err != nil {
		return err
	}
	s.conn = conn
	if s.onBegin == nil {
		return nil
	}
	return s.onBegin(ctx, conn)
}

func (s *session) rollBack() {
	if s.conn.Conn != nil {
		end(s.conn, "ROLLBACK")
		s.conn.Conn = nil
	}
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
