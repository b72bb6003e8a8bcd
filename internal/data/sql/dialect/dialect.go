// Package dialect is the contract between the SQL layer and a kind of database.
package dialect

import (
	"context"
	"database/sql"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/sql/fit"
)

// A Dialect is all that differs between kinds of database. It has no state.
// Code outside a dialect's folder never asks which one it has.
type Dialect interface {
	// Claims reports, without a call to the database, whether a handle may be of this kind.
	Claims(db *sql.DB) bool
	// Confirm checks a handle that was claimed, and that answers.
	Confirm(ctx context.Context, db *sql.DB) error
	// CheckWritable refuses a database that no job may write to.
	CheckWritable(ctx context.Context, db *sql.DB) error
	Syntax() *Syntax
	// Diagnose says what an error of this dialect's driver blames. It reports false for any other.
	Diagnose(err error) (Diagnosis, bool)

	Catalog
	Definer

	// Query runs a statement. Its last columns may be so many keys, each selected by [Syntax.PlainKey].
	Query(ctx context.Context, c Conn, statement string, args []any, keys int) (Cursor, error)
	// Fitter returns what makes cells fit a column, for one goroutine.
	Fitter(column Column, from fit.Source) fit.Func
	NewLoader(load Load) Loader

	// JoinJob marks a transaction as a job's, so that EndJob finds it.
	JoinJob(ctx context.Context, c Conn, job string) error
	// EndJob ends a job's transactions where it can, to free the rows that a stalled holder has locked.
	EndJob(ctx context.Context, c Conn, job string)
	// TryHold takes a lock that ends with its process, unless another has it. If the lock is the connection's,
	// release is nil, and it lasts until the transaction ends. Otherwise the connection is not needed for it.
	TryHold(ctx context.Context, c Conn, name string) (isHeld bool, release func(), err error)
}

// A Catalog tells what a database holds.
type Catalog interface {
	// Describe returns nil if there is no table or view of exactly that name.
	Describe(ctx context.Context, c Conn, table Table) (*Description, error)
	// DescribeQuery returns the names and types of the columns of a statement that selects no row.
	DescribeQuery(ctx context.Context, c Conn, statement string, args []any) ([]Column, error)
	// Tables lists the tables and views of all schemas, or else those that a name without a schema finds, with none.
	Tables(ctx context.Context, c Conn, allSchemas bool) ([]Table, error)
	// BaseTables lists the user's tables in all schemas, but for views, partitions and the system's own.
	BaseTables(ctx context.Context, c Conn) ([]BaseTable, error)
	// Identity returns what tells a table that exists from every other, in this database or any.
	Identity(ctx context.Context, c Conn, table Table) (string, error)
	// References lists the foreign keys that a deletion from a table would set off, its own included.
	References(ctx context.Context, c Conn, table Table) ([]Reference, error)
	// Homes lists where this user can keep a table of Millrace's own, given its usual name and the schema of a
	// target, which may be empty. It lists those that exist and may be used, and last one that may be created.
	Homes(ctx context.Context, c Conn, name, schema string) ([]Table, error)
}

// A Definer helps to make and change tables.
type Definer interface {
	// CheckName refuses the name of a table or a column that the database would not keep as it is.
	CheckName(name string) error
	// ColumnFor returns a column of the type, or of the nearest that loses nothing.
	// If it is part of a primary key, keyParts says of how many.
	ColumnFor(ctx context.Context, c Conn, name string, t batch.Type, keyParts int) (Column, error)
	// Widen gives a column the type of another, which ColumnFor has made. It reports false if it cannot.
	Widen(ctx context.Context, c Conn, table *Description, from, to Column) (bool, error)
	// LockName makes other transactions that would create the table, or replace its rows, wait for this one.
	LockName(ctx context.Context, c Conn, table Table) error
	// NewKeySet makes a temporary table that has some columns of another, and is unique
	// by them. Like the statement that it returns to drop it, that must not commit.
	NewKeySet(ctx context.Context, c Conn, name string, of Table, key []string) (set Table, drop string, err error)
}

// A Cursor gives the rows of a query.
type Cursor interface {
	// Names returns those of the columns, but for the keys.
	Names() []string
	Next() bool
	// AppendRow appends the cells as [batch.Pack] does. If one has no faithful
	// value, it appends what best shows it, and the error says why the row is a bad one.
	AppendRow(dst []byte) ([]byte, error)
	// AppendKey appends the keys as encoded cells.
	AppendKey(dst []byte) []byte
	// Close returns any error that has ended the rows.
	Close() error
}

// A Declarer is a [Cursor] that knows more of its values if it is told the columns, before the first row.
type Declarer interface {
	Declare(columns []Column)
}

// A RowQuerier is a [Dialect] whose driver, if it were only asked through package sql, would change some values.
type RowQuerier interface {
	QueryRows(ctx context.Context, c Conn, statement string, args []any) (Rows, error)
}

// Rows has the methods of [sql.Rows] that fill in a Go caller's values.
type Rows interface {
	Next() bool
	Scan(into ...any) error
	Err() error
	Close() error
}

// Blame is what is at fault in a failed statement.
type Blame uint8

// What may be at fault.
const (
	// Circumstances may be better at another attempt.
	Circumstances Blame = iota
	// Row means the values of some row. Other rows may pass.
	Row
	// Statement means that it fails whatever its rows.
	Statement
)

// A Diagnosis is what a database's error says.
type Diagnosis struct {
	Blame Blame
	// Column has the refused value, if that is known.
	Column string
	// Hint explains an error whose own words do not.
	Hint string
	// LacksParent says that a row breaks a foreign key.
	LacksParent bool
	// Collided says that the transaction was given up for another's sake, and may pass if it begins again.
	Collided bool
	// NeedsNoTransaction says that the statement can run only outside one.
	NeedsNoTransaction bool
}
