package batch

import (
	"encoding/binary"
	"slices"
)

// A packed value is a byte with its kind and the length of its text, and then that text.
// From this length on, the true one lies between them. State files hold this form.
const longText = 15

// Pack appends a value by its kind and spelling.
func Pack(dst []byte, kind Kind, text string) []byte {
	if len(text) < longText {
		return append(append(dst, byte(kind)<<4|byte(len(text))), text...)
	}
	return append(binary.AppendUvarint(append(dst, byte(kind)<<4|longText), uint64(len(text))), text...)
}

// Pack appends v.
func (v Value) Pack(dst []byte) []byte {
	if v.S != "" {
		return Pack(dst, v.Kind, v.S)
	}
	start := len(dst)
	dst = v.AppendText(append(dst, 0))
	size := len(dst) - start - 1
	dst[start] = byte(v.Kind)<<4 | byte(min(size, longText))
	if size >= longText {
		dst = slices.Insert(dst, start+1, byte(size)) // no number or time needs a second byte
	}
	return dst
}

// PackRow appends the cell of each column at a row.
func PackRow(dst []byte, columns []*Cells, row int32) []byte {
	for _, column := range columns {
		kind, text := column.Kinds[row], column.Texts[row]
		n := len(text)
		if n >= longText || cap(dst)-len(dst) < 16 {
			dst = Pack(dst, kind, text)
			continue
		}
		out := (*[16]byte)(dst[len(dst):cap(dst)])
		out[0] = byte(kind)<<4 | byte(n)
		switch { // a call to copy would take longer than the rest
		case n >= 8:
			binary.LittleEndian.PutUint64(out[1:], load64(text))
			binary.LittleEndian.PutUint64(out[n-7:], load64(text[n-8:]))
		case n >= 4:
			binary.LittleEndian.PutUint32(out[1:], load32(text))
			binary.LittleEndian.PutUint32(out[n-3:], load32(text[n-4:]))
		case n > 0:
			out[1], out[1+n/2], out[n] = text[0], text[n/2], text[n-1]
		}
		dst = dst[:len(dst)+1+n]
	}
	return dst
}

// Unpack reads the value that starts packed, without copying, and returns the rest.
func Unpack(packed string) (kind Kind, text, rest string) {
	size, rest := uint64(packed[0]&longText), packed[1:]
	if size == longText {
		size, rest = Uvarint(rest)
	}
	return Kind(packed[0] >> 4), rest[:size], rest[size:]
}

// UnpackValue is Unpack for a Value.
func UnpackValue(packed string) (Value, string) {
	kind, text, rest := Unpack(packed)
	return Spelt(kind, text), rest
}

// UnpackRow fills in each column at a row. Columns for which nothing is left get null.
func UnpackRow(packed string, columns []*Cells, row int32) {
	for _, column := range columns {
		if packed == "" {
			column.Kinds[row], column.Texts[row] = Null, ""
			continue
		}
		head := packed[0]
		if end := 1 + int(head&longText); end <= longText {
			column.Kinds[row], column.Texts[row], packed = Kind(head>>4), packed[1:end], packed[end:]
		} else {
			column.Kinds[row], column.Texts[row], packed = Unpack(packed)
		}
	}
}

// Uvarint reads what binary.AppendUvarint has written, and returns the rest.
func Uvarint(s string) (n uint64, rest string) {
	for i := 0; ; i++ {
		n |= uint64(s[i]&0x7F) << (7 * i & 63)
		if s[i] < 0x80 {
			return n, s[i+1:]
		}
	}
}

// Unpack gives r the values in packed, whose memory they share.
func (r *Row) Unpack(packed string) {
	for r.Values = r.Values[:0]; packed != ""; {
		var v Value
		v, packed = UnpackValue(packed)
		r.Values = append(r.Values, v)
	}
}
