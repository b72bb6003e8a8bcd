package encoded

import (
	"encoding/base64"

	"github.com/millrace/millrace/internal/data/batch"
)

// AppendSpelt adds a cell of a table. It fails for one of a number column that is no number.
func AppendSpelt(row []byte, kind batch.Kind, text string) ([]byte, error) {
	switch kind {
	case batch.Null:
		return AppendCell(row, Null, ""), nil
	case batch.Bool:
		return AppendCell(row, Bool, text), nil
	case batch.Int:
		return AppendCell(row, Int, text), nil
	case batch.Float:
		return AppendCell(row, Float, text), nil
	case batch.Numeral, batch.Decimal, batch.Strict, batch.Scaled:
		var room [40]byte
		digits, err := batch.AppendJSON(room[:0], kind, text)
		return AppendCell(row, Decimal, digits), err
	case batch.Time:
		return AppendCell(row, Time, text), nil
	case batch.Span:
		return AppendCell(row, Span, text), nil
	case batch.Nested, batch.Document:
		return AppendCell(row, JSON, text), nil
	case batch.Bytes:
		data, err := base64.StdEncoding.DecodeString(text)
		return AppendCell(row, Bytes, data), err
	}
	return AppendCell(row, Text, text), nil
}

// ValueOf is the reverse of [AppendSpelt]. The value may share the memory of text.
func ValueOf(kind Kind, text string) batch.Value {
	switch kind {
	case Null:
		return batch.Value{}
	case Bytes:
		return batch.Spelt(batch.Bytes, base64.StdEncoding.EncodeToString([]byte(text)))
	case Bool, Int, Float, Decimal, JSON:
		if v, ok := batch.ParseJSON(text); ok {
			return v
		}
	}
	return batch.OfText(text)
}
