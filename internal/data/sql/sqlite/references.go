package sqlite

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/data/sql/dialect"
)

// A link is one column of a foreign key.
type link struct {
	child, definition string
	id, place         int
	from              string
	to                sql.NullString
}

const linksTo = `SELECT child.name, child.sql, link.id, link.seq, link."from", link."to"
	FROM sqlite_master child, pragma_foreign_key_list(child.name) link
	WHERE child.type = 'table' AND link."table" = ? COLLATE NOCASE ORDER BY child.name, link.id DESC, link.seq`

func (d sqlite) References(ctx context.Context, c dialect.Conn, table dialect.Table) ([]dialect.Reference, error) {
	parent, err := d.Describe(ctx, c, table)
	if parent == nil {
		return nil, err
	}
	scan := func(rows *sql.Rows, l *link) error {
		return rows.Scan(&l.child, &l.definition, &l.id, &l.place, &l.from, &l.to)
	}
	links, err := dialect.Collect(ctx, c, scan, linksTo, table.Name)
	if err != nil {
		return nil, err
	}
	var references []dialect.Reference
	for len(links) > 0 {
		size := 1
		for size < len(links) && links[size].place > 0 {
			size++
		}
		// SQLite lets a foreign key name columns that are not there. No row can refer to another by it.
		if r := referenceOf(links[:size], parent); len(r.Key) == len(r.Columns) {
			references = append(references, r)
		}
		links = links[size:]
	}
	return references, nil
}

func referenceOf(links []link, parent *dialect.Description) dialect.Reference {
	first := links[0]
	r := dialect.Reference{Child: dialect.Table{Name: first.child}, IsOwn: first.child == parent.Table.Name}
	for _, l := range links {
		r.Columns = append(r.Columns, l.from)
		at := slices.IndexFunc(parent.Columns, func(c dialect.Column) bool { return sameName(c.Name, l.to.String) })
		if at >= 0 {
			r.Key = append(r.Key, parent.Columns[at].Name)
		}
	}
	if !first.to.Valid {
		r.Key = parent.Primary
	}
	if names := parseDefinition(first.definition).foreignKeyNames(); first.id < len(names) {
		r.Name = names[first.id]
	}
	if r.Name == "" {
		r.Name = fmt.Sprintf("%s(%s)", first.child, strings.Join(r.Columns, ", "))
	}
	return r
}
