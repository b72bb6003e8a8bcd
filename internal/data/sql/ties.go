package sql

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

// warnOfTies looks at upserted rows until it has warned once.
func (d *destination) warnOfTies(ctx context.Context, c dialect.Conn, table *dialect.Description, rows []fitted) error {
	if d.warnedOfTies {
		return nil
	}
	given, err := findTie(ctx, c, table, d.key, rows)
	if given != "" {
		d.warnedOfTies = true
		d.Warn(fmt.Sprintf("the collation of %s finds the key %s equal to one that is spelt otherwise, so all rows with such keys "+
			"update one another; if they are different, give the column a collation that tells them apart", table.Table, batch.Quote(given)))
	}
	return err
}

// findTie returns a text of the key in an upserted row, by which the table's collation has found a row that has another.
func findTie(ctx context.Context, c dialect.Conn, table *dialect.Description, key []string, rows []fitted) (string, error) {
	const mostAtOnce = 500
	for place, name := range key {
		if !table.Column(name).Ties {
			continue
		}
		for some := range slices.Chunk(rows, mostAtOnce) {
			given, err := findUnstored(ctx, c, table.Table, key, place, some)
			if given != "" || err != nil {
				return given, err
			}
		}
	}
	return "", nil
}

func findUnstored(ctx context.Context, c dialect.Conn, table dialect.Table, key []string, place int, rows []fitted) (string, error) {
	var args []any
	var tuples, given []string
	for _, row := range rows {
		if row.flaw != nil || row.form.Mode != dialect.Upsert || !hasValues(row.cells[:row.keySize]) {
			continue
		}
		var params []string
		for kind, text := range encoded.Cells(row.cells[:row.keySize]) {
			if len(params) == place {
				given = append(given, text)
			}
			args = append(args, encoded.Argument(kind, text))
			params = append(params, c.Param(len(args)))
		}
		tuples = append(tuples, "("+strings.Join(params, ", ")+")")
	}
	if len(given) == 0 {
		return "", nil
	}
	query := fmt.Sprintf("SELECT %s FROM %s WHERE (%s) IN (%s)", c.Quote(key[place]), c.Name(table), c.List("%s", key), strings.Join(tuples, ", "))
	stored, err := dialect.Collect(ctx, c, func(rows *sql.Rows, text *string) error { return rows.Scan(text) }, query, args...)
	if err != nil {
		return "", err
	}
	slices.Sort(stored)
	for n, text := range given {
		if _, isStored := slices.BinarySearch(stored, text); isStored {
			continue
		}
		// A later row may have deleted it.
		query := fmt.Sprintf("SELECT 1 FROM %s WHERE (%s) = %s", c.Name(table), c.List("%s", key), tuples[0])
		if isFound, err := c.HasRow(ctx, query, args[n*len(key):][:len(key)]...); isFound || err != nil {
			return text, err
		}
	}
	return "", nil
}
