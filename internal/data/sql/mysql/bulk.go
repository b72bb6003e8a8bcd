package mysql

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"slices"

	driver "github.com/go-sql-driver/mysql"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/sql/dialect"
	"github.com/millrace/millrace/internal/data/sql/encoded"
)

const (
	// leastBulkRows make up for the further round trips.
	leastBulkRows = 200
	// pauseRows must pass after a bad row before LOAD DATA is tried again, as that goes on to the end in vain.
	pauseRows = 20_000
)

// A bulkLoader inserts by LOAD DATA, which spares the server parsing, but makes mere warnings of errors.
// So it keeps that work only if the server has nothing at all to say, and else leaves the rows to plain statements.
type bulkLoader struct {
	plain dialect.Loader
	table dialect.Table
	// untilNotNull has the first columns, up to the last that takes no null.
	untilNotNull []dialect.Column
	// source is the name by which the driver finds the rows.
	source, statement string

	isChecked, isAllowed bool
	pause                int
	reader               rowReader
}

// suitsBulk is false for the types that would take a field of text otherwise than they take a literal.
func suitsBulk(load dialect.Load) bool {
	needsLiteral := func(c dialect.Column) bool {
		base := parseDeclaration(c.Type.Name).base
		return c.Type.Class == batch.BytesClass || base == "bit" || base == "year"
	}
	// MySQL would give such a column 0 or an empty text, and not even warn.
	isMissed := func(c dialect.Column) bool {
		return c.NotNull && !c.HasDefault && !c.Generated && !slices.Contains(dialect.Names(load.Columns), c.Name)
	}
	return load.Mode == dialect.Insert && !load.Table.IsView &&
		!slices.ContainsFunc(load.Columns, needsLiteral) && !slices.ContainsFunc(load.Table.Columns, isMissed)
}

func newBulkLoader(load dialect.Load, plain dialect.Loader) *bulkLoader {
	l := &bulkLoader{plain: plain, table: load.Table.Table, source: rand.Text()}
	for i, column := range load.Columns {
		if column.NotNull {
			l.untilNotNull = load.Columns[:i+1]
		}
	}
	l.statement = fmt.Sprintf("LOAD DATA LOCAL INFILE 'Reader::%s' INTO TABLE %s CHARACTER SET utf8mb4 (%s)",
		l.source, syntax.Name(l.table), syntax.List("%s", dialect.Names(load.Columns)))
	return l
}

func (l *bulkLoader) Load(ctx context.Context, c dialect.Conn, rows [][]byte) error {
	if len(rows) >= leastBulkRows && l.pause == 0 && !slices.ContainsFunc(rows, l.hasForbiddenNull) {
		isDone, err := l.try(ctx, c, rows)
		if isDone || err != nil {
			return err
		}
	}
	err := l.plain.Load(ctx, c, rows)
	l.pause = max(l.pause-len(rows), 0)
	if err != nil {
		l.pause = pauseRows
	}
	return err
}

// hasForbiddenNull finds a row after which MySQL 8.4 would take that column for null in later inserts too.
func (l *bulkLoader) hasForbiddenNull(row []byte) bool {
	for i := range l.untilNotNull {
		kind, _, rest := encoded.Cut(row)
		if kind == encoded.Null && l.untilNotNull[i].NotNull {
			return true
		}
		row = rest
	}
	return false
}

// try reports whether the rows are in the table. If not, none is.
func (l *bulkLoader) try(ctx context.Context, c dialect.Conn, rows [][]byte) (bool, error) {
	err := l.check(ctx, c)
	if err != nil || !l.isAllowed {
		return false, err
	}
	err = c.Run(ctx, "SAVEPOINT millrace_bulk")
	if err != nil {
		return false, err
	}
	isClean, err := l.send(ctx, c, rows)
	diagnosis, _ := Dialect.Diagnose(err)
	switch {
	case isError(err, localFilesOff...) || diagnosis.Blame == dialect.Statement:
		l.isAllowed = false
	case isClean || err != nil && diagnosis.Blame == dialect.Circumstances:
		return isClean, err
	}
	return false, c.Run(ctx, "ROLLBACK TO SAVEPOINT millrace_bulk")
}

// check leaves a table with triggers to plain statements, since the warnings of a trigger are not shown.
func (l *bulkLoader) check(ctx context.Context, c dialect.Conn) error {
	if l.isChecked {
		return nil
	}
	l.isChecked = true
	query := "SELECT @@local_infile AND NOT EXISTS (SELECT 1 FROM information_schema.triggers WHERE " +
		isTable("event_object_schema", "event_object_table") + ")"
	return c.QueryRowContext(ctx, query, l.table.Schema, l.table.Name).Scan(&l.isAllowed)
}

// send reports whether the server has taken each row without a word.
func (l *bulkLoader) send(ctx context.Context, c dialect.Conn, rows [][]byte) (bool, error) {
	l.reader.rows, l.reader.unread = rows, nil
	driver.RegisterReaderHandler(l.source, func() io.Reader { return &l.reader })
	defer driver.DeregisterReaderHandler(l.source)
	result, err := c.Conn.ExecContext(ctx, l.statement)
	if err != nil {
		return false, err
	}
	count, err := result.RowsAffected()
	if err != nil {
		return false, err
	}
	var warnings int
	err = c.QueryRowContext(ctx, "SHOW COUNT(*) WARNINGS").Scan(&warnings)
	return err == nil && warnings == 0 && count == int64(len(rows)), err
}

// A rowReader spells rows as the server takes them, so that both work at once.
type rowReader struct {
	rows        [][]byte
	buf, unread []byte
}

func (r *rowReader) Read(p []byte) (int, error) {
	if len(r.unread) == 0 {
		r.buf = r.buf[:0]
		for len(r.rows) > 0 && len(r.buf) < len(p)*7/8 {
			r.buf, r.rows = appendLine(r.buf, r.rows[0]), r.rows[1:]
		}
		r.unread = r.buf
	}
	if len(r.unread) == 0 {
		return 0, io.EOF
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

func appendLine(dst, row []byte) []byte {
	for kind, text := range encoded.Cells(row) {
		switch kind {
		case encoded.Null:
			dst = append(dst, `\N`...)
		case encoded.Bool:
			dst = append(dst, '0'+byte(batch.TruthOf(text == "true")))
		case encoded.Text, encoded.JSON:
			dst = appendField(dst, text)
		default:
			dst = append(dst, text...)
		}
		dst = append(dst, '\t')
	}
	dst[len(dst)-1] = '\n'
	return dst
}

// appendField puts a backslash before each byte that would end a field or a line, or escape the next.
func appendField(dst []byte, text string) []byte {
	start := 0
	for i := range len(text) {
		if text[i] == '\t' || text[i] == '\n' || text[i] == '\\' {
			dst = append(append(dst, text[start:i]...), '\\')
			start = i
		}
	}
	return append(dst, text[start:]...)
}
