package dialect

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"
)

// A Table is a table's name. Its schema may be empty.
type Table struct{ Schema, Name string }

// String returns the name as a statement has it.
func (t Table) String() string {
	if t.Schema == "" {
		return Quote(t.Name)
	}
	return Quote(t.Schema) + "." + Quote(t.Name)
}

// A Column is one of a stored table. Its type is as declared, and empty if the dialect has no use for it.
type Column struct{ Name, Type string }

// Names returns the names of columns.
func Names(columns []Column) []string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.Name
	}
	return names
}

// QueryColumns runs a query for the names and types of a table's columns.
func QueryColumns(ctx context.Context, conn *sql.Conn, query, table string) (columns []Column, err error) {
	rows, err := conn.QueryContext(ctx, query, table)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var c Column
		if err := rows.Scan(&c.Name, &c.Type); err != nil {
			return nil, err
		}
		columns = append(columns, c)
	}
	return columns, rows.Err()
}

// Quote returns a name as a statement has it.
func Quote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// List joins the quoted names, each put into a format.
func List(format string, names []string) string {
	parts := make([]string, len(names))
	for i, name := range names {
		parts[i] = fmt.Sprintf(format, Quote(name))
	}
	return strings.Join(parts, ", ")
}

// OnConflict returns the end of an INSERT, which makes it an upsert if there is a key.
func (l Load) OnConflict() string {
	if l.Key == nil {
		return ""
	}
	action := "NOTHING"
	rest := slices.DeleteFunc(Names(l.Columns), func(c string) bool { return slices.Contains(l.Key, c) })
	if len(rest) > 0 {
		action = "UPDATE SET " + List("%s = excluded.%[1]s", rest)
	}
	return fmt.Sprintf(" ON CONFLICT (%s) DO %s", List("%s", l.Key), action)
}

// Exec runs statements until one fails.
func Exec(ctx context.Context, conn *sql.Conn, statements ...string) error {
	for _, statement := range statements {
		if _, err := conn.ExecContext(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}
