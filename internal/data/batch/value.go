// Package batch holds the tables that travel through a stream step, and the rules
// by which cells are read as numbers and dates, compared and written.
//
// A [Table] is some thousand rows as a [Vector] for each column. Loops over vectors
// deal with the usual cells, and leave any other to the rules for one [Value].
//
// Text is often a slice of a buffer that is used again. Whoever keeps a value
// beyond the call that handed it over must [Value.Clone] it.
package batch

import (
	"math"
	"strconv"
	"strings"
	"unicode/utf8"
	"unsafe"
)

// Kind says what a Value holds. Checkpoints store these numbers, and a packed value has four bits for one.
type Kind uint8

// The kinds of value.
const (
	Null Kind = iota
	Bool
	Int
	Float
	// Numeral is a cell of a number column. It is parsed when it is used, and may then prove not to fit.
	Numeral
	Text
	// Mixed is a cell of a text column that mostly holds numbers. It is text,
	// but is ordered as a number, so that a stray "n/a" cannot put 9 above 10 unnoticed.
	Mixed
	Time
	Nested // S is a JSON object or array
	Span   // a length of time
	// Decimal is an exact number other than an Int. Past 38 digits, a result is a Float.
	Decimal
	// Strict is a Decimal from a column that is declared one. Past 38 digits, a result is an error.
	Strict
	// Scaled is a Strict whose column declares a scale. It is written with its trailing zeros.
	Scaled
	Bytes // S is their base64
	// Document is a cell of a JSON column as it is stored, so that a string is not taken for
	// JSON nor a JSON null for none. Taken out of its vector, it has the kind of what it holds.
	Document
)

func (k Kind) among(set uint16) bool { return set>>(k&15)&1 != 0 }

// IsText reports whether k is Text or Mixed.
func (k Kind) IsText() bool { return k-Text <= Mixed-Text }

// IsNumber reports whether k is a Numeral or a kind that one can become.
func (k Kind) IsNumber() bool {
	return k.among(1<<Int | 1<<Float | 1<<Numeral | 1<<Decimal | 1<<Strict | 1<<Scaled)
}

// IsQuoted reports whether JSON has a value of the kind as a string.
func (k Kind) IsQuoted() bool { return k.among(1<<Text | 1<<Mixed | 1<<Time | 1<<Span | 1<<Bytes) }

// A Value is one cell or result, taken out of its [Vector]. The zero value is null.
type Value struct {
	// S is the text. A number or a time has it only if it was read, and then keeps that spelling.
	S    string
	bits int64
	fine uint32 // a number's [Form], or a time's nanoseconds
	Kind Kind
}

// OfText returns s as text.
func OfText(s string) Value { return Value{S: s, Kind: Text} }

// OfInt returns an integer.
func OfInt(n int64) Value { return Value{bits: n, Kind: Int} }

// OfFloat returns a float, which must be finite.
func OfFloat(f float64) Value {
	return Value{bits: int64(math.Float64bits(f)), fine: uint32(FloatForm), Kind: Float}
}

// OfBool returns true or false.
func OfBool(b bool) Value {
	if b {
		return Value{bits: 1, Kind: Bool}
	}
	return Value{Kind: Bool}
}

// Spelt is the reverse of [Value.String] for a value of a known kind.
func Spelt(kind Kind, text string) Value {
	if kind.among(1<<Null | 1<<Numeral | 1<<Text | 1<<Mixed | 1<<Nested | 1<<Bytes) {
		return Value{S: text, Kind: kind}
	}
	return parseSpelt(kind, text)
}

func parseSpelt(kind Kind, text string) (v Value) {
	switch kind {
	case Bool:
		return OfBool(text == "true")
	case Document:
		v, _ = ParseJSON(text)
		return v
	case Time:
		v, _ = ParseDate(text, EitherOrder)
	case Span:
		v = parseSpan(text)
	case Float:
		v, _ = ParseFloat(text)
	default:
		v = parseExact(kind, text)
	}
	v.S = text
	return v
}

// Int returns the value of an Int.
func (v Value) Int() int64 { return v.bits }

// IsTrue reports whether v is the Bool true.
func (v Value) IsTrue() bool { return v.Kind == Bool && v.bits != 0 }

// IsText reports whether v is Text or Mixed.
func (v Value) IsText() bool { return v.Kind.IsText() }

// IsNumber reports whether v is a Numeral or a number.
func (v Value) IsNumber() bool { return v.Kind.IsNumber() }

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
	case Int, Float, Decimal, Strict, Scaled:
		return appendNumber(dst, v.bits, Form(v.fine))
	case Time:
		return v.appendTime(dst)
	case Span:
		return v.appendSpan(dst)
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
