package mysql

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/sql/dialect"
)

// cannotWiden has the errors of a column whose index, default or foreign key does not allow the wider type.
var cannotWiden = []uint16{1025, 1063, 1071, 1101, 1118, 1170, 1832, 1833, 3780}

// Widen declines for a float, which as a double would show digits that were never there.
func (mysql) Widen(
	ctx context.Context, c dialect.Conn, table *dialect.Description, from, to dialect.Column,
) (bool, error) {
	name := widerName(from.Type, to.Type)
	isSame := parseDeclaration(name) == parseDeclaration(from.Type.Name)
	if table.IsView || from.Type.Class == batch.FloatClass || isSame || isNarrower(to.Type, from.Type) {
		return false, nil
	}
	attributes, found, err := attributesOf(ctx, c, table.Table, from.Name)
	if !found {
		return false, err
	}
	definition := c.Quote(from.Name) + " " + name + attributes
	err = c.Run(ctx, "ALTER TABLE "+c.Name(table.Table)+" MODIFY "+definition)
	switch {
	case isError(err, cannotWiden...):
		return false, nil
	case err != nil || to.Type.Class != batch.TextClass:
		return err == nil, err
	}
	return true, respell(ctx, c, table.Table, from)
}

// widerName lets text keep its collation, and a timestamp its meaning.
func widerName(from, to batch.Type) string {
	switch {
	case from.Class == batch.TextClass:
		name, _, _ := strings.Cut(to.Name, " COLLATE ")
		return name
	case from.Class == batch.InstantClass && to.Class == batch.LocalTimeClass:
		return "timestamp(6)"
	}
	return to.Name
}

// isNarrower is true where a key has more than its even share of an index.
func isNarrower(to, from batch.Type) bool {
	return to.Class == from.Class && to.Size > 0 && to.Size < from.Size
}

var typeInDefinition = regexp.MustCompile(`^\w+(\([\d,]+\))?( unsigned)?( zerofill)?`)

// attributesOf returns what follows the type in a column's definition. MODIFY drops all that it is not told again.
func attributesOf(ctx context.Context, c dialect.Conn, table dialect.Table, column string) (string, bool, error) {
	var definition string
	err := c.QueryRowContext(ctx, "SHOW CREATE TABLE "+c.Name(table)).Scan(new(string), &definition)
	_, rest, found := strings.Cut(definition, "\n  "+c.Quote(column)+" ")
	line, _, _ := strings.Cut(rest, "\n")
	return typeInDefinition.ReplaceAllString(strings.TrimSuffix(line, ","), ""), found, err
}

// respell gives the values of a column that has become text the spelling with which they were read.
func respell(ctx context.Context, c dialect.Conn, table dialect.Table, was dialect.Column) error {
	var spelling string
	switch {
	case was.Type.Name == anyDecimal:
		spelling = "TRIM(TRAILING '.' FROM TRIM(TRAILING '0' FROM %[2]s))"
	case was.Type.Class == batch.BoolClass:
		spelling = "CASE %[2]s WHEN '0' THEN 'false' WHEN '1' THEN 'true' ELSE %[2]s END"
	default:
		return nil
	}
	return c.Run(ctx, fmt.Sprintf("UPDATE %s SET %s = "+spelling, c.Name(table), c.Quote(was.Name)))
}
