package mysql

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/sql/dialect"
)

// jsonAsText is the Cast of MariaDB's JSON, which is text with a check and so is kept as it is spelt.
const jsonAsText = "longtext"

// A field is a column as SHOW FULL COLUMNS has it. Unlike the catalogue, that spells a default alike on both servers.
type field struct {
	name, typeName, nullable, extra string
	collation, defaultValue         sql.NullString
}

func fieldsOf(ctx context.Context, c dialect.Conn, table dialect.Table) ([]field, error) {
	scan := func(rows *sql.Rows, f *field) error {
		var key, rights, comment any
		return rows.Scan(
			&f.name, &f.typeName, &f.collation, &f.nullable, &key, &f.defaultValue, &f.extra, &rights, &comment)
	}
	return dialect.Collect(ctx, c, scan, "SHOW FULL COLUMNS FROM "+c.Name(table))
}

func (f field) isCounter() bool { return strings.Contains(f.extra, "auto_increment") }

func (f field) column() dialect.Column {
	column := dialect.Column{
		Name:       f.name,
		Type:       typeOf(f.typeName),
		PlainKey:   plainKeyFor(f.typeName),
		NotNull:    f.nullable == "NO",
		HasDefault: f.defaultValue.Valid || f.isCounter(),
		Generated:  strings.Contains(f.extra, "VIRTUAL GENERATED") || strings.Contains(f.extra, "STORED GENERATED"),
	}
	if column.Type.Class != batch.TextClass {
		return column
	}
	charset, rules, _ := strings.Cut(f.collation.String, "_")
	column.Ties = rules != "nopad_bin" && rules != "0900_bin"
	if !strings.HasPrefix(charset, "utf8") {
		column.Type.Name += otherCharset + charset
	}
	return column
}

func addColumns(ctx context.Context, c dialect.Conn, d *dialect.Description) error {
	fields, err := fieldsOf(ctx, c, d.Table)
	if err != nil {
		return err
	}
	checks, err := checksOf(ctx, c, d.Table)
	for _, f := range fields {
		column := f.column()
		column.HasDefault = column.HasDefault || d.IsView // that of the table below
		if f.typeName == jsonAsText && slices.Contains(checks, "json_valid("+c.Quote(f.name)+")") {
			column.Type, column.Cast = typeOf("json"), jsonAsText
		}
		d.Columns = append(d.Columns, column)
	}
	return err
}

// checksOf returns the conditions of a table's checks, if the server is MariaDB.
func checksOf(ctx context.Context, c dialect.Conn, table dialect.Table) ([]string, error) {
	s, err := serverOf(ctx, c)
	if err != nil || !s.isMariaDB {
		return nil, err
	}
	scan := func(rows *sql.Rows, check *string) error { return rows.Scan(check) }
	query := "SELECT check_clause FROM information_schema.check_constraints WHERE " +
		isTable("constraint_schema", "table_name")
	return dialect.Collect(ctx, c, scan, query, table.Schema, table.Name)
}

func (mysql) DescribeQuery(
	ctx context.Context, c dialect.Conn, statement string, args []any,
) (columns []dialect.Column, _ error) {
	r, err := query(ctx, c, statement, args)
	if err != nil {
		return nil, err
	}
	for _, result := range r.results {
		name := typeNameOf(result)
		column := dialect.Column{Name: result.Name(), Type: typeOf(name), PlainKey: plainKeyFor(name)}
		if name == "enum" || name == "set" { // whose members a result does not tell
			column.Type = typeOf("longtext")
		}
		columns = append(columns, column)
	}
	return columns, r.Close()
}

// typeNameOf returns a type that holds a column of a result. The driver does not tell the size of text and bytes.
func typeNameOf(result *sql.ColumnType) string {
	base, isUnsigned := strings.CutPrefix(strings.ToLower(result.DatabaseTypeName()), "unsigned ")
	size, scale, _ := result.DecimalSize()
	switch {
	case isUnsigned:
		return base + " unsigned"
	case strings.HasSuffix(base, "binary") || strings.HasSuffix(base, "blob"):
		return "longblob"
	case strings.HasSuffix(base, "char") || strings.HasSuffix(base, "text") || base == "null" || base == "":
		return "longtext"
	}
	switch base {
	case "boolean":
		return "tinyint(1)"
	case "bit":
		return "bit(64)"
	case "decimal":
		return fmt.Sprintf("decimal(%d,%d)", min(max(size, scale, 1), mostDigits), scale)
	case "time", "datetime", "timestamp":
		return fmt.Sprintf("%s(%d)", base, min(scale, 6))
	}
	return base
}
