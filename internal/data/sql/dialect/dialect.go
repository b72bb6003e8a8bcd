// Package dialect is the contract between the SQL layer and a kind of database,
// with the standard SQL that dialects share.
package dialect

import (
	"context"
	"database/sql"

	"github.com/millrace/millrace/internal/data/sql/encoded"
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

	// Describe returns a table's columns, or none if it does not exist.
	Describe(ctx context.Context, conn *sql.Conn, table Table) ([]Column, error)
	// CheckName refuses a column's name that the database would not keep as it is.
	CheckName(name string) error
	// LockName makes other transactions that would create the table wait for this one.
	LockName(ctx context.Context, conn *sql.Conn, table Table) error
	// DefinitionLike returns what follows the name in CREATE TABLE, for a table that refuses the rows that model would.
	DefinitionLike(ctx context.Context, conn *sql.Conn, model Table) (string, error)
	NewLoader(load Load) Loader

	// JoinJob marks a transaction as a job's, so that EndJob finds it.
	JoinJob(ctx context.Context, conn *sql.Conn, job string) error
	// EndJob ends a job's transactions where it can, to free the rows that a stalled holder has locked.
	EndJob(ctx context.Context, db *sql.DB, job string)

	// Diagnose says what an error of this dialect's driver blames. It reports false for any other.
	Diagnose(err error) (Diagnosis, bool)
}

// Syntax has the pieces of statements that differ.
type Syntax struct {
	// Param returns the placeholder of the nth parameter, counted from 1. Callers use them in order.
	Param func(n int) string
	// Types has the type of a new column for each kind.
	Types map[encoded.Kind]string
	// Schemas says that what is before a dot in a table's name is its schema.
	Schemas bool
	// Begin starts a transaction that is going to write.
	Begin string
	// ForUpdate ends a SELECT that locks its rows, and LockTable is a format that
	// locks a table. Both are empty if Begin locks the whole database.
	ForUpdate, LockTable string
	// KeepIdentity follows the columns of an INSERT that may set generated keys.
	KeepIdentity string
	// PlainKey is a format that selects a column in a form that the driver leaves as it is, to be bound later.
	PlainKey string
	// PageRows, if not 0, is how many rows a keyed query takes at once, so that it holds no lock in between.
	PageRows int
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
}

// A Load is a table, and the columns that rows have cells for.
type Load struct {
	Table   Table
	Columns []Column
	// Key is set for an upsert.
	Key []string
}

// A Loader puts encoded rows into a table, in their order. After an error its caller rolls back.
type Loader interface {
	Load(ctx context.Context, conn *sql.Conn, rows [][]byte) error
}
