package mysql

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/sql/dialect"
	"github.com/millrace/millrace/internal/data/sql/encoded"
)

// A cursor packs the values that the driver gives.
type cursor struct {
	*rows
	names []string
	// values are those of the row, and may share the driver's memory. Each has a scanner that fills it in.
	values, scanners []any
	// keepsJSON says of a column that its JSON is spelt as it was stored.
	keepsJSON []bool
	buf       []byte
	err       error
}

func (mysql) Query(
	ctx context.Context, c dialect.Conn, statement string, args []any, keys int,
) (dialect.Cursor, error) {
	r, err := query(ctx, c, statement, args)
	if err != nil {
		return nil, err
	}
	width := len(r.results)
	cur := &cursor{rows: r, values: make([]any, width), keepsJSON: make([]bool, width)}
	for i, result := range r.results {
		cur.scanners = append(cur.scanners, scanFunc(func(src any) error {
			cur.values[i] = src
			return nil
		}))
		if i < width-keys {
			cur.names = append(cur.names, result.Name())
		}
	}
	return cur, nil
}

// Declare takes what only a catalogue tells: which tinyint is a boolean, and which of MariaDB's texts are JSON.
func (c *cursor) Declare(columns []dialect.Column) {
	for i, column := range columns[:min(len(columns), len(c.names))] {
		c.keepsJSON[i] = column.Cast == jsonAsText
		if column.Name == c.names[i] && (column.Type.Class == batch.BoolClass || c.keepsJSON[i]) {
			c.types[i] = column.Type
		}
	}
}

func (c *cursor) Names() []string { return c.names }
func (c *cursor) Close() error    { return cmp.Or(c.err, c.rows.Close()) }

func (c *cursor) Next() bool {
	if !c.Rows.Next() {
		return false
	}
	c.err = c.Rows.Scan(c.scanners...)
	return c.err == nil
}

func (c *cursor) AppendKey(dst []byte) []byte {
	for i := len(c.names); i < len(c.values); i++ {
		key, _ := valueOf(c.types[i], c.values[i]) // only a date can fail, and that is selected as text
		dst = encoded.AppendScanned(dst, key)
	}
	return dst
}

func (c *cursor) AppendRow(dst []byte) (_ []byte, flaw error) {
	for i, name := range c.names {
		var err error
		dst, err = c.pack(dst, i)
		if err != nil && flaw == nil {
			flaw = fmt.Errorf("in the column %q, %w", name, err)
		}
	}
	return dst, flaw
}

func (c *cursor) pack(dst []byte, column int) ([]byte, error) {
	switch value := c.values[column].(type) {
	case bool:
		return batch.OfBool(value).Pack(dst), nil
	case int64:
		if c.types[column].Class == batch.BoolClass && (value == 0 || value == 1) {
			return batch.OfBool(value == 1).Pack(dst), nil
		}
		c.buf = strconv.AppendInt(c.buf[:0], value, 10)
		return batch.Pack(dst, batch.Int, batch.View(c.buf)), nil
	case float32:
		return c.packFloat(dst, column, float64(value), 32), nil
	case float64:
		return c.packFloat(dst, column, value, 64), nil
	case time.Time:
		at, err := undoZone(value)
		return batch.OfTime(at).Pack(dst), err
	case []byte:
		return c.packSpelt(dst, column, value)
	}
	return batch.Pack(dst, batch.Null, ""), nil
}

// packFloat goes by the fewest digits that tell the float, or by the decimals that its column declares.
func (c *cursor) packFloat(dst []byte, column int, f float64, bits int) []byte {
	c.buf = strconv.AppendFloat(c.buf[:0], f, 'f', -1, bits)
	_, scale, _ := c.results[column].DecimalSize()
	_, fraction, _ := strings.Cut(batch.View(c.buf), ".")
	if int64(len(fraction)) > scale {
		c.buf = strconv.AppendFloat(c.buf[:0], f, 'f', int(scale), bits)
	}
	spelt, _ := strconv.ParseFloat(batch.View(c.buf), 64)
	return batch.OfFloat(spelt).Pack(dst)
}

func (c *cursor) packSpelt(dst []byte, column int, data []byte) ([]byte, error) {
	t, text := &c.types[column], batch.View(data)
	switch t.Class {
	case batch.IntClass:
		return c.packUnsigned(dst, t, data), nil
	case batch.DecimalClass:
		text = withoutZerofill(text)
		if t.Size == 0 {
			text = withoutPadding(text)
		}
		return batch.Pack(dst, t.KindOfDecimal(text), text), nil
	case batch.BytesClass:
		c.buf = base64.StdEncoding.AppendEncode(c.buf[:0], data)
		return batch.Pack(dst, batch.Bytes, batch.View(c.buf)), nil
	case batch.DateClass, batch.LocalTimeClass, batch.InstantClass:
		return c.packTime(dst, text)
	case batch.IntervalClass:
		text = withoutPadding(text)
	case batch.JSONClass:
		return packJSON(dst, text, c.keepsJSON[column])
	}
	return batch.Pack(dst, batch.Text, text), nil
}

// packUnsigned is for bits, and for an integer that no int64 holds.
func (c *cursor) packUnsigned(dst []byte, t *batch.Type, data []byte) []byte {
	if strings.HasPrefix(t.Name, "bit") {
		c.buf = strconv.AppendUint(c.buf[:0], bitsOf(data), 10)
		data = c.buf
	}
	digits, kind := batch.View(data), batch.Int
	_, err := strconv.ParseInt(digits, 10, 64)
	if err != nil {
		kind = t.KindOfDecimal(digits)
	}
	return batch.Pack(dst, kind, digits)
}

func withoutZerofill(number string) string {
	for len(number) > 1 && number[0] == '0' && number[1] != '.' {
		number = number[1:]
	}
	return number
}

// withoutPadding drops the zeros that end a fraction.
func withoutPadding(text string) string {
	if !strings.Contains(text, ".") {
		return text
	}
	return strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
}

func (c *cursor) packTime(dst []byte, text string) ([]byte, error) {
	const dateSize = len(time.DateOnly)
	c.buf = append(c.buf[:0], withoutPadding(text)...)
	if len(c.buf) > dateSize {
		c.buf[dateSize] = 'T'
		c.buf = append(c.buf, 'Z')
	}
	_, isDate := batch.ParseISO(batch.View(c.buf))
	if !isDate {
		return batch.Pack(dst, batch.Text, text), notADate(text)
	}
	return batch.Pack(dst, batch.Time, batch.View(c.buf)), nil
}

// packJSON drops the spaces that MySQL has put in. MariaDB's check lets through some text that is no JSON.
func packJSON(dst []byte, text string, isAsStored bool) ([]byte, error) {
	v, isJSON := batch.ParseJSON(text)
	switch {
	case !isJSON:
		return batch.Pack(dst, batch.Text, text), fmt.Errorf("%s is not JSON; read it with a query", batch.Quote(text))
	case v.Kind == batch.Nested && !isAsStored:
		return v.Pack(dst), nil
	}
	return batch.Pack(dst, batch.Document, text), nil
}
