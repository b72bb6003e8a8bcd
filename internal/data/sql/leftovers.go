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

// loadKey names the row of logTable that stands while a workflow step is half
// way through inserting into a table. Unlike the job's identity, which only
// the journal knows, it follows from the run's id. The row holds the step's instance.
func loadKey(origin streamext.Origin, table string) string {
	return fmt.Sprintf("load %.16x", sha256.Sum256(fmt.Appendf(nil, "%q %q %q", origin.Run, origin.Step, table)))
}

// refuseLostLoad keeps a run from inserting the rows that a run of the same id, which its
// journal no longer has, has inserted.
func (l *log) refuseLostLoad(ctx context.Context, table string) error {
	if l.origin.Run == "" {
		return nil
	}
	key := loadKey(l.origin, table)
	var instance []byte
	// A transaction of its own, or SQLite would stay locked until the first checkpoint.
	err := l.commit(ctx, func(conn *sql.Conn) error {
		query := "SELECT frame FROM " + logTable + " WHERE job = ? AND seq = -2"
		err := conn.QueryRowContext(ctx, l.db.bind(query), key).Scan(&instance)
		if errors.Is(err, sql.ErrNoRows) {
			return nil
		}
		return err
	})
	if err != nil || instance == nil || string(instance) == l.origin.Instance {
		return err
	}
	return policy.Permanent(fmt.Errorf("an earlier run with the id %q has inserted some of its rows into the table %q, "+
		"and this journal has no record of it. "+
		"If another journal has that run, finish it there. If its journal was lost or damaged, "+
		"delete the rows that it inserted, "+
		"run DELETE FROM %s WHERE job = '%s' in that database, and retry this run", l.origin.Run, table, logTable, key))
}

func (l *log) beginLoad(ctx context.Context, conn *sql.Conn, table string) error {
	if l.origin.Run == "" {
		return nil
	}
	return l.exec(ctx, conn, "INSERT INTO %s VALUES (?, -2, ?) ON CONFLICT DO NOTHING",
		loadKey(l.origin, table), []byte(l.origin.Instance))
}

func (l *log) endLoad(ctx context.Context, conn *sql.Conn, table string) error {
	return l.exec(ctx, conn, "DELETE FROM %s WHERE job = ? AND seq = -2 AND frame = ?",
		loadKey(l.origin, table), []byte(l.origin.Instance))
}

// Leftovers says what the jobs of one workflow step may have left in a database.
type Leftovers struct {
	Origin streamext.Origin
	// Jobs has an identity for each time that the step started afresh.
	Jobs    []string
	Stage   string // the sink's
	Targets []Target
}

// Remove deletes the jobs' checkpoints and the rows that they gathered for replacing. It leaves the targets alone.
func (left Leftovers) Remove(ctx context.Context, handle *sql.DB) error {
	db, err := connect(ctx, handle)
	if err != nil {
		return err
	}
	l := &log{session: session{db: db}, origin: left.Origin}
	defer l.close()
	return l.commit(ctx, func(conn *sql.Conn) error {
		columns, err := db.dialect.Describe(ctx, conn, dialect.Table{Name: logTable})
		if err != nil || len(columns) == 0 {
			return err
		}
		return left.remove(ctx, conn, l)
	})
}

// Abandon is Remove for a step whose last job is to start afresh. It refuses if that has inserted rows.
func (left Leftovers) Abandon(ctx context.Context, handle *sql.DB) error {
	l, err := openLog(streamext.WithOrigin(ctx, left.Origin), handle, left.Jobs[len(left.Jobs)-1])
	if err != nil {
		return err
	}
	defer l.close()
	if l.inserted != "" {
		return fmt.Errorf("it has inserted rows into the table %q, and would insert them again; "+
			"retry without --fresh while the input that it has read is unchanged, "+
			"or delete those rows and start a new run", l.inserted)
	}
	return l.commitAsHolder(ctx, func(conn *sql.Conn) error { return left.remove(ctx, conn, l) })
}

func (left Leftovers) remove(ctx context.Context, conn *sql.Conn, l *log) error {
	for _, job := range left.Jobs {
		for _, target := range left.Targets {
			if !target.Replace {
				continue
			}
			staging := l.db.stagingOf(job, left.Stage, target.Table)
			if err := dialect.Exec(ctx, conn, "DROP TABLE IF EXISTS "+staging.String()); err != nil {
				return err
			}
		}
		if err := l.exec(ctx, conn, "DELETE FROM %s WHERE job = ?", job); err != nil {
			return err
		}
	}
	for _, target := range left.Targets {
		if err := l.endLoad(ctx, conn, target.Table); err != nil {
			return err
		}
	}
	return nil
}
