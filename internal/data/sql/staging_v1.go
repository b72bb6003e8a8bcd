package sql

import (
	"context"
	"fmt"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/sql/dialect"
	"github.com/millrace/millrace/internal/data/sql/encoded"
)

// restageV1 moves the rows that the first release has gathered into today's staging table. Its databases can undo all of that.
func (r *replacement) restageV1(ctx context.Context, c dialect.Conn, isFinal bool) error {
	s, token := r.staging, &r.token
	found, err := r.db.dialect.Describe(ctx, c, s.v1)
	switch {
	case err != nil:
		return err
	case found == nil && isFinal: // it was done before a crash
		token.Replaced = true
		return nil
	case found == nil && len(token.Columns) > 0:
		return lostStaging(s.v1)
	case found == nil:
		return nil
	}
	if err := s.open(ctx, r.db, c, 0); err != nil {
		return err
	}
	for header := (&Header{token.Columns}); len(header.Names) > 0; {
		rows, err := r.readV1(ctx, c, header)
		if err != nil {
			return err
		}
		if len(rows) == 0 {
			break
		}
		if err := loadRows(ctx, c, rows); err != nil {
			return err
		}
		token.Staged += int64(len(rows))
	}
	return c.Run(ctx, "DROP TABLE "+c.Name(s.v1))
}

func (r *replacement) readV1(ctx context.Context, c dialect.Conn, header *Header) (rows []fitted, _ error) {
	const pageRows = 200_000
	query := fmt.Sprintf("SELECT %s FROM %s%s LIMIT %d OFFSET %d",
		c.List("%s", header.Names), c.Name(r.staging.v1), c.StoredOrder, pageRows, r.token.Staged)
	cursor, err := r.db.dialect.Query(ctx, c, query, nil, 0)
	if err != nil {
		return nil, err
	}
	s := stager{staging: r.staging}
	var packed, cells, space []byte
	for cursor.Next() {
		packed, _ = cursor.AppendRow(packed[:0]) // it goes back to where it came from, so it has no flaw there
		cells = cells[:0]
		for rest := batch.View(packed); rest != ""; {
			kind, text, after := batch.Unpack(rest)
			cells, _ = encoded.AppendSpelt(cells, kind, text)
			rest = after
		}
		var row fitted
		row, space = s.wrap(space, Row{Header: header, Cells: cells}, nil)
		rows = append(rows, row)
	}
	return rows, cursor.Close()
}

// dropV1 is for a job that will never go on.
func (s *staging) dropV1(ctx context.Context, db database, c dialect.Conn) error {
	found, err := db.dialect.Describe(ctx, c, s.v1)
	if found == nil {
		return err
	}
	return c.Run(ctx, "DROP TABLE "+c.Name(s.v1))
}
