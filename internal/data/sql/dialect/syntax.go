package dialect

import (
	"fmt"
	"strings"
)

// Syntax has the pieces of statements that differ, and the traits that decide which are needed.
type Syntax struct {
	// System is that of its [batch.Type]s.
	System string
	// QuoteMark stands around a name.
	QuoteMark string
	// Param returns the placeholder of the nth parameter, counted from 1. Callers use them in order.
	Param func(n int) string
	// Bind, if set, returns a statement and its arguments as the driver should get them.
	Bind func(statement string, args []any) (string, []any)
	// Schemas says that what is before a dot in a table's name is its schema.
	Schemas bool

	// BeginWrite and BeginRead start a transaction, in which no result depends on the server's
	// settings. BeginRead is also for a user's own statements, so it must allow them to write.
	BeginWrite, BeginRead []string
	// End follows a commit or a rollback. It takes back the settings that would outlast those.
	End []string
	// DefinitionsCommit says that CREATE, ALTER and DROP commit by themselves, and so need a connection of their own.
	DefinitionsCommit bool
	// InOrder says that a loader applies its rows one by one, and that a call of it is cheap.
	InOrder bool

	// LogColumns follows the name in CREATE TABLE, for a job, a number and a frame, of which the first two are the key.
	LogColumns string
	// ResultColumns follows the name in CREATE TABLE, for the id, the time and the result of an application's transaction.
	ResultColumns string
	// SyncBefore goes before an application's transaction and SyncWithin into it, so that its commit outlasts a power cut.
	SyncBefore, SyncWithin []string
	// TableOptions ends each CREATE TABLE.
	TableOptions string
	// UnlessLogged ends an INSERT into such a table, which then leaves a row that is there alone.
	UnlessLogged string
	// ForUpdate ends a SELECT that locks its rows. LockTable is a format that keeps
	// other writers from a table. Both are empty if BeginWrite locks the whole database.
	ForUpdate, LockTable string
	// Unchecked, if set, has the statements that go before and after a DELETE which is known to leave no child
	// without its parent. It is for a database that would check that row by row, and so in the middle.
	Unchecked []string

	// PlainKey is a format that selects a column in a form that the driver leaves as it is, to be bound later.
	PlainKey string
	// Instant makes ISO text, with or without an offset, comparable by the time that it spells. Each {} stands for the text.
	Instant string
	// PageRows, if not 0, is how many rows a keyed query takes at once, so that it holds no lock in between.
	PageRows int
	// StoredOrder follows a table that is read in pages while nothing changes it, so that those do not overlap.
	StoredOrder string
}

// Quote returns a name as a statement has it.
func (s *Syntax) Quote(name string) string {
	return s.QuoteMark + strings.ReplaceAll(name, s.QuoteMark, s.QuoteMark+s.QuoteMark) + s.QuoteMark
}

// Name is Quote for a table.
func (s *Syntax) Name(t Table) string {
	if t.Schema == "" {
		return s.Quote(t.Name)
	}
	return s.Quote(t.Schema) + "." + s.Quote(t.Name)
}

// List joins the quoted names with commas, each put into a format.
func (s *Syntax) List(format string, names []string) string { return s.Join(format, ", ", names) }

// Join is List with any separator.
func (s *Syntax) Join(format, separator string, names []string) string {
	parts := make([]string, len(names))
	for i, name := range names {
		parts[i] = fmt.Sprintf(format, s.Quote(name))
	}
	return strings.Join(parts, separator)
}
