package sqlite

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/sql/dialect"
	"github.com/millrace/millrace/internal/data/sql/encoded"
)

// Widen makes the table anew, as SQLite cannot change a type. Only text holds all that another column does.
func (d sqlite) Widen(
	ctx context.Context, c dialect.Conn, table *dialect.Description, from, to dialect.Column,
) (bool, error) {
	t, err := readTable(ctx, c, table.Table)
	if t == nil || !t.isSimple() || from.Cast != "" || affinityOfColumn(to) != textAffinity {
		return false, err
	}
	references, err := d.References(ctx, c, t.Table)
	if len(references) > 0 || err != nil {
		return false, err
	}
	const attached = "SELECT sql FROM sqlite_master WHERE name <> ?1 AND tbl_name = ?1 COLLATE NOCASE AND sql NOT NULL"
	indexes, err := dialect.Collect(ctx, c, scanName, attached, t.Table.Name)
	if slices.ContainsFunc(indexes, dependsOnTypes) || err != nil {
		return false, err
	}
	return true, t.rebuild(ctx, c, from, append([]string{t.withType(from.Name, to.Type.Name)}, indexes...))
}

// isSimple reports whether t is an ordinary table that would mean the same with a column of another type.
func (t *table) isSimple() bool {
	hasRules := t.all.has("CHECK", "REFERENCES", "AS", "AUTOINCREMENT")
	return len(t.parts) > 0 && len(t.options) == 0 && !hasRules && t.rowID() != ""
}

// dependsOnTypes reports whether a statement creates anything but an index of plain columns and all rows.
func dependsOnTypes(create string) bool {
	all := tokensOf(create)
	if !all[:min(3, len(all))].has("INDEX") {
		return true
	}
	columns := all[all.index("(")+1 : len(all)-1].split(",")
	return slices.ContainsFunc(columns, func(column tokens) bool {
		return len(column) > 1 && !column[1].is("ASC", "DESC", "COLLATE") || column.has("WHERE")
	})
}

// rowID returns a name of the rowid that no column has taken, or "".
func (t *table) rowID() string {
	for _, name := range []string{"rowid", "_rowid_", "oid"} {
		if !slices.ContainsFunc(t.Columns, func(c dialect.Column) bool { return sameName(c.Name, name) }) {
			return name
		}
	}
	return ""
}

// withType returns the definition with another type for a column.
func (d *definition) withType(name, declared string) string {
	column := d.column(name)
	end := column[1:].index("CONSTRAINT", "PRIMARY", "NOT", "NULL", "UNIQUE", "DEFAULT", "COLLATE")
	if end < 0 {
		end = len(column) - 1
	}
	rest := d.text[column[end].end():]
	if isWordByte(rest[0]) {
		rest = " " + rest
	}
	return d.text[:column[0].end()] + " " + declared + rest
}

// holding keeps the rows meanwhile. Its columns have no affinity, and it is in the same file, where there is room.
const holding = "millrace_widening"

// rebuild renames nothing, since that would rewrite the views of the table.
func (t *table) rebuild(ctx context.Context, c dialect.Conn, widened dialect.Column, creates []string) error {
	name, names := c.Name(t.Table), dialect.Names(t.Columns)
	columns := t.rowID() + ", " + c.List("%s", names)
	err := c.Run(ctx,
		fmt.Sprintf("CREATE TABLE %s (%s)", holding, c.List("%s", names)),
		fmt.Sprintf("INSERT INTO %s (%s) SELECT %[2]s FROM %s", holding, columns, name))
	if err != nil {
		return err
	}
	if err := spellOut(ctx, c, widened, t.rowID()); err != nil {
		return err
	}
	refill := fmt.Sprintf("INSERT OR ABORT INTO %s (%s) SELECT %[2]s FROM %s", name, columns, holding)
	statements := slices.Concat([]string{"DROP TABLE " + name}, creates, []string{refill, "DROP TABLE " + holding})
	return c.Run(ctx, statements...)
}

// spellOut turns into text the values that SQLite would not write as they are read: floats and truths.
func spellOut(ctx context.Context, c dialect.Conn, column dialect.Column, rowID string) error {
	name := c.Quote(column.Name)
	if column.Type.Class == batch.BoolClass {
		const format = "UPDATE %s SET %s = CASE %[2]s WHEN 1 THEN 'true' ELSE 'false' END WHERE %[2]s IN (0, 1)"
		if err := c.Run(ctx, fmt.Sprintf(format, holding, name)); err != nil {
			return err
		}
	}
	page := strings.NewReplacer("{id}", rowID, "{column}", name).Replace("SELECT {id}, {column} FROM " + holding +
		" WHERE {id} >= ? AND typeof({column}) = 'real' ORDER BY {id} LIMIT 10000")
	update := steps{fmt.Sprintf("UPDATE %s SET %s = ?2 WHERE %s = ?1", holding, name, rowID)}
	last := int64(-1 << 63)
	scan := func(rows *sql.Rows, row *[]byte) error {
		var f float64
		err := rows.Scan(&last, &f)
		*row = encoded.AppendCell(encoded.AppendScanned(nil, last), encoded.Text, spell(f))
		return err
	}
	for {
		rows, err := dialect.Collect(ctx, c, scan, page, last)
		if len(rows) == 0 || err != nil {
			return err
		}
		if err := update.Load(ctx, c, rows); err != nil {
			return err
		}
	}
}
