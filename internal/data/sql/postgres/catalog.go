package postgres

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/sql/dialect"
)

// columnsQuery takes a query for the number, name, type, modifier and traits of columns. It looks through
// domains, and through an array to its items. A type is named as a database without those domains would take it.
const columnsQuery = `WITH RECURSIVE given (n, name, type, modifier, not_null, has_default, generated, ties) AS (%s),
	step (n, type, modifier, is_array, has_default) AS (
		SELECT n, type, modifier, false, has_default FROM given
		UNION ALL
		SELECT n, CASE typtype WHEN 'd' THEN typbasetype ELSE typelem END, greatest(modifier, typtypmod),
			is_array OR typtype <> 'd', has_default OR typdefault IS NOT NULL
		FROM step JOIN pg_catalog.pg_type t ON t.oid = type WHERE typtype = 'd' OR typcategory = 'A' AND typlen < 0 AND typstorage <> 'p')
	SELECT name, step.type, step.modifier, is_array, format_type(step.type, step.modifier), format_type(step.type, -1),
		not_null, step.has_default, generated, ties OR typname = 'citext'
	FROM given JOIN step USING (n) JOIN pg_catalog.pg_type t ON t.oid = step.type
	WHERE NOT (typtype = 'd' OR typcategory = 'A' AND typlen < 0 AND typstorage <> 'p') ORDER BY n`

func scanColumn(rows *sql.Rows, c *dialect.Column) error {
	var oid uint32
	var modifier int32
	var isArray bool
	var name, bare string
	err := rows.Scan(&c.Name, &oid, &modifier, &isArray, &name, &bare, &c.NotNull, &c.HasDefault, &c.Generated, &c.Ties)
	c.Type = typeOf(oid, modifier)
	c.Type.System, c.Type.Name, c.Cast = system, name, bare
	if isArray {
		c.Type, c.Cast, c.Ties = batch.Type{Class: batch.ListClass, Item: new(c.Type), System: system, Name: name + "[]"}, bare+"[]", false
	}
	return err
}

// findRelation goes by the catalogue, since to_regclass fails for a schema that the user may not use.
const findRelation = `SELECT c.oid, relkind IN ('v', 'm'), relkind = 'v' OR relhasrules OR row_security_active(c.oid)
	FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace s ON s.oid = relnamespace
	WHERE relname = $2 AND relkind IN ('r', 'p', 'v', 'm', 'f') AND (nspname = $1 OR $1 = '' AND pg_table_is_visible(c.oid))`

func (postgres) Describe(ctx context.Context, c dialect.Conn, table dialect.Table) (*dialect.Description, error) {
	d := &dialect.Description{Table: table}
	var oid uint32
	err := c.QueryRowContext(ctx, findRelation, table.Schema, table.Name).Scan(&oid, &d.IsView, &d.NoCopy)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	// A view's column has the default of the one below it, and a trigger cannot tell null from none.
	d.Columns, err = dialect.Collect(ctx, c, scanColumn, fmt.Sprintf(columnsQuery, `
		SELECT attnum, attname, atttypid, atttypmod, attnotnull, atthasdef OR attidentity <> '' OR $2, attgenerated <> '',
			attcollation <> 0 AND NOT (SELECT collisdeterministic FROM pg_catalog.pg_collation WHERE oid = attcollation)
		FROM pg_catalog.pg_attribute WHERE attrelid = $1 AND attnum > 0 AND NOT attisdropped`), oid, d.IsView)
	if err != nil {
		return nil, err
	}
	return d, addIndexes(ctx, c, oid, d)
}

// namesOf selects as JSON the names of a relation's columns, by an array of their numbers.
func namesOf(relation, numbers string) string {
	return fmt.Sprintf(`(SELECT json_agg(attname ORDER BY place) FROM unnest(%s) WITH ORDINALITY k (number, place)
		JOIN pg_catalog.pg_attribute ON attrelid = %s AND attnum = number)::text`, numbers, relation)
}

// A nameList scans what namesOf selects.
type nameList []string

func (l *nameList) Scan(src any) error { return json.Unmarshal(fmt.Appendf(nil, "%s", src), l) }

func addIndexes(ctx context.Context, c dialect.Conn, oid uint32, d *dialect.Description) error {
	type index struct {
		isPrimary bool
		names     nameList
	}
	indexes, err := dialect.Collect(ctx, c, func(rows *sql.Rows, i *index) error { return rows.Scan(&i.isPrimary, &i.names) },
		`SELECT indisprimary, `+namesOf("indrelid", "(indkey::int2[])[0:indnkeyatts - 1]")+` FROM pg_catalog.pg_index
		WHERE indrelid = $1 AND indisunique AND (indisvalid OR indisprimary) AND indpred IS NULL AND indexprs IS NULL
		ORDER BY NOT indisprimary, indexrelid`, oid)
	for _, i := range indexes {
		if i.isPrimary {
			d.Primary = i.names
		}
		d.Unique = append(d.Unique, i.names)
	}
	return err
}

