package sqlite

import (
	"context"
	"errors"
	"os"

	"github.com/millrace/millrace/internal/base/fsx"
	"github.com/millrace/millrace/internal/data/sql/dialect"
)

// TryHold locks a file beside the database, whose own lock would keep the holder from writing.
func (sqlite) TryHold(ctx context.Context, c dialect.Conn, name string) (isHeld bool, release func(), _ error) {
	var path string
	err := c.QueryRowContext(ctx, "SELECT file FROM pragma_database_list WHERE name = 'main'").Scan(&path)
	if err != nil || path == "" { // one in memory has no other process
		return err == nil, func() {}, err
	}
	lock, err := fsx.OpenLocked(path+"-"+name+".lock", 0o666)
	if errors.Is(err, fsx.ErrLocked) {
		return false, nil, nil
	}
	return err == nil, func() {
		_ = os.Remove(lock.Name()) // Windows refuses, and a lock file left behind does no harm
		lock.Close()
	}, err
}
