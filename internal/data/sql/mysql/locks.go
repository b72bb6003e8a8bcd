package mysql

import (
	"context"
	"database/sql"
	"fmt"

	"github.com/millrace/millrace/internal/data/sql/dialect"
)

// A named lock belongs to a session, and so outlasts a transaction. Variables say which there are to release.
const releaseLocks = "SET @millrace_job = IF(RELEASE_LOCK(coalesce(@millrace_job, 'millrace')), NULL, NULL), " +
	"@millrace_has_tables = IF(@millrace_has_tables, 0 * RELEASE_ALL_LOCKS(), 0)"

// lockName takes a schema, which may be empty, and a name. All databases of a server share its locks.
const lockName = "CONCAT('millrace ', LEFT(SHA2(CONCAT_WS(' ', HEX(" + schemaOrCurrent + "), HEX($2)), 256), 48))"

func (mysql) LockName(ctx context.Context, c dialect.Conn, table dialect.Table) error {
	const query = "SELECT GET_LOCK(" + lockName + ", " + secondsOfADay + ") <=> 1"
	err := c.Run(ctx, "SET @millrace_has_tables = 1")
	if err != nil {
		return err
	}
	var isLocked bool
	err = c.QueryRowContext(ctx, query, table.Schema, "table "+table.Name).Scan(&isLocked)
	if err != nil || isLocked {
		return err
	}
	return fmt.Errorf("another job keeps the table %s locked", table)
}

// JoinJob does not wait: a holder that has the lock still is about to learn that it has been replaced.
func (mysql) JoinJob(ctx context.Context, c dialect.Conn, job string) error {
	_, err := c.ExecContext(ctx, "SET @millrace_job = "+lockName, "", "job "+job)
	if err != nil {
		return err
	}
	return c.Run(ctx, "DO GET_LOCK(@millrace_job, 0)")
}

// EndJob may lack the right to, if the holder is another user's. That is then still refused when it comes to commit.
func (mysql) EndJob(ctx context.Context, c dialect.Conn, job string) {
	var holder sql.Null[uint64]
	err := c.QueryRowContext(ctx, "SELECT IS_USED_LOCK("+lockName+")", "", "job "+job).Scan(&holder)
	if err == nil && holder.Valid {
		_ = c.Run(ctx, fmt.Sprint("KILL CONNECTION ", holder.V))
	}
}

func (mysql) TryHold(ctx context.Context, c dialect.Conn, name string) (isHeld bool, _ func(), _ error) {
	if err := c.Run(ctx, "SET @millrace_has_tables = 1"); err != nil {
		return false, nil, err
	}
	err := c.QueryRowContext(ctx, "SELECT GET_LOCK("+lockName+", 0) <=> 1", "", "hold "+name).Scan(&isHeld)
	return isHeld, nil, err
}
