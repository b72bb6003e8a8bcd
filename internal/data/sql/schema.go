package sql

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/sql/dialect"
	"github.com/millrace/millrace/internal/data/sql/encoded"
	"github.com/millrace/millrace/policy"
)

// A Column is one that a writer fills. Its kind is used only to create a
// missing table, and if it is Null the first rows decide.
type Column struct {
	Name string
	Kind encoded.Kind
}

// parseTable takes what is before a dot for the schema, where there are any.
func (db database) parseTable(name string) dialect.Table {
	if schema, table, ok := strings.Cut(name, "."); ok && db.syntax.Schemas {
		return dialect.Table{Schema: schema, Name: table}
	}
	return dialect.Table{Name: name}
}

// ensureTable creates a table only if it is missing, so that it needs no right to do so otherwise.
// The definition is all that follows the name.
func (db database) ensureTable(ctx context.Context, conn *sql.Conn, table dialect.Table, definition string) error {
	columns, err := db.dialect.Describe(ctx, conn, table)
	if err != nil || len(columns) > 0 {
		return err
	}
	if err := db.dialect.LockName(ctx, conn, table); err != nil {
		return err
	}
	return dialect.Exec(ctx, conn, "CREATE TABLE IF NOT EXISTS "+table.String()+definition)
}

// createLike makes an empty table that refuses the rows that another would.
func (db database) createLike(ctx context.Context, conn *sql.Conn, table, model dialect.Table) error {
	definition, err := db.dialect.DefinitionLike(ctx, conn, model)
	if err != nil {
		return err
	}
	return db.ensureTable(ctx, conn, table, definition)
}

func (db database) definition(columns []Column, key []string) string {
	var parts []string
	for _, c := range columns {
		part := dialect.Quote(c.Name) + " " + db.syntax.Types[c.Kind]
		if slices.Contains(key, c.Name) {
			part += " NOT NULL" // which SQLite's primary keys are not
		}
		parts = append(parts, part)
	}
	if len(key) > 0 {
		parts = append(parts, "PRIMARY KEY ("+dialect.List("%s", key)+")")
	}
	return " (" + strings.Join(parts, ", ") + ")"
}

// inferKinds settles the open kinds from some rows. Any number makes a Decimal
// column, since a later row may have a fraction, and a mixture makes Text.
func inferKinds(columns []Column, rows [][]byte) []Column {
	inferred := slices.Clone(columns)
	for _, row := range rows {
		i := 0
		for kind := range encoded.Cells(row) {
			if kind == encoded.Int || kind == encoded.Float {
				kind = encoded.Decimal
			}
			switch c := &inferred[i]; {
			case columns[i].Kind != encoded.Null || kind == encoded.Null:
			case c.Kind == encoded.Null:
				c.Kind = kind
			case c.Kind != kind:
				c.Kind = encoded.Text
			}
			i++
		}
	}
	return inferred
}

// Find returns the index of a name: an exact match, or else the only one that
// differs just in case, spaces, hyphens and underscores. It returns -1 if there is none.
func Find(names []string, name string) int {
	if i := slices.Index(names, name); i >= 0 {
		return i
	}
	found := -1
	for i, other := range names {
		if batch.Squeeze(other) == batch.Squeeze(name) {
			if found >= 0 {
				return -1
			}
			found = i
		}
	}
	return found
}

// findAll returns the names as what has them spells them.
func findAll(have, wanted []string, what string) ([]string, error) {
	found := make([]string, len(wanted))
	for i, name := range wanted {
		at := Find(have, name)
		if at < 0 {
			return nil, policy.Permanent(fmt.Errorf("%s has no column %q; its columns are %s", what, name,
				dialect.List("%s", have)))
		}
		if slices.Contains(found, have[at]) {
			return nil, policy.Permanent(fmt.Errorf("two names stand for the column %q of %s; drop or rename one",
				have[at], what))
		}
		found[i] = have[at]
	}
	return found, nil
}
