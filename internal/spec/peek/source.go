package peek

import (
	"context"
	"fmt"

	"github.com/millrace/millrace/internal/spec/location"
	"github.com/millrace/millrace/internal/spec/step"
)

// typedRows is how many rows are looked at for the types of columns, however few are shown.
const typedRows = 1000

// Source returns the first rows of a location whose format is known. Table picks a table, a sheet or an archive's members.
func Source(ctx context.Context, env step.Env, from *location.Location, table string, rows int) (*Result, error) {
	settings := mapOf("path", text(from.Address))
	if from.IsDatabase() {
		if err := checkTable(ctx, from, table); err != nil {
			return nil, err
		}
		settings = mapOf("database", text(from.Address))
	}
	switch {
	case table != "" && from.TableKey() == "":
		return nil, fmt.Errorf("%s picks among the tables of a database, the sheets of a workbook or the files of a zip archive, "+
			"and %s has none; leave it out", from.TableOption(), from)
	case table != "":
		settings = settings.With(from.TableKey(), text(table))
	}
	if from.Delimiter != "" {
		settings = settings.With("delimiter", text(from.Delimiter))
	}
	read := rows
	if !from.IsPipe() && !from.IsDatabase() {
		read = max(rows, typedRows)
	}
	to := mapOf(rowsName, mapOf("", nil)).With("stages", listOf(limitTo(read)))
	result, err := run(ctx, mapOf("from", mapOf(from.Format, settings)).With("to", to), env, read)
	if err != nil {
		return nil, err
	}
	result.keep(rows)
	return result, nil
}

func (r *Result) keep(rows int) {
	for _, t := range r.Outputs {
		t.Rows = t.Rows[:min(len(t.Rows), rows)]
	}
}

func checkTable(ctx context.Context, from *location.Location, table string) error {
	db, err := from.Open()
	if err != nil {
		return err
	}
	defer db.Close()
	facts, err := db.Survey(ctx, table)
	if err == nil && facts == nil {
		return db.Lacks(ctx, table)
	}
	return err
}

// Tables lists those of a database that match a pattern, or all if that is empty.
func Tables(ctx context.Context, from *location.Location, pattern string) ([]location.Table, error) {
	db, err := from.Open()
	if err != nil {
		return nil, err
	}
	defer db.Close()
	if pattern == "" {
		return db.AllTables(ctx)
	}
	return db.Tables(ctx, pattern)
}
