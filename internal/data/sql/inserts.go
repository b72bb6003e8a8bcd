package sql

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"errors"
	"fmt"

	"github.com/millrace/millrace/internal/base/streamext"
	"github.com/millrace/millrace/internal/data/sql/dialect"
	"github.com/millrace/millrace/policy"
)

// A load is a workflow step's inserts into one table. It has a row in the log's table,
// which holds the step's instance, and whose number says how far it has come.
const (
	loadBegun    = -2
	loadFinished = -3
)

// loadKey names the row of a load. Unlike the job's identity, which only the journal knows, it follows from the run's id.
func loadKey(origin streamext.Origin, table string) string {
	return fmt.Sprintf("load %.16x", sha256.Sum256(fmt.Appendf(nil, "%q %q %q", origin.Run, origin.Step, table)))
}

// checkEarlierLoad looks for the inserts of a run of the same id that the journal does not have.
// One that finished is only warned of, since a container without a disk may use one id every night.
func (l *log) checkEarlierLoad(ctx context.Context, table string) error {
	if l.origin.Run == "" {
		return nil
	}
	key := loadKey(l.origin, table)
	var state sql.NullInt64
	err := l.look(ctx, func(conn dialect.Conn) error {
		query := l.db.bind("SELECT max(seq) FROM %s WHERE job = ? AND frame <> ?", l.table)
		return conn.QueryRowContext(ctx, query, key, []byte(l.origin.Instance)).Scan(&state)
	})
	if err != nil || !state.Valid {
		return err
	}
	if state.Int64 == loadFinished {
		l.origin.Warn("an earlier run with this id, of which this journal has no record, " +
			"has inserted all its rows into this step's table; if the input is the same, they are now there twice " +
			"(mode: upsert makes a repeat harmless)")
		return nil
	}
	return policy.Permanent(fmt.Errorf("an earlier run with the id %q has inserted some of its rows into the table %q, "+
		"and this journal has no record of it. "+
		"If another journal has that run, finish it there. If its journal was lost or damaged, "+
		"delete the rows that it inserted, "+
		"run DELETE FROM %s WHERE job = '%s' in that database, and retry this run", l.origin.Run, table, l.tableInAdvice(), key))
}

func (l *log) beginLoad(ctx context.Context, conn dialect.Conn, table string) error {
	if l.origin.Run == "" {
		return nil
	}
	key := loadKey(l.origin, table)
	if err := l.exec(ctx, conn, "DELETE FROM %s WHERE job = ?", key); err != nil {
		return err
	}
	return l.exec(ctx, conn, "INSERT INTO %s VALUES (?, ?, ?)", key, loadBegun, []byte(l.origin.Instance))
}

func (l *log) finishLoad(ctx context.Context, conn dialect.Conn, table string) error {
	return l.exec(ctx, conn, "UPDATE %s SET seq = ? WHERE job = ? AND frame = ?",
		loadFinished, loadKey(l.origin, table), []byte(l.origin.Instance))
}

// forgetLoad removes the row of a load, and warns if that leaves some of its inserts behind.
func (l *log) forgetLoad(ctx context.Context, conn dialect.Conn, table string) error {
	var state int64
	const row = " FROM %s WHERE job = ? AND frame = ?"
	key, instance := loadKey(l.origin, table), []byte(l.origin.Instance)
	err := conn.QueryRowContext(ctx, l.db.bind("SELECT seq"+row, l.table), key, instance).Scan(&state)
	if errors.Is(err, sql.ErrNoRows) {
		return nil
	}
	if err != nil {
		return err
	}
	if state == loadBegun {
		l.origin.Warn("the run is pruned, but the rows that it had inserted before it stopped stay in this step's table; " +
			"delete them before you load the same input again")
	}
	return l.exec(ctx, conn, "DELETE"+row, key, instance)
}

// tableInAdvice leaves the usual name without quotes.
func (l *log) tableInAdvice() string {
	if l.table == (dialect.Table{Name: logTable}) {
		return logTable
	}
	return l.db.syntax.Name(l.table)
}
