package sql

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/base/streamext"
	"github.com/millrace/millrace/internal/data/sql/dialect"
)

// Leftovers says what the jobs of one workflow step may have left in a database.
type Leftovers struct {
	Origin streamext.Origin
	// Jobs has an identity for each time that the step started afresh.
	Jobs    []string
	Stage   string // the sink's
	Targets []Target
	Home    Home
}

// Remove deletes the jobs' checkpoints and the rows that they gathered for replacing. It leaves the targets alone.
func (left Leftovers) Remove(ctx context.Context, handle *sql.DB) error {
	db, err := connect(ctx, handle)
	if err != nil {
		return err
	}
	l := &log{session: session{db: db}, origin: left.Origin}
	defer l.close()
	return l.commit(ctx, func(conn dialect.Conn) error {
		l.table, err = db.findHome(ctx, conn, left.Home, left.Jobs[len(left.Jobs)-1])
		if err != nil {
			return err
		}
		if found, err := db.dialect.Describe(ctx, conn, l.table); found == nil {
			return err
		}
		return left.remove(ctx, conn, l)
	})
}

// Abandon is Remove for a step whose last job is to start afresh. It refuses if that has inserted rows.
func (left Leftovers) Abandon(ctx context.Context, handle *sql.DB) error {
	l, err := openLog(streamext.WithOrigin(ctx, left.Origin), handle, left.Jobs[len(left.Jobs)-1], left.Home)
	if err != nil {
		return err
	}
	defer l.close()
	if l.inserted != "" {
		return &fault.Error{
			Kind:      fault.Stale,
			Cause:     fmt.Sprintf("it has inserted rows into the table %q, and would insert them again", l.inserted),
			Cure:      "retry without --fresh while the input that it has read is unchanged",
			Otherwise: "delete those rows and start the step over with retry --from STEP",
		}
	}
	return l.commitAsHolder(ctx, func(conn dialect.Conn) error { return left.remove(ctx, conn, l) })
}

func (left Leftovers) remove(ctx context.Context, conn dialect.Conn, l *log) error {
	for _, job := range left.Jobs {
		for _, target := range left.Targets {
			if !target.Replace {
				continue
			}
			staging := l.db.stagingOf(l.table.Schema, job, left.Stage, target.Table)
			err := l.db.define(ctx, conn, func(c dialect.Conn) error {
				return errors.Join(staging.drop(ctx, c), staging.dropV1(ctx, l.db, c))
			})
			if err != nil {
				return err
			}
		}
		if err := l.exec(ctx, conn, "DELETE FROM %s WHERE job = ?", job); err != nil {
			return err
		}
	}
	for _, target := range left.Targets {
		if err := l.forgetLoad(ctx, conn, target.Table); err != nil {
			return err
		}
	}
	return nil
}