func (postgres) DescribeQuery(ctx context.Context, c dialect.Conn, statement string, args []any) ([]dialect.Column, error) {
	var names []string
	var oids []uint32
	var modifiers []int32
	err := raw(c, func(conn *pgconn.PgConn) error {
		described, err := conn.Prepare(ctx, "", statement, nil)
		if err != nil {
			return err
		}
		for _, f := range described.Fields {
			names, oids, modifiers = append(names, f.Name), append(oids, f.DataTypeOID), append(modifiers, f.TypeModifier)
		}
		return nil
	})
	if err == nil { // only that checks the arguments and the rights
		_, err = c.ExecContext(ctx, statement, args...)
	}
	if err != nil {
		return nil, err
	}
	return dialect.Collect(ctx, c, scanColumn, fmt.Sprintf(columnsQuery, `SELECT n, name, type, modifier, false, false, false, false
		FROM unnest($1::text[], $2::oid[], $3::int[]) WITH ORDINALITY f (name, type, modifier, n)`), names, oids, modifiers)
}

func (postgres) Tables(ctx context.Context, c dialect.Conn, allSchemas bool) ([]dialect.Table, error) {
	return dialect.Collect(ctx, c, dialect.ScanTable, `SELECT CASE WHEN $1 THEN nspname::text ELSE '' END, coalesce(relname, '')
		FROM pg_catalog.pg_namespace s LEFT JOIN pg_catalog.pg_class c ON s.oid = relnamespace AND relkind IN ('r', 'p', 'v', 'm', 'f')
		WHERE $1 OR pg_table_is_visible(c.oid) AND nspname <> 'pg_catalog'`, allSchemas)
}

func (postgres) BaseTables(ctx context.Context, c dialect.Conn) ([]dialect.BaseTable, error) {
	return dialect.Collect(ctx, c, dialect.ScanBaseTable, `SELECT nspname, relname, pg_table_is_visible(c.oid)
		FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace s ON s.oid = relnamespace
		WHERE relkind IN ('r', 'p') AND NOT relispartition AND nspname !~ '^pg_' AND nspname <> 'information_schema'`)
}

// References takes in the tables below this one. A key that refers to a partitioned table has a copy for each partition.
func (postgres) References(ctx context.Context, c dialect.Conn, table dialect.Table) ([]dialect.Reference, error) {
	scan := func(rows *sql.Rows, r *dialect.Reference) error {
		return rows.Scan(&r.Name, &r.Child.Schema, &r.Child.Name, &r.IsOwn, (*nameList)(&r.Columns), (*nameList)(&r.Key))
	}
	return dialect.Collect(ctx, c, scan, `WITH RECURSIVE family (member) AS (
			SELECT to_regclass($1)::oid UNION SELECT inhrelid FROM pg_catalog.pg_inherits JOIN family ON inhparent = member),
		keys AS (SELECT *, oid AS id FROM pg_catalog.pg_constraint WHERE contype = 'f' AND confrelid IN (SELECT member FROM family))
		SELECT conname, nspname, relname, conrelid IN (SELECT member FROM family), `+
		namesOf("conrelid", "conkey")+", "+namesOf("confrelid", "confkey")+`
		FROM keys JOIN pg_catalog.pg_class c ON c.oid = conrelid JOIN pg_catalog.pg_namespace s ON s.oid = relnamespace
		WHERE conparentid NOT IN (SELECT id FROM keys) ORDER BY id`, c.Name(table))
}

// Homes gives a role a table of its own where the usual one is another's.
func (postgres) Homes(ctx context.Context, c dialect.Conn, name, schema string) ([]dialect.Table, error) {
	var role string
	if err := c.QueryRowContext(ctx, "SELECT current_user::text").Scan(&role); err != nil {
		return nil, err
	}
	own := fmt.Sprintf("%s_%.4x", name, sha256.Sum256([]byte(role)))
	return dialect.Collect(ctx, c, dialect.ScanTable, `WITH place AS (
			SELECT p.*, c.oid AS found, s.oid AS namespace
			FROM (VALUES (1, '', $1::text), (2, $3::text, $1), (3, '', $2::text), (4, $3, $2)) p (n, schema, name)
			LEFT JOIN pg_catalog.pg_namespace s ON nspname = CASE schema WHEN '' THEN current_schema()::text ELSE schema END
			LEFT JOIN pg_catalog.pg_class c ON relname = name
				AND CASE schema WHEN '' THEN pg_table_is_visible(c.oid) ELSE relnamespace = s.oid END)
		SELECT schema, name FROM (
			SELECT n, schema, name FROM place WHERE (schema = '' OR has_schema_privilege(namespace, 'USAGE'))
				AND (SELECT bool_and(has_table_privilege(found, p)) FROM unnest('{SELECT,INSERT,UPDATE,DELETE}'::text[]) p)
			UNION ALL
			(SELECT n + 4, schema, name FROM place WHERE found IS NULL AND has_schema_privilege(namespace, 'CREATE') ORDER BY n LIMIT 1)
		) usable ORDER BY n`, name, own, schema)
}
