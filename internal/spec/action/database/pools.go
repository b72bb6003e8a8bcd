package database

import (
	"database/sql"
	"sync"
	"time"

	"github.com/millrace/millrace/internal/base/confine"
	"github.com/millrace/millrace/internal/data/sql/drivers"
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

func (p *pools) get(database, dir string, fence *confine.Fence, create bool) (db *sql.DB, release func(), err error) {
	if drivers.IsFile(database) { // opening a file is cheap, and a later step may move it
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
