// Package encoded is the form in which rows wait to be loaded, and keys are kept
// in checkpoints: cells of a kind and a text, the same for every dialect.
package encoded

import (
	"encoding/binary"
	"fmt"
	"iter"
	"strconv"
	"strings"
	"unsafe"
)

// Kind says what a cell or a column holds.
type Kind byte

// The kinds. All but Bytes are written as text. Checkpoints and staging tables store these numbers.
const (
	Null Kind = iota
	Bool      // "true" or "false"
	Int
	Float   // or NaN, Infinity or -Infinity
	Decimal // a number whose digits matter
	Text
	Time // ISO 8601
	JSON
	Bytes
	Span // as package time writes a duration
)

// AppendCell adds a cell to an encoded row, which is its cells one after another.
func AppendCell[S string | []byte](row []byte, kind Kind, text S) []byte {
	if len(text) < 0x80 {
		return append(append(row, byte(kind), byte(len(text))), text...)
	}
	return append(binary.AppendUvarint(append(row, byte(kind)), uint64(len(text))), text...)
}

// Cells yields the cells of an encoded row. The texts share its memory.
func Cells(row []byte) iter.Seq2[Kind, string] {
	return func(yield func(Kind, string) bool) {
		for len(row) > 0 {
			kind, text, rest := Cut(row)
			if !yield(kind, text) {
				return
			}
			row = rest
		}
	}
}

// Cut returns the first cell of an encoded row, and the rest.
func Cut(row []byte) (kind Kind, text string, rest []byte) {
	size, n := uint64(row[1]), 1
	if size >= 0x80 {
		size, n = binary.Uvarint(row[1:])
	}
	cell := row[1+n:][:size]
	return Kind(row[0]), unsafe.String(unsafe.SliceData(cell), len(cell)), row[1+n+len(cell):]
}

// Argument returns what to bind for a cell of a key.
func Argument(kind Kind, text string) any {
	switch kind {
	case Null:
		return nil
	case Bytes:
		return []byte(text)
	case Bool:
		return text == "true"
	case Int:
		if n, err := strconv.ParseInt(text, 10, 64); err == nil {
			return n
		}
		if n, err := strconv.ParseUint(text, 10, 64); err == nil {
			return n
		}
	case Float:
		if f, err := strconv.ParseFloat(text, 64); err == nil {
			return f
		}
	}
	return strings.Clone(text)
}

// AppendScanned adds what a driver has scanned into an any, for a column that is selected as a plain key.
func AppendScanned(row []byte, value any) []byte {
	switch value := value.(type) {
	case nil:
		return AppendCell(row, Null, "")
	case int64, uint64:
		return AppendCell(row, Int, fmt.Sprint(value))
	case float64:
		return AppendCell(row, Float, strconv.FormatFloat(value, 'g', -1, 64))
	case []byte:
		return AppendCell(row, Bytes, value)
	}
	return AppendCell(row, Text, fmt.Sprint(value))
}
