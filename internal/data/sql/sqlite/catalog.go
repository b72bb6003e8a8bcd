package sqlite

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/data/sql/dialect"
)

// binary is the collation by which only the same texts are equal.
const binary = "BINARY"

// A table is all that is known of one, or of a view.
type table struct {
	dialect.Description
	*definition
	// collations has for each column the one by which its rows are told apart.
	collations map[string]string
}

func (sqlite) Describe(ctx context.Context, c dialect.Conn, name dialect.Table) (*dialect.Description, error) {
	t, err := readTable(ctx, c, name)
	if t == nil || err != nil {
		return nil, err
	}
	return &t.Description, nil
}

// readTable returns nil if there is none.
func readTable(ctx context.Context, c dialect.Conn, name dialect.Table) (*table, error) {
	d, err := definitionOf(ctx, c, name.Name)
	if d == nil {
		return nil, err
	}
	t := &table{definition: d, collations: map[string]string{}}
	t.Description = dialect.Description{Table: name, IsView: d.isView(), NoCopy: d.hasConflictClause()}
	if err := t.readColumns(ctx, c); err != nil {
		return nil, err
	}
	if err := t.readIndexes(ctx, c); err != nil {
		return nil, err
	}
	for i, column := range t.Columns {
		t.Columns[i].Ties = !sameName(t.collations[column.Name], binary)
	}
	return t, nil
}

func scanName(rows *sql.Rows, name *string) error { return rows.Scan(name) }

func (t *table) readColumns(ctx context.Context, c dialect.Conn) (err error) {
	const columns = `SELECT name, type, "notnull", dflt_value IS NOT NULL, hidden > 1
		FROM pragma_table_xinfo(?) WHERE hidden <> 1 ORDER BY cid`
	scan := func(rows *sql.Rows, column *dialect.Column) error {
		var declared string
		err := rows.Scan(&column.Name, &declared, &column.NotNull, &column.HasDefault, &column.Generated)
		column.Type = typeOf(declared)
		if t.options.has("STRICT") {
			column.Cast = upper(declared)
		}
		t.collations[column.Name] = t.collation(column.Name)
		return err
	}
	t.Columns, err = dialect.Collect(ctx, c, scan, columns, t.Table.Name)
	if err != nil {
		return err
	}
	const primary = "SELECT name FROM pragma_table_xinfo(?) WHERE pk > 0 ORDER BY pk"
	t.Primary, err = dialect.Collect(ctx, c, scanName, primary, t.Table.Name)
	return err
}

// An indexPart is a column of a unique index.
type indexPart struct {
	place             int
	isPrimary         bool
	column, collation string
}

// uniqueIndexes leaves out those that are partial or have an expression.
const uniqueIndexes = `SELECT part.seqno, list.origin = 'pk', part.name, part.coll
	FROM pragma_index_list(?) list, pragma_index_xinfo(list.name) part
	WHERE list."unique" AND NOT list.partial AND part."key"
	AND NOT EXISTS (SELECT 1 FROM pragma_index_info(list.name) WHERE name IS NULL)
	ORDER BY list.origin <> 'pk', list.seq DESC, part.seqno`

func (t *table) readIndexes(ctx context.Context, c dialect.Conn) error {
	scan := func(rows *sql.Rows, p *indexPart) error {
		return rows.Scan(&p.place, &p.isPrimary, &p.column, &p.collation)
	}
	parts, err := dialect.Collect(ctx, c, scan, uniqueIndexes, t.Table.Name)
	if err != nil {
		return err
	}
	hasPrimaryIndex := len(parts) > 0 && parts[0].isPrimary
	if len(t.Primary) == 1 && !hasPrimaryIndex {
		t.markRowID()
	}
	for _, part := range parts {
		if part.place == 0 {
			t.Unique = append(t.Unique, nil)
		}
		index := &t.Unique[len(t.Unique)-1]
		*index = append(*index, part.column)
	}
	// Only an index on the column alone overrules what that declares.
	for i, part := range parts {
		isAlone := part.place == 0 && (i+1 == len(parts) || parts[i+1].place == 0)
		if (isAlone || part.isPrimary) && !sameName(part.collation, binary) {
			t.collations[part.column] = part.collation
		}
	}
	return nil
}

// markRowID is for a primary key that is the rowid under another name.
func (t *table) markRowID() {
	alias := &t.Columns[slices.Index(dialect.Names(t.Columns), t.Primary[0])]
	alias.Cast, alias.NotNull, alias.HasDefault = "INTEGER", true, true
	t.Unique = [][]string{t.Primary}
}

func (sqlite) Tables(ctx context.Context, c dialect.Conn, _ bool) ([]dialect.Table, error) {
	const query = `SELECT '', name FROM sqlite_master
		WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite\_%' ESCAPE '\' ORDER BY name`
	return dialect.Collect(ctx, c, dialect.ScanTable, query)
}

// BaseTables leaves out virtual tables, and those in which they keep their data.
func (sqlite) BaseTables(ctx context.Context, c dialect.Conn) ([]dialect.BaseTable, error) {
	const query = `SELECT '', name, true FROM pragma_table_list
		WHERE schema = 'main' AND type = 'table' AND name NOT LIKE 'sqlite\_%' ESCAPE '\'`
	return dialect.Collect(ctx, c, dialect.ScanBaseTable, query)
}

func (sqlite) DescribeQuery(ctx context.Context, c dialect.Conn, query string, args []any) ([]dialect.Column, error) {
	rows, err := c.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	return columnsOf(rows)
}

func columnsOf(rows *sql.Rows) ([]dialect.Column, error) {
	results, err := rows.ColumnTypes()
	columns := make([]dialect.Column, len(results))
	for i, result := range results {
		columns[i] = dialect.Column{Name: result.Name(), Type: typeOf(result.DatabaseTypeName())}
	}
	return columns, err
}

func (sqlite) NewKeySet(
	ctx context.Context, c dialect.Conn, name string, of dialect.Table, key []string,
) (set dialect.Table, drop string, _ error) {
	t, err := readTable(ctx, c, of)
	if err != nil {
		return set, "", err
	}
	if t == nil {
		return set, "", fmt.Errorf("the table %s is gone", of)
	}
	var columns []string
	for _, name := range key {
		affinity, collation := affinityOfColumn(t.Column(name)), c.Quote(t.collations[name])
		columns = append(columns, fmt.Sprintf("%s %s COLLATE %s", c.Quote(name), affinity, collation))
	}
	set = dialect.Table{Schema: "temp", Name: name}
	columns = append(columns, "UNIQUE ("+c.List("%s", key)+")")
	create := fmt.Sprintf("CREATE TABLE %s (%s)", c.Name(set), strings.Join(columns, ", "))
	return set, "DROP TABLE " + c.Name(set), c.Run(ctx, create)
}
