package batch

import (
	"encoding/binary"
	"strings"
	"unicode/utf8"
)

// AppendJSON appends v as JSON. It fails for a Numeral that is not a number.
func (v Value) AppendJSON(dst []byte) ([]byte, error) {
	if v.S != "" || v.Kind == Null || v.IsText() {
		return AppendJSON(dst, v.Kind, v.S)
	}
	if v.Kind.IsQuoted() {
		return append(v.AppendText(append(dst, '"')), '"'), nil
	}
	return v.AppendText(dst), nil
}

// AppendJSON is [Value.AppendJSON] for a kind and a spelling.
func AppendJSON(dst []byte, kind Kind, text string) ([]byte, error) {
	switch {
	case kind == Null:
		return append(dst, "null"...), nil
	case kind.IsQuoted():
		return AppendJSONString(dst, text), nil
	case kind == Document:
		return Spelt(kind, text).AppendJSON(dst)
	case kind == Numeral:
		if _, decimals := shortDigits(text); decimals < 0 && spellingOf(text) != plain {
			n, err := Value{S: text, Kind: Numeral}.Number()
			return n.AppendText(dst), err
		}
	}
	return append(dst, text...), nil
}

// AppendJSON appends r as an object. A cell that does not fit its column is written as text.
func (r *Row) AppendJSON(dst []byte) []byte {
	dst = append(dst, '{')
	for i, v := range r.Values {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = append(AppendJSONString(dst, r.Shape.Names[i]), ':')
		var err error
		if dst, err = v.AppendJSON(dst); err != nil {
			dst = AppendJSONString(dst, v.S)
		}
	}
	return append(dst, '}')
}

var needsCare = func() (table [256]bool) {
	for c := range table {
		table[c] = c < ' ' || c == '"' || c == '\\' || c >= utf8.RuneSelf
	}
	return table
}()

// anyNeedsCare is needsCare for eight bytes.
func anyNeedsCare(w uint64) bool {
	return (w|(w-ones*' ')|((w^ones*'"')-ones)|((w^ones*'\\')-ones))&highs != 0
}

// AppendJSONString appends s in quotes, escaping only what JSON requires.
func AppendJSONString(dst []byte, s string) []byte {
	// Most cells are short and plain. Two pieces that overlap check and copy one with no loop.
	if n := len(s); n >= 4 && n <= 16 && cap(dst)-len(dst) >= 18 {
		out := (*[18]byte)(dst[len(dst):cap(dst)])
		out[0], out[1+n] = '"', '"'
		if n < 8 {
			if head, tail := load32(s), load32(s[n-4:]); !anyNeedsCare(uint64(head) | uint64(tail)<<32) {
				binary.LittleEndian.PutUint32(out[1:], head)
				binary.LittleEndian.PutUint32(out[n-3:], tail)
				return dst[:len(dst)+n+2]
			}
		} else if head, tail := load64(s), load64(s[n-8:]); !anyNeedsCare(head) && !anyNeedsCare(tail) {
			binary.LittleEndian.PutUint64(out[1:], head)
			binary.LittleEndian.PutUint64(out[n-7:], tail)
			return dst[:len(dst)+n+2]
		}
	}
	return appendEscaped(dst, s)
}

func appendEscaped(dst []byte, s string) []byte {
	dst = append(dst, '"')
	start := 0
	for i := 0; i < len(s); i++ {
		c := s[i]
		if !needsCare[c] {
			continue
		}
		if c >= utf8.RuneSelf {
			if _, size := utf8.DecodeRuneInString(s[i:]); size > 1 {
				i += size - 1
				continue
			}
		}
		dst = append(dst, s[start:i]...)
		start = i + 1
		switch short := strings.IndexByte("\"\\\n\r\t", c); {
		case short >= 0:
			dst = append(dst, '\\', `"\nrt`[short])
		case c < ' ':
			dst = append(dst, '\\', 'u', '0', '0', '0'+c>>4, "0123456789abcdef"[c&15])
		default:
			dst = utf8.AppendRune(dst, utf8.RuneError)
		}
	}
	return append(append(dst, s[start:]...), '"')
}
