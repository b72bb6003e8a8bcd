package sql

import (
	"context"
	"database/sql"
	"fmt"

	"github.com/millrace/millrace/internal/data/sql/dialect"
)

// A replacement puts the rows gathered in a staging table in place of a table's own.
type replacement struct {
	table, staging dialect.Table
	columns        []string
}

// planReplacement adds to what the next call of replaceAll does.
func (s *session) planReplacement(r replacement) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.replacements = append(s.replacements, r)
}

// replaceAll replaces all of a job's tables in one transaction, so that a failure leaves each as it was.
func (s *session) replaceAll(ctx context.Context) error {
	return s.commit(ctx, func(conn *sql.Conn) error {
		for _, r := range s.replacements {
			if err := s.db.replace(ctx, conn, r); err != nil {
				return err
			}
		}
		s.replacements = nil
		return nil
	})
}

// replace moves rows rather than renaming tables, so that views, grants and foreign keys stay.
func (db database) replace(ctx context.Context, conn *sql.Conn, r replacement) error {
	staged, err := db.dialect.Describe(ctx, conn, r.staging)
	if err != nil || len(staged) == 0 {
		return err // it was done before a crash
	}
	var statements []string
	if lock := db.syntax.LockTable; lock != "" { // of two replacements at once, each would miss the other's rows
		statements = append(statements, fmt.Sprintf(lock, r.table))
	}
	statements = append(statements, "DELETE FROM "+r.table.String())
	if columns := dialect.List("%s", r.columns); columns != "" {
		statements = append(statements, fmt.Sprintf("INSERT INTO %s (%s)%s SELECT %[2]s FROM %[4]s",
			r.table, columns, db.syntax.KeepIdentity, r.staging))
	}
	if err := dialect.Exec(ctx, conn, append(statements, "DROP TABLE "+r.staging.String())...); err != nil {
		return fmt.Errorf("replacing the rows of %s, which are unchanged, with those in %s: %w", r.table, r.staging, err)
	}
	return nil
}
