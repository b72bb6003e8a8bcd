package sql

import (
	"database/sql"
	"encoding/base64"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/sql/encoded"
)

// NewValueDecoder returns what makes the values of a row of a query's result.
func NewValueDecoder(columns []*sql.ColumnType) (d Decoder[[]batch.Value], err error) {
	names := Names(columns)
	scanned, types := make([]any, len(columns)), make([]string, len(columns))
	for i, c := range columns {
		if slices.Contains(names[:i], c.Name()) {
			return d, fmt.Errorf("the query has two columns named %q; rename one with AS", c.Name())
		}
		d.Into, types[i] = append(d.Into, &scanned[i]), strings.ToUpper(c.DatabaseTypeName())
	}
	d.Item = func() ([]batch.Value, error) {
		values := make([]batch.Value, len(scanned))
		for i := range scanned {
			values[i] = valueOf(scanned[i], types[i])
		}
		return values, nil
	}
	return d, nil
}

func valueOf(scanned any, columnType string) batch.Value {
	switch v := scanned.(type) {
	case nil:
		return batch.Value{}
	case bool:
		return batch.OfBool(v)
	case int64:
		if columnType == "BOOLEAN" && (v == 0 || v == 1) {
			return batch.OfBool(v == 1)
		}
		return batch.OfInt(v)
	case float64:
		if !math.IsNaN(v) && !math.IsInf(v, 0) {
			return batch.OfFloat(v)
		}
	case time.Time:
		if columnType == "DATE" && v.Equal(v.Truncate(24*time.Hour)) {
			if day, err := batch.OfText(v.UTC().Format(time.DateOnly)).Time(); err == nil {
				return batch.OfTime(day)
			}
		}
		return batch.OfTime(v.UTC())
	case []byte:
		if columnType == "BYTEA" || columnType == "BLOB" || columnType == "" {
			return batch.OfText(base64.StdEncoding.EncodeToString(v))
		}
		return valueOf(string(v), columnType)
	case string:
		if columnType == "NUMERIC" || columnType == "JSON" || columnType == "JSONB" {
			if parsed, ok := batch.ParseJSON(v); ok {
				return parsed
			}
		}
		return batch.OfText(v)
	}
	return batch.OfText(fmt.Sprint(scanned))
}

// AppendCell adds a value to an encoded row. It fails for a cell of a number column that is no number.
func AppendCell(dst []byte, kind batch.Kind, text string) ([]byte, error) {
	switch {
	case kind.IsNumber():
		var buf [40]byte
		digits, err := batch.AppendJSON(buf[:0], kind, text)
		return encoded.AppendCell(dst, encoded.Decimal, digits), err
	case kind == batch.Null:
		return encoded.AppendCell(dst, encoded.Null, ""), nil
	case kind == batch.Bool:
		return encoded.AppendCell(dst, encoded.Bool, text), nil
	case kind == batch.Time:
		return encoded.AppendCell(dst, encoded.Time, text), nil
	case kind == batch.Nested:
		return encoded.AppendCell(dst, encoded.JSON, text), nil
	}
	return encoded.AppendCell(dst, encoded.Text, text), nil
}

// Values is the reverse of [AppendCell]. The values share the encoded row's memory.
func Values(row []byte) (values []batch.Value) {
	for kind, text := range encoded.Cells(row) {
		v := batch.OfText(text)
		switch kind {
		case encoded.Null:
			v = batch.Value{}
		case encoded.Bool, encoded.Decimal, encoded.JSON:
			v, _ = batch.ParseJSON(text)
		}
		values = append(values, v)
	}
	return values
}
