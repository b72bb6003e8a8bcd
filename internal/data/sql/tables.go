package sql

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/data/sql/dialect"
)

// ownPrefix begins the names of the tables that Millrace keeps for itself.
const ownPrefix = "millrace_"

// A Listed is a table that [Tables] has found.
type Listed struct {
	// Name finds it as a source. It has a schema if the pattern has one.
	Name string `json:"name"`
	// Table is Name without a schema, as a target in any kind of database takes it.
	Table string `json:"table"`
	// Key is its primary key. It may be empty, but is never nil.
	Key []string `json:"key"`
}

// Tables lists the base tables that match a pattern, in which * stands for any text and ? for one character.
// A pattern without a schema looks where a name without one does. Case counts, unless nothing would then match.
// Each table comes after those that its foreign keys refer to, except where these form a cycle.
func Tables(ctx context.Context, handle *sql.DB, pattern string) (list []Listed, _ error) {
	db, err := connect(ctx, handle)
	if err != nil {
		return nil, err
	}
	err = db.transact(ctx, db.syntax.BeginRead, func(c dialect.Conn) (err error) {
		list, err = db.list(ctx, c, db.parseTable(pattern))
		return err
	})
	if err != nil {
		return nil, classify(fmt.Errorf("listing the tables: %w", err))
	}
	return list, nil
}

func (db database) list(ctx context.Context, c dialect.Conn, pattern dialect.Table) ([]Listed, error) {
	all, err := db.dialect.BaseTables(ctx, c)
	if err != nil {
		return nil, err
	}
	tables := matching(all, pattern, "")
	if tables == nil {
		tables = matching(all, pattern, "(?i)")
	}
	parents, err := db.parentsAmong(ctx, c, tables)
	if err != nil {
		return nil, err
	}
	list := []Listed{}
	for _, table := range parentsFirst(tables, parents) {
		found, err := db.dialect.Describe(ctx, c, table)
		if err != nil {
			return nil, err
		}
		if found == nil { // it was dropped meanwhile
			continue
		}
		entry := Listed{Name: spell(table.Name), Table: spell(table.Name), Key: append([]string{}, found.Primary...)}
		if pattern.Schema != "" {
			entry.Name = spell(table.Schema) + "." + entry.Table
		}
		list = append(list, entry)
	}
	return list, nil
}

// matching returns tables in the order of their names. The flags are those of a regular expression.
func matching(all []dialect.BaseTable, pattern dialect.Table, flags string) (tables []dialect.Table) {
	schema, name := wildcards(pattern.Schema, flags), wildcards(pattern.Name, flags)
	for _, t := range all {
		isInSchema := t.IsNear
		if pattern.Schema != "" {
			isInSchema = schema.MatchString(t.Schema)
		}
		if isInSchema && name.MatchString(t.Name) && !strings.HasPrefix(t.Name, ownPrefix) {
			tables = append(tables, t.Table)
		}
	}
	slices.SortFunc(tables, func(a, b dialect.Table) int {
		return cmp.Or(cmp.Compare(a.Schema, b.Schema), cmp.Compare(a.Name, b.Name))
	})
	return tables
}

func wildcards(pattern, flags string) *regexp.Regexp {
	literal := regexp.QuoteMeta(strings.ToValidUTF8(pattern, "?"))
	body := strings.NewReplacer(`\\`, `\\`, `\*`, ".*", `\?`, ".").Replace(literal)
	return regexp.MustCompile(flags + "(?s)^" + body + "$")
}

// parentsAmong returns for each table those of the tables that it refers to.
func (db database) parentsAmong(
	ctx context.Context, c dialect.Conn, tables []dialect.Table,
) (map[dialect.Table][]dialect.Table, error) {
	parents := map[dialect.Table][]dialect.Table{}
	for _, parent := range tables {
		references, err := db.dialect.References(ctx, c, parent)
		if err != nil {
			return nil, err
		}
		for _, r := range references {
			parents[r.Child] = append(parents[r.Child], parent)
		}
	}
	return parents, nil
}

func parentsFirst(tables []dialect.Table, parents map[dialect.Table][]dialect.Table) (ordered []dialect.Table) {
	seen := map[dialect.Table]bool{}
	var visit func(dialect.Table)
	visit = func(table dialect.Table) {
		if seen[table] {
			return
		}
		seen[table] = true
		for _, parent := range parents[table] {
			visit(parent)
		}
		ordered = append(ordered, table)
	}
	for _, table := range tables {
		visit(table)
	}
	return ordered
}
