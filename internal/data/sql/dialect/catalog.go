package dialect

import (
	"slices"

	"github.com/millrace/millrace/internal/data/batch"
)

// A Table is a table's name. Its schema may be empty.
type Table struct{ Schema, Name string }

// String returns the name for a message.
func (t Table) String() string {
	if t.Schema == "" {
		return `"` + t.Name + `"`
	}
	return `"` + t.Schema + `"."` + t.Name + `"`
}

// A BaseTable holds rows of its own. It has a schema wherever there are any.
type BaseTable struct {
	Table
	// IsNear says that its name finds it without the schema.
	IsNear bool
}

// A Description is that of a table or a view.
type Description struct {
	Table   Table // as it was asked for
	Columns []Column
	Primary []string
	// Unique has the columns of each index by which an upsert can find a row, the primary key first.
	Unique [][]string
	IsView bool
	// NoCopy says that rows must come by INSERT, as under row security.
	NoCopy bool
	// Unfit, if set, says why no job may write to it.
	Unfit error
}

// A Column is one of a table or a query.
type Column struct {
	Name string
	// Type has its System, and the Name by which a definition there declares it.
	Type batch.Type
	// Cast, if the dialect needs it, names the type without its size, to which text can be cast with nothing cut off.
	Cast string
	// PlainKey, if set, stands in for [Syntax.PlainKey].
	PlainKey string
	NotNull  bool
	// HasDefault says that to leave it out of an INSERT may not be the same as null.
	HasDefault bool
	// Generated says that it cannot be written.
	Generated bool
	// Ties says that its collation may find different texts equal.
	Ties bool
}

// Column returns the one that has exactly a name, which must exist.
func (d *Description) Column(name string) Column {
	return d.Columns[slices.IndexFunc(d.Columns, func(c Column) bool { return c.Name == name })]
}

// Names returns the names of columns.
func Names(columns []Column) []string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.Name
	}
	return names
}

// A Reference is a foreign key.
type Reference struct {
	Name string
	// Child is spelt with a schema unless it needs none.
	Child Table
	// IsOwn says that the child is the parent's table itself.
	IsOwn bool
	// Columns are the child's, and Key has the parent's that they refer to.
	Columns, Key []string
}
