package sql

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/incremental"
	"github.com/millrace/millrace/internal/data/sql/dialect"
	"github.com/millrace/millrace/policy"
)

// A Query is a SELECT statement and, if it is to be resumed, the columns that tell its rows apart.
type Query struct {
	SQL  string
	Args []any
	Key  []string
	// Incremental is for [OpenNewRows].
	Incremental incremental.Options

	// table is set if it reads all of one.
	table *dialect.Description
}

// WholeTable returns the query that reads a table, and that table's primary key or nil.
func WholeTable(ctx context.Context, handle *sql.DB, name string) (q Query, primary []string, _ error) {
	db, err := connect(ctx, handle)
	if err != nil {
		return q, nil, err
	}
	err = db.transact(ctx, db.syntax.BeginRead, func(c dialect.Conn) error {
		table, found, err := db.findTable(ctx, c, name)
		q = Query{SQL: "SELECT * FROM " + db.syntax.Name(table), table: found}
		return err
	})
	if q.table != nil {
		primary = q.table.Primary
	}
	return q, primary, classify(err)
}

// Digest changes when the query does.
func (q Query) Digest() []byte {
	text := fmt.Appendf(nil, "%q %q", q.SQL, q.Key)
	for _, arg := range q.Args {
		value, _ := json.Marshal(arg) // by value, where %v would give a pointer's address
		text = append(append(text, ' '), value...)
	}
	sum := sha256.Sum256(text)
	return sum[:8]
}

// subquery ends the line first, in case the statement ends in a comment.
func (q Query) subquery() string { return "(" + strings.TrimRight(q.SQL, "; \t\r\n") + "\n) AS q" }

// Describe checks a query and returns its columns. It runs it for no rows.
func Describe(ctx context.Context, handle *sql.DB, q Query) (columns []dialect.Column, _ error) {
	db, err := connect(ctx, handle)
	if err != nil {
		return nil, err
	}
	err = db.transact(ctx, db.syntax.BeginRead, func(c dialect.Conn) (err error) {
		columns, err = db.dialect.DescribeQuery(ctx, c, "SELECT * FROM "+q.subquery()+" LIMIT 0", q.Args)
		return err
	})
	if err != nil {
		return nil, classify(fmt.Errorf("the database cannot run the query, which must be one SELECT: %w", err))
	}
	for i, c := range columns { // a catalogue says more than a result does
		if q.table != nil && slices.Contains(dialect.Names(q.table.Columns), c.Name) {
			columns[i] = q.table.Column(c.Name)
		}
	}
	return columns, nil
}

// ShapeOf returns the shape of rows that have some columns, and are read from a place.
func ShapeOf(columns []dialect.Column, place string) (*batch.Shape, error) {
	shape := &batch.Shape{Names: dialect.Names(columns), File: place, Fixed: true}
	for i := range columns {
		shape.Types = append(shape.Types, &columns[i].Type)
	}
	return shape, checkNames(shape.Names)
}

// checkKey looks for the rows that a comparison of keys would leave out.
func (q Query) checkKey(ctx context.Context, c dialect.Conn, columns []dialect.Column) error {
	mayTie := false
	for _, name := range q.Key {
		column := columns[slices.Index(dialect.Names(columns), name)]
		// Two integers that tie are spelt alike, and so are noticed as they are read.
		mayTie = mayTie || column.Type.Class != batch.IntClass || column.Type.Loose
		if column.NotNull {
			continue
		}
		isNull, err := c.HasRow(ctx, fmt.Sprintf("SELECT 1 FROM %s WHERE q.%s IS NULL", q.subquery(), c.Quote(name)), q.Args...)
		if isNull {
			return policy.Permanent(fmt.Errorf("the key column %q is null in some row; choose a key that every row has", name))
		}
		if err != nil {
			return err
		}
	}
	if !mayTie || q.hasUniqueKey() {
		return nil
	}
	var first string
	query := fmt.Sprintf("SELECT %s FROM %s GROUP BY %s HAVING count(*) > 1 LIMIT 1",
		c.List(c.PlainKey, q.Key[:1]), q.subquery(), c.List("q.%s", q.Key))
	switch err := c.QueryRowContext(ctx, query, q.Args...).Scan(&first); {
	case err == nil:
		return q.tie(first)
	case errors.Is(err, sql.ErrNoRows):
		return nil
	default:
		return err
	}
}

// hasUniqueKey does not trust an index where a column's own collation may be another.
func (q Query) hasUniqueKey() bool {
	if q.table == nil || slices.ContainsFunc(q.Key, func(name string) bool { return q.table.Column(name).Ties }) {
		return false
	}
	return slices.ContainsFunc(q.table.Unique, func(index []string) bool { return containsAll(q.Key, index) })
}

func containsAll(names, wanted []string) bool {
	return !slices.ContainsFunc(wanted, func(name string) bool { return !slices.Contains(names, name) })
}

// tie takes the first part of the key.
func (q Query) tie(value string) error {
	return policy.Permanent(fmt.Errorf("two rows have the key %s = %s, or keys that the database's collation finds equal, "+
		"so a resume could lose one; add columns to the key until it is unique", quoted(q.Key), value))
}
