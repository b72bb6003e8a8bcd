package database

import (
	"context"
	"database/sql"
	"fmt"
	"sync"
	"time"

	"github.com/millrace/millrace/internal/base/confine"
	sqlio "github.com/millrace/millrace/internal/data/sql"
	"github.com/millrace/millrace/internal/data/sql/drivers"
	"github.com/millrace/millrace/internal/spec/action"
)

// pools keeps a server's connections for a while, since a call stage comes back for every row.
type pools struct {
	mu   sync.Mutex
	open map[string]*pool
}

type pool struct {
	*sql.DB
	users int
	idle  *time.Timer
}

const keepFor = 5 * time.Second

// use runs f in a transaction, so that a step that fails, or is repeated while SQLite is busy, has changed nothing.
func (p *pools) use(ctx context.Context, call *action.Call, create bool, f func(*sql.Tx) error) error {
	db, release, err := p.get(call.String("database", ""), call.Dir, call.Fence, create)
	if err != nil {
		return err
	}
	defer release()
	return sqlio.Classify(sqlio.WhileBusy(ctx, func() error {
		tx, err := db.BeginTx(ctx, nil)
		if err != nil {
			return fmt.Errorf("cannot connect to the database; check its address, user and password: %w", err)
		}
		if err := f(tx); err != nil {
			_ = tx.Rollback() // the first error says more
			return err
		}
		return tx.Commit()
	}))
}

func (p *pools) get(database, dir string, fence *confine.Fence, create bool) (db *sql.DB, release func(), err error) {
	if !drivers.IsPostgres(database) { // opening a file is cheap, and a later step may move it
		db, err := drivers.Open(database, dir, fence, create)
		return db, func() { db.Close() }, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	found := p.open[database]
	if found == nil {
		db, err = drivers.Open(database, dir, fence, create)
		if err != nil {
			return nil, nil, err
		}
		db.SetMaxOpenConns(mostConnections)
		db.SetMaxIdleConns(mostConnections)
		found = &pool{DB: db, idle: time.AfterFunc(keepFor, func() { p.closeIfIdle(database) })}
		p.open[database] = found
	}
	found.users++
	return found.DB, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		found.users--
		found.idle.Reset(keepFor)
	}, nil
}

const mostConnections = 16

func (p *pools) closeIfIdle(database string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if found := p.open[database]; found != nil && found.users == 0 {
		found.Close()
		delete(p.open, database)
	}
}
