// Package excerpt shortens output for error messages.
package excerpt

import (
	"bytes"
	"strings"
	"unicode"
)

const size = 1000

// Head returns the start of data, for an error message. Like [Tail] it cuts
// between words, because half a secret would get past the masker.
func Head(data []byte) string {
	text := string(bytes.TrimSpace(data[:min(len(data), size)]))
	if len(data) > size {
		text = text[:max(strings.LastIndexFunc(text, endsWord), 0)] + " …"
	}
	return strings.ToValidUTF8(text, "\ufffd")
}

// Tail returns the end of data, for an error message.
func Tail(data []byte) string {
	text := string(bytes.TrimSpace(data[max(len(data)-size, 0):]))
	if len(data) > size {
		text = "…" + strings.TrimLeftFunc(text, func(r rune) bool { return !endsWord(r) })
	}
	return strings.ToValidUTF8(text, "\ufffd")
}

func endsWord(r rune) bool { return unicode.IsSpace(r) || r == '"' }
