package sql

import (
	"encoding/binary"
	"encoding/hex"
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
			if row = row[1+n+len(text):]; !yield(kind, unsafe.String(unsafe.SliceData(text), len(text))) {
				return
			}
		}
	}
}

// copyEscapes has the letter that stands for each byte that COPY's text format would read something into.
var copyEscapes = [256]byte{'\\': '\\', '\t': 't', '\n': 'n', '\r': 'r'}

// appendCopyCells writes a row in COPY's text format, with a tab after each cell.
func appendCopyCells(dst, row []byte) []byte {
	for kind, text := range Cells(row) {
		switch kind {
		case Null:
			dst = append(dst, `\N`...)
		case Bytes:
			dst = hex.AppendEncode(append(dst, `\\x`...), []byte(text))
		default:
			plain := 0
			for i := range len(text) {
				if letter := copyEscapes[text[i]]; letter != 0 {
					dst, plain = append(append(dst, text[plain:i]...), '\\', letter), i+1
				}
			}
			dst = append(dst, text[plain:]...)
		}
		dst = append(dst, '\t')
	}
	return dst
}

// sqliteValue returns what to bind for a cell. In a text column a number keeps its digits.
func sqliteValue(kind Kind, text string, textColumn bool) any {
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
