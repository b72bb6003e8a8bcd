// Package batch holds the values and rows of a table, and the rules by which
// cells are read as numbers and dates, compared and written.
//
// The text in a Value is often a slice of a buffer that is used again. Whoever
// keeps a value beyond the call that handed it over must [Value.Clone] it.
package batch

import (
	"math"
	"strconv"
	"strings"
	"unicode/utf8"
	"unsafe"
)

// Kind says what a Value holds.
type Kind uint8

// The kinds of value.
const (
	Null Kind = iota
	Bool
	Int   // S, if set, has the digits as they were written
	Float // likewise
	// Numeral is a cell of a number column. It is parsed when it is used, and may then prove not to fit.
	Numeral
	Text
	// Mixed is a cell of a text column that mostly holds numbers. It is text,
	// but is ordered as a number, so that a stray "n/a" cannot put 9 above 10 unnoticed.
	Mixed
	Time   // S is its ISO 8601 form
	Nested // S is a JSON object or array
	Span   // a length of time; S is as Go writes it
)

// A Value is a cell or the result of an expression. The zero value is null.
// It is small enough to travel in registers.
type Value struct {
	S    string
	bits uint64
	Kind Kind
}

// OfText returns s as text.
func OfText(s string) Value { return Value{S: s, Kind: Text} }

// OfInt returns an integer.
func OfInt(n int64) Value { return Value{bits: uint64(n), Kind: Int} }

// OfFloat returns a float, which must be finite.
func OfFloat(f float64) Value { return Value{bits: math.Float64bits(f), Kind: Float} }

// OfBool returns true or false.
func OfBool(b bool) Value {
	if b {
		return Value{bits: 1, Kind: Bool}
	}
	return Value{Kind: Bool}
}

// Int returns the value of an Int.
func (v Value) Int() int64 { return int64(v.bits) }

// Float returns the value of a Float or an Int.
func (v Value) Float() float64 {
	if v.Kind == Int {
		return float64(int64(v.bits))
	}
	return math.Float64frombits(v.bits)
}

// AsFloat returns an Int or a Float as a Float that keeps its digits.
func (v Value) AsFloat() Value { return Value{S: v.S, bits: math.Float64bits(v.Float()), Kind: Float} }

// IsTrue reports whether v is the Bool true.
func (v Value) IsTrue() bool { return v.Kind == Bool && v.bits != 0 }

// IsText reports whether v is Text or Mixed.
func (v Value) IsText() bool { return v.Kind == Text || v.Kind == Mixed }

// IsNumber reports whether v is an Int, a Float or a Numeral.
func (v Value) IsNumber() bool { return v.Kind >= Int && v.Kind <= Numeral }

// Clone returns a v that shares no memory with a buffer.
func (v Value) Clone() Value {
	v.S = strings.Clone(v.S)
	return v
}

// Truth returns v as a Bool or null, converting text.
func (v Value) Truth() (Value, error) {
	if v.Kind <= Bool {
		return v, nil
	}
	if v.IsText() {
		if b, ok := ParseBool(v.S); ok {
			return OfBool(b), nil
		}
	}
	return Value{}, Misfits(v, "true or false")
}

// ParseBool reads the usual spellings of true and false.
func ParseBool(s string) (value, ok bool) {
	switch strings.ToLower(s) {
	case "true", "t", "yes", "y", "1":
		return true, true
	case "false", "f", "no", "n", "0":
		return false, true
	}
	return false, false
}

// AppendText appends v as a CSV cell shows it. Null is nothing.
func (v Value) AppendText(dst []byte) []byte {
	if v.S != "" {
		return append(dst, v.S...)
	}
	switch v.Kind {
	case Bool:
		return strconv.AppendBool(dst, v.bits != 0)
	case Int:
		return strconv.AppendInt(dst, v.Int(), 10)
	case Float:
		return appendFloat(dst, v.Float())
	}
	return dst
}

// String returns what AppendText appends.
func (v Value) String() string {
	if v.S != "" {
		return v.S
	}
	return string(v.AppendText(nil))
}

// Describe shows v in a message.
func (v Value) Describe() string {
	switch {
	case v.Kind == Null:
		return "null"
	case v.Kind == Nested && v.S[0] == '[':
		return "a list"
	case v.Kind == Nested:
		return "an object"
	case v.IsText() || v.Kind == Numeral && !IsNumeral(v.S):
		return Quote(v.S)
	}
	return v.String()
}

// Quote returns s in quotes for a message, cut short if it is long.
func Quote(s string) string {
	const most = 60
	if utf8.RuneCountInString(s) > most {
		s = string([]rune(s)[:most]) + "…"
	}
	return strconv.Quote(s)
}

// View returns b as a string without copying. b must not change while the string is in use.
func View(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }
