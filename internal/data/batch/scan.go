package batch

import (
	"math/bits"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

const maxDepth = 1000

// A Scanner reads JSON values out of valid UTF-8. Values are slices of the
// input, or of the scanner's own space where escapes or spaces had to go.
//
// Its methods take an offset and return the one after what they read. On a
// syntax error they return ^offset of the fault, which is negative.
type Scanner struct {
	// OneLine makes a line break inside a value a syntax error.
	OneLine bool
	space   []byte
	spaced  bool
}

// Reset lets the scanner use its space again, which ends the life of earlier values.
func (s *Scanner) Reset() { s.space = s.space[:0] }

// Skip passes over white space.
func (s *Scanner) Skip(data string, i int) int {
	for ; i < len(data) && data[i] <= ' '; i++ {
		if c := data[i]; c != ' ' && c != '\t' && (s.OneLine || c != '\n' && c != '\r') {
			break
		}
		s.spaced = true
	}
	return i
}

// Value reads the value that starts at i.
func (s *Scanner) Value(data string, i int) (Value, int) {
	if i >= len(data) {
		return Value{}, ^i
	}
	switch data[i] {
	case '"':
		end := plainRun(data, i+1)
		if end < len(data) && data[end] == '"' {
			return OfText(data[i+1 : end]), end + 1
		}
		if end = skipString(data, end); end < 0 {
			return Value{}, end
		}
		return OfText(s.unescape(data[i+1 : end-1])), end
	case '{', '[':
		s.spaced = false
		end := s.skipNested(data, i, 0)
		switch {
		case end < 0:
			return Value{}, end
		case s.spaced:
			return Value{S: s.compact(data[i:end]), Kind: Nested}, end
		}
		return Value{S: data[i:end], Kind: Nested}, end
	case 't':
		return OfBool(true), skipWord(data, i, "true")
	case 'f':
		return OfBool(false), skipWord(data, i, "false")
	case 'n':
		return Value{}, skipWord(data, i, "null")
	}
	end := skipNumber(data, i)
	if end < 0 {
		return Value{}, end
	}
	return Value{S: data[i:end], Kind: Numeral}, end
}

// Key reads an object's key, its colon and the space up to the value.
func (s *Scanner) Key(data string, i int) (string, int) {
	if i >= len(data) || data[i] != '"' {
		return "", ^i
	}
	key, i := s.Value(data, i)
	if i < 0 {
		return "", i
	}
	if i = s.Skip(data, i); i >= len(data) || data[i] != ':' {
		return "", ^i
	}
	return key.S, s.Skip(data, i+1)
}

// Members calls yield with each key and value of a Nested object, or with ""
// and each item of a list, until it returns false.
func (v Value) Members(yield func(key string, member Value) bool) {
	var s Scanner
	for i := 1; i < len(v.S)-1; i++ {
		var key string
		var member Value
		if v.S[0] == '{' {
			key, i = s.Key(v.S, i)
		}
		if member, i = s.Value(v.S, i); !yield(key, member) {
			return
		}
	}
}

// IsList reports whether v is a JSON array.
func (v Value) IsList() bool { return v.Kind == Nested && v.S[0] == '[' }

// IsObject reports whether v is a JSON object.
func (v Value) IsObject() bool { return v.Kind == Nested && v.S[0] == '{' }

// ParseJSON reads text that is exactly one JSON value.
func ParseJSON(text string) (Value, bool) {
	var s Scanner
	v, end := s.Value(text, s.Skip(text, 0))
	return v, end >= 0 && s.Skip(text, end) == len(text)
}

func (s *Scanner) skipNested(data string, i, depth int) int {
	if depth == maxDepth {
		return ^i
	}
	closer := data[i] + 2 // ] and } are both two past their openers
	if i = s.Skip(data, i+1); i < len(data) && data[i] == closer {
		return i + 1
	}
	for {
		if closer == '}' {
			if _, i = s.Key(data, i); i < 0 {
				return i
			}
		}
		switch {
		case i >= len(data):
			return ^i
		case data[i] == '{' || data[i] == '[':
			i = s.skipNested(data, i, depth+1)
		case data[i] == '"':
			i = skipString(data, i+1)
		default:
			_, i = s.Value(data, i)
		}
		if i < 0 {
			return i
		}
		switch i = s.Skip(data, i); {
		case i < len(data) && data[i] == closer:
			return i + 1
		case i >= len(data) || data[i] != ',':
			return ^i
		}
		i = s.Skip(data, i+1)
	}
}

// plainRun returns the offset of the next quote, backslash or control
// character, looking at eight bytes at a time.
func plainRun(data string, i int) int {
	for ; i+8 <= len(data); i += 8 {
		w := load64(data[i : i+8])
		quotes, slashes := w^ones*'"', w^ones*'\\'
		if found := ((quotes - ones) | (slashes - ones) | (w - ones*' ')) &^ w & highs; found != 0 {
			return i + bits.TrailingZeros64(found)/8
		}
	}
	for i < len(data) && data[i] >= ' ' && data[i] != '"' && data[i] != '\\' {
		i++
	}
	return i
}

// skipString takes an offset inside a string.
func skipString(data string, i int) int {
	for {
		switch i = plainRun(data, i); {
		case i < len(data) && data[i] == '"':
			return i + 1
		case i+1 >= len(data) || data[i] != '\\':
			return ^i
		case strings.IndexByte(`"\/bfnrt`, data[i+1]) >= 0:
			i += 2
		case escapedRune(data[i:]) >= 0:
			i += 6
		default:
			return ^i
		}
	}
}

// escapedRune reads \uXXXX, or returns -1.
func escapedRune(s string) rune {
	if len(s) < 6 || s[:2] != `\u` {
		return -1
	}
	r, err := strconv.ParseUint(s[2:6], 16, 16)
	if err != nil {
		return -1
	}
	return rune(r)
}

func (s *Scanner) unescape(text string) string {
	start := len(s.space)
	for {
		i := strings.IndexByte(text, '\\')
		if i < 0 {
			s.space = append(s.space, text...)
			return View(s.space[start:])
		}
		s.space, text = append(s.space, text[:i]...), text[i:]
		if short := strings.IndexByte(`"\/bfnrt`, text[1]); short >= 0 {
			s.space, text = append(s.space, "\"\\/\b\f\n\r\t"[short]), text[2:]
			continue
		}
		r := escapedRune(text)
		text = text[6:]
		if pair := utf16.DecodeRune(r, escapedRune(text)); pair != utf8.RuneError {
			r, text = pair, text[6:]
		}
		s.space = utf8.AppendRune(s.space, r)
	}
}

func (s *Scanner) compact(text string) string {
	start := len(s.space)
	for i := 0; i < len(text); {
		end := i + 1
		if text[i] == '"' {
			end = skipString(text, end)
		}
		if text[i] > ' ' {
			s.space = append(s.space, text[i:end]...)
		}
		i = end
	}
	return View(s.space[start:])
}

func skipWord(data string, i int, word string) int {
	if !strings.HasPrefix(data[i:], word) {
		return ^i
	}
	return i + len(word)
}

func skipNumber(data string, i int) int {
	if data[i] == '-' {
		i++
	}
	digits := countDigits(data[i:])
	if digits == 0 || digits > 1 && data[i] == '0' {
		return ^i
	}
	if i += digits; i < len(data) && data[i] == '.' {
		if digits = countDigits(data[i+1:]); digits == 0 {
			return ^i
		}
		i += 1 + digits
	}
	if i < len(data) && data[i]|0x20 == 'e' {
		if i++; i < len(data) && (data[i] == '+' || data[i] == '-') {
			i++
		}
		if digits = countDigits(data[i:]); digits == 0 {
			return ^i
		}
		i += digits
	}
	return i
}
