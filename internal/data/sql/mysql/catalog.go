package mysql

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"

	"github.com/millrace/millrace/internal/data/sql/dialect"
)

const schemaOrCurrent = "IF(LENGTH($1) > 0, $1, DATABASE())"

// isTable is the condition that two columns of the catalogue name the table $1.$2. The first part lets
// the server look only there. The second is needed as that may ignore case where the server does not.
func isTable(schema, name string) string {
	const isExact = "@@lower_case_table_names > 0 OR HEX(%[1]s) = HEX(%[2]s) AND HEX(%[3]s) = HEX($2)"
	return fmt.Sprintf("%s = %s AND %s = $2 AND ("+isExact+")", schema, schemaOrCurrent, name)
}

var isThisTable = isTable("table_schema", "table_name")

const lacksTransactions = "engine IN (SELECT engine FROM information_schema.engines WHERE transactions <> 'YES')"

func (mysql) Describe(ctx context.Context, c dialect.Conn, table dialect.Table) (*dialect.Description, error) {
	d := &dialect.Description{Table: table}
	var engine string
	var isUnfit bool
	query := "SELECT table_type LIKE '%VIEW', coalesce(engine, ''), coalesce(" + lacksTransactions + ", 0) " +
		"FROM information_schema.tables WHERE " + isThisTable
	err := c.QueryRowContext(ctx, query, table.Schema, table.Name).Scan(&d.IsView, &engine, &isUnfit)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	if isUnfit {
		d.Unfit = unfitEngine(table, engine)
	}
	err = addColumns(ctx, c, d)
	if err != nil {
		return nil, err
	}
	if d.IsView {
		return d, checkTablesBelow(ctx, c, d)
	}
	return d, addIndexes(ctx, c, d)
}

func unfitEngine(table dialect.Table, engine string) error {
	return fmt.Errorf("the table %s has the engine %s, which has no transactions, so a crash could lose rows or "+
		"repeat them; run ALTER TABLE %s ENGINE = InnoDB", table, engine, syntax.Name(table))
}

// checkTablesBelow looks at the tables of a view's own schema that its definition names.
func checkTablesBelow(ctx context.Context, c dialect.Conn, view *dialect.Description) error {
	query := "SELECT table_name, engine FROM information_schema.tables t WHERE table_schema = " + schemaOrCurrent +
		" AND " + lacksTransactions + " AND LOCATE(HEX(CONCAT('`', t.table_schema, '`.`', t.table_name, '`')), " +
		"(SELECT HEX(view_definition) FROM information_schema.views WHERE " + isThisTable + ")) LIMIT 1"
	below, engine := dialect.Table{Schema: view.Table.Schema}, ""
	err := c.QueryRowContext(ctx, query, view.Table.Schema, view.Table.Name).Scan(&below.Name, &engine)
	switch {
	case errors.Is(err, sql.ErrNoRows):
		return nil
	case err == nil:
		view.Unfit = unfitEngine(below, engine)
	}
	return err
}

// An indexPart is a column of a unique index. That of an expression has no name.
type indexPart struct {
	index, column string
	isPrefix      bool
}

func uniqueParts(ctx context.Context, c dialect.Conn, table dialect.Table) ([]indexPart, error) {
	scan := func(rows *sql.Rows, p *indexPart) error { return rows.Scan(&p.index, &p.column, &p.isPrefix) }
	query := "SELECT index_name, coalesce(column_name, ''), sub_part IS NOT NULL FROM information_schema.statistics " +
		"WHERE " + isThisTable + " AND non_unique = 0 ORDER BY index_name <> 'PRIMARY', index_name, seq_in_index"
	return dialect.Collect(ctx, c, scan, query, table.Schema, table.Name)
}

func addIndexes(ctx context.Context, c dialect.Conn, d *dialect.Description) error {
	parts, err := uniqueParts(ctx, c, d.Table)
	for i, part := range parts {
		if i == 0 || part.index != parts[i-1].index {
			d.Unique = append(d.Unique, nil)
		}
		last := len(d.Unique) - 1
		d.Unique[last] = append(d.Unique[last], part.column)
		if part.index == "PRIMARY" {
			d.Primary = d.Unique[last]
		}
	}
	d.Unique = slices.DeleteFunc(d.Unique, func(index []string) bool { return slices.Contains(index, "") })
	return err
}

func (mysql) Tables(ctx context.Context, c dialect.Conn, allSchemas bool) ([]dialect.Table, error) {
	query := "SELECT '', table_name FROM information_schema.tables WHERE table_schema = DATABASE()"
	if allSchemas {
		query = "SELECT table_schema, table_name FROM information_schema.tables " +
			"UNION ALL SELECT schema_name, '' FROM information_schema.schemata"
	}
	return dialect.Collect(ctx, c, dialect.ScanTable, query)
}

func (mysql) BaseTables(ctx context.Context, c dialect.Conn) ([]dialect.BaseTable, error) {
	const isNear = "table_schema = DATABASE() AND (@@lower_case_table_names > 0 OR HEX(table_schema) = HEX(DATABASE()))"
	const query = "SELECT table_schema, table_name, coalesce(" + isNear + ", 0) FROM information_schema.tables " +
		"WHERE table_type IN ('BASE TABLE', 'SYSTEM VERSIONED') " +
		"AND table_schema NOT IN ('mysql', 'sys', 'information_schema', 'performance_schema')"
	return dialect.Collect(ctx, c, dialect.ScanBaseTable, query)
}

// References knows only of children on which the user has some right.
func (mysql) References(ctx context.Context, c dialect.Conn, table dialect.Table) ([]dialect.Reference, error) {
	scan := func(rows *sql.Rows, r *dialect.Reference) error {
		r.Columns, r.Key = make([]string, 1), make([]string, 1)
		return rows.Scan(&r.Name, &r.Child.Schema, &r.Child.Name, &r.IsOwn, &r.Columns[0], &r.Key[0])
	}
	query := "SELECT constraint_name, table_schema, table_name, " + isThisTable +
		", column_name, referenced_column_name FROM information_schema.key_column_usage WHERE " +
		isTable("referenced_table_schema", "referenced_table_name") +
		" ORDER BY HEX(table_schema), HEX(table_name), constraint_name, ordinal_position"
	parts, err := dialect.Collect(ctx, c, scan, query, table.Schema, table.Name)
	var references []dialect.Reference
	for i, part := range parts {
		if i == 0 || part.Name != parts[i-1].Name || part.Child != parts[i-1].Child {
			references = append(references, part)
			continue
		}
		last := &references[len(references)-1]
		last.Columns, last.Key = append(last.Columns, part.Columns...), append(last.Key, part.Key...)
	}
	return references, err
}

// Homes offers the connection's database, and the target's. The catalogue shows only tables that the user may use.
func (m mysql) Homes(ctx context.Context, c dialect.Conn, name, schema string) (homes []dialect.Table, _ error) {
	var hasDatabase bool
	err := c.QueryRowContext(ctx, "SELECT DATABASE() IS NOT NULL").Scan(&hasDatabase)
	if err != nil {
		return nil, err
	}
	var places, vacant []dialect.Table
	if hasDatabase {
		places = append(places, dialect.Table{Name: name})
	}
	if schema != "" {
		places = append(places, dialect.Table{Schema: schema, Name: name})
	}
	for _, place := range places {
		found, err := m.Describe(ctx, c, place)
		switch {
		case err != nil:
			return nil, err
		case found != nil:
			homes = append(homes, place)
		case vacant == nil:
			vacant = []dialect.Table{place}
		}
	}
	return append(homes, vacant...), nil
}
