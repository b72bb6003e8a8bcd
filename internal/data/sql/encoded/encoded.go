// Package encoded is the form in which rows wait to be loaded, and keys are kept
// in checkpoints: cells of a kind and a text, the same for every dialect.
package encoded

import (
	"encoding/binary"
	"iter"
	"strconv"
	"strings"
	"unsafe"
)

// Kind says what a cell or a column holds.
type Kind byte

// The kinds. All but Bytes are written as text, in a form that PostgreSQL reads.
const (
	Null Kind = iota
	Bool      // "true" or "false"
	Int
	Float
	Decimal // a number whose digits matter
	Text
	Time // ISO 8601
	JSON
	Bytes
)

// AppendCell adds a cell to an encoded row, which is its cells one after another.
func AppendCell[S string | []byte](row []byte, kind Kind, text S) []byte {
	return append(binary.AppendUvarint(append(row, byte(kind)), uint64(len(text))), text...)
}

// Cells yields the cells of an encoded row. The texts share its memory.
func Cells(row []byte) iter.Seq2[Kind, string] {
	return func(yield func(Kind, string) bool) {
		for len(row) > 0 {
			size, n := uint64(row[1]), 1
			if size >= 0x80 {
				size, n = binary.Uvarint(row[1:])
			}
			kind, text := Kind(row[0]), row[1+n:][:size]
			row = row[1+n+len(text):]
			if !yield(kind, unsafe.String(unsafe.SliceData(text), len(text))) {
				return
			}
		}
	}
}

// Argument returns what to bind for a cell. In a text column a number keeps its digits.
func Argument(kind Kind, text string, textColumn bool) any {
	switch {
	case kind == Null:
		return nil
	case kind == Bytes:
		return append([]byte{}, text...)
	case textColumn || kind > Decimal:
	case kind == Bool:
		return text == "true"
	default:
		if n, err := strconv.ParseInt(text, 10, 64); err == nil && kind != Float {
			return n
		}
		if f, err := strconv.ParseFloat(text, 64); err == nil {
			return f
		}
	}
	return strings.Clone(text)
}
