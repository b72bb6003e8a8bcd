package sqldb_test

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"sync"
	"testing"

	"github.com/millrace/millrace/connect/sqldb"
	"github.com/millrace/millrace/internal/run/engine"
	"github.com/millrace/millrace/internal/run/journal"
	"github.com/millrace/millrace/internal/run/journal/memory"
	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/internal/testutil/testserver"
	"github.com/millrace/millrace/workflow"
)

// A fault strikes one operation of a process, in the database or in the journal. If it is
// fatal, all later ones fail too, as if the process had died there.
type fault struct {
	at                 int
	isReplyLost, fatal bool
}

type process struct {
	fault
	mu     sync.Mutex
	ops    int
	struck string
}

func (p *process) do(what string, operation func() error) error {
	p.mu.Lock()
	p.ops++
	n := p.ops
	if n == p.at {
		p.struck = what
	}
	p.mu.Unlock()
	switch {
	case n < p.at, n > p.at && !p.fatal:
		return operation()
	case n == p.at && p.isReplyLost:
		_ = operation()
	}
	return errCrash
}

type faultyJournal struct {
	journal.Store
	process *process
}

func (j faultyJournal) Commit(writes []*journal.Write) error {
	return j.process.do("journal", func() error { return j.Store.Commit(writes) })
}

// A faultyConnector gives real connections, which a fault closes.
type faultyConnector struct {
	driver  driver.Driver
	address string
	process *process
}

func (c faultyConnector) Driver() driver.Driver { return c.driver }

func (c faultyConnector) Connect(context.Context) (driver.Conn, error) {
	conn, err := c.driver.Open(c.address)
	if err != nil {
		return nil, err
	}
	return &faultyConn{realConn: conn.(realConn), process: c.process}, nil
}

type realConn interface {
	driver.Conn
	driver.ConnBeginTx
	driver.ExecerContext
	driver.QueryerContext
}

type faultyConn struct {
	realConn
	process *process
	isLost  bool
}

func (c *faultyConn) IsValid() bool { return !c.isLost }

func (c *faultyConn) do(what string, operation func() error) error {
	if c.isLost {
		return errCrash
	}
	err := c.process.do(what, operation)
	if errors.Is(err, errCrash) {
		c.isLost = true
		c.Close()
	}
	return err
}

func (c *faultyConn) CheckNamedValue(value *driver.NamedValue) error {
	if checker, ok := c.realConn.(driver.NamedValueChecker); ok {
		return checker.CheckNamedValue(value)
	}
	return driver.ErrSkip
}

func (c *faultyConn) ExecContext(ctx context.Context, statement string, args []driver.NamedValue) (result driver.Result, err error) {
	err = c.do(statement, func() error {
		result, err = c.realConn.ExecContext(ctx, statement, args)
		return err
	})
	return result, err
}

func (c *faultyConn) BeginTx(ctx context.Context, opts driver.TxOptions) (driver.Tx, error) {
	tx := faultyTx{conn: c}
	err := c.do("begin", func() (err error) {
		tx.real, err = c.realConn.BeginTx(ctx, opts)
		return err
	})
	return tx, err
}

type faultyTx struct {
	conn *faultyConn
	real driver.Tx
}

func (tx faultyTx) Commit() error   { return tx.conn.do("commit", tx.real.Commit) }
func (tx faultyTx) Rollback() error { return tx.conn.do("rollback", tx.real.Rollback) }

// A sweep runs one booking for each fault.
type sweep struct {
	*testing.T
	db      *sql.DB
	address string
}

// survive runs a booking in a process with the fault, and finishes it in a sound one. It returns the operation that was struck.
func (s sweep) survive(f fault) string {
	exec(s.T, s.db, "DELETE FROM ledger")
	shared, booking, p := memory.New(), book(), &process{fault: f}
	faultyDB := sql.OpenDB(faultyConnector{s.db.Driver(), s.address, p})
	_, err := s.finish(faultyJournal{shared.Connect(), p}, faultyDB, booking, false)
	faultyDB.Close()
	if p.struck == "commit" && f.isReplyLost && !f.fatal && err != nil {
		s.Errorf("a commit whose reply was lost failed the step: %v", err)
	}
	result, err := s.finish(shared.Connect(), s.db, booking, true)
	if err != nil {
		s.Fatalf("after %+v at %q: %v", f, p.struck, err)
	}
	s.Logf("%+v at %.40q", f, p.struck)
	wantRows(s.T, s.db, "SELECT n FROM ledger", fmt.Sprint(result))
	return p.struck
}

func (s sweep) finish(store journal.Store, db *sql.DB, booking txFunc, mayRetry bool) (int64, error) {
	w := workflow.New[struct{}]("test")
	booked := workflow.Step(w, "book", func(ctx context.Context, _ struct{}) (int64, error) { return sqldb.Tx(ctx, db, booking) })
	on := engine.Backend(func(context.Context) (journal.Store, error) { return store, nil })
	e, err := workflow.Open(s.Context(), (*workflow.Backend)(on), workflow.Logger(silent))
	check.OK(s.T, err)
	defer e.Close()
	run, err := w.Start(s.Context(), e, struct{}{}, workflow.ID("run"))
	if err != nil {
		return 0, err
	}
	err = run.Wait(s.Context())
	if err != nil && mayRetry {
		check.OK(s.T, run.Retry(s.Context()))
		err = run.Wait(s.Context())
	}
	if err != nil {
		return 0, err
	}
	return booked.Result(s.Context(), run)
}

func TestTxWritesOnceWhateverOperationFails(t *testing.T) {
	t.Parallel()
	for name, locate := range map[string]func(*testing.T) (driverName, address string){
		"sqlite":    func(t *testing.T) (string, string) { return "sqlite", filepath.Join(t.TempDir(), "shop.db") },
		"postgres":  func(t *testing.T) (string, string) { return "pgx", testserver.Postgres(t) },
		"pgbouncer": func(t *testing.T) (string, string) { return "pgx", testserver.PgBouncer(t) },
		"mysql": func(t *testing.T) (string, string) { // with no prepared statements, which would pass the faults by
			return "mysql", testserver.MySQLDSN(t, testserver.MySQL(t)) + "?interpolateParams=true"
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			driverName, address := locate(t)
			s := sweep{t, open(t, driverName, address), address}
			if name == "pgbouncer" { // for the test's own queries; the faulty process has the driver's defaults
				pooled := check.Must(url.Parse(address))
				query := pooled.Query()
				query.Set("default_query_exec_mode", "exec")
				pooled.RawQuery = query.Encode()
				s.db = open(t, driverName, pooled.String())
			}
			exec(t, s.db, createLedger)
			for f := (fault{at: 1, isReplyLost: true, fatal: true}); s.survive(f) != ""; f.at++ {
				exec(t, s.db, "DROP TABLE millrace_transactions")
			}
			for _, f := range []fault{{1, false, false}, {1, false, true}, {1, true, false}, {1, true, true}} {
				struck := map[string]int{}
				for ; struck[""] == 0; f.at++ {
					struck[s.survive(f)]++
				}
				if struck["commit"] != 1 || struck["journal"] < 2 {
					t.Errorf("the sweep has missed a commit: %v", struck)
				}
			}
		})
	}
}
