// Package sql declares the connector for databases.
package sql

import (
	"database/sql"

	"github.com/millrace/millrace/internal/data/pipeline"
	"github.com/millrace/millrace/internal/data/sql/drivers"
	"github.com/millrace/millrace/internal/spec/decl"
	"github.com/millrace/millrace/internal/spec/step"
	"github.com/millrace/millrace/internal/spec/yamlnode"
)

var databaseKey = decl.Key{
	Name: "database", Type: decl.Database, Required: true,
	Description: "A postgres:// or mysql:// URL, or the path of a SQLite file.",
}

// Connector reads a table or a query, and writes a table.
var Connector = step.Connector{
	Name: "sql", Description: "A database table or query.", KeepsCheckpoints: true,
	SourceKeys: []decl.Key{
		databaseKey,
		{Name: "table", Type: decl.String, Description: "A table to read whole."},
		{Name: "query", Type: decl.String, Description: "One SELECT statement, which may hold no template."},
		{Name: "args", Type: decl.List, Description: "The values of the query's $1, $2 and so on."},
		{
			Name: "key", Type: decl.Names,
			Description: "The columns by which rows are ordered and a resume finds its place; by default a table's primary key.",
		},
		step.CursorKey,
	},
	Source: parseSource,
	SinkKeys: []decl.Key{
		databaseKey,
		{Name: "table", Type: decl.String, Required: true, Description: "It is created if it is missing."},
		{
			Name: "mode", Type: decl.String, Choices: []string{"insert", "upsert", "replace"},
			Description: "By default insert.",
		},
		{
			Name: "key", Type: decl.Names,
			Description: "For upsert: the columns of a unique index; by default the table's primary key, or else the source's.",
		},
		{Name: "delete_when", Type: decl.Code, Description: "For upsert: a row for which this expression is true deletes its key."},
		{Name: "evolve", Type: decl.Bool, Description: "Add the columns that the table lacks, and widen a type where nothing is lost."},
		{Name: "allow_empty", Type: decl.Bool, Description: "For replace: let a load whose every row was bad empty the table."},
		{Name: "checkpoints", Type: decl.String, Description: "The table in which the step keeps its checkpoints."},
		{
			Name: "at_least_once", Type: decl.Bool,
			Description: "Allows a table outside the database that keeps the checkpoints.",
		},
	},
	Sink: parseSink,
}

// keyOf returns nil for no key.
func keyOf(p *step.Parser, n *yamlnode.Node) []string {
	if key := p.Columns(n.Get("key"), "key"); len(key) > 0 {
		return key
	}
	return nil
}

// open gives a step one handle for each database that it names, so that its outputs share a transaction.
func open(j *pipeline.Job, database string, create bool) (*sql.DB, error) {
	return pipeline.Shared(j, "sql "+drivers.Resolve(database, j.Env.Dir), func() (*sql.DB, error) {
		return drivers.Open(database, j.Env.Dir, j.Env.Fence, create)
	})
}
