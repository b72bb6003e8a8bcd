package sql

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/sql/dialect"
	"github.com/millrace/millrace/policy"
)

// Find returns the index of a name: an exact match, or else the only one that
// differs just in case, spaces, hyphens and underscores. It returns -1 if there is none.
func Find(names []string, name string) int {
	if found := findAlike(names, name); len(found) == 1 {
		return found[0]
	}
	return -1
}

func findAlike(names []string, name string) (found []int) {
	if i := slices.Index(names, name); i >= 0 {
		return []int{i}
	}
	name = batch.Squeeze(name)
	for i, other := range names {
		if batch.Squeeze(other) == name {
			found = append(found, i)
		}
	}
	return found
}

func quoted(names []string) string { return `"` + strings.Join(names, `", "`) + `"` }

func lacksColumn(what, name string, have []string) error {
	return fmt.Errorf("%s has no column %q; its columns are %s", what, name, quoted(have))
}

// findAll returns the names as what has them spells them.
func findAll(have, wanted []string, what string) ([]string, error) {
	found := make([]string, len(wanted))
	for i, name := range wanted {
		at := Find(have, name)
		if at < 0 {
			return nil, policy.Permanent(lacksColumn(what, name, have))
		}
		if slices.Contains(found, have[at]) {
			return nil, policy.Permanent(twoNames(have[at], what))
		}
		found[i] = have[at]
	}
	return found, nil
}

func twoNames(column, what string) error {
	return fmt.Errorf("two names stand for the column %q of %s; drop or rename one", column, what)
}

// parseTable takes what is before a dot for the schema, where there are any.
func (db database) parseTable(name string) dialect.Table {
	if schema, table, ok := cutSchema(name); ok && db.syntax.Schemas {
		return dialect.Table{Schema: unspell(schema), Name: unspell(table)}
	}
	return dialect.Table{Name: unspell(name)}
}

// findTable matches a name as those of columns are. If there is no such table, it returns how to name it, and nil.
func (db database) findTable(ctx context.Context, c dialect.Conn, name string) (dialect.Table, *dialect.Description, error) {
	table := db.parseTable(name)
	for _, part := range []string{table.Schema, table.Name} {
		if err := db.dialect.CheckName(part); part != "" && err != nil {
			return table, nil, policy.Permanent(err)
		}
	}
	found, err := db.dialect.Describe(ctx, c, table)
	if err != nil || found != nil {
		return table, found, err
	}
	all, err := db.dialect.Tables(ctx, c, table.Schema != "")
	if err != nil {
		return table, nil, err
	}
	table, err = matchTable(all, table)
	if err != nil {
		return table, nil, err
	}
	found, err = db.dialect.Describe(ctx, c, table)
	return table, found, err
}

func matchTable(all []dialect.Table, wanted dialect.Table) (_ dialect.Table, err error) {
	var schemas, names []string
	for _, t := range all {
		schemas = append(schemas, t.Schema)
	}
	slices.Sort(schemas)
	wanted.Schema, err = matchName(slices.Compact(schemas), wanted.Schema)
	if err != nil {
		return wanted, err
	}
	for _, t := range all {
		if t.Schema == wanted.Schema {
			names = append(names, t.Name)
		}
	}
	wanted.Name, err = matchName(names, wanted.Name)
	return wanted, err
}

func matchName(names []string, name string) (string, error) {
	switch found := findAlike(names, name); len(found) {
	case 0:
		return name, nil
	case 1:
		return names[found[0]], nil
	default:
		return name, policy.Permanent(fmt.Errorf("%q could be %q or %q; write it exactly", name, names[found[0]], names[found[1]]))
	}
}
