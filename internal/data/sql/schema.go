package sql

import (
	"context"
	"database/sql"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/millrace/millrace/policy"
)

// A Column is one that a writer fills. Its kind is used only to create a
// missing table, and if it is Null the first rows decide.
type Column struct {
	Name string
	Kind Kind
}

type tableName struct{ schema, name string }

// parseTable takes what is before a dot for PostgreSQL's schema.
func (db database) parseTable(name string) tableName {
	if schema, table, ok := strings.Cut(name, "."); ok && db.postgres {
		return tableName{schema, table}
	}
	return tableName{name: name}
}

func (t tableName) String() string {
	if t.schema == "" {
		return quote(t.name)
	}
	return quote(t.schema) + "." + quote(t.name)
}

type storedColumn struct{ name, declared string }

// describe returns a table's columns, or none if it does not exist.
func (db database) describe(ctx context.Context, conn *sql.Conn, table tableName) (columns []storedColumn, err error) {
	query, name := "SELECT name, type FROM pragma_table_info(?) ORDER BY cid", table.name
	if db.postgres {
		query, name = "SELECT attname, '' FROM pg_attribute WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT attisdropped ORDER BY attnum", table.String()
	}
	rows, err := conn.QueryContext(ctx, query, name)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var c storedColumn
		if err := rows.Scan(&c.name, &c.declared); err != nil {
			return nil, err
		}
		columns = append(columns, c)
	}
	return columns, rows.Err()
}

// ensureTable creates a table only if it is missing, so that it needs no right to do so otherwise.
func (db database) ensureTable(ctx context.Context, conn *sql.Conn, table tableName, definition string) error {
	if columns, err := db.describe(ctx, conn, table); err != nil || len(columns) > 0 {
		return err
	}
	if db.postgres { // IF NOT EXISTS does not see a table that another job has yet to commit
		high, low := lockKey("table " + table.String())
		if _, err := conn.ExecContext(ctx, "SELECT pg_advisory_xact_lock($1, $2)", high, low); err != nil {
			return err
		}
	}
	return exec(ctx, conn, fmt.Sprintf("CREATE TABLE IF NOT EXISTS %s (%s)", table, definition))
}

var (
	postgresTypes = [...]string{Null: "text", Bool: "boolean", Int: "bigint", Float: "double precision", Decimal: "numeric", Text: "text", Time: "timestamptz", JSON: "json", Bytes: "bytea"}
	sqliteTypes   = [...]string{Null: "TEXT", Bool: "BOOLEAN", Int: "INTEGER", Float: "REAL", Decimal: "NUMERIC", Text: "TEXT", Time: "TIMESTAMP", JSON: "TEXT", Bytes: "BLOB"}
)

func (db database) definition(columns []Column, key []string) string {
	types := sqliteTypes
	if db.postgres {
		types = postgresTypes
	}
	var parts []string
	for _, c := range columns {
		part := quote(c.Name) + " " + types[c.Kind]
		if slices.Contains(key, c.Name) {
			part += " NOT NULL" // which SQLite's primary keys are not
		}
		parts = append(parts, part)
	}
	if len(key) > 0 {
		parts = append(parts, "PRIMARY KEY ("+list("%s", key)+")")
	}
	return strings.Join(parts, ", ")
}

// inferKinds settles the open kinds from some rows. Any number makes a Decimal
// column, since a later row may have a fraction, and a mixture makes Text.
func inferKinds(columns []Column, rows [][]byte) []Column {
	inferred := slices.Clone(columns)
	for _, row := range rows {
		i := 0
		for kind := range Cells(row) {
			if kind == Int || kind == Float {
				kind = Decimal
			}
			switch c := &inferred[i]; {
			case columns[i].Kind != Null || kind == Null:
			case c.Kind == Null:
				c.Kind = kind
			case c.Kind != kind:
				c.Kind = Text
			}
			i++
		}
	}
	return inferred
}

var sqliteCreate = regexp.MustCompile(`(?is)^CREATE\s+TABLE\s+("(?:[^"]|"")*"|'(?:[^']|'')*'|\[[^\]]*\]|` + "`[^`]*`" + `|[^\s(]+)`)

// createLike makes an empty table that refuses the rows that another would.
func (db database) createLike(ctx context.Context, conn *sql.Conn, table, model tableName) error {
	if db.postgres {
		return db.ensureTable(ctx, conn, table, fmt.Sprintf("LIKE %s INCLUDING ALL", model))
	}
	var create string
	if err := conn.QueryRowContext(ctx, "SELECT sql FROM sqlite_master WHERE name = ? COLLATE NOCASE", model.name).Scan(&create); err != nil {
		return err
	}
	head := sqliteCreate.FindString(create)
	if head == "" {
		return policy.Permanent(fmt.Errorf("%s is not an ordinary table, so its rows cannot be replaced", model))
	}
	return exec(ctx, conn, "CREATE TABLE IF NOT EXISTS "+table.String()+create[len(head):])
}

// Find returns the index of a name: an exact match, or else the only one that
// differs just in case, spaces, hyphens and underscores. It returns -1 if there is none.
func Find(names []string, name string) int {
	if i := slices.Index(names, name); i >= 0 {
		return i
	}
	found := -1
	for i, other := range names {
		if fold(other) == fold(name) {
			if found >= 0 {
				return -1
			}
			found = i
		}
	}
	return found
}

func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || unicode.IsSpace(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}

// findAll returns the names as what has them spells them.
func findAll(have, wanted []string, what string) ([]string, error) {
	found := make([]string, len(wanted))
	for i, name := range wanted {
		at := Find(have, name)
		if at < 0 {
			return nil, policy.Permanent(fmt.Errorf("%s has no column %q; its columns are %s", what, name, list("%s", have)))
		}
		if slices.Contains(found, have[at]) {
			return nil, policy.Permanent(fmt.Errorf("two names stand for the column %q of %s; drop or rename one", have[at], what))
		}
		found[i] = have[at]
	}
	return found, nil
}
