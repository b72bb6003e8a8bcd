package batch

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"math/bits"
	"slices"
	"strconv"
)

// The first byte of a value's place in the order. Null comes last in both directions.
const (
	boolClass byte = 0x10 + iota
	negativeClass
	zeroClass
	positiveClass
	textClass
	timeClass
	nestedClass
	spanClass
	bytesClass
	nullClass = 0xFF
)

// Order compares two values as a sort does. A Numeral or Mixed must have been converted.
func Order(a, b Value) int {
	var x, y [32]byte
	first, _ := a.AppendOrder(x[:0])
	second, _ := b.AppendOrder(y[:0])
	return bytes.Compare(first, second)
}

// AppendOrder appends bytes that sort as the values do. Those of one value never start with those of another.
func (v Value) AppendOrder(dst []byte) ([]byte, error) {
	switch v.Kind {
	case Null:
		return append(dst, nullClass), nil
	case Bool:
		return append(dst, boolClass, byte(v.bits)), nil
	case Text:
		return AppendTextOrder(dst, v.S), nil
	case Nested:
		return appendEnded(append(dst, nestedClass), Compose(v.S)), nil
	case Bytes:
		data, err := base64.StdEncoding.DecodeString(v.S)
		return appendEnded(append(dst, bytesClass), View(data)), err
	case Time, Span:
		class := timeClass
		if v.Kind == Span {
			class = spanClass
		}
		dst = binary.BigEndian.AppendUint64(append(dst, class), uint64(v.bits)^1<<63)
		return binary.BigEndian.AppendUint32(dst[:len(dst)-zoneBits/8], v.fine), nil
	}
	n, err := v.Number()
	if err != nil {
		return dst, err
	}
	if form := Form(n.fine); form.IsExact() {
		return AppendExactOrder(dst, n.bits, form), nil
	}
	var text, digits [48]byte
	return figureOf(View(n.AppendText(text[:0])), digits[:]).appendOrder(dst), nil
}

// Reverse turns the bytes of one value's order into those of the descending order.
func Reverse(order []byte) {
	if order[0] != nullClass {
		invert(order)
	}
}

func invert(data []byte) {
	for ; len(data) >= 8; data = data[8:] {
		binary.LittleEndian.PutUint64(data, ^binary.LittleEndian.Uint64(data))
	}
	for i := range data {
		data[i] = ^data[i]
	}
}

// AppendTextOrder is [Value.AppendOrder] for Text.
func AppendTextOrder(dst []byte, s string) []byte {
	start := len(dst) + 1
	dst = slices.Grow(dst, len(s)+2)[:start+len(s)+1]
	dst[start-1], dst[len(dst)-1] = textClass, 0
	if TestFor(0).Copy(dst[start:], s) && IsASCII(s) {
		return dst
	}
	return appendEnded(dst[:start], Compose(s))
}

// appendEnded ends s with a zero, and spells the bytes 0 and 1 within it as two.
func appendEnded(dst []byte, s string) []byte {
	for i := range len(s) {
		if s[i] <= 1 {
			dst = append(dst, 1, s[i]+1)
		} else {
			dst = append(dst, s[i])
		}
	}
	return append(dst, 0)
}

// A number's order is its sign, its exponent and its first 18 digits in one word, whose last bit says if more follow.
const headDigits = 18

// AppendExactOrder is [Value.AppendOrder] for an exact form.
func AppendExactOrder(dst []byte, units int64, form Form) []byte {
	size := uint64(max(units, -units))
	if size == 0 || size >= 1e18 {
		var text, digits [24]byte
		return figureOf(View(appendNumber(text[:0], units, form)), digits[:]).appendOrder(dst)
	}
	digits := bits.Len64(size) * 1233 >> 12 // the logarithm, or one more
	if size >= uint64(tens[digits]) {
		digits++
	}
	class, exponent, head := positiveClass, byte(128+digits-form.Scale()), size*uint64(tens[headDigits-digits])<<1
	if units < 0 {
		class, exponent, head = negativeClass, ^exponent, ^head
	}
	return binary.BigEndian.AppendUint64(append(dst, class, exponent), head)
}

func (f figure) appendOrder(dst []byte) []byte {
	if len(f.digits) == 0 {
		return append(dst, zeroClass)
	}
	start := len(dst)
	exponent := byte(min(max(128+f.exponent, 0), 0xFF))
	dst = append(dst, positiveClass, exponent)
	if exponent == 0 || exponent == 0xFF {
		dst = binary.BigEndian.AppendUint32(dst, uint32(f.exponent)^1<<31)
	}
	known := min(len(f.digits), headDigits)
	head, _ := strconv.ParseUint(View(f.digits[:known]), 10, 64)
	head = head * uint64(tens[headDigits-known]) << 1
	if known == len(f.digits) {
		dst = binary.BigEndian.AppendUint64(dst, head)
	} else {
		dst = append(append(binary.BigEndian.AppendUint64(dst, head|1), f.digits[known:]...), 0)
	}
	if f.negative {
		dst[start] = negativeClass
		invert(dst[start+1:])
	}
	return dst
}
