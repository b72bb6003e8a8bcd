package sqlite

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/millrace/millrace/internal/base/fsx"
)

// owners is a directory with a file for each store that owns runs, named after
// its token. The store is alive while it holds that file's lock. It removes
// the file when it is closed, so one that is left unlocked tells of a crash.
type owners struct {
	dir  string
	self atomic.Int64 // 0 until this store first owns a run
	lock *os.File
}

// token returns a number above zero that nobody else will draw.
func token() int64 { return 1 + rand.Int64N(math.MaxInt64) }

func (o *owners) file(owner int64) string { return filepath.Join(o.dir, strconv.FormatInt(owner, 16)) }

// join returns this store's token. Calls must not overlap.
func (o *owners) join(c *conn) (int64, error) {
	if self := o.self.Load(); self != 0 {
		return self, nil
	}
	self := token()
	err := os.MkdirAll(o.dir, 0o777)
	if err == nil {
		o.sweep(c)
		o.lock, err = fsx.OpenLocked(o.file(self), 0o644)
	}
	if err != nil {
		return 0, failure{fmt.Errorf("taking the lock that marks this process as a run's owner: %w", err)}
	}
	o.self.Store(self)
	return self, nil
}

// sweep removes the files of dead owners whose runs have been taken over. A young
// file may be about to be locked.
func (o *owners) sweep(c *conn) {
	entries, _ := os.ReadDir(o.dir) // it is only tidying
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > time.Minute {
			path := filepath.Join(o.dir, entry.Name())
			if held, err := fsx.IsLocked(path); err == nil && !held && !hasUnfinishedRun(c, entry.Name()) {
				os.Remove(path)
			}
		}
	}
}

func hasUnfinishedRun(c *conn, ownerFile string) bool {
	owner, err := strconv.ParseInt(ownerFile, 16, 64)
	if err != nil {
		return false
	}
	run, _ := c.one("SELECT 1 FROM runs INDEXED BY incomplete WHERE state != 2 AND state < 2 AND owner = ? LIMIT 1", owner)
	return run != nil
}

// died reports whether an owner that is not alive went without being closed.
func (o *owners) died(owner int64) bool {
	if owner == 0 {
		return false
	}
	_, err := os.Stat(o.file(owner))
	return err == nil
}

func (o *owners) alive(owner int64) (bool, error) {
	if owner == 0 || owner == o.self.Load() {
		return owner != 0, nil
	}
	held, err := fsx.IsLocked(o.file(owner))
	if err != nil {
		return false, failure{err}
	}
	return held, nil
}

// aliveOnce is alive for a reader of many runs, who asks after each owner once.
func (o *owners) aliveOnce(owner int64, known map[int64]bool) (alive bool, err error) {
	alive, asked := known[owner]
	if !asked {
		alive, err = o.alive(owner)
		known[owner] = alive
	}
	return alive, err
}

func (o *owners) leave() error {
	if o.lock == nil {
		return nil
	}
	defer os.Remove(o.lock.Name()) // failing that, a sweep will
	return o.lock.Close()
}
