package sql

import (
	"context"
	"database/sql"
	"fmt"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/sql/dialect"
	"github.com/millrace/millrace/policy"
)

// Exec runs a user's statement, and returns how many rows it has changed. That is in a transaction,
// so that a statement which fails has changed nothing, unless the database allows it in none.
func Exec(ctx context.Context, handle *sql.DB, statement string, args []any) (affected int64, err error) {
	err = runStatement(ctx, handle, func(c dialect.Conn) error {
		result, err := c.ExecContext(ctx, statement, args...)
		if err == nil {
			affected, err = result.RowsAffected()
		}
		return err
	})
	return affected, err
}

func runStatement(ctx context.Context, handle *sql.DB, run func(dialect.Conn) error) error {
	db := databaseOf(handle)
	err := db.transact(ctx, db.syntax.BeginRead, run)
	if !diagnose(err).NeedsNoTransaction {
		return classify(err)
	}
	c, err := db.begin(ctx, nil)
	if err != nil {
		return err
	}
	defer end(c)
	return classify(WhileBusy(ctx, func() error { return run(c) }))
}

// List is [Exec] for a statement that gives rows, which it returns as JSON. It stops if check fails for that.
func List(
	ctx context.Context, handle *sql.DB, statement string, args []any, check func(list []byte) error,
) (list []byte, err error) {
	err = runStatement(ctx, handle, func(c dialect.Conn) error {
		cursor, err := databaseOf(handle).dialect.Query(ctx, c, statement, args, 0)
		if err != nil {
			return err
		}
		list, err = listOf(cursor, check)
		if closeErr := cursor.Close(); err == nil {
			return closeErr
		}
		return err
	})
	return list, err
}

func listOf(cursor dialect.Cursor, check func(list []byte) error) (list []byte, err error) {
	if err := checkNames(cursor.Names()); err != nil {
		return nil, err
	}
	list, r := []byte("["), batch.Row{Shape: &batch.Shape{Names: cursor.Names()}}
	var packed []byte
	for cursor.Next() {
		packed, err = cursor.AppendRow(packed[:0])
		if err != nil {
			return nil, policy.Permanent(err)
		}
		if len(list) > 1 {
			list = append(list, ',')
		}
		r.Unpack(batch.View(packed))
		list = r.AppendJSON(list)
		if err := check(list); err != nil {
			return nil, err
		}
	}
	return append(list, ']'), nil
}

func checkNames(names []string) error {
	seen := map[string]bool{}
	for _, name := range names {
		if seen[name] {
			return policy.Permanent(fmt.Errorf("the query has two columns named %q; rename one with AS", name))
		}
		seen[name] = true
	}
	return nil
}
