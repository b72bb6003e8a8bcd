package batch

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// Compose returns s with its accents composed, the form in which text is compared.
func Compose(s string) string {
	if IsASCII(s) {
		return s
	}
	return norm.NFC.String(s)
}

// IsASCII reports whether s has only ASCII characters.
func IsASCII(s string) bool {
	var all byte
	for i := range len(s) {
		all |= s[i]
	}
	return all < 0x80
}

// Equal reports whether two values are equal. Null equals only null. Text that
// meets a number, a date or a Bool is converted.
func Equal(a, b Value) (bool, error) {
	switch {
	case a.Kind == Null || b.Kind == Null:
		return a.Kind == b.Kind, nil
	case a.IsText() && b.IsText():
		return a.S == b.S || Compose(a.S) == Compose(b.S), nil
	case a.Kind == Numeral && b.Kind == Numeral && a.S == b.S:
		return true, nil
	case a.Kind == Nested || b.Kind == Nested:
		if a.Kind != b.Kind {
			return false, nil
		}
		x, _ := a.Any() // a Nested always converts
		y, _ := b.Any()
		return reflect.DeepEqual(x, y), nil
	}
	order, err := Compare(a, b)
	return order == 0, err
}

// Compare orders two values that are not null.
func Compare(a, b Value) (int, error) {
	switch {
	case a.IsNumber() || b.IsNumber() || a.Kind == Mixed && b.Kind == Mixed:
		x, err := a.Number()
		if err != nil {
			return 0, err
		}
		y, err := b.Number()
		if err != nil {
			return 0, err
		}
		if order := cmp.Compare(x.Float(), y.Float()); order != 0 {
			return order, nil
		}
		return cmp.Compare(x.residue(), y.residue()), nil
	case a.IsText() && b.IsText():
		return strings.Compare(Compose(a.S), Compose(b.S)), nil
	case a.Kind == Span && b.Kind == Span:
		return cmp.Compare(a.Int(), b.Int()), nil
	case a.Kind == Time || b.Kind == Time:
		x, err := a.Micros()
		if err != nil {
			return 0, err
		}
		y, err := b.Micros()
		return cmp.Compare(x, y), err
	case a.Kind == Bool || b.Kind == Bool:
		x, err := a.Truth()
		if err != nil {
			return 0, err
		}
		y, err := b.Truth()
		return cmp.Compare(x.bits, y.bits), err
	}
	return 0, fmt.Errorf("%s and %s have no order", a.Describe(), b.Describe())
}

// Micros returns v as microseconds since 1970, converting text.
func (v Value) Micros() (int64, error) {
	if v.Kind == Time {
		return v.Int(), nil
	}
	t, err := v.Time()
	return t.UnixMicro(), err
}

// residue is what a large Int loses on becoming a float.
func (v Value) residue() int64 {
	if v.Kind != Int {
		return 0
	}
	if f := v.Float(); f < 1<<63 {
		return v.Int() - int64(f)
	}
	return v.Int() - math.MaxInt64 - 1
}

// AppendKey appends bytes that are the same for values that are the same: 1.0
// and 1, or an accent composed and decomposed. If loose is set, text also has
// the key of the number, date or Bool that it spells in the shortest way.
func (v Value) AppendKey(dst []byte, loose bool) []byte {
	var buf [32]byte
	kind := v.Kind
	if loose && kind != Null || kind == Mixed {
		kind = Text
	} else if v.IsNumber() {
		kind = Numeral
	}
	switch {
	case v.IsText():
		return appendTagged(dst, kind, Compose(v.S))
	case v.IsNumber() && (v.S == "" || countDigits(v.S) < len(v.S)):
		return appendTagged(dst, kind, v.appendShortest(buf[:0]))
	case v.Kind == Bool:
		return appendTagged(dst, kind, strconv.FormatBool(v.IsTrue()))
	case v.Kind == Time && !loose:
		return appendTagged(dst, kind, strconv.AppendInt(buf[:0], v.Int(), 10))
	}
	return appendTagged(dst, kind, v.S)
}

func appendTagged[T string | []byte](dst []byte, kind Kind, text T) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(text))<<4|uint64(kind)), text...)
}

func (v Value) appendShortest(dst []byte) []byte {
	n, err := v.Number()
	if err != nil {
		return append(dst, v.S...)
	}
	if f := n.Float(); n.Kind == Float && f == math.Trunc(f) && math.Abs(f) < 1<<63 {
		n = OfInt(int64(f))
	}
	n.S = ""
	return n.AppendText(dst)
}

// AppendOrder appends bytes that sort as the values do. Null comes last in
// both directions.
func (v Value) AppendOrder(dst []byte, descending bool) ([]byte, error) {
	start := len(dst)
	switch v.Kind {
	case Null:
		return append(dst, 0xFF), nil
	case Bool, Time, Span:
		dst = binary.BigEndian.AppendUint64(append(dst, byte(v.Kind)), v.bits^1<<63)
	case Int, Float, Numeral, Mixed:
		n, err := v.Number()
		if err != nil {
			return dst, err
		}
		bits := math.Float64bits(math.Abs(n.Float())) | 1<<63
		if n.Float() < 0 {
			bits = ^bits
		}
		dst = binary.BigEndian.AppendUint64(append(dst, byte(Numeral)), bits)
		dst = binary.BigEndian.AppendUint16(dst, uint16(n.residue()+1<<15))
	default:
		dst = append(dst, byte(v.Kind))
		dst = append(dst, strings.ReplaceAll(Compose(v.S), "\x00", "\x00\x01")...)
		dst = append(dst, 0, 0)
	}
	if descending {
		for i := start; i < len(dst); i++ {
			dst[i] = ^dst[i]
		}
	}
	return dst, nil
}
