package sql

import (
	"context"
	"database/sql"
	"fmt"
)

// A replacement puts the rows gathered in a staging table in place of a table's own.
type replacement struct {
	table, staging tableName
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
	staged, err := db.describe(ctx, conn, r.staging)
	if err != nil || len(staged) == 0 {
		return err // it was done before a crash
	}
	var statements []string
	overriding := ""
	if db.postgres { // of two replacements at once, each would miss the other's rows
		statements, overriding = []string{fmt.Sprintf("LOCK TABLE %s IN EXCLUSIVE MODE", r.table)}, " OVERRIDING SYSTEM VALUE"
	}
	statements = append(statements, "DELETE FROM "+r.table.String())
	if columns := list("%s", r.columns); columns != "" {
		statements = append(statements, fmt.Sprintf("INSERT INTO %s (%s)%s SELECT %[2]s FROM %[4]s", r.table, columns, overriding, r.staging))
	}
	if err := exec(ctx, conn, append(statements, "DROP TABLE "+r.staging.String())...); err != nil {
		return fmt.Errorf("replacing the rows of %s, which are unchanged, with those in %s: %w", r.table, r.staging, err)
	}
	return nil
}
