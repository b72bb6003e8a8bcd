package fp

import (
	"math"
	"reflect"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
	"unsafe"
)

// These functions give encoding/json's results byte for byte. What they do not
// handle, errors above all, they decline and leave to it.

// writeJSON returns nil if it declines.
func (t *traits) writeJSON(before string, p unsafe.Pointer, after string) []byte {
	var room [32]byte
	text := room[:0]
	switch t.scalar {
	case reflect.String:
		return quote(before, *(*string)(p), after)
	case reflect.Int:
		text = strconv.AppendInt(text, t.loadInt(p), 10)
	case reflect.Uint:
		text = strconv.AppendUint(text, t.loadUint(p), 10)
	case reflect.Bool:
		text = strconv.AppendBool(text, *(*bool)(p))
	default:
		if text = appendFloat(text, t.loadFloat(p), int(8*t.size)); text == nil {
			return nil
		}
	}
	return enclose(before, text, after)
}

func appendFloat(out []byte, f float64, bits int) []byte {
	size := math.Abs(f)
	// Amounts are mostly short decimals. One of at most 15 digits that gives a
	// float64 back is its shortest form, so the search for that can be skipped.
	const scale = 10_000
	if scaled := uint64(size*scale + 0.5); bits == 64 && size < 1e11 && float64(scaled)/scale == size {
		if math.Signbit(f) {
			out = append(out, '-')
		}
		out = strconv.AppendUint(out, scaled/scale, 10)
		if scaled%scale != 0 {
			out = append(out, '.')
		}
		for fraction := scaled % scale; fraction != 0; fraction = fraction * 10 % scale {
			out = append(out, '0'+byte(fraction*10/scale))
		}
		return out
	}
	if size == 0 || size > 2e-6 && size < 1e20 { // well within where JSON has no exponent
		return strconv.AppendFloat(out, f, 'f', -1, bits)
	}
	return nil
}

const (
	escaped = "\"\\\b\f\n\r\t/"
	letters = `"\bfnrt/` // that stand for them after a backslash
)

// escapes has, for each byte, 0 if it is written as it is, the letter that
// follows its backslash, or 'u'. Bytes past ASCII have 'u' too, for a closer look.
var escapes = func() (table [256]byte) {
	for c := range table {
		if c < ' ' || c >= utf8.RuneSelf || c == '<' || c == '>' || c == '&' {
			table[c] = 'u'
		}
	}
	for i := range len(escaped) - 1 {
		table[escaped[i]] = letters[i]
	}
	return table
}()

func quote(before, text, after string) []byte {
	plain := 0
	for plain < len(text) && escapes[text[plain]] == 0 {
		plain++
	}
	room := len(before) + len(text) + len(after) + 2
	if plain < len(text) {
		room += 16 + len(text)/8
	}
	out := append(append(make([]byte, 0, room), before...), '"')
	written := 0
	for i := plain; i < len(text); {
		letter := escapes[text[i]]
		if letter == 0 {
			i++
			continue
		}
		r, size := utf8.DecodeRuneInString(text[i:])
		if size == 1 || r == '\u2028' || r == '\u2029' {
			out = append(append(out, text[written:i]...), '\\', letter)
			if letter == 'u' {
				const hex = "0123456789abcdef"
				out = append(out, hex[r>>12], hex[r>>8&15], hex[r>>4&15], hex[r&15])
			}
			written = i + size
		}
		i += size
	}
	return append(append(append(out, text[written:]...), '"'), after...)
}

func (t *traits) readJSON(data []byte, p unsafe.Pointer) (ok bool) {
	switch t.scalar {
	case reflect.String:
		*(*string)(p), ok = unquote(data)
		return ok
	case reflect.Bool:
		*(*bool)(p) = string(data) == "true"
		return *(*bool)(p) || string(data) == "false"
	}
	negative := len(data) > 0 && data[0] == '-'
	digits := data
	if negative {
		digits = data[1:]
	}
	whole, count := leadingDigits(digits)
	if count == 0 || count > 1 && digits[0] == '0' {
		return false
	}
	const safeDigits = 19 // cannot overflow a uint64
	switch exact := count == len(digits) && count <= safeDigits; {
	case t.scalar == reflect.Uint:
		return exact && !negative && t.storeUint(p, whole)
	case t.scalar == reflect.Int && negative:
		return exact && whole <= 1<<63 && t.storeInt(p, -int64(whole))
	case t.scalar == reflect.Int:
		return exact && whole < 1<<63 && t.storeInt(p, int64(whole))
	}
	if rest := digits[count:]; len(rest) > 0 && !isFractionOrExponent(rest) {
		return false
	}
	f, err := strconv.ParseFloat(unsafe.String(&data[0], len(data)), int(8*t.size))
	t.storeFloat(p, f)
	return err == nil
}

func leadingDigits(data []byte) (value uint64, count int) {
	for ; count < len(data) && data[count]-'0' < 10; count++ {
		value = value*10 + uint64(data[count]-'0')
	}
	return value, count
}

// isFractionOrExponent refuses what ParseFloat takes and JSON does not: "1.", "0x1p2", "1_0".
func isFractionOrExponent(rest []byte) bool {
	if rest[0] == '.' {
		_, count := leadingDigits(rest[1:])
		if rest = rest[1+count:]; count == 0 || len(rest) == 0 {
			return count > 0
		}
	}
	if len(rest) < 2 || rest[0]|0x20 != 'e' {
		return false
	}
	if rest = rest[1:]; rest[0] == '+' || rest[0] == '-' {
		rest = rest[1:]
	}
	_, count := leadingDigits(rest)
	return count == len(rest)
}

func unquote(data []byte) (string, bool) {
	data, ok := between(`"`, data, `"`)
	var seen byte
	firstEscape := len(data)
	for i, c := range data {
		if seen |= c; c < ' ' || c == '"' || c == '\\' {
			firstEscape = i
			break
		}
	}
	switch {
	case !ok || (seen >= utf8.RuneSelf || firstEscape < len(data)) && !utf8.Valid(data):
		return "", false
	case firstEscape == len(data):
		return string(data), true
	}
	out := append(make([]byte, 0, len(data)), data[:firstEscape]...)
	for rest := data[firstEscape:]; len(rest) > 0; {
		switch c := rest[0]; {
		case c < ' ' || c == '"':
			return "", false
		case c != '\\':
			out, rest = append(out, c), rest[1:]
		default:
			r, size := unescape(rest)
			if size == 0 {
				return "", false
			}
			out, rest = utf8.AppendRune(out, r), rest[size:]
		}
	}
	return unsafe.String(unsafe.SliceData(out), len(out)), true
}

// unescape reads the escape that data starts with. It declines with a size of 0.
func unescape(data []byte) (r rune, size int) {
	for i := range len(letters) {
		if len(data) >= 2 && data[1] == letters[i] {
			return rune(escaped[i]), 2
		}
	}
	if len(data) >= 6 && data[1] == 'u' {
		if code, err := strconv.ParseUint(string(data[2:6]), 16, 16); err == nil && !utf16.IsSurrogate(rune(code)) {
			return rune(code), 6
		}
	}
	return 0, 0
}
