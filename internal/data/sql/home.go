package sql

import (
	"cmp"
	"context"
	"errors"

	"github.com/millrace/millrace/internal/data/sql/dialect"
	"github.com/millrace/millrace/policy"
)

// A Home says where a job keeps its checkpoints.
type Home struct {
	// Table is the one that the user has named, if any.
	Table string
	// Near is a table that the job writes. Its schema serves a user who may not use the usual place.
	Near string
}

var errNoHome = policy.Permanent(errors.New("this user may neither write to it nor create it; " +
	"let it create tables in some schema, and name one there with checkpoints"))

// findHome returns the table of a job's log, which may not exist yet.
func (db database) findHome(ctx context.Context, c dialect.Conn, home Home, job string) (dialect.Table, error) {
	if home.Table != "" {
		table, _, err := db.findTable(ctx, c, home.Table)
		return table, err
	}
	usual, near := dialect.Table{Name: logTable}, db.parseTable(home.Near)
	if near.Schema != "" {
		near, _, _ = db.findTable(ctx, c, home.Near) // its writer reports what is wrong with it
	}
	homes, err := db.dialect.Homes(ctx, c, logTable, near.Schema)
	if err != nil || len(homes) == 0 {
		return usual, cmp.Or(err, errNoHome)
	}
	// Rights may have changed since the job began.
	for _, table := range homes[1:] {
		if table == homes[0] {
			continue
		}
		found, err := db.dialect.Describe(ctx, c, table)
		hasJob := false
		if found != nil {
			hasJob, err = c.HasRow(ctx, db.bind("SELECT 1 FROM %s WHERE job = ?", table), job)
		}
		if hasJob || err != nil {
			return table, err
		}
	}
	return homes[0], nil
}

// ensureTable creates a table only if it is missing, so that it needs no right to do so otherwise.
func (db database) ensureTable(ctx context.Context, c dialect.Conn, table dialect.Table, columns string) error {
	found, err := db.dialect.Describe(ctx, c, table)
	if found != nil && found.Unfit != nil {
		return policy.Permanent(found.Unfit)
	}
	if err != nil || found != nil {
		return err
	}
	return db.define(ctx, c, func(c dialect.Conn) error { return db.createTable(ctx, c, table, columns) })
}

// createTable makes a table of Millrace's own, unless another has just done so.
func (db database) createTable(ctx context.Context, c dialect.Conn, table dialect.Table, columns string) error {
	if err := db.dialect.LockName(ctx, c, table); err != nil {
		return err
	}
	return c.Run(ctx, db.creation(table, columns))
}

func (db database) creation(table dialect.Table, columns string) string {
	return "CREATE TABLE IF NOT EXISTS " + db.syntax.Name(table) + " " + columns + db.syntax.TableOptions
}
