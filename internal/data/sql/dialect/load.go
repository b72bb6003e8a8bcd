package dialect

import (
	"context"
	"slices"
)

// A Mode is what a load does with a row.
type Mode uint8

// The modes. All but Insert find the stored row by its key.
const (
	Insert Mode = iota
	// Upsert updates the load's other columns, and never the key. If there is no such row, it inserts.
	Upsert
	// Delete has only the columns of the key.
	Delete
)

// A Load is a table, and the columns that rows have cells for.
type Load struct {
	Table   *Description
	Mode    Mode
	Columns []Column // at least one
	// Keys is how many of the first columns are the key.
	Keys int
	// Reset names further columns that an Upsert gives what an insert would.
	Reset []string
}

// Key returns the names of the key's columns.
func (l Load) Key() []string { return Names(l.Columns[:l.Keys]) }

// Rest returns the names of the load's other columns.
func (l Load) Rest() []string { return Names(l.Columns[l.Keys:]) }

// IsPartial reports whether an Upsert leaves columns alone. It must then not try to insert a row
// that is there, as constraints on those columns would refuse it before the conflict is seen.
func (l Load) IsPartial() bool {
	stored := slices.DeleteFunc(slices.Clone(l.Table.Columns), func(c Column) bool { return c.Generated })
	return l.Reset == nil && len(l.Columns) < len(stored)
}

// OnConflict returns the end of an INSERT that makes it an upsert, in the form that PostgreSQL and SQLite share.
func (l Load) OnConflict(s *Syntax) string {
	action := "NOTHING"
	if updated := slices.Concat(l.Rest(), l.Reset); len(updated) > 0 {
		action = "UPDATE SET " + s.List("%s = excluded.%[1]s", updated)
	}
	return " ON CONFLICT (" + s.List("%s", l.Key()) + ") DO " + action
}

// A Loader applies encoded rows, whose cells the dialect's fitters have made. Unless the dialect is
// [Syntax.InOrder], no two of them have the same key cells. After an error its caller rolls back to a savepoint.
type Loader interface {
	Load(ctx context.Context, c Conn, rows [][]byte) error
}
