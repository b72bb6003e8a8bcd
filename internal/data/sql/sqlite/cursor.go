package sqlite

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/base64"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/sql/dialect"
	"github.com/millrace/millrace/internal/data/sql/encoded"
)

type cursor struct {
	rows    *sql.Rows
	columns []dialect.Column // but for the keys
	values  []any
	into    []any
	err     error
	buf     []byte
}

func (d sqlite) Query(
	ctx context.Context, c dialect.Conn, query string, args []any, keys int,
) (dialect.Cursor, error) {
	query, columns, err := d.asStored(ctx, c, query, args)
	if err != nil {
		return nil, err
	}
	rows, err := c.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	if columns == nil {
		columns, err = columnsOf(rows)
	}
	if err != nil {
		return nil, cmp.Or(err, rows.Close())
	}
	result := &cursor{rows: rows, columns: columns[:max(len(columns)-keys, 0)], values: make([]any, len(columns))}
	for i := range result.values {
		result.into = append(result.into, &result.values[i])
	}
	return result, nil
}

// asStored hides the declared types of a SELECT if drivers convert values by them. It then returns the columns.
func (d sqlite) asStored(
	ctx context.Context, c dialect.Conn, query string, args []any,
) (string, []dialect.Column, error) {
	statements := tokensOf(query).split(";")
	if len(statements) != 1 || !statements[0][0].is("SELECT", "WITH") {
		return query, nil, nil
	}
	only := statements[0]
	body := query[:only[len(only)-1].end()]
	columns, err := d.DescribeQuery(ctx, c, "SELECT * FROM ("+body+") LIMIT 0", args)
	if isBusy(err) {
		return "", nil, err
	}
	if err != nil || !slices.ContainsFunc(columns, isConverted) { // WITH may lead to an INSERT
		return query, nil, nil
	}
	names := make([]string, len(columns))
	for i := range names {
		names[i] = fmt.Sprint("c", i)
	}
	const format = "WITH millrace_rows (%s) AS (%s) SELECT %s FROM millrace_rows"
	return fmt.Sprintf(format, c.List("%s", names), body, c.List("+%s", names)), columns, nil
}

func isConverted(column dialect.Column) bool {
	t := column.Type
	return isDated(t) || t.Class == batch.BoolClass || sameName(t.Name, "TIME")
}

func (c *cursor) Names() []string { return dialect.Names(c.columns) }

func (c *cursor) Next() bool {
	if !c.rows.Next() {
		return false
	}
	c.err = c.rows.Scan(c.into...)
	return c.err == nil
}

func (c *cursor) Close() error { return cmp.Or(c.err, c.rows.Err(), c.rows.Close()) }

func (c *cursor) AppendKey(dst []byte) []byte {
	for _, key := range c.values[len(c.columns):] {
		dst = encoded.AppendScanned(dst, key)
	}
	return dst
}

func (c *cursor) AppendRow(dst []byte) (_ []byte, flaw error) {
	for i := range c.columns {
		column, value := &c.columns[i], c.values[i]
		if text, isText := value.(string); isText && !utf8.ValidString(text) {
			const format = "the column %q has text that is not UTF-8; select CAST(%s AS BLOB) to get its bytes"
			flaw = cmp.Or(flaw, fmt.Errorf(format, column.Name, syntax.Quote(column.Name)))
			value = strings.ToValidUTF8(text, "\uFFFD")
		}
		dst = c.pack(dst, &column.Type, value)
	}
	return dst, flaw
}

func (c *cursor) pack(dst []byte, t *batch.Type, value any) []byte {
	switch v := value.(type) {
	case nil:
		return batch.Pack(dst, batch.Null, "")
	case string:
		return batch.Pack(dst, kindOfText(t, v), v)
	case int64:
		if t.Class == batch.BoolClass && (v == 0 || v == 1) {
			return batch.OfBool(v == 1).Pack(dst)
		}
		return batch.OfInt(v).Pack(dst)
	case float64:
		if math.IsInf(v, 0) {
			return batch.Pack(dst, batch.Text, spell(v))
		}
		if v == 0 && math.Signbit(v) {
			return batch.Pack(dst, batch.Float, "-0")
		}
		return batch.OfFloat(v).Pack(dst)
	case []byte:
		c.buf = base64.StdEncoding.AppendEncode(c.buf[:0], v)
		return batch.Pack(dst, batch.Bytes, batch.View(c.buf))
	case bool: // this and the next are a driver's doing, in a statement that is no SELECT
		return batch.OfBool(v).Pack(dst)
	case time.Time:
		return batch.OfTime(v).Pack(dst)
	}
	return batch.Pack(dst, batch.Text, fmt.Sprint(value))
}

func kindOfText(t *batch.Type, text string) batch.Kind {
	switch {
	case isDated(*t):
		if _, isDate := batch.ParseISO(text); isDate {
			return batch.Time
		}
	case t.Class == batch.JSONClass:
		if _, isJSON := batch.ParseJSON(text); isJSON {
			return batch.Document
		}
	case t.Class == batch.DecimalClass && isPlainDecimal(text):
		return t.KindOfDecimal(text)
	}
	return batch.Text
}

// isPlainDecimal reports whether text is a number that no reader would spell otherwise.
func isPlainDecimal(text string) bool {
	digits := strings.TrimPrefix(text, "-")
	return batch.IsNumeral(text) && isDigit(digits[0]) && !strings.ContainsAny(digits, "eE")
}
