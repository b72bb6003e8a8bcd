package mysql

import (
	"context"
	"database/sql"
	"slices"
	"strconv"

	"github.com/millrace/millrace/internal/data/sql/dialect"
	"github.com/millrace/millrace/internal/data/sql/encoded"
)

// updateOrInsert is the upsert that finds a row by the key alone. If the collation finds two of the keys equal,
// the second is taken for new and refused as a duplicate, upon which the caller parts them.
func (l *loader) updateOrInsert(ctx context.Context, c dialect.Conn, rows [][]byte) error {
	err := l.findAndWrite(ctx, c, rows)
	if len(rows) == 1 && isError(err, duplicateKey) { // another transaction may have just inserted the key
		return l.findAndWrite(ctx, c, rows)
	}
	return err
}

func (l *loader) findAndWrite(ctx context.Context, c dialect.Conn, rows [][]byte) error {
	places, err := l.findStored(ctx, c, rows)
	if err != nil {
		return err
	}
	var stored, fresh [][]byte
	for place, row := range rows {
		if slices.Contains(places, place) {
			stored = append(stored, row)
		} else {
			fresh = append(fresh, row)
		}
	}
	err = l.update(ctx, c, stored)
	if err != nil || len(fresh) == 0 {
		return err
	}
	return l.insert(ctx, c, fresh)
}

// findStored returns the places of the rows whose key is in the table, and locks what it finds.
func (l *loader) findStored(ctx context.Context, c dialect.Conn, rows [][]byte) ([]int, error) {
	s := statement{text: l.statement.text}
	s.start("SELECT CASE")
	for place, row := range rows {
		s.add(" WHEN ")
		s.addHasKey(l.quotedKey, row)
		s.add(" THEN " + strconv.Itoa(place))
	}
	s.add(" END FROM " + l.table)
	s.addWhere(l.quotedKey, rows)
	s.add(syntax.ForUpdate)
	scan := func(rows *sql.Rows, place *int) error { return rows.Scan(place) }
	places, err := dialect.Collect(ctx, c, scan, string(s.text))
	if err != nil {
		return nil, err
	}
	return places, checkWarnings(ctx, c)
}

func (l *loader) update(ctx context.Context, c dialect.Conn, rows [][]byte) error {
	names := l.load.Rest()
	if len(rows) == 0 || len(names) == 0 && l.reset == "" {
		return nil
	}
	rests := make([][]byte, len(rows))
	for i, row := range rows {
		rests[i] = l.afterKey(row)
	}
	s := &l.statement
	s.start("UPDATE " + l.table + " SET " + l.reset)
	for n, name := range names {
		if n > 0 || l.reset != "" {
			s.add(", ")
		}
		s.add(syntax.Quote(name) + " = CASE")
		for i, row := range rows {
			kind, text, rest := encoded.Cut(rests[i])
			s.add(" WHEN ")
			s.addHasKey(l.quotedKey, row)
			s.add(" THEN ")
			s.addCell(kind, text)
			rests[i] = rest
		}
		s.add(" END")
	}
	s.addWhere(l.quotedKey, rows)
	return s.run(ctx, c)
}

func (l *loader) afterKey(row []byte) []byte {
	for range l.load.Keys {
		_, _, row = encoded.Cut(row)
	}
	return row
}

// sizeOfKeys returns the most bytes that the conditions on a row's key take in a statement: one for each column.
func (l *loader) sizeOfKeys(row []byte) int {
	size := len(" WHEN  THEN ") + 2*(len(row)-len(l.afterKey(row)))
	for _, name := range l.quotedKey {
		size += len(name) + len(" AND =_utf8mb4 X''")
	}
	return size * (len(l.load.Columns) + 1)
}
