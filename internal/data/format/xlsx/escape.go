package xlsx

import (
	"bytes"
	"fmt"
	"html"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/millrace/millrace/internal/data/batch"
)

var lineBreaks = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// appendUnescaped appends the text that some XML stands for.
func appendUnescaped(dst []byte, xml string) []byte {
	for i := range len(xml) {
		if xml[i] == '&' || xml[i] == '\r' {
			return appendEntities(dst, lineBreaks.Replace(xml))
		}
	}
	return append(dst, xml...)
}

func appendEntities(dst []byte, xml string) []byte {
	for {
		start := strings.IndexByte(xml, '&')
		size := strings.IndexByte(xml[max(start, 0):], ';') + 1
		if start < 0 || size == 0 {
			return append(dst, xml...)
		}
		dst = appendEntity(append(dst, xml[:start]...), xml[start:start+size])
		xml = xml[start+size:]
	}
}

// appendEntity reads numbers itself, as HTML takes those from 128 to 159 for Windows-1252.
func appendEntity(dst []byte, entity string) []byte {
	digits, base := strings.TrimPrefix(entity[:len(entity)-1], "&#"), 10
	if hex, isHex := strings.CutPrefix(digits, "x"); isHex {
		digits, base = hex, 16
	}
	if entity[1] == '#' {
		if code, err := strconv.ParseUint(digits, base, 21); err == nil {
			return utf8.AppendRune(dst, rune(code))
		}
	}
	return append(dst, html.UnescapeString(entity)...)
}

// A workbook writes a character that XML cannot hold as _x000D_, by its code in UTF-16.
const escapeSize = len("_x000D_")

// escapeAt reads an escape but for its last underscore.
func escapeAt(text string) (code rune, ok bool) {
	if len(text) < escapeSize || text[:2] != "_x" {
		return 0, false
	}
	n, err := strconv.ParseUint(text[2:escapeSize-1], 16, 16)
	return rune(n), err == nil
}

func wholeEscapeAt(text []byte) (rune, bool) {
	code, ok := escapeAt(batch.View(text))
	return code, ok && text[escapeSize-1] == '_'
}

// decodeEscapes replaces them in place, from an offset on.
func decodeEscapes(text []byte, from int) []byte {
	if bytes.IndexByte(text[from:], '_') < 0 {
		return text
	}
	decoded := text[:from]
	for rest := text[from:]; len(rest) > 0; {
		code, isEscape := wholeEscapeAt(rest)
		if !isEscape {
			decoded, rest = append(decoded, rest[0]), rest[1:]
			continue
		}
		rest = rest[escapeSize:]
		if low, ok := wholeEscapeAt(rest); ok && utf16.DecodeRune(code, low) != utf8.RuneError {
			code, rest = utf16.DecodeRune(code, low), rest[escapeSize:]
		}
		decoded = utf8.AppendRune(decoded, code)
	}
	return decoded
}

// appendEscaped appends valid UTF-8 as the XML of a cell's text.
func appendEscaped(dst []byte, text string) []byte {
	for i, r := range text {
		switch {
		case r == '&':
			dst = append(dst, "&amp;"...)
		case r == '<':
			dst = append(dst, "&lt;"...)
		case r == '>':
			dst = append(dst, "&gt;"...)
		case r == '\r':
			dst = append(dst, "&#13;"...)
		case isForeignToXML(r) || r == '_' && passesForEscape(text[i:]):
			dst = fmt.Appendf(dst, "_x%04X_", r)
		default:
			dst = utf8.AppendRune(dst, r)
		}
	}
	return dst
}

func isForeignToXML(r rune) bool {
	return r < ' ' && r != '\t' && r != '\n' && r != '\r' || r == 0xFFFE || r == 0xFFFF
}

// passesForEscape minds that the last underscore may be the first of a real escape.
func passesForEscape(text string) bool {
	if _, ok := escapeAt(text); !ok {
		return false
	}
	last, _ := utf8.DecodeRuneInString(text[escapeSize-1:])
	return last == '_' || isForeignToXML(last)
}
