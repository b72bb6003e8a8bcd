package sql

import (
	"context"
	"database/sql"
	"fmt"
	"slices"

	"github.com/millrace/millrace/internal/data/sql/dialect"
	"github.com/millrace/millrace/policy"
)

// newLoader creates what is missing and matches the columns. It returns nil if there is no table, and nothing to make one of.
func (w *Writer[Tag]) newLoader(ctx context.Context, conn *sql.Conn) (*loader, error) {
	db := w.session.db
	names := make([]string, len(w.Columns))
	for i, c := range w.Columns {
		if err := db.dialect.CheckName(c.Name); err != nil {
			return nil, policy.Permanent(err)
		}
		names[i] = c.Name
	}
	if len(names) > 0 {
		key, err := findAll(names, w.target.Key, "what is written")
		if err == nil {
			err = db.ensureTable(ctx, conn, w.table, db.definition(inferKinds(w.Columns, w.filling.rows), key))
		}
		if err != nil {
			return nil, err
		}
	}
	stored, err := db.dialect.Describe(ctx, conn, w.table)
	if err != nil || len(stored) == 0 {
		return nil, err
	}
	load, err := matchColumns(stored, names, w.target.Key)
	if err != nil {
		return nil, err
	}
	load.Table = w.table
	if w.target.Replace {
		load.Table = w.staging
		err = db.createLike(ctx, conn, w.staging, w.table)
		if len(names) > 0 {
			w.token.Columns = dialect.Names(load.Columns)
		}
	}
	return &loader{db.dialect.NewLoader(load), load.Table}, err
}

func matchColumns(stored []dialect.Column, names, key []string) (load dialect.Load, err error) {
	have := dialect.Names(stored)
	names, err = findAll(have, names, "it")
	if err != nil {
		return load, err
	}
	for _, name := range names {
		load.Columns = append(load.Columns, stored[slices.Index(have, name)])
	}
	if key != nil {
		load.Key, err = findAll(have, key, "it")
	}
	return load, err
}

// A loader puts encoded rows into a table that is known to fit them.
type loader struct {
	dialect.Loader
	table dialect.Table
}

// try loads all of the rows or none. It returns a refusal if some row is at
// fault, and then the transaction can go on.
func (l *loader) try(ctx context.Context, conn *sql.Conn, rows [][]byte) (refusal, err error) {
	if err := dialect.Exec(ctx, conn, "SAVEPOINT millrace"); err != nil {
		return nil, err
	}
	err = l.Load(ctx, conn, rows)
	if diagnose(err).Blame == dialect.Row {
		refusal = err
		// This fails if a conflict clause or a trigger has ended the whole transaction.
		err = dialect.Exec(ctx, conn, "ROLLBACK TO millrace")
		if err != nil {
			err = fmt.Errorf("%w; and the rows before it could not be kept: %w", refusal, err)
		}
	}
	if err != nil {
		return nil, Classify(fmt.Errorf("writing to the table %s: %w", l.table, err))
	}
	return refusal, dialect.Exec(ctx, conn, "RELEASE millrace")
}

// explain words a refusal for the one row that caused it.
func explain(refusal error) error {
	if column := diagnose(refusal).Column; column != "" {
		return fmt.Errorf("the database refused the row's %s: %w", column, refusal)
	}
	return fmt.Errorf("the database refused the row: %w", refusal)
}
