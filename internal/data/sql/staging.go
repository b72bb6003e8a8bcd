package sql

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/sql/dialect"
	"github.com/millrace/millrace/internal/data/sql/encoded"
)

// A staging table keeps the rows of a replacement until the job is done. It has them encoded and
// numbered, since only the real table can say whether it takes one: it has the triggers and the foreign keys.
//
// A row there is the names of its cells, its tag, each after its length, and the cells.
// The names are left out if they are those of the row before.
type staging struct {
	table dialect.Table
	// v1 is where the first release gathered rows, in a table like the target.
	v1   dialect.Table
	form *form // once the table exists
	next int64
}

func (db database) stagingOf(schema, job, stage, table string) *staging {
	sum := sha256.Sum256([]byte(job + "\x00" + stage + "\x00" + table))
	return &staging{
		table: dialect.Table{Schema: schema, Name: fmt.Sprintf("millrace_new_%x", sum[8:16])},
		v1:    dialect.Table{Schema: db.parseTable(table).Schema, Name: fmt.Sprintf("millrace_new_%x", sum[:8])},
	}
}

func (s *staging) drop(ctx context.Context, c dialect.Conn) error {
	s.form = nil
	return c.Run(ctx, "DROP TABLE IF EXISTS "+c.Name(s.table))
}

// open makes the table, or checks that it still has the rows that a checkpoint has counted.
func (s *staging) open(ctx context.Context, db database, c dialect.Conn, staged int64) error {
	if staged == 0 {
		if err := s.create(ctx, db, c); err != nil {
			return err
		}
	}
	found, err := db.dialect.Describe(ctx, c, s.table)
	var count int64
	if found != nil {
		err = c.QueryRowContext(ctx, "SELECT count(*), coalesce(max(n), 0) FROM "+c.Name(s.table)).Scan(&count, &s.next)
	}
	if err != nil {
		return err
	}
	if count != staged || found == nil {
		return lostStaging(s.table)
	}
	load := dialect.Load{Table: found, Columns: found.Columns}
	s.form = &form{load, db.dialect.NewLoader(load)}
	return nil
}

func lostStaging(table dialect.Table) error {
	return fault.Stalef("", "the table %s, in which the job has gathered its rows, is gone or has changed; "+
		"the table that they were to replace is as it was", table)
}

func (s *staging) create(ctx context.Context, db database, c dialect.Conn) error {
	number, err := db.dialect.ColumnFor(ctx, c, "n", batch.Type{Class: batch.IntClass, Size: 64}, 1)
	if err != nil {
		return err
	}
	data, err := db.dialect.ColumnFor(ctx, c, "data", batch.Type{Class: batch.BytesClass}, 0)
	if err != nil {
		return err
	}
	return db.ensureTable(ctx, c, s.table, fmt.Sprintf("(n %s PRIMARY KEY, data %s NOT NULL)", number.Type.Name, data.Type.Name))
}

// A stager wraps the rows of one batch.
type stager struct {
	*staging
	header      *Header
	names, data []byte
}

// wrap appends to space the cells of a row of the staging table.
func (s *stager) wrap(space []byte, row Row, tag []byte) (fitted, []byte) {
	s.names = s.names[:0]
	if row.Header != s.header {
		s.header, s.names = row.Header, append(s.names, 0) // so that no names differ from the same names
		for _, name := range row.Header.Names {
			s.names = encoded.AppendCell(s.names, encoded.Text, name)
		}
	}
	s.data = append(appendField(appendField(s.data[:0], s.names), tag), row.Cells...)
	s.next++
	var digits [20]byte
	start := len(space)
	space = encoded.AppendCell(space, encoded.Int, strconv.AppendInt(digits[:0], s.next, 10))
	space = encoded.AppendCell(space, encoded.Bytes, s.data)
	return fitted{form: s.form, cells: space[start:]}, space
}

func appendField(dst, field []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(field))), field...)
}

func cutField(data []byte) (field, rest []byte) {
	size, n := binary.Uvarint(data)
	return data[n:][:size], data[n+int(size):]
}

// A stagedRow is one as it comes back.
type stagedRow struct {
	Row
	number int64
	tag    []byte
}

// each visits the rows in batches.
func (s *staging) each(ctx context.Context, do doer, visit func([]stagedRow) error) error {
	headers := map[string]*Header{}
	var header *Header
	scan := func(rows *sql.Rows, row *stagedRow) error {
		var data, names []byte
		if err := rows.Scan(&row.number, &data); err != nil {
			return err
		}
		names, data = cutField(data)
		if len(names) > 0 {
			header = headerOf(names, headers)
		}
		row.Header = header
		row.tag, row.Cells = cutField(data)
		return nil
	}
	for after, limit := int64(0), 64; ; {
		var rows []stagedRow
		err := do(ctx, func(c dialect.Conn) (err error) {
			query := fmt.Sprintf("SELECT n, data FROM %s WHERE n > %d ORDER BY n LIMIT %d", c.Name(s.table), after, limit)
			rows, err = dialect.Collect(ctx, c, scan, query)
			return err
		})
		if err != nil || len(rows) == 0 {
			return err
		}
		size := 0
		for _, row := range rows {
			size += len(row.Cells) + 32
		}
		after, limit = rows[len(rows)-1].number, min(len(rows)*batchBytes/size+1, 16*limit)
		if err := visit(rows); err != nil {
			return err
		}
	}
}

func headerOf(names []byte, known map[string]*Header) *Header {
	if header := known[string(names)]; header != nil {
		return header
	}
	if len(known) == batch.MaxShapes {
		clear(known)
	}
	header := new(Header)
	for _, name := range encoded.Cells(names[1:]) {
		header.Names = append(header.Names, name)
	}
	known[string(names)] = header
	return header
}

// wrapForStaging turns the rows that fit the target into rows of the staging table.
func (w *Writer[Tag]) wrapForStaging(ctx context.Context, p *parcel[Tag]) error {
	r := w.replacement
	if r.staging.form == nil {
		if err := r.openStaging(ctx); err != nil {
			return err
		}
	}
	s := stager{staging: r.staging}
	var tag []byte
	p.space = p.space[:0]
	for i, row := range p.rows {
		if p.fitted[i].flaw == nil {
			tag = w.Pack(tag[:0], p.tags[i])
			p.fitted[i], p.space = s.wrap(p.space, row, tag)
		}
	}
	w.to.token.Staged += int64(len(p.rows))
	columns := slices.AppendSeq(w.to.token.Columns, maps.Keys(w.matcher.seen))
	slices.Sort(columns)
	w.to.token.Columns = slices.Compact(columns)
	return nil
}
